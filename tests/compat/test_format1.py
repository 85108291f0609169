"""A database of format 1 is converted when it is opened. It loses nothing, and is not changed."""

import hashlib
import re
import shutil
from collections import Counter
from contextlib import closing

import pytest

from altered import stock_sqlite
from compat.observe import unpack
from harness import SOURCE, TRACES, WORKLOADS, mpirun, needs

ARCHIVES = SOURCE / "tests/compat/traces"

# Merging renumbers ids, so each is compared by what it refers to.
JOINS = [
    "kernels k JOIN cuda_calls c USING (call_id)|k.start_ns - c.start_ns, c.name",
    "transfers k JOIN cuda_calls c USING (call_id)|k.bytes, c.name",
    "mpi_messages m JOIN mpi_calls c ON c.call_id = m.post_call_id|m.tag, c.name, c.line",
    "mpi_messages m JOIN mpi_calls c ON c.call_id = m.completion_call_id|m.tag, c.name, c.line",
    "mpi_collectives m JOIN mpi_calls c ON c.call_id = m.completion_call_id|m.ordinal, c.name",
    "mpi_pending m JOIN mpi_calls c ON c.call_id = m.wait_call_id|m.kind, c.name, c.line",
    "cuda_calls c JOIN acc_events e ON e.event_id = c.acc_event_id|c.name, e.kind, e.line",
    "endings e JOIN frames f USING (stack_id)|e.signal, f.depth, f.function",
    "(SELECT DISTINCT name, stack_id FROM mpi_calls) JOIN frames USING (stack_id)|name, line",
]
RENUMBERED = re.compile(r"(?<!process)_id$")


def version(file):
    with closing(stock_sqlite(file)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


SHIPPED = [*TRACES.glob("*.db"), *SOURCE.glob("docs/course/*/*.db")]
STORED = sorted(file for file in SHIPPED if version(file) == 1)


def queries(file):
    with closing(stock_sqlite(file)) as database:
        for (view,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'view'"):
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({view})")]
            kept = ", ".join(column for column in columns if not RENUMBERED.search(column))
            yield f"SELECT {kept} FROM {view}"
    for join in JOINS:
        tables, columns = join.split("|")
        yield f"SELECT {columns} FROM {tables}"


def answers(file, asked):
    with closing(stock_sqlite(file)) as database:
        return {query: Counter(database.execute(query)) for query in asked}


def digests(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def test_the_stored_traces_are_still_of_format_1():
    assert len(STORED) > 80
    assert {version(file) for file in STORED} == {1}


@pytest.mark.parametrize("file", STORED, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_every_view_has_the_same_rows_after_conversion(shell, file):
    shell.read("merge", "--run", "all", "-o", "new.db", file)
    assert version(shell.dir / "new.db") == 2
    asked = list(queries(file))
    assert len(asked) == 28 + len(JOINS)
    assert answers(shell.dir / "new.db", asked) == answers(file, asked)


@pytest.mark.parametrize("name", ["finished", "killed", "gpu-faults"])
def test_reading_changes_no_file(shell, name):
    trace = unpack(ARCHIVES / f"{name}.tar.xz", shell.dir)
    before = digests(shell.dir)
    (shell.dir / "tmp").mkdir()
    for command in "report", "summary", "debug":
        shell.read(command, trace, env={"TMPDIR": str(shell.dir / "tmp")})
    assert digests(shell.dir) == before
    assert not list((shell.dir / "tmp").iterdir())


def test_a_converted_copy_beside_its_source_counts_once(shell):
    (shell.dir / "run").mkdir()
    old = shutil.copy(TRACES / "fdtd-cuda-naive.db", shell.dir / "run")
    shell.read("merge", "-o", "run/converted.db", old)
    assert shell.json("report", "run") == shell.json("report", old)


def test_ranks_of_both_formats_make_one_run(shell):
    trace = unpack(ARCHIVES / "finished.tar.xz", shell.dir) / "mpi"
    query = "SELECT rank, name, count(*) FROM mpi_calls GROUP BY 1, 2"
    calls, report = shell.sql(query, trace), shell.json("report", "--all", trace)
    one = min(trace.rglob("*.db"))
    shell.read("merge", "-o", "converted.db", one)
    shutil.move(shell.dir / "converted.db", one)
    assert {version(file) for file in trace.rglob("*.db")} == {1, 2}
    assert shell.sql(query, trace) == calls
    assert shell.json("report", "--all", trace) == report


@needs("mpi")
def test_a_new_recording_joins_a_directory_of_format_1(shell):
    trace = unpack(ARCHIVES / "finished.tar.xz", shell.dir) / "mpi"
    summary = shell.json("summary", trace)["mpi_calls"]
    shell.record(*mpirun(2), WORKLOADS / "bench_messages", trace=trace)
    assert {version(file) for file in trace.rglob("*.db")} == {1, 2}
    assert shell.json("summary", "--run", 1, trace)["mpi_calls"] == summary != []
    assert shell.value("SELECT count(DISTINCT run) FROM mpi_messages", trace, ["--run=all"]) == "2"
