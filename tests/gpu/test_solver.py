"""The solver on a GPU: its numbers, its halos and its ladder."""

import json
import os

import expected
import harness
import ladder
from harness import SOLVER, mpirun, needs
from peers import cuda_aware_mpirun
from solver import agreement

PLAIN = ("naive", "resident", "coalesced", "packed", "queued", "overlap", "tiled")
WIDE = ("unfused", "tuned")


@needs("gpu", "mpi", "inih", "openacc-offload")
class Numbers(harness.Case):
    def check(self, backend, *families):
        for stages in families:
            agreement.check_agreement(self, backend, stages, (1, 2, 3), "fp32")
        agreement.check_agreement(self, backend, families[-1][-2:], (1, 3), "fp64")
        cavity = self.solve("--size", 61, "--steps", 150, "--backend", backend, "--cavity", ranks=2)
        self.assertNotEqual(cavity["device"], "host")
        expected.check_cavity(self, cavity)

    def test_cuda(self):
        self.check("cuda", PLAIN + WIDE)

    def test_openacc(self):
        """The driver fuses GCC's multiplications and additions differently in other loops."""
        self.check("openacc", PLAIN, WIDE)

    def test_bricks_of_any_size_give_the_fields_of_two_passes(self):
        """The wave must cross many seams, and the longest rows take a block two rounds."""
        for flags in ("--size", 203, "--ring"), ("--size", 413, "--precision", "fp64"):
            sums = {
                self.solve(*flags, "--steps", 500, "--backend", "cuda", "--stage", stage, ranks=n)[
                    "checksum"
                ]
                for stage, n in (("tuned", 1), ("tuned", 3), ("unfused", 1))
            }
            self.assertEqual(len(sums), 1, flags)

    def test_slabs_of_one_plane(self):
        flags = ("--size", 8, "--steps", 50, "--ring", "--backend", "cuda")
        self.assertEqual(len({self.solve(*flags, ranks=n)["checksum"] for n in (1, 5, 8)}), 1)

    def test_a_grid_too_large_for_the_gpu(self):
        for backend in "cuda", "openacc":
            refusal = self.execute(SOLVER, "--size", 4000, "--backend", backend, status=2).stderr
            self.assertRegex(refusal, r"its GPU has [\d.]+ GB for it; use --size \d+, or more GPUs")


@needs("gpu", "mpi", "cupti", "openacc-offload")
class Halos(harness.Case):
    FLAGS = ("--size", 100, "--steps", 200, "--ring")

    def test_a_cuda_aware_mpi_gets_the_device_s_memory(self):
        if "TEST_OPENMPI5" not in os.environ:
            self.skipTest("needs TEST_OPENMPI5")
        launcher = cuda_aware_mpirun(3)
        for backend in "cuda", "openacc":
            flags = (*self.FLAGS, "--backend", backend, "--json")
            wanted = self.solve(*flags)["checksum"]
            for more, halos in ((), "direct"), (("--staged-halos",), "staged"):
                result = json.loads(self.execute(*launcher, SOLVER, *flags, *more).stdout)
                self.assertEqual((result["halos"], result["checksum"]), (halos, wanted))

    def test_edges_go_first_and_halos_travel_behind_the_interior(self):
        self.record(SOLVER, "--backend", "cuda", "--stage", "overlap", "--ring")
        hidden = """SELECT avg(EXISTS (SELECT 1 FROM kernels k WHERE k.stream != t.stream
            AND k.start_ns < t.end_ns AND t.start_ns < k.end_ns)) FROM transfers t
            WHERE NOT pageable"""
        self.assertGreater(float(self.value(hidden)), 0.9)
        self.assertEqual(self.solve(*self.FLAGS, "--backend", "cuda", ranks=2)["halos"], "staged")


@needs("gpu", "cupti", "sanitizer", "mpi", "nvtx", "openacc-offload")
class Ladder(harness.Case):
    def climb(self, wanted, backend, ranks):
        reports = {}
        for stage, ids in wanted.items():
            job = (
                *(mpirun(ranks) if ranks > 1 else ()),
                SOLVER,
                *ladder.arguments(backend, stage, ranks),
            )
            self.record(*job, trace=stage)
            if not ids or "uncoalesced-access" in ids:
                self.record(*job, trace=stage, flags=["--memory"])
            reports[stage] = self.json("report", stage)
        ladder.check_ladder(self, wanted, reports)

    def test_cuda(self):
        self.climb(ladder.CUDA, "cuda", 1)

    def test_cuda_on_a_shared_gpu(self):
        self.climb(ladder.CUDA_SHARED, "cuda", 2)

    def test_openacc(self):
        self.climb(ladder.OPENACC, "openacc", 1)


harness.main()
