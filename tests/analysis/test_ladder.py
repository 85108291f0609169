"""The report on each stage of the solver, from the stored traces."""

import pytest

import ladder
from harness import TRACES


def reports_of(shell, ranks, stages):
    return {s: shell.json("report", TRACES / f"ladder-cuda-{ranks}-{s}.db") for s in stages}


def test_a_rank_with_a_gpu_of_its_own(shell):
    reports = reports_of(shell, 1, ladder.CUDA)
    ladder.check_ladder(ladder.CUDA, reports)
    assert reports["tuned"]["healthy"]


def test_ranks_that_share_a_gpu(shell):
    wanted = {s: ladder.CUDA_SHARED[s] for s in ("coalesced", "packed", "queued", "overlap")}
    ladder.check_ladder(wanted, reports_of(shell, 2, wanted))


def test_a_wait_on_a_shared_gpu_also_costs_the_turn(shell):
    before, after = reports_of(shell, 2, ("packed", "queued")).values()
    steps = [int(ladder.arguments("cuda", stage)[5]) for stage in ("packed", "queued")]
    real = before["steady_ns"] / steps[0] - after["steady_ns"] / steps[1]
    assert before["findings"][0]["saving_ns"] / steps[0] / real == pytest.approx(1, abs=0.4)
    path = sum(row["path_ns"] for row in before["critical_path"])
    assert path / before["steady_ns"] == pytest.approx(1, abs=0.1)
