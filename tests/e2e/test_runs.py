"""Each way to launch gives one run, and the runs of one trace stay apart."""

import shutil

import harness
from harness import SOLVER, WARPTRACE, mpirun, needs


@needs("mpi", "nvtx")
class WaysToLaunch(harness.Case):
    SOLVE = (SOLVER, "--size", 16, "--steps", 5)

    def check_one_run(self):
        self.assertEqual(len(self.files("*.db")), 2)
        self.assertEqual(self.files("*.spool") + list(self.local.iterdir()), [])
        query = "SELECT count(DISTINCT run), group_concat(rank), sum(complete) FROM processes"
        self.assertEqual(self.sql(query), [["1", "0,1", "2"]])
        self.assertEqual(self.value("SELECT count(*) FROM nvtx_ranges WHERE name = 'step'"), "10")
        query = "SELECT DISTINCT module FROM frames WHERE module LIKE '%warptrace.so'"
        self.assertEqual(self.sql(query), [])

    def test_record_around_the_launcher(self):
        self.record(*mpirun(2), *self.SOLVE)
        self.check_one_run()

    def test_record_inside_the_launcher(self):
        done = self.execute(*mpirun(2), WARPTRACE, "record", "-o", "run", "--", *self.SOLVE)
        self.assertEqual(done.stderr.count("next: warptrace report run"), 1)
        self.check_one_run()

    def test_bare_preload_needs_no_second_command(self):
        self.execute(*mpirun(2), *self.SOLVE, env=self.preloaded())
        self.check_one_run()

    def test_a_moved_tree_with_a_space_in_its_path(self):
        moved = self.dir / "my tools"
        for folder in ("bin", "lib"):
            shutil.copytree(harness.TREE / folder, moved / folder)
        self.execute(moved / "bin/warptrace", "record", "-o", "run", *mpirun(2), *self.SOLVE)
        self.check_one_run()

    def test_tracing_does_not_change_the_result(self):
        plain = self.solve("--size", 16, ranks=2)
        self.env.update(self.preloaded())
        self.assertEqual(self.solve("--size", 16, ranks=2)["checksum"], plain["checksum"])
        self.assertEqual(len(self.files("*.db")), 2)


@needs("mpi")
class Runs(harness.Case):
    def solver(self, steps, ranks=2, flags=()):
        env = {**self.preloaded(), **dict(flags)}
        self.execute(*mpirun(ranks), SOLVER, "--size", 8, "--steps", steps, env=env)

    def test_a_second_run_is_kept_beside_the_first(self):
        self.solver(1, flags={"WARPTRACE_RUN": "before"})
        self.solver(3)
        query = "SELECT count(*) FROM mpi_calls WHERE name = 'MPI_Sendrecv' AND rank = 0"
        self.assertEqual(self.value(query), "7")  # one before the first step, and two in each
        self.assertEqual(self.value(query, flags=("--run", "1")), "3")
        self.assertEqual(self.value(query, flags=("--run", "before")), "3")
        self.assertEqual(self.value(query, flags=("--run", "all")), "10")
        self.assertIn("run 2 of 2", self.read("summary", "run").stdout)
        self.assertIn("1 (before)", self.read("report", "--run", "3", "run", status=2).stderr)

    def test_a_memory_run_joins_only_its_twin(self):
        memory = {"WARPTRACE_MEMORY": "1"}
        self.solver(1)
        for steps, ranks, reason in ((2, 2, "other arguments"), (1, 3, "another number of ranks")):
            self.solver(steps, ranks, memory)
            report = self.json("report", "run")
            self.assertIsNone(report["memory_run"])
            self.assertIn(reason, " ".join(report["warnings"]))
        self.solver(1, 2, memory)
        self.assertIsNotNone(self.json("report", "run")["memory_run"])

    def test_more_processes_than_sqlite_can_attach(self):
        self.record(*mpirun(12), SOLVER, "--size", 12, "--steps", 1, "--stage", "naive")
        self.read("merge", "-o", "run/all.db", "run")
        query = (
            "SELECT count(DISTINCT c.rank), count(*), sum(c.rank = m.rank) "
            "FROM mpi_messages m JOIN mpi_calls c USING (call_id)"
        )
        self.assertEqual(self.sql(query), [["12", "66", "66"]])
        self.assertEqual(self.sql(query, "run/all.db"), [["12", "66", "66"]])

    def test_a_missing_rank_is_reported(self):
        self.solver(1, 3)
        self.files("*.db")[0].unlink()
        self.assertIn("only 2 of 3 ranks", " ".join(self.json("summary", "run")["warnings"]))


harness.main()
