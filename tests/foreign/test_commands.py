"""The commands take exports of Nsight Systems in any arrangement, and say what they lack."""

import os
import shutil
import subprocess

import harness
from foreign import stored
from harness import ANALYZER, TRACES
from launchers.waiting import until


class Commands(stored.Case):
    def test_every_command_takes_an_export_and_says_what_it_lacks(self):
        export = self.unpack("pair-staged")
        before = {file: file.read_bytes() for file in export.iterdir()}
        (self.dir / "scratch").mkdir()
        readers = [
            [name]
            for name in ("report", "summary", "coalescing", "gaps", "transfers", "mpi", "debug")
        ]
        writers = [
            [name, "-o", file]
            for name, file in (("merge", "m.db"), ("view", "v.html"), ("export", "e.json"))
        ]
        for words in [*readers, *writers, ["diff", export]]:
            done = self.read(*words, export, env={"TMPDIR": str(self.dir / "scratch")})
            said = " ".join((done.stdout + done.stderr).split())
            self.assertIn("no source lines", said, words)
            self.assertIn("no memory pass", said, words)
        self.assertEqual({file: file.read_bytes() for file in export.iterdir()}, before)
        self.assertEqual(list((self.dir / "scratch").iterdir()), [])
        merged, direct = (self.json("report", trace) for trace in ("m.db", export))
        self.assertEqual(merged["findings"], direct["findings"])

    def test_a_budget_without_data_does_not_pass(self):
        export = self.unpack("pair-host")
        self.read("merge", "-o", "merged.db", export)
        for trace in export, "merged.db":
            self.read("check", "--forbid", "idle-sync", trace)
            for budget in (
                "uncoalesced-access",
                "mpi-late-sender",
                "transfer-redundant",
                "mpi-deadlock",
            ):
                self.read("check", "--forbid", budget, trace, status=1)
        self.read("check", "--max-launches", "1000", self.unpack("graphs"), status=1)

    def test_a_capture_range_is_a_window(self):
        self.assertEqual(self.value("SELECT partial FROM processes", self.unpack("window")), "1")

    def test_any_name_will_do(self):
        (self.dir / "folder").mkdir()
        for name in "plain", "folder/it's a.db", "folder/no suffix":
            file = self.unpack("pair-host").rename(self.dir / name)
            self.assertEqual(stored.top(self.json("report", name.split("/")[0])), "idle-host-work")
            file.unlink()

    def test_exports_of_different_launches_are_different_runs(self):
        for name in "pair-host", "pair-rows", "pair-staged", "pair-waiting":
            self.unpack(name)
        shutil.copyfile(TRACES / "pair-forking.db", self.dir / "ours.db")
        query = "SELECT run, count(*) FROM processes GROUP BY 1"
        self.assertEqual(
            [" ".join(row) for row in self.sql(query, ".", ["--run", "all"])],
            ["pair-host 1", "pair-rows 1", "pair-staged 2", "pair-waiting 2", "slow 1"],
        )

    def test_ranks_are_known_without_mpi_tables(self):
        tables = (
            "RANKS",
            "COMMUNICATORS",
            "P2P_EVENTS",
            "COLLECTIVES_EVENTS",
            "START_WAIT_EVENTS",
            "OTHER_EVENTS",
        )
        script = "".join(f"DROP TABLE MPI_{name};" for name in tables)
        export = self.unpack(
            "pair-staged", script + "DELETE FROM META_DATA_CAPTURE WHERE name GLOB 'MPI*'"
        )
        self.assertEqual(
            self.rows("SELECT rank, world_size FROM processes ORDER BY 1", export), ["0|2", "1|2"]
        )
        self.assertIn("no MPI calls", self.json("mpi", export)["warnings"][0])

    def test_many_processes_in_one_export(self):
        copies = "".join(
            f"INSERT INTO NVTX_EVENTS (start, end, eventType, text, globalTid) "
            f"VALUES (5, {10 + pid}, 59, 'of {pid}', {pid << 24});"
            for pid in range(1, 13)
        )
        query = "SELECT pid, name FROM nvtx_ranges WHERE start_ns = 5 ORDER BY 1"
        rows = self.rows(query, self.unpack("nvtx", copies))
        self.assertEqual(rows, [f"{pid}|of {pid}" for pid in range(1, 13)])

    def test_a_missing_rank_is_noticed(self):
        export = self.unpack("mpi-2026")
        (export / "mpi-2026-1.sqlite").unlink()
        self.assertIn("only 2 of 3 ranks are in this trace", self.json("mpi", export)["warnings"])

    def test_other_versions_lack_tables_and_columns_or_shift_the_times(self):
        wanted = self.json("report", self.unpack("pair-rows"))["findings"][0]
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
            first = self.json("report", self.unpack("pair-rows", change))["findings"][0]
            self.assertEqual((first["id"], first["evidence"]), (wanted["id"], wanted["evidence"]))

    def test_a_killed_command_leaves_no_scratch_files(self):
        scratch = self.dir / "scratch"
        scratch.mkdir()
        os.mkfifo(self.dir / "stuck")
        words = [ANALYZER, "export", "-o", self.dir / "stuck", self.unpack("pair-host")]
        with subprocess.Popen(
            words, env={**self.env, "TMPDIR": str(scratch)}, stderr=subprocess.PIPE
        ) as command:
            command.stderr.readline()
            self.assertTrue(list(scratch.rglob("*.db")))
            command.kill()
        until(lambda: not list(scratch.iterdir()), "the scratch files to go")


harness.main()
