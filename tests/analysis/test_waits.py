"""The findings on the recordings of tests/workloads/mpi_waits.c."""

import harness
from harness import TRACES

TRACE = TRACES / "mpi-waits.db"


class Waits(harness.Case):
    def top(self, run, wanted, ranks):
        finding = self.json("report", "--run", run, TRACE)["findings"][0]
        self.assertEqual((finding["id"], finding["ranks"]), (wanted, ranks))
        return finding

    def test_an_imbalance_that_moves_on_a_derived_communicator(self):
        self.assertIn("from step to step", self.top("turns", "mpi-imbalance", [0, 1])["message"])

    def test_an_imbalance_behind_a_neighbourhood_collective(self):
        self.assertAlmostEqual(
            self.top("neighbours", "mpi-imbalance", [1])["saving_ns"], 80e6, delta=12e6
        )

    def test_an_imbalance_before_mpi_finalize(self):
        self.assertAlmostEqual(
            self.top("tail", "mpi-imbalance", [1])["saving_ns"], 80e6, delta=12e6
        )

    def test_the_function_that_only_the_busy_rank_has_is_blamed(self):
        self.assertEqual(self.top("extra", "mpi-imbalance", [1])["function"], "particles")

    def test_polling_between_naps_is_waiting(self):
        self.top("naps", "mpi-late-sender", [0])

    def test_waiting_that_is_not_explained_is_not_healthy(self):
        self.assertFalse(self.json("report", "--run", "fence", TRACE)["healthy"])
        self.assertIn("But MPI takes", self.read("report", "--run", "fence", TRACE).stdout)


harness.main()
