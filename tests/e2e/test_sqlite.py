"""Traces at paths, and in states, that SQLite has its own ideas about."""

import os
import resource
import shutil
import sqlite3
from contextlib import closing

import harness
from harness import TRACES

TRACE = TRACES / "fdtd-cuda-naive.db"
KERNELS = "SELECT count(*) FROM kernels"


class Files(harness.Case):
    def check_whole(self, path, merged="merged.db"):
        """Merging both opens the file and attaches it."""
        self.read("merge", "-o", merged, path)
        self.assertEqual(self.value(KERNELS, merged), self.value(KERNELS, TRACE))

    def test_names_that_mean_something_in_a_uri(self):
        for name in "file:a.db?mode=memory", ":memory:", "50%25 #1.db", os.fsdecode(b"\xff.db"):
            with self.subTest(ascii(name)):
                shutil.copyfile(TRACE, self.dir / name)
                self.check_whole(name, merged=name + ".merged")

    def test_a_path_that_goes_up_from_a_link(self):
        (self.dir / "real/deep").mkdir(parents=True)
        (self.dir / "link").symlink_to("real/deep")
        shutil.copyfile(TRACE, self.dir / "real/a.db")
        self.check_whole("link/../a.db", merged="link/../b.db")
        self.dir /= "link"
        self.env["PWD"] = str(self.dir)
        self.check_whole("../a.db", merged="../c.db")

    def test_a_file_that_a_browser_left_in_wal_mode_with_additions(self):
        shutil.copyfile(TRACE, self.dir / "a.db")
        with closing(sqlite3.connect(self.dir / "a.db")) as browser:
            browser.executescript(
                "PRAGMA journal_mode = WAL; CREATE TABLE mine (x); "
                "CREATE INDEX by_start ON kernel (start_ns); ANALYZE"
            )
        self.check_whole("a.db")
        self.assertEqual(
            self.json("report", "a.db")["findings"], self.json("report", TRACE)["findings"]
        )

    def test_the_longest_path_and_one_byte_more(self):
        folder = self.dir / ("d" * 200) / ("d" * (250 - len(str(self.dir))))
        folder.mkdir(parents=True)
        longest = str(folder / "a").ljust(504, "a")
        for path in longest, longest + "a":
            shutil.copyfile(TRACE, path)
        self.check_whole(longest)
        self.assertIn("over 504 bytes", self.read("summary", longest + "a", status=2).stderr)

    def test_a_refused_write_names_its_cause_and_leaves_nothing(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        done = self.read("merge", "-o", "all.db", TRACE, status=2, preexec_fn=limit)
        self.assertIn("cannot write all.db: File too large", done.stderr)
        self.assertEqual(list(self.dir.glob("all.db*")), [])


harness.main()
