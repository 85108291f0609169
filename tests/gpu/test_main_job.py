"""Recording, the memory pass and the report together, on a real GPU."""

import json
import os

import expected
import harness
import pairs
from harness import SOLVER, WORKLOADS, mpirun, needs


def solver_report(shell, backend, stage):
    command = (*mpirun(2), SOLVER, "--backend", backend, "--stage", stage, "--json")
    command += ("--steps", 10) if stage == "naive" else ()
    timed = shell.execute(*command, env=shell.preloaded())
    measured = shell.record(*command, flags=["--memory"])
    assert timed.stderr == ""
    assert json.loads(timed.stdout)["checksum"] == json.loads(measured.stdout)["checksum"]
    assert shell.value("SELECT sum(complete) FROM processes") == "4"
    return shell.json("report", "run")


@needs("gpu", "cupti", "sanitizer", "mpi", "nvtx", "openacc-offload")
class TestSolver:
    def test_cuda_naive(self, shell):
        expected.check_naive(solver_report(shell, "cuda", "naive"), "cuda")

    def test_cuda_tuned(self, shell):
        expected.check_tuned(solver_report(shell, "cuda", "tuned"), "cuda")

    def test_openacc_naive(self, shell):
        expected.check_naive(solver_report(shell, "openacc", "naive"), "openacc")

    def test_openacc_tuned(self, shell):
        expected.check_tuned(solver_report(shell, "openacc", "tuned"), "openacc")


@needs("gpu", "cupti", "sanitizer")
class TestProblems:
    def test_the_planted_problem_comes_first_and_its_twin_lacks_it(self, shell):
        """A few of the pairs; `tests/bench/run savings` records them all."""
        path = {"PATH": f"{harness.WARPTRACE.parent}:{os.environ['PATH']}"}
        for name in "host", "structs", "resent":
            for command in pairs.PROGRAMS[name].recordings(WORKLOADS, name):
                shell.execute(*command, env=path)
            reports = (shell.json("report", "--run", twin, name) for twin in ("slow", "fixed"))
            pairs.check_pair(pairs.PROGRAMS[name], *reports)
