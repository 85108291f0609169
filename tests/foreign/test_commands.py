"""The commands take exports of Nsight Systems in any arrangement, and say what they lack."""

import os
import shutil
import subprocess

from foreign import stored
from harness import ANALYZER, TRACES, numbers_in, warnings_of
from launchers.waiting import until


def test_every_command_takes_an_export_and_says_what_it_lacks(shell):
    export = stored.unpack(shell, "pair-staged")
    before = {file: file.read_bytes() for file in export.iterdir()}
    (shell.dir / "scratch").mkdir()
    lacks = warnings_of(shell.json("summary", export))["foreign-recording"]
    assert "source lines" in lacks
    assert "memory pass" in lacks
    readers = [
        [name] for name in ("report", "summary", "coalescing", "gaps", "transfers", "mpi", "debug")
    ]
    writers = [
        [name, "-o", file]
        for name, file in (("merge", "m.db"), ("view", "v.html"), ("export", "e.json"))
    ]
    for words in [*readers, *writers, ["diff", export]]:
        done = shell.read(*words, export, env={"TMPDIR": str(shell.dir / "scratch")})
        said = " ".join((done.stdout + done.stderr).split())
        assert lacks in said, words
    assert {file: file.read_bytes() for file in export.iterdir()} == before
    assert list((shell.dir / "scratch").iterdir()) == []
    merged, direct = (shell.json("report", trace) for trace in ("m.db", export))
    assert merged["findings"] == direct["findings"]


def test_a_budget_without_data_does_not_pass(shell):
    export = stored.unpack(shell, "pair-host")
    shell.read("merge", "-o", "merged.db", export)
    for trace in export, "merged.db":
        shell.read("check", "--forbid", "idle-sync", trace)
        for budget in (
            "uncoalesced-access",
            "mpi-late-sender",
            "transfer-redundant",
            "mpi-deadlock",
        ):
            shell.read("check", "--forbid", budget, trace, status=1)
    shell.read("check", "--max-launches", "1000", stored.unpack(shell, "graphs"), status=1)


def test_a_capture_range_is_a_window(shell):
    assert shell.value("SELECT partial FROM processes", stored.unpack(shell, "window")) == "1"


def test_any_name_will_do(shell):
    (shell.dir / "folder").mkdir()
    for name in "plain", "folder/it's a.db", "folder/no suffix":
        file = stored.unpack(shell, "pair-host").rename(shell.dir / name)
        assert stored.top(shell.json("report", name.split("/")[0])) == "idle-host-work"
        file.unlink()


def test_exports_of_different_launches_are_different_runs(shell):
    for name in "pair-host", "pair-rows", "pair-staged", "pair-waiting":
        stored.unpack(shell, name)
    shutil.copyfile(TRACES / "pair-forking.db", shell.dir / "ours.db")
    query = "SELECT run, count(*) FROM processes GROUP BY 1"
    assert [" ".join(row) for row in shell.sql(query, ".", ["--run", "all"])] == [
        "pair-host 1",
        "pair-rows 1",
        "pair-staged 2",
        "pair-waiting 2",
        "slow 1",
    ]


def test_ranks_are_known_without_mpi_tables(shell):
    tables = (
        "RANKS",
        "COMMUNICATORS",
        "P2P_EVENTS",
        "COLLECTIVES_EVENTS",
        "START_WAIT_EVENTS",
        "OTHER_EVENTS",
    )
    script = "".join(f"DROP TABLE MPI_{name};" for name in tables)
    export = stored.unpack(
        shell, "pair-staged", script + "DELETE FROM META_DATA_CAPTURE WHERE name GLOB 'MPI*'"
    )
    assert shell.rows("SELECT rank, world_size FROM processes ORDER BY 1", export) == ["0|2", "1|2"]
    assert "MPI" in warnings_of(shell.json("mpi", export))["foreign-recording"]


def test_many_processes_in_one_export(shell):
    copies = "".join(
        f"INSERT INTO NVTX_EVENTS (start, end, eventType, text, globalTid) "
        f"VALUES (5, {10 + pid}, 59, 'of {pid}', {pid << 24});"
        for pid in range(1, 13)
    )
    query = "SELECT pid, name FROM nvtx_ranges WHERE start_ns = 5 ORDER BY 1"
    rows = shell.rows(query, stored.unpack(shell, "nvtx", copies))
    assert rows == [f"{pid}|of {pid}" for pid in range(1, 13)]


def test_a_missing_rank_is_noticed(shell):
    export = stored.unpack(shell, "mpi-2026")
    (export / "mpi-2026-1.sqlite").unlink()
    assert numbers_in(warnings_of(shell.json("mpi", export))["ranks-missing"])[:2] == [2, 3]


def test_other_versions_lack_tables_and_columns_or_shift_the_times(shell):
    wanted = shell.json("report", stored.unpack(shell, "pair-rows"))["findings"][0]
    tables = ("RUNTIME", "KERNEL", "MEMCPY", "MEMSET")
    changes = [
        "DROP TABLE META_DATA_CAPTURE; DROP TABLE TARGET_INFO_CUDA_DEVICE;"
        " DROP TABLE PROCESSES;"
        "DROP TABLE TARGET_INFO_SESSION_START_TIME; DROP TABLE DIAGNOSTIC_EVENT;"
        "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME mangledName TO novel;"
        "ALTER TABLE CUPTI_ACTIVITY_KIND_MEMCPY RENAME graphNodeId TO novel;"
        "ALTER TABLE CUPTI_ACTIVITY_KIND_RUNTIME RENAME callchainId TO novel"
    ]
    for shift in "(SELECT utcEpochNs FROM TARGET_INFO_SESSION_START_TIME)", "-700000000":
        changes.append(
            "DROP TABLE COMPOSITE_EVENTS;"
            + "".join(
                f"UPDATE CUPTI_ACTIVITY_KIND_{name} SET start = start + "
                f"{shift}, end = end + {shift};"
                for name in tables
            )
        )
    for change in changes:
        first = shell.json("report", stored.unpack(shell, "pair-rows", change))["findings"][0]
        assert (first["id"], first["evidence"]) == (wanted["id"], wanted["evidence"])


def test_a_killed_command_leaves_no_scratch_files(shell):
    scratch = shell.dir / "scratch"
    scratch.mkdir()
    os.mkfifo(shell.dir / "stuck")
    words = [ANALYZER, "export", "-o", shell.dir / "stuck", stored.unpack(shell, "pair-host")]
    with subprocess.Popen(
        words, env={**shell.env, "TMPDIR": str(scratch)}, stderr=subprocess.PIPE
    ) as command:
        command.stderr.readline()
        assert list(scratch.rglob("*.db"))
        command.kill()
    until(lambda: not list(scratch.iterdir()), "the scratch files to go")
