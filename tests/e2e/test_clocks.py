"""Ranks whose clocks disagree end up on one clock."""

import sqlite3

import harness
from harness import WARPTRACE, WORKLOADS, mpirun, needs

STEPS = WORKLOADS / "mpi_steps"
EARLY = (
    "SELECT count(*), sum(r.time_ns < s.time_ns), max(r.time_ns - s.time_ns) < 2e9 "
    "FROM mpi_messages s JOIN mpi_messages r ON r.rank = s.peer AND r.tag = s.tag AND r.comm = 0 "
    "WHERE s.comm = 0 AND s.direction = 'send' AND r.direction = 'recv'"
)


@needs("mpi", "nvtx")
class Clocks(harness.Case):
    def check_aligned(self, messages, trace="run"):
        self.assertEqual(self.sql(EARLY, trace), [[str(messages), "0", "1"]])
        errors = [int(row[0]) for row in self.sql("SELECT clock_error_ns FROM processes", trace)]
        self.assertEqual(errors[0], 0)
        self.assertIn(errors[1], range(1, 100000000))
        self.assertIn("Clocks aligned from messages", self.read("summary", trace).stdout)
        self.assertLess(self.json("summary", trace)["wall_ns"], 60e9)

    def move_to_another_host(self, rank, offset, drift):
        """Rewrites a rank's file as if both of its clocks had been off."""
        for file in self.files("*.db"):
            with sqlite3.connect(file) as db:
                start, own = db.execute("SELECT start_ns, rank FROM process").fetchone()
                moved = f"{offset} + {{0}} + CAST(({{0}} - {start}) * {drift} AS INTEGER)".format
                if own == rank:
                    db.executescript(
                        f"UPDATE mpi_message SET time_ns = {moved('time_ns')};"
                        f"UPDATE mpi_call SET start_ns = {moved('start_ns')};"
                        f"UPDATE process SET boot_id = 'other', start_ns = {moved('start_ns')},"
                        f" end_ns = {moved('end_ns')}"
                    )

    def test_a_rank_in_a_time_namespace(self):
        shift = ("unshare", "-T", "--monotonic", 5)
        if self.execute(*shift, "true", status=None).returncode:
            self.skipTest("needs the right to make a time namespace")
        self.record(*mpirun(1), STEPS, 300, ":", "-np", 1, *shift, STEPS, 300)
        self.check_aligned(600)
        starts = []
        for file in self.files("*.db"):  # each keeps its own clock
            starts += sqlite3.connect(file).execute("SELECT start_ns FROM processes").fetchone()
        self.assertGreater(max(starts) - min(starts), 3e9)

    def test_offset_and_drift_also_after_merging_twice(self):
        self.record(*mpirun(2), STEPS, 20000)
        self.move_to_another_host(1, -3600 * 10**9, 3e-4)
        self.check_aligned(40000)
        self.read("merge", "-o", "once.db", "run")
        self.read("merge", "-o", "twice.db", "once.db")
        self.check_aligned(40000, "twice.db")

    def test_collectives_align_ranks_that_recorded_different_parts(self):
        rank = (WARPTRACE, "record", "-o", "run", "--range", "step", "--instances")
        self.execute(
            *mpirun(1), *rank, "1-200", STEPS, 300, ":", "-np", 1, *rank, "101-", STEPS, 300
        )
        self.move_to_another_host(1, 5 * 10**9, 0)
        self.check_aligned(200)

    def test_without_messages_it_says_that_the_error_is_unknown(self):
        self.record(*mpirun(2), STEPS, 3, flags=["--probes", "nvtx"])
        self.move_to_another_host(1, 0, 0)
        self.assertEqual(self.sql("SELECT clock_error_ns FROM processes"), [["0"], [""]])
        self.assertIn("wall clocks", self.json("summary", "run")["warnings"][0])


harness.main()
