"""Tests of the less common parts of MPI, for each library to inherit.

A class that uses them names the library's programs in `tool`."""

import signal
import subprocess

import harness
from harness import WARPTRACE, needs_programs
from launchers.waiting import until

SOURCES = harness.SOURCE / "tests" / "workloads"
SKIPPED = 77


class Programs:
    def build(self, source, *flags, compiler="mpicc"):
        flags = ("-g", "-O2", "-w", "-I", harness.SOURCE, *flags)
        self.execute(self.tool(compiler), *flags, SOURCES / source)

    def job(self, name):
        return [self.tool("mpirun"), "-np", "2", "./a.out", name]

    def check_faultless(self, *names):
        for name in names:
            with self.subTest(name):
                self.check_expectations(self.record(*self.job(name), trace=name).stdout, name)
                told = self.json("debug", name)
                self.assertEqual((told["findings"], told["outcome"]["state"]), ([], "finished"))
                self.assertEqual(self.sql("SELECT name FROM mpi_pending", name), [])
                self.assertEqual(self.json("report", name)["outcome"]["state"], "finished")


class Callbacks(Programs):
    def test_calls_from_callbacks(self):
        self.build("mpi_callbacks.c")
        self.check_faultless(
            "at_finalize", "at_dup_and_free", "in_a_generalized_request", "in_an_error_handler"
        )

    def test_the_librarys_own_calls_are_left_out(self):
        self.build("mpi_callbacks.c")
        self.env["OMPI_MCA_io"] = "^ompio"  # which leaves ROMIO, as in MPICH
        self.check_faultless("none_in_file_calls")

    @needs_programs("gfortran")
    def test_a_callback_in_fortran(self):
        self.build("mpi_callbacks.F90", "-fallow-argument-mismatch", compiler="mpif90")
        self.check_faultless("fortran")


class Version4(Programs):
    def build_version4(self):
        self.build("mpi_version4.c")
        if self.execute("./a.out", status=None).returncode == SKIPPED:
            self.skipTest("needs MPI 4")

    def test_the_messages_of_mpi_4(self):
        self.build_version4()
        self.check_faultless(
            "exchanges", "exchange_with_any", "duplicates", "partitions", "persistent_collectives"
        )

    def test_sessions(self):
        self.build_version4()
        self.check_faultless("session_alone", "session_in_session", "beside_a_session")

    def test_a_session_that_is_left_open(self):
        self.build_version4()
        self.record(*self.job("session_left_open"), status=None)
        told = self.json("debug", "run")["outcome"]["message"]
        self.assertIn("without MPI_Session_finalize", told)

    def test_a_deadlock_in_a_persistent_collective(self):
        self.build_version4()
        command = [WARPTRACE, "record", "-o", "run", "--", *self.job("unstarted_collective")]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        job = subprocess.Popen(command, cwd=self.dir, env=self.env, **quiet)
        self.addCleanup(job.wait)
        self.addCleanup(job.send_signal, signal.SIGTERM)

        def findings():
            has_trace = self.read("debug", "run", status=None).returncode == 0
            return has_trace and self.json("debug", "run")["findings"]

        (finding,) = until(findings, "a deadlock")
        self.assertEqual((finding["id"], finding["ranks"]), ("mpi-deadlock", [0, 1]))
