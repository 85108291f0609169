"""Traces at paths, and in states, that SQLite has its own ideas about."""

import os
import resource
import shutil
import sqlite3
from contextlib import closing

import pytest

from harness import TRACES

TRACE = TRACES / "fdtd-cuda-naive.db"
KERNELS = "SELECT count(*) FROM kernels"


def check_whole(shell, path, merged="merged.db"):
    """Merging both opens the file and attaches it."""
    shell.read("merge", "-o", merged, path)
    assert shell.value(KERNELS, merged) == shell.value(KERNELS, TRACE)


@pytest.mark.parametrize(
    "name", ["file:a.db?mode=memory", ":memory:", "50%25 #1.db", os.fsdecode(b"\xff.db")]
)
def test_names_that_mean_something_in_a_uri(shell, name):
    shutil.copyfile(TRACE, shell.dir / name)
    check_whole(shell, name, merged=name + ".merged")


def test_a_path_that_goes_up_from_a_link(shell):
    (shell.dir / "real/deep").mkdir(parents=True)
    (shell.dir / "link").symlink_to("real/deep")
    shutil.copyfile(TRACE, shell.dir / "real/a.db")
    check_whole(shell, "link/../a.db", merged="link/../b.db")
    shell.dir /= "link"
    shell.env["PWD"] = str(shell.dir)
    check_whole(shell, "../a.db", merged="../c.db")


def test_a_file_that_a_browser_left_in_wal_mode_with_additions(shell):
    shutil.copyfile(TRACE, shell.dir / "a.db")
    with closing(sqlite3.connect(shell.dir / "a.db")) as browser:
        browser.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE mine (x); "
            "CREATE INDEX by_start ON kernel (start_ns); ANALYZE"
        )
    check_whole(shell, "a.db")
    assert shell.json("report", "a.db")["findings"] == shell.json("report", TRACE)["findings"]


def test_the_longest_path_and_one_byte_more(shell):
    folder = shell.dir / ("d" * 200) / ("d" * (250 - len(str(shell.dir))))
    folder.mkdir(parents=True)
    longest = str(folder / "a").ljust(504, "a")
    for path in longest, longest + "a":
        shutil.copyfile(TRACE, path)
    check_whole(shell, longest)
    assert "over 504 bytes" in shell.read("summary", longest + "a", status=2).stderr


def test_a_refused_write_names_its_cause_and_leaves_nothing(shell):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    shell.read("merge", "-o", "current.db", TRACE)  # which needs no scratch file to be read
    done = shell.read("merge", "-o", "all.db", "current.db", status=2, preexec_fn=limit)
    assert "cannot write all.db: File too large" in done.stderr
    assert list(shell.dir.glob("all.db*")) == []
