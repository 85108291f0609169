"""Files that a command converts into scratch files: format 1, and exports of Nsight Systems."""

import shutil
import struct
from contextlib import closing

import pytest

from altered import altered, altered_merge, change, stock_sqlite
from foreign import stored
from harness import TRACES

ONE_PROCESS = "DELETE FROM process WHERE id > 0"  # so that `sql` does not merge the file


def test_the_tables_and_views_that_a_user_added_to_format_1_can_be_queried(shell):
    script = f"""{ONE_PROCESS}; CREATE TABLE "my table" (a); INSERT INTO "my table" VALUES (7);
        CREATE VIEW mine AS SELECT a * count(*) FROM "my table", processes; ANALYZE"""
    assert shell.value("SELECT * FROM mine", altered(shell, "pair-host", script)) == "7"


def test_an_added_table_with_a_generated_column_is_not_read(shell):
    script = f"""{ONE_PROCESS}; CREATE TABLE huge (a, b AS (zeroblob(400000000)));
        INSERT INTO huge (a) VALUES (1)"""
    trace = altered(shell, "pair-host", script)
    assert shell.value("SELECT count(*) FROM sqlite_master WHERE name = 'huge'", trace) == "0"


def test_rows_that_share_their_overflow_pages_do_not_fill_the_disk(shell):
    script = "DELETE FROM note; INSERT INTO note VALUES (1, 'x', hex(zeroblob(1000000)))"
    trace = altered(shell, "pair-host", script)
    with closing(stock_sqlite(trace)) as database:
        (size,) = database.execute("PRAGMA page_size").fetchone()
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'note'"
        (root,) = database.execute(query).fetchone()
    data = bytearray(trace.read_bytes())
    leaf = data[(root - 1) * size : root * size]
    (cell,) = struct.unpack_from(">H", leaf, 8)
    cells = b""
    for rowid in range(1, 102):  # copies of the leaf, under a new root
        leaf[cell + 3] = rowid
        data += leaf
        cells += struct.pack(">IB", len(data) // size, rowid)
    head = struct.pack(">BHHHBI", 5, 0, 100, size - 500, 0, len(data) // size)
    head += struct.pack(">100H", *range(size - 500, size, 5))
    data[(root - 1) * size : root * size] = head.ljust(size - 500, b"\0") + cells[:500]
    struct.pack_into(">I", data, 28, len(data) // size)
    trace.write_bytes(data)
    assert f"{trace}: it is damaged" in shell.read("report", trace, status=2).stderr


def test_damage_that_shows_after_the_conversion_is_blamed_on_the_original(shell):
    trace = altered(shell, "pair-host", f"UPDATE process SET end_ns = {2**63 - 1}")
    assert f"cannot read {trace}: " in shell.read("report", trace, status=2).stderr


def test_an_export_gives_the_devices_of_copies_and_allocations(shell):
    export = stored.unpack(shell, "cuda-events")
    between_gpus = "copyKind = 10, srcDeviceId = 0, dstDeviceId = 3"
    change(export, f"UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET {between_gpus} WHERE copyKind = 8")
    query = "SELECT DISTINCT source_device || '>' || destination_device FROM copy"
    assert shell.value(f"{query} WHERE source_device NOTNULL", export) == "0>3"
    assert shell.value("SELECT DISTINCT device FROM allocation WHERE kind = 3", export) == "0"


def test_an_added_table_with_a_name_of_the_current_format_is_kept(shell):
    script = f"{ONE_PROCESS}; CREATE TABLE metric (a); INSERT INTO metric VALUES (7)"
    trace = altered(shell, "pair-host", script)
    done = shell.read("sql", "--format", "csv", trace, "SELECT a FROM own_metric")
    assert done.stdout.split() == ["a", "7"]
    assert "own_metric" in done.stderr


@pytest.mark.parametrize("shift", [2**31 - 600, 2**32 - 600], ids=["high", "wrapped"])
def test_cuda_calls_of_format_1_may_have_any_ids(shell, shift):
    def moved(column):
        return f"({column} >> 32 << 32) + (({column} & 0xffffffff) + {shift}) % 0xffffffff + 1"

    script = f"CREATE TEMP TABLE old AS SELECT * FROM cuda_call; UPDATE old SET id = {moved('id')};"
    script += "DELETE FROM cuda_call; INSERT INTO cuda_call SELECT * FROM old;"
    script += f"UPDATE kernel SET call = {moved('call')}"
    query = """SELECT (SELECT count(*) FROM kernels JOIN cuda_calls USING (call_id)),
        (SELECT count(*) FROM mpi_messages JOIN mpi_calls USING (call_id))"""
    name = "ladder-cuda-2-queued"
    found = shell.sql(query, altered(shell, name, script))
    assert found == shell.sql(query, TRACES / f"{name}.db")
    assert "0" not in found[0]


def test_a_run_of_format_1_that_is_not_read_is_not_converted(shell):
    (shell.dir / "run").mkdir()
    shutil.copy(TRACES / "pair-host.db", shell.dir / "run")
    altered_merge(shell, "pair-syncs", "UPDATE process SET run = 'new-' || run", "run/new.db")
    no_room = {"TMPDIR": "/absent"}
    name = shell.json("summary", "run/new.db")["run"]
    shell.read("summary", "--run", name, "run", env=no_room)
    assert "TMPDIR" in shell.read("summary", "run/pair-host.db", env=no_room, status=2).stderr


def test_a_scratch_file_that_cannot_be_written_does_not_blame_the_trace(shell):
    limited = ("sh", "-c", 'ulimit -f 60; exec "$@"', "sh", shell.analyzer)
    done = shell.execute(*limited, "report", TRACES / "pair-syncs.db", status=2)
    assert "TMPDIR" in done.stderr
    assert "pair-syncs.db" not in done.stderr
