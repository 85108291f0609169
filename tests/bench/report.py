"""Times `report` on a stored trace that is repeated until it has millions of events, beside a bare
scan of the same rows. Needs no GPU.

Usage: report.py WARPTRACE TRACE [MILLIONS]

TRACE is one of tests/traces, which have format 1. It is converted before anything is timed.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WARPTRACE, TRACE = sys.argv[1:3]
WANTED = 1e6 * float(sys.argv[3] if len(sys.argv) > 3 else 5)
EVENTS = "cuda_call kernel copy memset mpi_call nvtx_event acc_event".split()
CONVERTED_EVENTS = "api_call kernel copy memset nvtx_event acc_event".split()
DETAILS = "cuda_sync cuda_memory mpi_message mpi_collective".split()
IDS = {"id", "call", "posted_by", "completed_by", "acc_event", "parent", "ordinal"}
NAMED = "name IN (SELECT id FROM string WHERE text GLOB '{}')"


def keep_first_run(file):
    """Its memory pass stays too."""
    first = "SELECT run FROM process WHERE pass = 'timeline' ORDER BY start_ns + realtime_offset_ns"
    with sqlite3.connect(file) as database:
        database.execute(f"DELETE FROM process WHERE pass = 'timeline' AND run <> ({first})")
        for table in EVENTS + DETAILS:
            database.execute(
                f"DELETE FROM {table} WHERE id >> 32 << 32 NOT IN (SELECT id FROM process)"
            )


def repeat(file):
    """Returns the number of events."""
    with sqlite3.connect(file) as database:

        def value(query):
            return database.execute(query).fetchone()[0]

        first, last = NAMED.format("MPI_Init*"), NAMED.format("MPI_Finalize")
        database.execute(f"CREATE TEMP TABLE last AS SELECT * FROM mpi_call WHERE {last}")
        database.execute(f"DELETE FROM mpi_call WHERE {first} OR {last}")
        events = sum(value(f"SELECT count(*) FROM {table}") for table in EVENTS)
        copies = round(WANTED / events)
        span = value("SELECT max(end_ns) - min(start_ns) FROM process WHERE pass = 'timeline'")
        step = 1 + max(
            value(f"SELECT max(id & 0xffffffff) FROM {t}") or 0 for t in EVENTS + DETAILS
        )
        for table in EVENTS + DETAILS:
            ids = IDS | ({"root"} if table == "acc_event" else set())
            shifts = dict.fromkeys(ids, step)
            shifts.update(start_ns=span, time_ns=span)
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            cells = (f"{name} + n * {shifts[name]}" if name in shifts else name for name in names)
            database.execute(
                f"WITH c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT {copies - 1}) "
                f"INSERT INTO {table} SELECT {', '.join(cells)} FROM c CROSS JOIN {table}"
            )
        added = span * (copies - 1)
        database.execute(
            "UPDATE last SET id = id + ?, start_ns = start_ns + ?", (step * copies, added)
        )
        database.execute("INSERT INTO mpi_call SELECT * FROM last")
        database.execute(f"UPDATE process SET end_ns = end_ns + {added}")
    return events * copies


def measure(*command):
    """Seconds, and the most MiB."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.monotonic() - start, usage.ru_maxrss / 1024


with tempfile.TemporaryDirectory() as folder:
    old, big = Path(folder) / "old.db", Path(folder) / "big.db"
    keep_first_run(shutil.copyfile(TRACE, old))
    count = repeat(old)
    subprocess.run([WARPTRACE, "merge", "-o", big, old], capture_output=True, check=True)
    start = time.monotonic()
    for table in CONVERTED_EVENTS:
        for _ in sqlite3.connect(big).execute(f"SELECT * FROM {table}"):
            pass
    bare = time.monotonic() - start
    seconds, memory = measure(WARPTRACE, "report", big)
    print(
        f"{count / 1e6:.1f} million events: report {seconds:.1f} s and {memory:.0f} MiB, "
        f"{seconds / bare:.2f} x a scan from Python"
    )
