"""One preload serves Open MPI and MPICH, from C, Fortran and Python."""

import os
import shutil
import subprocess

import harness
from harness import WARPTRACE, WORKLOADS, mpirun, needs, needs_programs
from mpi_standard import Callbacks, Version4

SOURCES = harness.SOURCE / "tests" / "workloads"
PYTHON = "/usr/bin/python3"  # the one that the system's mpi4py belongs to


class Library(Callbacks):
    """The tests for each library. Debian tells their programs apart by a suffix."""

    suffix = ""

    def tool(self, name):
        if not shutil.which(name + self.suffix):
            self.skipTest(f"needs {name}{self.suffix}")
        return name + self.suffix

    def launcher(self, ranks):
        return [self.tool("mpirun"), "-np", ranks]

    def compile_events(self):
        flags = ("-g", "-w", "-I", harness.SOURCE, "-o", "events")
        self.execute(self.tool("mpicc"), *flags, SOURCES / "mpi_events.c")

    def test_c_with_record_inside_the_launcher(self):
        self.compile_events()
        done = self.execute(*self.launcher(3), WARPTRACE, "record", "-o", "run", "./events")
        self.check_expectations(done.stdout)

    def check_corner(self, name, *flags):
        source = SOURCES / "mpi_corners.c"
        self.execute(self.tool("mpicc"), "-g", "-w", "-I", harness.SOURCE, *flags, source, "-ldl")
        self.check_expectations(self.record(*self.launcher(3), "./a.out", name).stdout)

    def test_an_intercommunicator(self):
        self.check_corner("intercommunicator")
        self.assertEqual(self.json("debug", "run")["findings"], [])

    def test_duplicates_that_are_started_in_different_orders(self):
        self.check_corner("crossed_duplicates")
        self.assertEqual(self.json("debug", "run")["findings"], [])

    def test_a_size_over_4_gib(self):
        self.check_corner("over_4_gib")

    def test_large_counts_are_recorded_and_not_feigned(self):
        for binding in "-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt":
            with self.subTest(binding):
                self.check_corner("large_counts", binding)

    def test_after_a_late_library_with_thread_local_variables(self):
        self.check_corner("after_libgomp")

    @needs_programs("gfortran")
    def test_all_three_fortran_bindings(self):
        for binding in 1, 2, 3:
            with self.subTest(binding):
                flags = ("-g", "-w", "-fallow-argument-mismatch", f"-DBINDING={binding}")
                self.execute(self.tool("mpif90"), *flags, SOURCES / "mpi_bindings.F90")
                done = self.record(*self.launcher(2), "./a.out", trace=f"run{binding}")
                self.check_expectations(done.stdout, f"run{binding}")

    def test_an_abort_is_in_the_trace_and_leaves_it_incomplete(self):
        self.compile_events()
        for status in 0, 5:
            self.record(*self.launcher(2), "./events", status, status=None)
            query = "SELECT complete, name FROM processes JOIN mpi_calls c USING (rank) "
            rows = self.sql(query + "WHERE rank = 1 AND c.end_ns IS NULL")
            self.assertEqual(rows, [["0", "MPI_Abort"]])


@needs("mpi")
class First(Library, harness.Case):
    def test_threads_and_a_cpp_exception(self):
        flags = ("-g", "-pthread", "-I", harness.SOURCE)
        self.execute(self.tool("mpicxx"), *flags, SOURCES / "mpi_threads.cpp")
        self.check_expectations(self.record(*mpirun(2), "./a.out").stdout)

    @needs("nvtx")
    def test_two_launches_in_one_recorded_script_are_two_runs(self):
        self.record(
            "sh", "-c", 'mpirun -np 2 "$0" 1 && mpirun -np 3 "$0" 1', WORKLOADS / "mpi_steps"
        )
        query = "SELECT count(*) FROM processes GROUP BY run ORDER BY 1"
        self.assertEqual(self.sql(query, flags=["--run", "all"]), [["2"], ["3"]])
        self.assertEqual(self.sql(query), [["3"]])

    def test_the_import_does_not_hold_the_finished_calls(self):
        """Their steps alone would take 80 MiB."""
        self.build("mpi_corners.c", "-ldl")
        shutil.copytree(harness.TREE / "lib", self.dir / "lib")  # with no importer, spools stay
        env = {**self.preloaded(), "LD_PRELOAD": str(self.dir / "lib" / "libwarptrace.so")}
        done = self.execute(*mpirun(1), "./a.out", "many_calls", env=env)
        importer = subprocess.Popen([WARPTRACE, "import", *self.files("*.spool")], env=self.env)
        _, importer.returncode, usage = os.wait4(importer.pid, 0)
        self.assertEqual(importer.returncode, 0)
        self.assertLess(usage.ru_maxrss, 50 * 1024)
        self.check_expectations(done.stdout)

    @needs_programs(PYTHON)
    def test_mpi4py(self):
        if self.execute(PYTHON, "-c", "import mpi4py", status=None).returncode:
            self.skipTest("needs mpi4py")
        self.check_expectations(self.record(*mpirun(2), PYTHON, SOURCES / "mpi_python.py").stdout)


@needs("second-mpi")
class Mpich(Library, Version4, harness.Case):
    suffix = ".mpich"

    def test_large_counts_in_a_library_that_is_loaded_late(self):
        self.build("mpi_late.c", "-shared", "-fPIC", "-o", "late.so")
        if "MPI_Bcast_c" not in self.execute("nm", "late.so").stdout:
            self.skipTest("needs MPI 4")
        self.check_corner("late_library")


@needs("mpi")
class WithoutItsProbe(harness.Case):
    def test_the_program_runs_and_the_trace_says_why_it_is_empty(self):
        for folder in "bin", "lib":
            shutil.copytree(harness.TREE / folder, self.dir / folder)
        (self.dir / "lib/warptrace/mpi.so").unlink()
        self.execute("bin/warptrace", "record", "-o", "run", *mpirun(3), WORKLOADS / "mpi_events")
        self.assertIn("MPI calls are not recorded", self.json("summary", "run")["warnings"][0])


harness.main()
