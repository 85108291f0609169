"""Files that a command converts into scratch files: format 1, and exports of Nsight Systems."""

import struct
from contextlib import closing

from altered import altered, change, stock_sqlite
from foreign import stored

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
