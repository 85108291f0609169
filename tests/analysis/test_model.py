"""`warptrace model`, on the stored traces and the times that were measured beside them."""

import csv
import io

import harness
from harness import SOLVER, TRACES, mpirun, needs

with open(TRACES / "model.csv") as table:
    MEASURED = list(csv.DictReader(table))
GPU = ("--sizes", MEASURED[0]["sizes"], TRACES / MEASURED[0]["trace"])
CPU = ("--sizes", MEASURED[-1]["sizes"], TRACES / MEASURED[-1]["trace"])
RING = ("--sizes", "256^3", TRACES / "ladder-cuda-1-overlap.db")


class Predictions(harness.Case):
    def test_they_come_true(self):
        for row in MEASURED:
            wanted = ("--size", f"{row['size']}^3", "--ranks", row["ranks"])
            answer = self.json("model", "--sizes", row["sizes"], *wanted, TRACES / row["trace"])
            on_gpu = row["ranks"] == "1"
            self.assertAlmostEqual(
                answer["step_ns"] / int(row["step_ns"]), 1, delta=0.1 if on_gpu else 0.3, msg=row
            )
            self.assertEqual(answer["bottleneck"], "kernel" if on_gpu else "host")
            self.assertEqual(answer["extrapolated"], ["size" if on_gpu else "ranks"])
            self.assertLess(answer["fit_error"], 0.1)

    def test_a_size_among_the_runs_is_no_extrapolation(self):
        answer = self.json("model", "--size", "240x240x240", "--steps", 1000, *GPU)
        self.assertEqual(answer["extrapolated"], [])
        below, above = (run["measured_ns"] for run in answer["runs"][1:3])
        self.assertTrue(below < answer["step_ns"] < above)
        self.assertAlmostEqual(answer["predicted_ns"] / answer["step_ns"], 1000, delta=1)
        parts = sum(part["exposed_ns"] for part in answer["parts"])
        self.assertAlmostEqual(parts, answer["step_ns"], delta=10)

    def test_faster_memory(self):
        rates = ("--traced-bandwidth", "3TB/s", "--memory-bandwidth", "6000 GB/s")
        slow, fast = (self.json("model", "--size", "768^3", *more, *GPU) for more in ((), rates))
        self.assertAlmostEqual(fast["step_ns"] / slow["step_ns"], 0.5, delta=0.02)
        self.assertEqual(fast["extrapolated"], ["size", "memory"])

    def test_a_slow_link_or_network_ends_scaling_sooner(self):
        def ask(*options):
            return self.json("model", "--size", "4096^3", "--ranks", 16, *options, *RING)

        usual = ask()
        self.assertEqual(usual["bottleneck"], "kernel")
        self.assertEqual(usual["scaling"][-1]["ranks"], 4096)
        for option, bounds in ("link", ("upload", "download")), ("network", ("message",)):
            slow = ask(f"--{option}-bandwidth", "8Gb/s")
            self.assertIn(slow["bottleneck"], bounds)
            self.assertLess(slow["scaling_ends_at"], usual["scaling_ends_at"])
        slabs, blocks = (answer["scaling"][-1] for answer in (usual, ask("--split", "blocks")))
        self.assertGreater(blocks["efficiency"], 10 * slabs["efficiency"])

    def test_the_overlap_that_was_seen_is_kept(self):
        for stage, is_hidden in ("queued", False), ("overlap", True):
            parts = self.json("model", *RING[:2], TRACES / f"ladder-cuda-1-{stage}.db")["parts"]
            exposed = [
                part["exposed_ns"] / part["ns"] for part in parts if part["kind"] == "message"
            ]
            self.assertEqual({share < 0.5 for share in exposed}, {is_hidden})

    def slow_twin(self, name, *options):
        if not (self.dir / f"{name}.db").exists():
            self.read("merge", "--run", "slow", "-o", f"{name}.db", TRACES / f"pair-{name}.db")
        return self.json("model", "--sizes", "1e6", *options, f"{name}.db")

    def test_other_programs(self):
        for name in "host", "launches", "serial", "pipelined", "regions", "balanced", "pageable":
            self.assertLess(self.slow_twin(name)["fit_error"], 0.15, name)

    def test_a_slower_link_never_helps(self):
        """Small copies are bound by latency, and pageable ones by the host."""
        for name in "rows", "pageable", "serial":
            slower = self.slow_twin(name, "--link-bandwidth", "16GB/s")
            self.assertGreater(slower["step_ns"], self.slow_twin(name)["step_ns"], name)

    def test_a_step_is_the_program_s_own_however_many_launches_it_has(self):
        for ranks in 1, 2:
            answer = self.json("model", *RING[:2], TRACES / f"ladder-cuda-{ranks}-packed.db")
            self.assertEqual(answer["steps"], 10)


class Words(harness.Case):
    def test_what_the_runs_cannot_tell_is_said(self):
        for arguments, words in (
            (("--ranks", 8, *GPU), "communication is taken to be free"),
            (("--size", "512^3", *CPU), "all runs have one size"),
            (("--ranks", 4096, *CPU), "cannot be cut into 4096 slabs"),
            (CPU, "stayed within one host"),
            (("--sizes", "256^3", GPU[2], CPU[2]), "different kinds of device"),
            (("--sizes", "256^3", TRACES / "fdtd-cuda-tuned.db"), "a neighbour on both sides"),
            (("--sizes", "1000^2,1001^2,1002^2,1003^2,1004^2", GPU[2]), "fits these runs poorly"),
            (("--sizes", "256^3", TRACES / "fdtd-cuda-tuned.db"), "ranks shared a GPU"),
            (("--sizes", "320^3,192^3,256^3,224^3,288^3", GPU[2]), "fits these runs poorly"),
        ):
            self.assertIn(words, " ".join(self.json("model", *arguments)["warnings"]))

    def test_wrong_usage(self):
        for arguments, words in (
            (GPU[2:], "--size 320 "),
            (("--sizes", "1,2", GPU[2]), "there are 5 runs"),
            (("--size", "512", *GPU), "write all alike"),
            (("--size", "0x10", *GPU), "such as 512^3"),
            (("--size", "1e9^6", *GPU), "such as 512^3"),
            (("--ranks", "0", *GPU), "from 1 to"),
            (("--memory-bandwidth", "4000", *GPU), "with its unit"),
            (("--network-latency", "2", *GPU), "such as 2us"),
            (("--split", "pencils", *GPU), "slabs or blocks"),
            (("--memory-bandwidth", "4TB/s", *CPU), "repeat no kernel"),
            (("--traced-bandwidth", "3TB/s", *GPU), "give both"),
            (("--sizes", "9^3", CPU[2], TRACES / "mpi-waits.db"), "from one build"),
        ):
            self.assertIn(words, self.read("model", *arguments, status=2).stderr)

    def test_text_and_csv(self):
        text = self.read("model", "--size", "1024^3", "--ranks", 8, *RING).stdout
        for words in "Size 1024^3 on 8 ranks", "Extrapolated in the size", "Scaling ends at":
            self.assertIn(words, text)
        printed = self.read("model", "--format", "csv", "--table", "scaling", *CPU).stdout
        rows = list(csv.DictReader(io.StringIO(printed)))
        self.assertEqual([row["basis"] for row in rows[2:4]], ["as traced", "extrapolated"])

    @needs("mpi", "nvtx")
    def test_a_fresh_recording(self):
        steps = 1000  # so that they hold half of the time, even if setting up is held up
        for size in 16, 24, 32:
            self.record(*mpirun(2), SOLVER, "--size", size, "--steps", steps)
        answer = self.json("model", "--sizes", "16^3,24^3,32^3", "--size", "64^3", "run")
        self.assertEqual([run["steps"] for run in answer["runs"]], [steps] * 3)
        halos = [part["bytes"] for part in answer["parts"] if part["kind"] == "message"]
        self.assertEqual(halos, [2 * 4 * 64 * 64] * 2)
        self.record(SOLVER, "--size", 16, "--steps", 2, trace="short")
        refusal = self.read("model", "--sizes", "16^3", "short", status=2).stderr
        self.assertIn("record more steps", refusal)


harness.main()
