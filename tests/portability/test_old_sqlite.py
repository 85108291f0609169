"""The oldest SQLite that configure accepts, which is RHEL 8's, gives the same answers."""

import os

from harness import TRACES, WARPTRACE, WORKLOADS, mpirun, needs
from portability import building


def old_sqlite():
    """The environment in which a program loads it."""
    path = f"{building.fetched('sqlite-3.26')}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    return {"LD_LIBRARY_PATH": path.rstrip(":")}


def check_same(shell, *arguments):
    old, new = (shell.execute(WARPTRACE, *arguments, env=env) for env in (old_sqlite(), {}))
    assert old.stdout == new.stdout, arguments


def test_it_is_the_old_one(shell):
    query = "SELECT sqlite_version()"
    done = shell.execute(WARPTRACE, "sql", TRACES / "faults.db", query, env=old_sqlite())
    assert "3.26." in done.stdout


def test_the_analyses(shell):
    for name in "fdtd-cuda-naive", "fdtd-openacc-naive", "pair-managed", "faults":
        for command in "report", "summary":
            check_same(shell, command, "--format", "json", TRACES / f"{name}.db")
    check_same(shell, "report", "--rank", 1, TRACES / "fdtd-cuda-naive.db")
    check_same(shell, "diff", TRACES / "fdtd-cuda-naive.db", TRACES / "fdtd-cuda-tuned.db")


def test_every_view_through_a_merge(shell):
    trace = TRACES / "fdtd-openacc-naive.db"
    shell.execute(WARPTRACE, "merge", "-o", "old.db", trace, env=old_sqlite())
    for (view,) in shell.sql("SELECT name FROM sqlite_master WHERE type = 'view'", trace):
        check_same(shell, "sql", "old.db", f"SELECT * FROM {view} ORDER BY 1, 2, 5 LIMIT 20")


@needs("mpi")
def test_the_import(shell):
    shell.check_expectations(
        shell.record(*mpirun(3), WORKLOADS / "mpi_events", env=old_sqlite()).stdout
    )
