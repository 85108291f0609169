"""Builds the exercises as a student would, and runs those that can do without a GPU."""

import json
import shutil
from pathlib import Path

import pytest

from course.lessons import COURSE, LESSONS
from harness import mpirun, needs, needs_programs

STRICT = ("ARCH=sm_80", "CC=gcc -Werror", "FC=gfortran -Werror", "NVCC=nvcc -Werror all-warnings")
ON_HOST = "ACCFLAGS=-fopenacc -foffload=disable"
RIGHT = "The answer is right.\n"


@pytest.fixture
def shell(shell):
    shutil.copytree(COURSE, shell.dir, dirs_exist_ok=True, copy_function=shutil.copyfile)
    shell.execute("chmod", "-R", "u+w", ".")
    shell.env = {name: text for name, text in shell.env.items() if not name.startswith("MAKE")}
    make(shell, ".", "clean")
    return shell


def make(shell, folder, *words):
    shell.execute("make", "-C", folder, *STRICT, *words, timeout=1200)


def spoil(shell, path, right, wrong):
    text = (shell.dir / path).read_text()
    assert right in text
    (shell.dir / path).write_text(text.replace(right, wrong))


@needs("cuda-libraries", "mpi", "nccl", "openacc-offload")
@needs_programs("nvcc", "gcc", "gfortran", "mpicxx")
def test_all_build_without_a_warning(shell):
    make(shell, ".", f"CUDA_HOME={Path(shutil.which('nvcc')).parents[1]}")
    for lesson in LESSONS:
        for name in "start", "solution":
            program = shell.dir / lesson.name / name
            assert program.exists() or program.with_suffix(".py").exists(), lesson.name


def check_on_host(shell, lesson, source, right, wrong):
    start = source.split(".")[0]
    solution = start.replace("start", "solution")
    make(shell, lesson, ON_HOST, start, solution)
    for name in start, solution:
        assert shell.execute(f"{lesson}/{name}").stdout == RIGHT
    spoil(shell, f"{lesson}/{source}", right, wrong)
    make(shell, lesson, ON_HOST, "-B", start)
    done = shell.execute(f"{lesson}/{start}", status=1)
    assert "WRONG" in done.stdout + done.stderr


@needs("openacc")
@needs_programs("gcc")
def test_openacc_in_c_knows_a_right_answer_from_a_wrong_one(shell):
    check_on_host(shell, "02-openacc", "start.c", "i < STEPS", "i < STEPS - 2")


@needs("openacc")
@needs_programs("gfortran")
def test_so_do_the_fortran_twins(shell):
    check_on_host(shell, "02-openacc", "start-fortran.f90", "1, steps, 2", "3, steps, 2")
    check_on_host(shell, "03-coalescing", "start-fortran.f90", "do y = 1, n", "do y = 2, n")


@needs("mpi")
def test_the_ring_hangs_and_its_solution_does_not(shell):
    make(shell, "10-debugging", "start-ring", "solution-ring")
    job = (*mpirun(4), "10-debugging/start-ring")
    shell.record(*job, trace="before", env={"MPIEXEC_TIMEOUT": "10"}, status=None)
    told = shell.read("check", "--format=json", "--forbid", "mpi-deadlock", "before", status=1)
    (finding,) = json.loads(told.stdout)["findings"]
    assert (Path(finding["file"]).name, finding["line"]) == ("start-ring.c", 5)
    done = shell.record(*mpirun(4), "10-debugging/solution-ring", trace="after")
    assert done.stdout == RIGHT
    shell.read("check", "--forbid", "mpi-deadlock", "--min-ranks", 4, "after")
