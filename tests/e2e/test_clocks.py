"""Ranks whose clocks disagree end up on one clock."""

import sqlite3

import pytest

from harness import WARPTRACE, WORKLOADS, mpirun, needs

STEPS = WORKLOADS / "mpi_steps"
EARLY = (
    "SELECT count(*), sum(r.time_ns < s.time_ns), max(r.time_ns - s.time_ns) < 2e9 "
    "FROM mpi_messages s JOIN mpi_messages r ON r.rank = s.peer AND r.tag = s.tag AND r.comm = 0 "
    "WHERE s.comm = 0 AND s.direction = 'send' AND r.direction = 'recv'"
)

pytestmark = needs("mpi", "nvtx")


def check_aligned(shell, messages, trace="run"):
    assert shell.sql(EARLY, trace) == [[str(messages), "0", "1"]]
    errors = [int(row[0]) for row in shell.sql("SELECT clock_error_ns FROM processes", trace)]
    assert errors[0] == 0
    assert errors[1] in range(1, 100000000)
    summary = shell.json("summary", trace)
    assert "clock-unaligned" not in summary["warning_ids"]
    assert summary["wall_ns"] < 60e9
    assert "aligned" in shell.read("summary", trace).stdout


def move_to_another_host(shell, rank, offset, drift):
    """Rewrites a rank's file as if both of its clocks had been off."""
    for file in shell.files("*.db"):
        with sqlite3.connect(file) as db:
            start, own = db.execute("SELECT start_ns, rank FROM process").fetchone()
            moved = f"{offset} + {{0}} + CAST(({{0}} - {start}) * {drift} AS INTEGER)".format
            if own == rank:
                db.executescript(
                    f"UPDATE comm_op SET time_ns = {moved('time_ns')};"
                    f"UPDATE api_call SET start_ns = {moved('start_ns')};"
                    f"UPDATE process SET boot_id = 'other', start_ns = {moved('start_ns')},"
                    f" end_ns = {moved('end_ns')}"
                )


def test_a_rank_in_a_time_namespace(shell):
    shift = ("unshare", "-T", "--monotonic", 5)
    if shell.execute(*shift, "true", status=None).returncode:
        pytest.skip("needs the right to make a time namespace")
    shell.record(*mpirun(1), STEPS, 300, ":", "-np", 1, *shift, STEPS, 300)
    check_aligned(shell, 600)
    starts = []
    for file in shell.files("*.db"):  # each keeps its own clock
        starts += sqlite3.connect(file).execute("SELECT start_ns FROM processes").fetchone()
    assert max(starts) - min(starts) > 3e9


def test_offset_and_drift_also_after_merging_twice(shell):
    shell.record(*mpirun(2), STEPS, 20000)
    move_to_another_host(shell, 1, -3600 * 10**9, 3e-4)
    check_aligned(shell, 40000)
    shell.read("merge", "-o", "once.db", "run")
    shell.read("merge", "-o", "twice.db", "once.db")
    check_aligned(shell, 40000, "twice.db")


def test_collectives_align_ranks_that_recorded_different_parts(shell):
    rank = (WARPTRACE, "record", "-o", "run", "--range", "step", "--instances")
    shell.execute(*mpirun(1), *rank, "1-200", STEPS, 300, ":", "-np", 1, *rank, "101-", STEPS, 300)
    move_to_another_host(shell, 1, 5 * 10**9, 0)
    check_aligned(shell, 200)


def test_without_messages_it_says_that_the_error_is_unknown(shell):
    shell.record(*mpirun(2), STEPS, 3, flags=["--probes", "nvtx"])
    move_to_another_host(shell, 1, 0, 0)
    assert shell.sql("SELECT clock_error_ns FROM processes") == [["0"], [""]]
    assert "clock-unaligned" in shell.json("summary", "run")["warning_ids"]
