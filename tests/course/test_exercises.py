"""Builds the exercises as a student would, and runs those that can do without a GPU."""

import shutil
from pathlib import Path

from lessons import COURSE, LESSONS

import harness
from harness import mpirun, needs, needs_programs

STRICT = ("ARCH=sm_80", "CC=gcc -Werror", "FC=gfortran -Werror", "NVCC=nvcc -Werror all-warnings")
ON_HOST = "ACCFLAGS=-fopenacc -foffload=disable"
RIGHT = "The answer is right.\n"


class Exercises(harness.Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(COURSE, self.dir, dirs_exist_ok=True, copy_function=shutil.copyfile)
        self.execute("chmod", "-R", "u+w", ".")
        self.env = {name: text for name, text in self.env.items() if not name.startswith("MAKE")}
        self.make(".", "clean")

    def make(self, folder, *words):
        self.execute("make", "-C", folder, *STRICT, *words, timeout=1200)

    def spoil(self, path, right, wrong):
        text = (self.dir / path).read_text()
        self.assertIn(right, text)
        (self.dir / path).write_text(text.replace(right, wrong))

    @needs("cuda-libraries", "mpi", "openacc-offload")
    @needs_programs("nvcc", "gcc", "gfortran", "mpicxx")
    def test_all_build_without_a_warning(self):
        self.make(".", f"CUDA_HOME={Path(shutil.which('nvcc')).parents[1]}")
        for lesson in LESSONS:
            for name in "start", "solution":
                self.assertTrue((self.dir / lesson.name / name).exists(), lesson.name)

    def check_on_host(self, lesson, source, right, wrong):
        start = source.split(".")[0]
        solution = start.replace("start", "solution")
        self.make(lesson, ON_HOST, start, solution)
        for name in start, solution:
            self.assertEqual(self.execute(f"{lesson}/{name}").stdout, RIGHT)
        self.spoil(f"{lesson}/{source}", right, wrong)
        self.make(lesson, ON_HOST, "-B", start)
        done = self.execute(f"{lesson}/{start}", status=1)
        self.assertIn("WRONG", done.stdout + done.stderr)

    @needs("openacc")
    @needs_programs("gcc")
    def test_openacc_in_c_knows_a_right_answer_from_a_wrong_one(self):
        self.check_on_host("02-openacc", "start.c", "i < STEPS", "i < STEPS - 2")

    @needs("openacc")
    @needs_programs("gfortran")
    def test_so_do_the_fortran_twins(self):
        self.check_on_host("02-openacc", "start-fortran.f90", "1, steps, 2", "3, steps, 2")
        self.check_on_host("03-coalescing", "start-fortran.f90", "do y = 1, n", "do y = 2, n")

    @needs("mpi")
    def test_the_ring_hangs_and_its_solution_does_not(self):
        self.make("10-debugging", "start-ring", "solution-ring")
        job = (*mpirun(4), "10-debugging/start-ring")
        self.record(*job, trace="before", env={"MPIEXEC_TIMEOUT": "10"}, status=None)
        told = self.read("check", "--forbid", "mpi-deadlock", "before", status=1).stdout
        self.assertIn("1 finding, at start-ring.c:5", told)
        done = self.record(*mpirun(4), "10-debugging/solution-ring", trace="after")
        self.assertEqual(done.stdout, RIGHT)
        self.read("check", "--forbid", "mpi-deadlock", "--min-ranks", 4, "after")


harness.main()
