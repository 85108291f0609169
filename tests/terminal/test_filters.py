"""Filters narrow what is shown, agree with plain SQL, and make up no finding."""

import hashlib
import shutil

import harness
import pairs
from altered import stored_rows
from harness import TRACES

SOLVER = TRACES / "fdtd-cuda-naive.db"
HOST_RANGE = "source and check on the host"


def total(rows, key, **wanted):
    return sum(row[key] for row in rows if wanted.items() <= row.items())


def solver_value(query):
    return stored_rows(SOLVER.stem, query)[0][0]


class Narrowing(harness.Case):
    def test_ranks(self):
        summary = self.json("summary", "--rank", 1, SOLVER)
        self.assertEqual([row["rank"] for row in summary["ranks"]], [1])
        self.assertEqual(summary["filters"]["ranks"], [1])
        self.assertEqual(
            total(summary["kernels"], "total_ns"),
            solver_value("SELECT sum(end_ns - start_ns) FROM kernels WHERE rank = 1"),
        )

    def test_sql_and_merge_take_ranks(self):
        self.read("merge", "--rank", "1-2", "-o", "two.db", TRACES / "pair-halo.db")
        query = "SELECT DISTINCT rank FROM mpi_calls ORDER BY 1"
        self.assertEqual(self.sql(query, "two.db"), [["1"], ["2"]])
        self.assertEqual(self.sql(query, "two.db", ("--rank", 2)), [["2"]])

    def test_the_parts_add_up_to_the_whole(self):
        for command, table, key in (
            ("summary", "kernels", "total_ns"),
            ("summary", "mpi_calls", "count"),
            ("transfers", "sites", "bytes"),
            ("gaps", "causes", "idle_ns"),
            ("coalescing", "kernels", "launches"),
        ):
            whole = total(self.json(command, SOLVER)[table], key)
            for parts in ("--rank=0", "--rank=1-9"), ("--time=-750ms", "--time=0.75s-"):
                with self.subTest(table=table, parts=parts):
                    sums = [total(self.json(command, part, SOLVER)[table], key) for part in parts]
                    self.assertEqual(sum(sums), whole)
                    self.assertGreater(min(sums), 0)

    def test_work_is_in_the_range_that_launched_it(self):
        wanted = solver_value(
            """SELECT count(*) FROM kernels k JOIN cuda_calls c USING (call_id) JOIN nvtx_ranges r
            ON r.process_id = c.process_id AND c.start_ns BETWEEN r.start_ns AND r.end_ns
            WHERE r.name = 'update E'"""
        )
        self.assertEqual(wanted, 20)
        for command, key in ("summary", "count"), ("coalescing", "launches"):
            (kernel,) = self.json(command, "--range", "update E", SOLVER)["kernels"]
            self.assertEqual(kernel[key], wanted)

    def test_a_range_has_its_own_gaps_and_findings(self):
        whole = self.json("gaps", SOLVER)
        inside = self.json("gaps", "--range", HOST_RANGE, SOLVER)
        host_ns = [total(gaps["causes"], "idle_ns", cause="host work") for gaps in (inside, whole)]
        self.assertAlmostEqual(host_ns[0] / host_ns[1], 1, delta=0.01)
        self.assertEqual(pairs.places(inside)[0], pairs.places(whole)[0])
        outside = self.json("report", "--all", "--range", "update *", SOLVER)
        self.assertNotIn(pairs.places(whole)[0], pairs.places(outside))
        self.assertEqual(outside["findings"][0]["id"], "uncoalesced-access")

    def test_kernels_by_name_pattern_or_part(self):
        for pattern, count in (
            ("update_strided", 2),
            ("update_strided<true>", 1),
            ("*_fields", 1),
            ("strided", 2),
        ):
            with self.subTest(pattern):
                summary = self.json("summary", "--kernel", pattern, SOLVER)
                self.assertEqual((len(summary["kernels"]), summary["transfers"]), (count, []))
        lines = self.json("coalescing", "--kernel", "digest_fields", SOLVER)["accesses"]
        self.assertEqual({line["short_name"] for line in lines}, {"digest_fields"})

    def test_each_format_says_what_is_in_force(self):
        flags = "--rank", 0, "--time", "0.7-0.8s", "--range", "step", SOLVER
        words = "rank 0; from 700 ms to 800 ms; NVTX range 'step'"
        self.assertIn(f"Filter: {words}\n", self.read("report", *flags).stdout)
        self.assertIn(words, self.read("report", "--format", "csv", *flags).stderr)
        self.assertEqual(self.json("report", *flags)["filters"]["until_ns"], 800_000_000)
        self.assertIsNone(self.json("report", SOLVER)["filters"])

    def test_no_match_lists_what_there_is(self):
        for flags, words in (
            (("--rank", 2), "this run has ranks 0-1"),
            (("--time", "5s-6s"), "this run took 1.06 s"),
            (("--range", "Step"), "'halo exchange', 'results'"),
            (("--kernel", "'); DROP TABLE kernel; --"), "'digest_fields', 'update_strided<false>'"),
            (("--kernel", "digest", "--range", "update E"), "nothing together"),
            (("--rank", "1-0"), "such as 3 or 0,4-7"),
            (("--time", "5"), "two times"),
            (("--time", "2s-1s"), "must end after it starts"),
        ):
            with self.subTest(flags):
                done = self.read("gaps", *flags, SOLVER, status=2)
                self.assertIn(words, done.stderr)
                self.assertEqual(done.stdout, "")
        self.assertIn("cannot be filtered", self.read("mpi", "--kernel=x", SOLVER, status=2).stderr)
        partly = self.json("summary", "--range", "step", "--range", "stop", SOLVER)
        self.assertIn("no NVTX range matches 'stop'", str(partly["warnings"]))

    def test_the_trace_is_not_written(self):
        folder = self.dir / "trace"
        folder.mkdir()
        file = shutil.copyfile(SOLVER, folder / "run.db")
        before = hashlib.sha256(file.read_bytes()).digest(), folder.stat().st_mtime_ns
        self.read("report", "--rank=1", "--time=0-1s", "--range=step", "--kernel=update", folder)
        after = hashlib.sha256(file.read_bytes()).digest(), folder.stat().st_mtime_ns
        self.assertEqual(after, before)


class NoFalseFindings(harness.Case):
    def test_a_hidden_kernel_is_no_gap(self):
        trace = TRACES / "fdtd-cuda-tuned.db"
        whole, parts = self.json("gaps", trace)["causes"], []
        for kernel in self.json("summary", trace)["kernels"]:
            parts += self.json("gaps", "--kernel", kernel["name"], trace)["causes"]
        self.assertTrue(parts)
        for cause in parts:
            self.assertLessEqual(cause["idle_ns"], total(whole, "idle_ns", cause=cause["cause"]))

    def test_a_gap_keeps_a_cause_that_lies_before_the_range(self):
        trace = TRACES / "ladder-cuda-2-queued.db"
        whole, part = self.json("gaps", "--all", trace), self.json("gaps", "--range=step", trace)
        self.assertLessEqual(set(pairs.places(part)), set(pairs.places(whole)))
        self.assertTrue(part["causes"])
        for cause in part["causes"]:
            of_whole = total(whole["causes"], "idle_ns", cause=cause["cause"])
            self.assertLessEqual(cause["idle_ns"], of_whole)

    def test_a_hidden_rank_is_not_missing_and_keeps_its_turn_on_the_gpu(self):
        whole, part = (self.json("gaps", *flags, SOLVER) for flags in ((), ("--rank", 1)))
        self.assertEqual(part["warnings"], whole["warnings"])
        self.assertEqual(part["devices"], whole["devices"][1:])
        self.assertGreater(total(part["causes"], "idle_ns", cause="another process on the GPU"), 0)
        self.assertEqual(part["findings"][0]["saving_ns"], whole["findings"][0]["saving_ns"])

    def test_a_rank_still_waits_for_a_hidden_one(self):
        flags = "--run", "slow", TRACES / "pair-halo.db"
        whole, part = self.json("mpi", *flags), self.json("mpi", "--rank", 2, *flags)
        self.assertEqual(part["waiting"], [row for row in whole["waiting"] if row["rank"] == 2])
        self.assertEqual(part["findings"], [])
        self.assertFalse(self.json("report", "--rank", 2, *flags)["healthy"])
        self.assertEqual(
            self.json("mpi", "--rank", 0, *flags)["findings"][0]["id"], "mpi-imbalance"
        )

    def test_a_cut_makes_no_finding_and_no_warning_that_the_whole_lacks(self):
        for name in "balanced", "overlapped", "pipelined", "late", "serial":
            flags = "--run", 1, TRACES / f"pair-{name}.db"
            whole = self.json("report", "--all", *flags)
            ids = {finding["id"] for finding in whole["findings"]}
            step = whole["wall_ns"] // 7
            for start in range(3 * step, 7 * step, step):
                with self.subTest(name=name, start=start):
                    part = self.json("report", f"--time={start}ns-{start + step}ns", *flags)
                    self.assertLessEqual({finding["id"] for finding in part["findings"]}, ids)
                    for warning in set(part["warnings"]) - set(whole["warnings"]):
                        self.assertIn("nothing of steady state", warning)
                    for finding in part["findings"]:
                        self.assertLessEqual(finding["saving_ns"] or 0, step)


harness.main()
