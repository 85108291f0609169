"""What the analyses must say of the course's programs, beyond what the lessons quote."""

import pytest

from course.lessons import COURSE


def findings_of(shell, trace, *flags):
    return shell.json("report", *flags, COURSE / trace)["findings"]


def test_a_wait_that_orders_two_streams_is_not_taken_for_needless(shell):
    assert findings_of(shell, "08-mpi/after.db") == []
    waits = [f for f in findings_of(shell, "08-mpi/before.db", "--all") if f["id"] == "idle-sync"]
    assert waits
    for wait in waits:
        assert "cudaStreamWaitEvent" in wait["fix"]
        assert wait["saving_ns"] <= wait["evidence"]["idle_ns"]


def test_fortran_is_named_as_it_is_written(shell):
    first = findings_of(shell, "03-coalescing/before-fortran.db")[0]
    assert first["function"] == "cool"
    assert [caller["line"] for caller in first["callers"]] == [48, 23]


def test_an_update_out_of_bounds_is_one_fault(shell):
    (fault,) = findings_of(shell, "10-debugging/before.db")
    assert "load and store" in fault["message"]


def test_a_lone_kernel_is_not_all_overhead(shell):
    assert shell.json("report", COURSE / "10-debugging/after.db")["steady_ns"] > 0


def test_a_run_that_hung_is_not_faster_than_its_fix(shell):
    told = shell.json("diff", *(COURSE / f"10-debugging/{n}-ring.db" for n in ("before", "after")))
    assert (told["status"], told["real_saving_ns"]) == ("unknown", None)


def test_a_call_that_never_returned_has_lasted_until_the_end(shell):
    told = shell.json("summary", COURSE / "10-debugging/before-ring.db")
    assert told["mpi_calls"][0]["name"] == "MPI_Send"
    assert told["mpi_calls"][0]["longest_ns"] > told["wall_ns"] / 2


@pytest.mark.parametrize("lesson", ["01-reading", "03-coalescing", "04-tiling", "07-libraries"])
def test_the_critical_path_fits_steady_state_and_has_its_kernels(shell, lesson):
    told = shell.json("report", COURSE / lesson / "after.db")
    path = told["critical_path"]
    kernels = sum(row["path_ns"] for row in path if row["kind"] == "kernels")
    assert sum(row["path_ns"] for row in path) < 1.01 * told["steady_ns"]
    assert kernels > told["steady_ns"] / 2


def test_a_kernel_s_arguments_are_not_an_array_that_has_shrunk(shell):
    told = shell.json("diff", *(COURSE / f"02-openacc/{n}.db" for n in ("before", "after")))
    assert "better" not in [row["status"] for row in told["transfers"]]
    assert "gone" in [row["status"] for row in told["transfers"]]


@pytest.mark.parametrize(
    ("pattern", "status"), [("transfer-*", 0), ("mpi-*", 1), ("transfer-mpi-staging", 1)]
)
def test_a_pattern_needs_mpi_only_if_it_means_nothing_else(shell, pattern, status):
    shell.read("check", "--forbid", pattern, COURSE / "06-streams/after.db", status=status)


def test_rows_of_one_line_are_told_apart_by_their_callers(shell):
    rows = shell.json("transfers", COURSE / "02-openacc/before.db")["sites"]
    assert len({(row["direction"], row["caller"]) for row in rows}) == len(rows)
    assert len(rows) > 2


def test_a_saving_that_nothing_foresaw_is_no_share_of_the_prediction(shell):
    told = shell.read("diff", COURSE / "09-model/before.db", COURSE / "09-model/after.db").stdout
    assert "most of it had no finding" in " ".join(told.split())
    assert "-100%" not in told
