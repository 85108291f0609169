"""One preload serves Open MPI and MPICH, from C, Fortran and Python."""

import shutil

import pytest

import harness
from harness import WARPTRACE, WORKLOADS, mpirun, needs, needs_programs, warnings_of
from mpi_standard import Callbacks, Library, Version4

SOURCES = harness.SOURCE / "tests" / "workloads"
PYTHON = "/usr/bin/python3"  # the one that the system's mpi4py belongs to


def compile_events(shell, mpi):
    flags = ("-g", "-w", "-I", harness.SOURCE, "-o", "events")
    shell.execute(mpi.tool("mpicc"), *flags, SOURCES / "mpi_events.c")


def check_corner(shell, mpi, name, *flags):
    source = SOURCES / "mpi_corners.c"
    shell.execute(mpi.tool("mpicc"), "-g", "-w", "-I", harness.SOURCE, *flags, source, "-ldl")
    shell.check_expectations(shell.record(*mpi.launcher(3), "./a.out", name).stdout)


class EachLibrary(Callbacks):
    """The tests for each library."""

    def test_c_with_record_inside_the_launcher(self, shell, mpi):
        compile_events(shell, mpi)
        done = shell.execute(*mpi.launcher(3), WARPTRACE, "record", "-o", "run", "./events")
        shell.check_expectations(done.stdout)

    def test_an_intercommunicator(self, shell, mpi):
        check_corner(shell, mpi, "intercommunicator")
        assert shell.json("debug", "run")["findings"] == []

    def test_duplicates_that_are_started_in_different_orders(self, shell, mpi):
        check_corner(shell, mpi, "crossed_duplicates")
        assert shell.json("debug", "run")["findings"] == []

    def test_a_size_over_4_gib(self, shell, mpi):
        check_corner(shell, mpi, "over_4_gib")

    @pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"])
    def test_large_counts_are_recorded_and_not_feigned(self, shell, mpi, binding):
        check_corner(shell, mpi, "large_counts", binding)

    def test_after_a_late_library_with_thread_local_variables(self, shell, mpi):
        check_corner(shell, mpi, "after_libgomp")

    @needs_programs("gfortran")
    @pytest.mark.parametrize("binding", [1, 2, 3])
    def test_all_three_fortran_bindings(self, shell, mpi, binding):
        flags = ("-g", "-w", "-fallow-argument-mismatch", f"-DBINDING={binding}")
        shell.execute(mpi.tool("mpif90"), *flags, SOURCES / "mpi_bindings.F90")
        done = shell.record(*mpi.launcher(2), "./a.out", trace=f"run{binding}")
        shell.check_expectations(done.stdout, f"run{binding}")

    def test_an_abort_is_in_the_trace_and_leaves_it_incomplete(self, shell, mpi):
        compile_events(shell, mpi)
        for status in 0, 5:
            shell.record(*mpi.launcher(2), "./events", status, status=None)
            query = "SELECT complete, name FROM processes JOIN mpi_calls c USING (rank) "
            rows = shell.sql(query + "WHERE rank = 1 AND c.end_ns IS NULL")
            assert rows == [["0", "MPI_Abort"]]


@needs("mpi")
class TestFirst(EachLibrary):
    @pytest.fixture
    def mpi(self, shell):
        return Library(shell)

    def test_threads_and_a_cpp_exception(self, shell, mpi):
        flags = ("-g", "-pthread", "-I", harness.SOURCE)
        shell.execute(mpi.tool("mpicxx"), *flags, SOURCES / "mpi_threads.cpp")
        shell.check_expectations(shell.record(*mpirun(2), "./a.out").stdout)

    @needs("nvtx")
    def test_two_launches_in_one_recorded_script_are_two_runs(self, shell):
        shell.record(
            "sh", "-c", 'mpirun -np 2 "$0" 1 && mpirun -np 3 "$0" 1', WORKLOADS / "mpi_steps"
        )
        query = "SELECT count(*) FROM processes GROUP BY run ORDER BY 1"
        assert shell.sql(query, flags=["--run", "all"]) == [["2"], ["3"]]
        assert shell.sql(query) == [["3"]]

    def test_the_import_does_not_hold_the_finished_calls(self, shell, mpi):
        """Their steps alone would take 80 MiB."""
        mpi.build("mpi_corners.c", "-ldl")
        shutil.copytree(harness.TREE / "lib", shell.dir / "lib")  # with no importer, spools stay
        env = {**shell.preloaded(), "LD_PRELOAD": str(shell.dir / "lib" / "libwarptrace.so")}
        done = shell.execute(*mpirun(1), "./a.out", "many_calls", env=env)
        assert shell.peak_kib(WARPTRACE, "import", *shell.files("*.spool")) < 50 * 1024
        shell.check_expectations(done.stdout)

    @needs_programs(PYTHON)
    def test_mpi4py(self, shell):
        if shell.execute(PYTHON, "-c", "import mpi4py", status=None).returncode:
            pytest.skip("needs mpi4py")
        shell.check_expectations(shell.record(*mpirun(2), PYTHON, SOURCES / "mpi_python.py").stdout)


@needs("second-mpi")
class TestMpich(EachLibrary, Version4):
    @pytest.fixture
    def mpi(self, shell):
        return Library(shell, ".mpich")

    def test_large_counts_in_a_library_that_is_loaded_late(self, shell, mpi):
        mpi.build("mpi_late.c", "-shared", "-fPIC", "-o", "late.so")
        if "MPI_Bcast_c" not in shell.execute("nm", "late.so").stdout:
            pytest.skip("needs MPI 4")
        check_corner(shell, mpi, "late_library")


@needs("mpi")
class TestWithoutItsProbe:
    def test_the_program_runs_and_the_trace_says_why_it_is_empty(self, shell):
        for folder in "bin", "lib":
            shutil.copytree(harness.TREE / folder, shell.dir / folder)
        (shell.dir / "lib/warptrace/mpi.so").unlink()
        shell.execute("bin/warptrace", "record", "-o", "run", *mpirun(3), WORKLOADS / "mpi_events")
        assert "mpi.so" in warnings_of(shell.json("summary", "run"))["events-missing"]
