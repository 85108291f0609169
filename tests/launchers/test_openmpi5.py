"""The preload that was built with Open MPI 4 serves Open MPI 5.

TEST_OPENMPI5 names a directory with its bin/ and lib/."""

import os
import shutil
import unittest
from pathlib import Path

import harness
from harness import WARPTRACE, WORKLOADS, mpirun, needs
from launchers import namespaces
from mpi_standard import Callbacks, Version4

isolated = namespaces.enter("--mount")

SOURCES = harness.SOURCE / "tests" / "workloads"
HOME = Path(os.environ.get("TEST_OPENMPI5", "")).resolve()
IS_THERE = os.environ.get("TEST_OPENMPI5") and (HOME / "bin/mpirun").exists()
RECORD = (WARPTRACE, "record", "-o", "run", "--")


@needs("mpi")
@unittest.skipUnless(IS_THERE, "needs Open MPI 5 in TEST_OPENMPI5")
class OpenMpi5(Callbacks, Version4, harness.Case):
    def setUp(self):
        super().setUp()
        self.env.update(PATH=f"{HOME}/bin:{self.env['PATH']}", OMPI_CC="gcc", OMPI_FC="gfortran")
        self.assertIn("(Open MPI) 5.", self.execute("mpirun", "--version").stdout)

    def tool(self, name):
        return name

    def test_a_session_after_the_last_has_ended(self):
        self.build_version4()
        self.check_faultless("session_after_session")

    def compile(self, compiler, source, *flags):
        self.execute(compiler, "-g", "-w", "-I", harness.SOURCE, *flags, SOURCES / source)
        self.assertIn(f"{HOME}/lib/libmpi.so", self.execute("ldd", "a.out").stdout)

    def test_each_launch_is_a_whole_run_in_every_form(self):
        self.compile("mpicc", "mpi_events.c")
        for command, env in (
            ((*RECORD, *mpirun(3)), {}),
            ((*mpirun(3), *RECORD), {}),
            (mpirun(3), self.preloaded()),
        ):
            self.check_expectations(self.execute(*command, "./a.out", env=env).stdout)
        query = "SELECT count(*), count(DISTINCT rank) FROM processes GROUP BY run"
        self.assertEqual(self.sql(query, flags=("--run", "all")), [["3", "3"]] * 3)

    @isolated
    @needs("nvtx")
    def test_launchers_with_the_same_host_and_pid_are_two_runs(self):
        container = ("unshare", "--pid", "--fork", "--mount-proc")
        for _ in range(2):
            self.execute(*container, *mpirun(2), *RECORD, WORKLOADS / "host_habits", "forks")
        query = "SELECT count(*) FROM processes GROUP BY run"
        self.assertEqual(self.sql(query, flags=("--run", "all")), [["4"]] * 2)

    @unittest.skipUnless(shutil.which("gfortran"), "needs gfortran")
    def test_all_three_fortran_bindings(self):
        for binding in 1, 2, 3:
            with self.subTest(binding):
                flags = ("-fallow-argument-mismatch", f"-DBINDING={binding}")
                self.compile("mpif90", "mpi_bindings.F90", *flags)
                done = self.record(*mpirun(2), "./a.out", trace=f"run{binding}")
                self.check_expectations(done.stdout, f"run{binding}")

    def test_an_abort_is_in_the_trace(self):
        self.compile("mpicc", "mpi_events.c")
        self.record(*mpirun(2), "./a.out", 5, status=5)
        query = "SELECT complete, name FROM processes JOIN mpi_calls c USING (rank) "
        rows = self.sql(query + "WHERE rank = 1 AND c.end_ns IS NULL")
        self.assertEqual(rows, [["0", "MPI_Abort"]])


harness.main()
