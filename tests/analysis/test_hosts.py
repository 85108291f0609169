"""Ranks on several hosts, and on one GPU or several, made from stored recordings of one host."""

import json

import harness
from altered import altered, change, stored_rows

SOLVER = "fdtd-cuda-tuned"  # two ranks on one GPU
DAY_NS = 86400 * 10**9
TIMES = """SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND c.name IN ('start_ns', 'end_ns', 'time_ns')"""
FIRST_CALLS = """SELECT min(c.start_ns + p.realtime_offset_ns)
    FROM mpi_calls c JOIN processes p USING (process_id) GROUP BY c.rank ORDER BY c.rank"""


class Hosts(harness.Case):
    def two_hosts(self, to):
        """As before a merge. The wall clocks agree, but rank 1's host has been up a day longer."""
        script = """DELETE FROM process WHERE pass = 'memory';
            UPDATE process SET is_aligned = 0, host = rank, boot_id = rank;"""
        script += f"""UPDATE process
            SET realtime_offset_ns = realtime_offset_ns - {DAY_NS} WHERE rank = 1;"""
        for table, column in stored_rows(SOLVER, TIMES):
            script += f"""UPDATE {table} SET {column} = {column} + {DAY_NS}
                WHERE id >> 32 IN (SELECT id >> 32 FROM process WHERE rank = 1);"""
        return altered(self, SOLVER, script, to)

    def rank_alone(self, rank, to):
        return change(self.two_hosts(to), f"DELETE FROM process WHERE rank <> {rank}")

    def check_same_dates(self, found, wanted):
        self.assertEqual(len(found), len(wanted))
        for (one,), (other,) in zip(found, wanted):
            self.assertAlmostEqual(int(one), int(other), delta=1e6)

    def test_a_later_rank_alone_is_exported_at_its_time_in_the_run(self):
        trace = self.two_hosts("two.db")
        starts = []
        for number, flags in enumerate(([], ["--rank", 1])):
            self.read("export", *flags, "-o", f"{number}.json", trace)
            events = json.loads((self.dir / f"{number}.json").read_text())["traceEvents"]
            starts.append({event["ts"] for event in events if event["name"] == "MPI_Finalize"})
        self.assertEqual(len(starts[1]), 1)
        self.assertLess(starts[1], starts[0])

    def test_a_later_rank_alone_keeps_its_date_in_a_merge(self):
        trace = self.two_hosts("two.db")
        self.read("merge", "--rank", 1, "-o", "one.db", trace)
        self.check_same_dates(self.sql(FIRST_CALLS, "one.db"), self.sql(FIRST_CALLS, trace)[1:])

    def test_hosts_that_were_merged_apart_get_one_clock(self):
        (self.dir / "run").mkdir()
        for rank in 0, 1:
            self.read("merge", "-o", f"run/{rank}.db", self.rank_alone(rank, f"{rank}.db"))
        self.check_same_dates(
            self.sql(FIRST_CALLS), self.sql(FIRST_CALLS, self.two_hosts("two.db"))
        )

    def test_a_merged_file_among_its_sources(self):
        """Files are read by name, so rank 1 comes from its own and rank 0 from the merged one."""
        (self.dir / "run").mkdir()
        self.rank_alone(0, "run/node.db")
        self.rank_alone(1, "run/gpu.db")
        wanted = self.sql(FIRST_CALLS)
        self.read("merge", "-o", "run/merged.db", "run")
        self.check_same_dates(self.sql(FIRST_CALLS), wanted)

    def test_gpus_without_an_identity_are_not_taken_for_one(self):
        """An export of Nsight Systems may not say which GPU a process's device number means."""
        for script, shares in ("", True), ("UPDATE device SET uuid = NULL", False):
            report = self.json("gaps", altered(self, SOLVER, script))
            self.assertEqual("sharing a GPU" in str(report["warnings"]), shares)

    def test_ranks_that_mostly_wait_for_their_turn_on_a_gpu_are_not_healthy(self):
        for name, is_crowded in ("crowded", True), ("pair-overlapped", False):
            trace = harness.TRACES / f"{name}.db"
            self.assertEqual(self.json("report", trace)["healthy"], not is_crowded)
            text = " ".join(self.read("report", trace).stdout.split())
            self.assertEqual("try fewer ranks for each GPU" in text, is_crowded)

    def test_a_lost_turn_on_a_shared_gpu_may_be_the_longest_gap(self):
        findings = self.json("gaps", "--all", harness.TRACES / "pair-waiting.db")["findings"]
        (evidence,) = [finding["evidence"] for finding in findings if finding["id"] == "idle-sync"]
        self.assertGreaterEqual(evidence["longest_ns"], evidence["idle_ns"] / evidence["gaps"])


harness.main()
