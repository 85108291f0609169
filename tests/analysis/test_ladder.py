"""The report on each stage of the solver, from the stored traces."""

import harness
import ladder
from harness import TRACES


class Ladder(harness.Case):
    def reports(self, ranks, stages):
        return {s: self.json("report", TRACES / f"ladder-cuda-{ranks}-{s}.db") for s in stages}

    def test_a_rank_with_a_gpu_of_its_own(self):
        reports = self.reports(1, ladder.CUDA)
        ladder.check_ladder(self, ladder.CUDA, reports)
        self.assertTrue(reports["tuned"]["healthy"])

    def test_ranks_that_share_a_gpu(self):
        wanted = {s: ladder.CUDA_SHARED[s] for s in ("coalesced", "packed", "queued", "overlap")}
        ladder.check_ladder(self, wanted, self.reports(2, wanted))

    def test_a_wait_on_a_shared_gpu_also_costs_the_turn(self):
        before, after = self.reports(2, ("packed", "queued")).values()
        steps = [int(ladder.arguments("cuda", stage)[5]) for stage in ("packed", "queued")]
        real = before["steady_ns"] / steps[0] - after["steady_ns"] / steps[1]
        self.assertAlmostEqual(before["findings"][0]["saving_ns"] / steps[0] / real, 1, delta=0.4)
        path = sum(row["path_ns"] for row in before["critical_path"])
        self.assertAlmostEqual(path / before["steady_ns"], 1, delta=0.1)


harness.main()
