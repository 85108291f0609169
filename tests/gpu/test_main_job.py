"""Recording, the memory pass and the report together, on a real GPU."""

import json
import os

import expected
import harness
import pairs
from harness import SOLVER, WORKLOADS, mpirun, needs


@needs("gpu", "cupti", "sanitizer", "mpi", "nvtx", "openacc-offload")
class Solver(harness.Case):
    def report(self, backend, stage):
        command = (*mpirun(2), SOLVER, "--backend", backend, "--stage", stage, "--json")
        command += ("--steps", 10) if stage == "naive" else ()
        timed = self.execute(*command, env=self.preloaded())
        measured = self.record(*command, flags=["--memory"])
        self.assertEqual(timed.stderr, "")
        self.assertEqual(*(json.loads(done.stdout)["checksum"] for done in (timed, measured)))
        self.assertEqual(self.value("SELECT sum(complete) FROM processes"), "4")
        return self.json("report", "run")

    def test_cuda_naive(self):
        expected.check_naive(self, self.report("cuda", "naive"), "cuda")

    def test_cuda_tuned(self):
        expected.check_tuned(self, self.report("cuda", "tuned"), "cuda")

    def test_openacc_naive(self):
        expected.check_naive(self, self.report("openacc", "naive"), "openacc")

    def test_openacc_tuned(self):
        expected.check_tuned(self, self.report("openacc", "tuned"), "openacc")


@needs("gpu", "cupti", "sanitizer")
class Problems(harness.Case):
    def test_the_planted_problem_comes_first_and_its_twin_lacks_it(self):
        """A few of the pairs; `tests/bench/run savings` records them all."""
        path = {"PATH": f"{harness.WARPTRACE.parent}:{os.environ['PATH']}"}
        for name in "host", "structs", "resent":
            for command in pairs.PROGRAMS[name].recordings(WORKLOADS, name):
                self.execute(*command, env=path)
            reports = (self.json("report", "--run", twin, name) for twin in ("slow", "fixed"))
            pairs.check_pair(self, pairs.PROGRAMS[name], *reports)


harness.main()
