"""A file of Nsight Systems that cannot be read gets an error with its cause and its remedy."""

import os
import re
import sqlite3

import pytest

from foreign import stored
from harness import warnings_of

REPORT = b"NVIDIA Tegra Profiler Report 1.\n"  # how such a file begins
NSYS = '#!/bin/sh\nfor word; do printf "%s\\n" "$word"; done\n'


def refused(shell, trace, words):
    done = shell.read("report", trace, status=2)
    assert words in done.stderr
    assert str(trace) in done.stderr
    assert done.stdout == ""
    return done.stderr


def arguments_of_nsys(shell, message):
    """Runs the command in a message, with an nsys that only prints its arguments."""
    (shell.dir / "local/nsys").write_text(NSYS)
    (shell.dir / "local/nsys").chmod(0o755)
    command = re.search("`(.*)`", message)[1]
    return shell.execute(
        "sh", "-c", command, env={"PATH": f"{shell.local}:{os.environ['PATH']}"}
    ).stdout.splitlines()


def test_a_report_gets_the_command_that_converts_it(shell):
    for name, stem, text in (
        ("a.nsys-rep", "a", REPORT),
        ("it's $old.qdrep", "it's $old", b""),
        ("bare", "bare", REPORT),
    ):
        (shell.dir / name).write_bytes(text)
        message = refused(shell, name, "nsys export")
        assert arguments_of_nsys(shell, message) == [
            "export",
            "--type",
            "sqlite",
            "--output",
            f"{stem}.sqlite",
            name,
        ]
    (shell.dir / "cut.qdstrm").write_bytes(b"stream")
    refused(shell, "cut.qdstrm", "QdstrmImporter")


def test_so_does_a_directory_of_them(shell):
    (shell.dir / "my job").mkdir()
    for count in 2, 40:
        for rank in range(count):
            (shell.dir / f"my job/r{rank}.nsys-rep").write_bytes(REPORT)
        words = arguments_of_nsys(shell, refused(shell, "my job", "nsys export"))
        assert sorted(words[4::6]) == sorted(f"my job/r{rank}.sqlite" for rank in range(count))


def test_a_report_that_was_not_exported_like_its_neighbours_is_a_warning(shell):
    folder = stored.unpack(shell, "mpi-2026")
    (folder / "mpi-2026-2.sqlite").unlink()
    for rank in range(3):
        (folder / f"mpi-2026-{rank}.nsys-rep").write_bytes(REPORT)
    words = arguments_of_nsys(shell, warnings_of(shell.json("report", folder))["file-skipped"])
    assert words[5:] == [f"{folder}/mpi-2026-2.nsys-rep"]


def test_truncated_or_empty(shell):
    folder = stored.unpack(shell, "pair-staged")
    file = folder / "pair-staged-1.sqlite"
    whole = file.read_bytes()
    for size, words in (0, "empty"), (200, "truncated"), (len(whole) // 2, "truncated"):
        file.write_bytes(whole[:size])
        refused(shell, folder, words)
        refused(shell, file, words if size else "truncated")


def test_without_events(shell):
    refused(shell, stored.unpack(shell, "nvtx", "DELETE FROM NVTX_EVENTS"), "-t cuda,nvtx,mpi")


def test_without_times(shell):
    change = "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME start TO launched"
    refused(shell, stored.unpack(shell, "pair-host", change), "has no column start")


def test_a_view_in_the_place_of_a_table_is_not_run(shell):
    endless = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 "
        "FROM n) SELECT i start, i end, i globalTid FROM n"
    )
    shell.json("report", stored.unpack(shell, "pair-host", f"CREATE VIEW NVTX_EVENTS AS {endless}"))


def test_no_room_to_convert(shell):
    done = shell.read(
        "report", stored.unpack(shell, "pair-host"), status=2, env={"TMPDIR": "/absent"}
    )
    assert "TMPDIR" in done.stderr


def test_damage_in_any_page_is_an_error_or_harmless(shell):
    file = stored.unpack(shell, "graphs")
    whole = file.read_bytes()
    statuses = []
    for start in range(0, len(whole), 2 * 4096):
        file.write_bytes(whole[:start] + b"\xa5" * 4096 + whole[start + 4096 :])
        done = shell.read("report", file, status=None)
        assert done.returncode in (0, 2), done.stderr
        statuses.append(done.returncode)
    assert statuses.count(2) > 5


@pytest.mark.parametrize("name", ["cuda-events", "mpi-2023", "pair-regions"])
def test_wild_values_are_an_error_or_harmless(shell, name):
    for turn, value in enumerate(
        ("NULL", "-1", "9223372036854775807", "-9223372036854775807", "'text'")
    ):
        file = stored.unpack(shell, name)
        database = sqlite3.connect(file)
        for (table,) in database.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall():
            columns = database.execute(f"PRAGMA table_info({table})").fetchall()
            for index, column, *_, is_key in columns:
                rows = f"(rowid + {turn}) % {len(columns) + 3} = {index}"
                if not is_key:
                    database.execute(
                        f"UPDATE OR IGNORE {table} SET [{column}] = {value} WHERE {rows}"
                    )
        database.commit()
        database.close()
        for words in ["report"], ["export", "-o", "out.json"]:
            done = shell.read(*words, file, status=None)
            assert done.returncode in (0, 2), f"{name} {value} {words}\n{done.stderr}"
