"""Records the course again, and holds the new traces against the lessons' checks."""

import shutil

import pytest

from course.lessons import COURSE, LESSONS, checks
from harness import TREE, needs

pytestmark = [
    needs("gpu", "cupti", "sanitizer", "mpi", "nccl", "openacc-offload", "cuda-libraries"),
    pytest.mark.skipif(not (LESSONS[0] / "start").exists(), reason="needs `make -C docs/course`"),
]


def test_each_check_fails_on_the_start_and_passes_on_the_solution(shell):
    course = shutil.copytree(COURSE, shell.dir / "course", ignore=shutil.ignore_patterns("*.db"))
    path = {"PATH": f"{TREE / 'bin'}:{shell.env['PATH']}"}
    for lesson in LESSONS:
        shell.dir = course / lesson.name
        printed = shell.execute(course / "record", lesson.name, env=path).stdout
        assert "The answer is right." in printed
        for arguments, passes in checks(lesson):
            shell.read(*arguments, status=0 if passes else 1)
