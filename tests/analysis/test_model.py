"""`warptrace model`, on the stored traces and the times that were measured beside them."""

import csv
import io

import pytest

from harness import SOLVER, TRACES, mpirun, needs, warnings_of

with open(TRACES / "model.csv") as table:
    MEASURED = list(csv.DictReader(table))
GPU = ("--sizes", MEASURED[0]["sizes"], TRACES / MEASURED[0]["trace"])
CPU = ("--sizes", MEASURED[-1]["sizes"], TRACES / MEASURED[-1]["trace"])
RING = ("--sizes", "256^3", TRACES / "ladder-cuda-1-overlap.db")


def slow_twin(shell, name, *options):
    if not (shell.dir / f"{name}.db").exists():
        shell.read("merge", "--run", "slow", "-o", f"{name}.db", TRACES / f"pair-{name}.db")
    return shell.json("model", "--sizes", "1e6", *options, f"{name}.db")


class TestPredictions:
    @pytest.mark.parametrize("row", MEASURED)
    def test_they_come_true(self, shell, row):
        wanted = ("--size", f"{row['size']}^3", "--ranks", row["ranks"])
        answer = shell.json("model", "--sizes", row["sizes"], *wanted, TRACES / row["trace"])
        on_gpu = row["ranks"] == "1"
        assert answer["step_ns"] / int(row["step_ns"]) == pytest.approx(
            1, abs=0.1 if on_gpu else 0.3
        ), row
        assert answer["bottleneck"] == ("kernel" if on_gpu else "host")
        assert answer["extrapolated"] == ["size" if on_gpu else "ranks"]
        assert answer["fit_error"] < 0.1

    def test_a_size_among_the_runs_is_no_extrapolation(self, shell):
        answer = shell.json("model", "--size", "240x240x240", "--steps", 1000, *GPU)
        assert answer["extrapolated"] == []
        below, above = (run["measured_ns"] for run in answer["runs"][1:3])
        assert below < answer["step_ns"] < above
        assert answer["predicted_ns"] / answer["step_ns"] == pytest.approx(1000, abs=1)
        parts = sum(part["exposed_ns"] for part in answer["parts"])
        assert parts == pytest.approx(answer["step_ns"], abs=10)

    def test_faster_memory(self, shell):
        rates = ("--traced-bandwidth", "3TB/s", "--memory-bandwidth", "6000 GB/s")
        slow, fast = (shell.json("model", "--size", "768^3", *more, *GPU) for more in ((), rates))
        assert fast["step_ns"] / slow["step_ns"] == pytest.approx(0.5, abs=0.02)
        assert fast["extrapolated"] == ["size", "memory"]

    def test_a_slow_link_or_network_ends_scaling_sooner(self, shell):
        def ask(*options):
            return shell.json("model", "--size", "4096^3", "--ranks", 16, *options, *RING)

        usual = ask()
        assert usual["bottleneck"] == "kernel"
        assert usual["scaling"][-1]["ranks"] == 4096
        for option, bounds in ("link", ("upload", "download")), ("network", ("message",)):
            slow = ask(f"--{option}-bandwidth", "8Gb/s")
            assert slow["bottleneck"] in bounds
            assert slow["scaling_ends_at"] < usual["scaling_ends_at"]
        slabs, blocks = (answer["scaling"][-1] for answer in (usual, ask("--split", "blocks")))
        assert blocks["efficiency"] > 10 * slabs["efficiency"]

    @pytest.mark.parametrize(("stage", "is_hidden"), [("queued", False), ("overlap", True)])
    def test_the_overlap_that_was_seen_is_kept(self, shell, stage, is_hidden):
        parts = shell.json("model", *RING[:2], TRACES / f"ladder-cuda-1-{stage}.db")["parts"]
        exposed = [part["exposed_ns"] / part["ns"] for part in parts if part["kind"] == "message"]
        assert {share < 0.5 for share in exposed} == {is_hidden}

    def test_other_programs(self, shell):
        for name in "host", "launches", "serial", "pipelined", "regions", "balanced", "pageable":
            assert slow_twin(shell, name)["fit_error"] < 0.15, name

    @pytest.mark.parametrize("name", ["rows", "pageable", "serial"])
    def test_a_slower_link_never_helps(self, shell, name):
        """Small copies are bound by latency, and pageable ones by the host."""
        slower = slow_twin(shell, name, "--link-bandwidth", "16GB/s")
        assert slower["step_ns"] > slow_twin(shell, name)["step_ns"], name

    @pytest.mark.parametrize("ranks", [1, 2])
    def test_a_step_is_the_program_s_own_however_many_launches_it_has(self, shell, ranks):
        answer = shell.json("model", *RING[:2], TRACES / f"ladder-cuda-{ranks}-packed.db")
        assert answer["steps"] == 10


class TestWords:
    @pytest.mark.parametrize(
        ("arguments", "words"),
        [
            (("--ranks", 8, *GPU), "communication is taken to be free"),
            (("--size", "512^3", *CPU), "all runs have one size"),
            (("--ranks", 4096, *CPU), "cannot be cut into 4096 slabs"),
            (CPU, "stayed within one host"),
            (("--sizes", "256^3", GPU[2], CPU[2]), "different kinds of device"),
            (("--sizes", "256^3", TRACES / "fdtd-cuda-tuned.db"), "a neighbour on both sides"),
            (("--sizes", "256^3", TRACES / "fdtd-cuda-tuned.db"), "ranks shared a GPU"),
        ],
    )
    def test_what_the_runs_cannot_tell_is_said(self, shell, arguments, words):
        assert words in warnings_of(shell.json("model", *arguments))["model-assumption"]

    @pytest.mark.parametrize(
        "sizes", ["1000^2,1001^2,1002^2,1003^2,1004^2", "320^3,192^3,256^3,224^3,288^3"]
    )
    def test_wrong_sizes_fit_poorly(self, shell, sizes):
        assert "model-poor-fit" in shell.json("model", "--sizes", sizes, GPU[2])["warning_ids"]

    @pytest.mark.parametrize(
        ("arguments", "words"),
        [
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
        ],
    )
    def test_wrong_usage(self, shell, arguments, words):
        assert words in shell.read("model", *arguments, status=2).stderr

    def test_text_and_csv(self, shell):
        text = shell.read("model", "--size", "1024^3", "--ranks", 8, *RING).stdout
        for words in "Size 1024^3 on 8 ranks", "Extrapolated in the size", "Scaling ends at":
            assert words in text
        printed = shell.read("model", "--format", "csv", "--table", "scaling", *CPU).stdout
        rows = list(csv.DictReader(io.StringIO(printed)))
        assert [row["basis"] for row in rows[2:4]] == ["as traced", "extrapolated"]

    @needs("mpi", "nvtx")
    def test_a_fresh_recording(self, shell):
        steps = 1000  # so that they hold half of the time, even if setting up is held up
        for size in 16, 24, 32:
            shell.record(*mpirun(2), SOLVER, "--size", size, "--steps", steps)
        answer = shell.json("model", "--sizes", "16^3,24^3,32^3", "--size", "64^3", "run")
        assert [run["steps"] for run in answer["runs"]] == [steps] * 3
        halos = [part["bytes"] for part in answer["parts"] if part["kind"] == "message"]
        assert halos == [2 * 4 * 64 * 64] * 2
        shell.record(SOLVER, "--size", 16, "--steps", 2, trace="short")
        refusal = shell.read("model", "--sizes", "16^3", "short", status=2).stderr
        assert "record more steps" in refusal
