"""The probes that need no GPU, on workloads that state their own events."""

import shutil

import harness
from harness import SOLVER, WARPTRACE, WORKLOADS, mpirun, needs, needs_programs


class Probes(harness.Case):
    @needs("mpi")
    def test_mpi(self):
        done = self.record(*mpirun(3), WORKLOADS / "mpi_events")
        self.check_expectations(done.stdout)
        self.assertRegex(done.stderr, r"recorded 3 processes into run: [\d,]+ MPI calls")

    @needs("nvtx")
    def test_nvtx(self):
        done = self.execute(WORKLOADS / "nvtx_events", env=self.preloaded())
        self.assertEqual(done.stderr, "")
        self.check_expectations(done.stdout)

    @needs("nvtx")
    def test_nvtx_payloads_whose_ranges_have_no_name(self):
        done = self.record(WORKLOADS / "nvtx_payloads")
        if not done.stdout:
            self.skipTest("needs NVTX's payload extension")
        self.check_expectations(done.stdout)
        for command in "summary", "report", "debug":
            self.assertNotIn("(null)", self.read(command, "run").stdout)
        for command in "view", "export":
            self.read(command, "-o", command, "run")

    @needs("mpi", "nvtx")
    def test_nvtx_that_goes_to_another_tool_is_missed_aloud(self):
        env = {"NVTX_INJECTION64_PATH": str(self.dir / "another.so")}
        self.record(*mpirun(1), SOLVER, "--size", 8, "--steps", 1, env=env)
        self.assertIn("NVTX_INJECTION64_PATH", " ".join(self.json("summary", "run")["warnings"]))

    @needs("openacc")
    def test_openacc_on_the_host(self):
        env = {**self.preloaded(), "ACC_DEVICE_TYPE": "host"}
        self.check_expectations(self.execute(WORKLOADS / "acc_events", env=env).stdout)

    @needs("openacc")
    def test_openacc_with_a_runtime_that_fills_every_field(self):
        self.check_expectations(self.record(WORKLOADS / "acc_runtime").stdout)

    @needs("openacc")
    @needs_programs("gfortran")
    def test_openacc_from_fortran(self):
        source = harness.SOURCE / "tests" / "workloads" / "acc_fortran.F90"
        self.execute("gfortran", "-g", "-O2", "-fopenacc", "-foffload=disable", source)
        self.check_expectations(self.record("./a.out").stdout)

    @needs("openacc")
    def test_openacc_started_by_a_preloaded_shell_is_recorded_once(self):
        script = f"{WORKLOADS / 'acc_events'}; true"
        done = self.record("bash", "-c", script, env={"ACC_DEVICE_TYPE": "host"})
        self.check_expectations(done.stdout)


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
