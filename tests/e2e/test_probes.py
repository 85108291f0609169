"""The probes that need no GPU, on workloads that state their own events."""

import harness
from harness import SOLVER, WORKLOADS, mpirun, needs, needs_programs


class Probes(harness.Case):
    @needs("mpi")
    def test_mpi(self):
        done = self.record(*mpirun(3), WORKLOADS / "mpi_events")
        self.check_expectations(done.stdout)
        self.assertRegex(done.stderr, r"recorded 3 processes into run: [\d,]+ MPI calls")

    @needs("mpi")
    def test_callers_are_told_apart_behind_an_aligned_frame(self):
        source = harness.SOURCE / "tests" / "workloads" / "mpi_aligned.c"
        for padding in 16, 32, 48:
            flags = ("-O2", "-g", f"-DPADDING={padding}", "-I", harness.SOURCE)
            self.execute("mpicc", "-o", "aligned", *flags, source)
            self.check_expectations(self.record("./aligned").stdout)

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


harness.main()
