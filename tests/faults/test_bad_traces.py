"""Input that is no trace, or no longer a whole one, gets an error with its cause."""

import shutil

import harness
from altered import change
from harness import TRACES

READERS = [[name] for name in ("report", "summary", "coalescing", "gaps", "transfers", "mpi")]
READERS += [["merge", "-o", "merged.db"], ["export", "-o", "merged.db.json"], ["sql"]]
READERS += [["debug"], ["view", "-o", "merged.db.html"]]
GOOD = TRACES / "pair-pageable.db"


class BadTraces(harness.Case):
    def refused(self, trace, words):
        for command in READERS:
            query = ["SELECT count(*) FROM kernels"] if command == ["sql"] else []
            done = self.read(*command, trace, *query, status=2)
            self.assertIn(words, done.stderr)
            self.assertIn(trace, done.stderr)
            self.assertEqual(done.stdout, "")
        self.assertEqual(list(self.dir.glob("merged.db*")), [])

    def copy(self, name):
        (self.dir / name).parent.mkdir(exist_ok=True)
        return shutil.copyfile(GOOD, self.dir / name)

    def test_missing(self):
        self.refused("absent", "No such file")

    def test_empty_directory(self):
        (self.dir / "empty").mkdir()
        self.refused("empty", "holds no recording")

    def test_foreign_files(self):
        (self.dir / "notes.txt").write_text("not a trace\n" * 50)
        self.refused("notes.txt", "not a warptrace trace")
        change(self.dir / "other.db", "CREATE TABLE kernels (name)")
        self.refused("other.db", "not a warptrace trace")

    def test_a_foreign_file_inside_a_trace_is_passed_over(self):
        self.copy("run/good.db")
        change(self.dir / "run/other.db", "CREATE TABLE t (x)")
        report = self.json("report", "run")
        self.assertIn("other.db", report["warnings"][0])
        self.assertTrue(report["findings"])

    def test_truncated(self):
        whole = GOOD.read_bytes()
        for size in 0, 50, 4096, len(whole) - 1:
            self.copy("run/good.db")
            (self.dir / "run/cut.db").write_bytes(whole[:size])
            self.refused("run", "truncated")

    def test_newer_format(self):
        self.copy("new.db")
        change(self.dir / "new.db", "PRAGMA user_version = 999")
        self.refused("new.db", "install a newer warptrace")

    def test_damage_in_any_page_is_an_error_or_harmless(self):
        whole = GOOD.read_bytes()
        refusals = 0
        for start in range(2048, len(whole), 2048):
            (self.dir / "hit.db").write_bytes(
                whole[:start] + b"\xa5" * 2048 + whole[start + 2048 :]
            )
            done = self.read("report", "hit.db", status=None)
            self.assertIn(done.returncode, (0, 2), done.stderr)
            refusals += "cannot read hit.db" in done.stderr
        self.assertGreater(refusals, 10)

    def test_a_loop_of_links_ends(self):
        self.copy("run/good.db")
        (self.dir / "run/again").symlink_to(".")
        self.assertEqual(len(self.json("summary", "run")["ranks"]), 1)

    def test_work_without_valid_times_gives_no_finding(self):
        self.copy("untimed.db")
        change(
            self.dir / "untimed.db",
            "UPDATE copy SET start_ns = 0; UPDATE kernel SET duration_ns = -5",
        )
        self.assertEqual(self.json("report", "--all", "untimed.db")["findings"], [])

    def test_a_process_with_impossible_times(self):
        for column in "start_ns", "end_ns", "realtime_offset_ns", "clock_error_ns":
            for value in 2**63 - 1, -(2**63):
                self.copy("odd.db")
                change(self.dir / "odd.db", f"UPDATE process SET {column} = {value}")
                self.refused("odd.db", "times of a process in it are damaged")

    def test_events_that_last_for_decades_overflow_no_sum(self):
        for duration in 2**63 - 1, 2**61 - 2:
            shutil.copyfile(TRACES / "pair-managed.db", self.dir / "long.db")
            for table in "kernel", "copy", "managed_event", "cuda_call":
                change(
                    self.dir / "long.db",
                    f"UPDATE {table} SET duration_ns = {duration} WHERE id % 2",
                )
            report = self.json("report", "--run", 1, "long.db")
            self.assertIn("no valid times", " ".join(report["warnings"]))
            for finding in report["findings"]:
                self.assertLessEqual(finding["saving_ns"] or 0, report["wall_ns"])
            rank = self.json("summary", "--run", 1, "long.db")["ranks"][0]
            self.assertGreaterEqual(rank["cuda_call_ns"], duration)

    def test_lost_records_show_in_every_report(self):
        self.copy("lossy.db")
        change(self.dir / "lossy.db", "UPDATE process SET dropped = 12 WHERE pass = 'timeline'")
        for command in READERS:
            query = ["SELECT 1"] if command == ["sql"] else []
            done = self.read(*command, "lossy.db", *query)
            self.assertIn("12 records were lost", done.stdout + done.stderr)


harness.main()
