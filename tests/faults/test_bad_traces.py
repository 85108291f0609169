"""Input that is no trace, or no longer a whole one, gets an error with its cause."""

import shutil

import pytest

from altered import change
from harness import TRACES, numbers_in, warnings_of

READERS = [[name] for name in ("report", "summary", "coalescing", "gaps", "transfers", "mpi")]
READERS += [["merge", "-o", "merged.db"], ["export", "-o", "merged.db.json"], ["sql"]]
READERS += [["debug"], ["view", "-o", "merged.db.html"]]
GOOD = TRACES / "pair-pageable.db"


def refused(shell, trace, words):
    for command in READERS:
        query = ["SELECT count(*) FROM kernels"] if command == ["sql"] else []
        done = shell.read(*command, trace, *query, status=2)
        assert words in done.stderr
        assert trace in done.stderr
        assert done.stdout == ""
    assert list(shell.dir.glob("merged.db*")) == []


def copy_good(shell, name):
    (shell.dir / name).parent.mkdir(exist_ok=True)
    return shutil.copyfile(GOOD, shell.dir / name)


def test_missing(shell):
    refused(shell, "absent", "No such file")


def test_empty_directory(shell):
    (shell.dir / "empty").mkdir()
    refused(shell, "empty", "holds no recording")


def test_foreign_files(shell):
    (shell.dir / "notes.txt").write_text("not a trace\n" * 50)
    refused(shell, "notes.txt", "not a warptrace trace")
    change(shell.dir / "other.db", "CREATE TABLE kernels (name)")
    refused(shell, "other.db", "not a warptrace trace")


def test_a_foreign_file_inside_a_trace_is_passed_over(shell):
    copy_good(shell, "run/good.db")
    change(shell.dir / "run/other.db", "CREATE TABLE t (x)")
    report = shell.json("report", "run")
    assert "other.db" in warnings_of(report)["file-skipped"]
    assert report["findings"]


def test_truncated(shell):
    whole = GOOD.read_bytes()
    for size in 0, 50, 4096, len(whole) - 1:
        copy_good(shell, "run/good.db")
        (shell.dir / "run/cut.db").write_bytes(whole[:size])
        refused(shell, "run", "truncated")


def test_newer_format(shell):
    copy_good(shell, "new.db")
    change(shell.dir / "new.db", "PRAGMA user_version = 999")
    refused(shell, "new.db", "install a newer warptrace")


def test_damage_in_any_page_is_an_error_or_harmless(shell):
    whole = GOOD.read_bytes()
    refusals = 0
    for start in range(2048, len(whole), 2048):
        (shell.dir / "hit.db").write_bytes(whole[:start] + b"\xa5" * 2048 + whole[start + 2048 :])
        done = shell.read("report", "hit.db", status=None)
        assert done.returncode in (0, 2), done.stderr
        refusals += "cannot read hit.db" in done.stderr
    assert refusals > 10


def test_a_loop_of_links_ends(shell):
    copy_good(shell, "run/good.db")
    (shell.dir / "run/again").symlink_to(".")
    assert len(shell.json("summary", "run")["ranks"]) == 1


def test_work_without_valid_times_gives_no_finding(shell):
    copy_good(shell, "untimed.db")
    change(
        shell.dir / "untimed.db",
        "UPDATE copy SET start_ns = 0; UPDATE kernel SET duration_ns = -5",
    )
    assert shell.json("report", "--all", "untimed.db")["findings"] == []


def test_a_process_with_impossible_times(shell):
    for column in "start_ns", "end_ns", "realtime_offset_ns", "clock_error_ns":
        for value in 2**63 - 1, -(2**63):
            copy_good(shell, "odd.db")
            change(shell.dir / "odd.db", f"UPDATE process SET {column} = {value}")
            refused(shell, "odd.db", "times of a process in it are damaged")


@pytest.mark.parametrize("duration", [2**63 - 1, 2**61 - 2])
def test_events_that_last_for_decades_overflow_no_sum(shell, duration):
    shutil.copyfile(TRACES / "pair-managed.db", shell.dir / "long.db")
    for table in "kernel", "copy", "managed_event", "cuda_call":
        change(
            shell.dir / "long.db",
            f"UPDATE {table} SET duration_ns = {duration} WHERE id % 2",
        )
    report = shell.json("report", "--run", 1, "long.db")
    assert "invalid-times" in report["warning_ids"]
    for finding in report["findings"]:
        assert (finding["saving_ns"] or 0) <= report["wall_ns"]
    rank = shell.json("summary", "--run", 1, "long.db")["ranks"][0]
    assert rank["cuda_call_ns"] >= duration


def test_lost_records_show_in_every_report(shell):
    copy_good(shell, "lossy.db")
    change(shell.dir / "lossy.db", "UPDATE process SET dropped = 12 WHERE pass = 'timeline'")
    warning = warnings_of(shell.json("summary", "lossy.db"))["records-lost"]
    assert 12 in numbers_in(warning)
    for command in READERS:
        query = ["SELECT 1"] if command == ["sql"] else []
        done = shell.read(*command, "lossy.db", *query)
        assert warning in " ".join((done.stdout + done.stderr).split())
