"""Ranks on several hosts, and on one GPU or several, made from stored recordings of one host."""

import json

import pytest

import harness
from altered import altered, change, stored_rows

SOLVER = "fdtd-cuda-tuned"  # two ranks on one GPU
DAY_NS = 86400 * 10**9
TIMES = """SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND c.name IN ('start_ns', 'end_ns', 'time_ns')"""
FIRST_CALLS = """SELECT min(c.start_ns + p.realtime_offset_ns)
    FROM mpi_calls c JOIN processes p USING (process_id) GROUP BY c.rank ORDER BY c.rank"""


def two_hosts(shell, to):
    """As before a merge. The wall clocks agree, but rank 1's host has been up a day longer."""
    script = """DELETE FROM process WHERE pass = 'memory';
            UPDATE process SET is_aligned = 0, host = rank, boot_id = rank;"""
    script += f"""UPDATE process
            SET realtime_offset_ns = realtime_offset_ns - {DAY_NS} WHERE rank = 1;"""
    for table, column in stored_rows(SOLVER, TIMES):
        script += f"""UPDATE {table} SET {column} = {column} + {DAY_NS}
                WHERE id >> 32 IN (SELECT id >> 32 FROM process WHERE rank = 1);"""
    return altered(shell, SOLVER, script, to)


def rank_alone(shell, rank, to):
    return change(two_hosts(shell, to), f"DELETE FROM process WHERE rank <> {rank}")


def check_same_dates(found, wanted):
    assert len(found) == len(wanted)
    for (one,), (other,) in zip(found, wanted):
        assert int(one) == pytest.approx(int(other), abs=1e6)


def test_a_later_rank_alone_is_exported_at_its_time_in_the_run(shell):
    trace = two_hosts(shell, "two.db")
    starts = []
    for number, flags in enumerate(([], ["--rank", 1])):
        shell.read("export", *flags, "-o", f"{number}.json", trace)
        events = json.loads((shell.dir / f"{number}.json").read_text())["traceEvents"]
        starts.append({event["ts"] for event in events if event["name"] == "MPI_Finalize"})
    assert len(starts[1]) == 1
    assert starts[1] < starts[0]


def test_a_later_rank_alone_keeps_its_date_in_a_merge(shell):
    trace = two_hosts(shell, "two.db")
    shell.read("merge", "--rank", 1, "-o", "one.db", trace)
    check_same_dates(shell.sql(FIRST_CALLS, "one.db"), shell.sql(FIRST_CALLS, trace)[1:])


def test_hosts_that_were_merged_apart_get_one_clock(shell):
    (shell.dir / "run").mkdir()
    for rank in 0, 1:
        shell.read("merge", "-o", f"run/{rank}.db", rank_alone(shell, rank, f"{rank}.db"))
    check_same_dates(shell.sql(FIRST_CALLS), shell.sql(FIRST_CALLS, two_hosts(shell, "two.db")))


def test_a_merged_file_among_its_sources(shell):
    """Files are read by name, so rank 1 comes from its own and rank 0 from the merged one."""
    (shell.dir / "run").mkdir()
    rank_alone(shell, 0, "run/node.db")
    rank_alone(shell, 1, "run/gpu.db")
    wanted = shell.sql(FIRST_CALLS)
    shell.read("merge", "-o", "run/merged.db", "run")
    check_same_dates(shell.sql(FIRST_CALLS), wanted)


@pytest.mark.parametrize(
    ("script", "shares"), [("", True), ("UPDATE device SET uuid = NULL", False)]
)
def test_gpus_without_an_identity_are_not_taken_for_one(shell, script, shares):
    """An export of Nsight Systems may not say which GPU a process's device number means."""
    report = shell.json("gaps", altered(shell, SOLVER, script))
    assert ("gpu-shared" in report["warning_ids"]) == shares


@pytest.mark.parametrize(("name", "is_crowded"), [("crowded", True), ("pair-overlapped", False)])
def test_ranks_that_mostly_wait_for_their_turn_on_a_gpu_are_told_so(shell, name, is_crowded):
    trace = harness.TRACES / f"{name}.db"
    assert shell.json("report", trace)["healthy"] is False
    text = " ".join(shell.read("report", trace).stdout.split())
    assert ("fewer ranks" in text) == is_crowded


def test_a_lost_turn_on_a_shared_gpu_may_be_the_longest_gap(shell):
    findings = shell.json("gaps", "--all", harness.TRACES / "pair-waiting.db")["findings"]
    (evidence,) = [finding["evidence"] for finding in findings if finding["id"] == "idle-sync"]
    assert evidence["longest_ns"] >= evidence["idle_ns"] / evidence["gaps"]
