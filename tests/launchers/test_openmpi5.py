"""The preload that was built with Open MPI 4 serves Open MPI 5.

TEST_OPENMPI5 names a directory with its bin/ and lib/."""

import os
from pathlib import Path

import pytest

import harness
from harness import WARPTRACE, WORKLOADS, mpirun, needs
from launchers import namespaces
from mpi_standard import Callbacks, Library, Version4

SOURCES = harness.SOURCE / "tests" / "workloads"
HOME = Path(os.environ.get("TEST_OPENMPI5", "")).resolve()
IS_THERE = os.environ.get("TEST_OPENMPI5") and (HOME / "bin/mpirun").exists()
RECORD = (WARPTRACE, "record", "-o", "run", "--")


@pytest.fixture(autouse=True)
def mpi(shell):
    shell.env.update(PATH=f"{HOME}/bin:{shell.env['PATH']}", OMPI_CC="gcc", OMPI_FC="gfortran")
    assert "(Open MPI) 5." in shell.execute("mpirun", "--version").stdout
    return Library(shell)


def build(shell, compiler, source, *flags):
    shell.execute(compiler, "-g", "-w", "-I", harness.SOURCE, *flags, SOURCES / source)
    assert f"{HOME}/lib/libmpi.so" in shell.execute("ldd", "a.out").stdout


@needs("mpi")
@pytest.mark.skipif(not IS_THERE, reason="needs Open MPI 5 in TEST_OPENMPI5")
class TestOpenMpi5(Callbacks, Version4):
    def test_a_session_after_the_last_has_ended(self, mpi):
        mpi.build_version4()
        mpi.check_faultless("session_after_session")

    def test_each_launch_is_a_whole_run_in_every_form(self, shell):
        build(shell, "mpicc", "mpi_events.c")
        for command, env in (
            ((*RECORD, *mpirun(3)), {}),
            ((*mpirun(3), *RECORD), {}),
            (mpirun(3), shell.preloaded()),
        ):
            shell.check_expectations(shell.execute(*command, "./a.out", env=env).stdout)
        query = "SELECT count(*), count(DISTINCT rank) FROM processes GROUP BY run"
        assert shell.sql(query, flags=("--run", "all")) == [["3", "3"]] * 3

    @needs("nvtx")
    def test_launchers_with_the_same_host_and_pid_are_two_runs(self, shell):
        container = namespaces.unshare("--pid", "--fork", "--mount-proc")
        for _ in range(2):
            shell.execute(*container, *mpirun(2), *RECORD, WORKLOADS / "host_habits", "forks")
        query = "SELECT count(*) FROM processes GROUP BY run"
        assert shell.sql(query, flags=("--run", "all")) == [["4"]] * 2

    @harness.needs_programs("gfortran")
    @pytest.mark.parametrize("binding", [1, 2, 3])
    def test_all_three_fortran_bindings(self, shell, binding):
        flags = ("-fallow-argument-mismatch", f"-DBINDING={binding}")
        build(shell, "mpif90", "mpi_bindings.F90", *flags)
        done = shell.record(*mpirun(2), "./a.out", trace=f"run{binding}")
        shell.check_expectations(done.stdout, f"run{binding}")

    def test_an_abort_is_in_the_trace(self, shell):
        build(shell, "mpicc", "mpi_events.c")
        shell.record(*mpirun(2), "./a.out", 5, status=5)
        query = "SELECT complete, name FROM processes JOIN mpi_calls c USING (rank) "
        rows = shell.sql(query + "WHERE rank = 1 AND c.end_ns IS NULL")
        assert rows == [["0", "MPI_Abort"]]
