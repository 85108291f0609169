"""The solver on a GPU: its numbers, its halos and its ladder."""

import json
import os
import re

import pytest

import expected
import ladder
from harness import SOLVER, mpirun, needs
from peers import cuda_aware_mpirun
from solver import agreement
from solver.gold_sphere import gold_sphere_errors
from solver.running import Run, below, example, peak

PLAIN = ("naive", "resident", "coalesced", "packed", "queued", "overlap", "tiled")
WIDE = ("unfused", "tuned")
# The driver fuses GCC's multiplications and additions differently in the wide loops.
FAMILIES = {
    "cuda-fp32": ("cuda", PLAIN + WIDE, (1, 2, 3), "fp32"),
    "cuda-fp64": ("cuda", WIDE, (1, 3), "fp64"),
    "openacc-plain": ("openacc", PLAIN, (1, 2, 3), "fp32"),
    "openacc-wide": ("openacc", WIDE, (1, 2, 3), "fp32"),
    "openacc-fp64": ("openacc", WIDE, (1, 3), "fp64"),
}


@needs("gpu", "mpi", "inih", "openacc-offload")
class TestNumbers:
    @pytest.mark.parametrize("scene", agreement.SCENES)
    @pytest.mark.parametrize("family", FAMILIES)
    def test_stages_and_ranks_agree(self, shell, family, scene):
        agreement.check_agreement(shell, *FAMILIES[family], [scene])

    @pytest.mark.parametrize("backend", ["cuda", "openacc"])
    def test_a_cavity(self, shell, backend):
        run = shell.solve("--size", 61, "--steps", 150, "--backend", backend, "--cavity", ranks=2)
        assert run["device"] != "host"
        expected.check_cavity(run)

    def test_the_gold_sphere_example(self, shell):
        run = Run(shell, example("gold-sphere"), "--backend", "cuda")
        for what, errors in zip(("scattering", "absorption"), gold_sphere_errors(run)):
            below(f"gold sphere, {what}", peak(errors.values()), 0.03)

    def test_curved_surfaces_in_many_blocks_and_bricks(self, shell):
        flags = ("--size", 128, "--steps", 1000, "--backend", "cuda")
        runs = (
            Run(shell, example("mie-sphere"), *flags, "--stage", stage, ranks=n, may_warn=True)
            for stage, n in (("tuned", 1), ("tuned", 3), ("unfused", 1))
        )
        assert len({run.summary["checksum"] for run in runs}) == 1

    @pytest.mark.parametrize(
        "flags", [("--size", 203, "--ring"), ("--size", 413, "--precision", "fp64")]
    )
    def test_bricks_of_any_size_give_the_fields_of_two_passes(self, shell, flags):
        """The wave must cross many seams, and the longest rows take a block two rounds."""
        sums = {
            shell.solve(*flags, "--steps", 500, "--backend", "cuda", "--stage", stage, ranks=n)[
                "checksum"
            ]
            for stage, n in (("tuned", 1), ("tuned", 3), ("unfused", 1))
        }
        assert len(sums) == 1, flags

    def test_slabs_of_one_plane(self, shell):
        flags = ("--size", 8, "--steps", 50, "--ring", "--backend", "cuda")
        assert len({shell.solve(*flags, ranks=n)["checksum"] for n in (1, 5, 8)}) == 1

    @pytest.mark.parametrize("backend", ["cuda", "openacc"])
    def test_a_grid_too_large_for_the_gpu(self, shell, backend):
        refusal = shell.execute(SOLVER, "--size", 4000, "--backend", backend, status=2).stderr
        assert re.search(r"its GPU has [\d.]+ GB for it; use --size \d+, or more GPUs", refusal)


FLAGS = ("--size", 100, "--steps", 200, "--ring")


@needs("gpu", "mpi", "cupti", "openacc-offload")
class TestHalos:
    def test_a_cuda_aware_mpi_gets_the_device_s_memory(self, shell):
        if "TEST_OPENMPI5" not in os.environ:
            pytest.skip("needs TEST_OPENMPI5")
        launcher = cuda_aware_mpirun(3)
        for backend in "cuda", "openacc":
            flags = (*FLAGS, "--backend", backend, "--json")
            wanted = shell.solve(*flags)["checksum"]
            for more, halos in ((), "direct"), (("--staged-halos",), "staged"):
                result = json.loads(shell.execute(*launcher, SOLVER, *flags, *more).stdout)
                assert (result["halos"], result["checksum"]) == (halos, wanted)

    def test_edges_go_first_and_halos_travel_behind_the_interior(self, shell):
        shell.record(SOLVER, "--backend", "cuda", "--stage", "overlap", "--ring")
        hidden = """SELECT avg(EXISTS (SELECT 1 FROM kernels k WHERE k.stream != t.stream
            AND k.start_ns < t.end_ns AND t.start_ns < k.end_ns)) FROM transfers t
            WHERE NOT pageable"""
        assert float(shell.value(hidden)) > 0.9
        assert shell.solve(*FLAGS, "--backend", "cuda", ranks=2)["halos"] == "staged"


def climb(shell, wanted, backend, ranks):
    reports = {}
    for stage, ids in wanted.items():
        job = (
            *(mpirun(ranks) if ranks > 1 else ()),
            SOLVER,
            *ladder.arguments(backend, stage, ranks),
        )
        shell.record(*job, trace=stage)
        if not ids or "uncoalesced-access" in ids:
            shell.record(*job, trace=stage, flags=["--memory"])
        reports[stage] = shell.json("report", stage)
    ladder.check_ladder(wanted, reports)


@needs("gpu", "cupti", "sanitizer", "mpi", "nvtx", "openacc-offload")
class TestLadder:
    def test_cuda(self, shell):
        climb(shell, ladder.CUDA, "cuda", 1)

    def test_cuda_on_a_shared_gpu(self, shell):
        climb(shell, ladder.CUDA_SHARED, "cuda", 2)

    def test_openacc(self, shell):
        climb(shell, ladder.OPENACC, "openacc", 1)
