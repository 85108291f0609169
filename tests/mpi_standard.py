"""Tests of the less common parts of MPI, for each library to inherit.

A test class that inherits them has a fixture `mpi`, which is a Library."""

import shutil
import signal
import subprocess

import pytest

import harness
from harness import WARPTRACE, needs_programs
from launchers.waiting import until

SOURCES = harness.SOURCE / "tests" / "workloads"
SKIPPED = 77


class Library:
    """Builds and runs programs with one MPI. Debian tells their tools apart by a suffix."""

    def __init__(self, shell, suffix=""):
        self.shell, self.suffix = shell, suffix

    def tool(self, name):
        if not shutil.which(name + self.suffix, path=self.shell.env["PATH"]):
            pytest.skip(f"needs {name}{self.suffix}")
        return name + self.suffix

    def launcher(self, ranks):
        return [self.tool("mpirun"), "-np", str(ranks)]

    def build(self, source, *flags, compiler="mpicc"):
        flags = ("-g", "-O2", "-w", "-I", harness.SOURCE, *flags)
        self.shell.execute(self.tool(compiler), *flags, SOURCES / source)

    def job(self, name):
        return [*self.launcher(2), "./a.out", name]

    def check_faultless(self, *names):
        for name in names:
            self.shell.check_expectations(
                self.shell.record(*self.job(name), trace=name).stdout, name
            )
            told = self.shell.json("debug", name)
            assert (told["findings"], told["outcome"]["state"]) == ([], "finished")
            assert self.shell.sql("SELECT name FROM mpi_pending", name) == []
            assert self.shell.json("report", name)["outcome"]["state"] == "finished"

    def build_version4(self):
        self.build("mpi_version4.c")
        if self.shell.execute("./a.out", status=None).returncode == SKIPPED:
            pytest.skip("needs MPI 4")


class Callbacks:
    def test_calls_from_callbacks(self, mpi):
        mpi.build("mpi_callbacks.c")
        mpi.check_faultless(
            "at_finalize", "at_dup_and_free", "in_a_generalized_request", "in_an_error_handler"
        )

    def test_the_librarys_own_calls_are_left_out(self, shell, mpi):
        mpi.build("mpi_callbacks.c")
        shell.env["OMPI_MCA_io"] = "^ompio"  # which leaves ROMIO, as in MPICH
        mpi.check_faultless("none_in_file_calls")

    @needs_programs("gfortran")
    def test_a_callback_in_fortran(self, mpi):
        mpi.build("mpi_callbacks.F90", "-fallow-argument-mismatch", compiler="mpif90")
        mpi.check_faultless("fortran")


class Version4:
    def test_the_messages_of_mpi_4(self, mpi):
        mpi.build_version4()
        mpi.check_faultless(
            "exchanges", "exchange_with_any", "duplicates", "partitions", "persistent_collectives"
        )

    def test_sessions(self, mpi):
        mpi.build_version4()
        mpi.check_faultless("session_alone", "session_in_session", "beside_a_session")

    def test_a_session_that_is_left_open(self, shell, mpi):
        mpi.build_version4()
        shell.record(*mpi.job("session_left_open"), status=None)
        told = shell.json("debug", "run")["outcome"]["message"]
        assert "MPI_Session_finalize" in told

    def test_a_deadlock_in_a_persistent_collective(self, shell, mpi):
        mpi.build_version4()
        command = [WARPTRACE, "record", "-o", "run", "--", *mpi.job("unstarted_collective")]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        job = subprocess.Popen(command, cwd=shell.dir, env=shell.env, **quiet)
        shell.at_end(job.wait)
        shell.at_end(job.send_signal, signal.SIGTERM)

        def findings():
            has_trace = shell.read("debug", "run", status=None).returncode == 0
            return has_trace and shell.json("debug", "run")["findings"]

        (finding,) = until(findings, "a deadlock")
        assert (finding["id"], finding["ranks"]) == ("mpi-deadlock", [0, 1])
