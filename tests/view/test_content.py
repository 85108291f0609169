"""What `view` writes, held against the trace and the other commands. Needs no browser."""

import collections
import math
import os
import re
import resource
import shutil

import pytest

import harness
from view import pages
from view.pages import NAIVE

TIMED = "run IN (SELECT run FROM processes WHERE pass = 'timeline')"


class TestContent:
    @pytest.mark.parametrize(
        "name", ["fdtd-cuda-naive", "fdtd-openacc-tuned", "mpi-waits", "pair-managed"]
    )
    def test_findings_warnings_and_verdict_are_those_of_report(self, shell, name):
        trace = harness.TRACES / f"{name}.db"
        data, report = pages.view(shell, trace).report, shell.json("report", trace)
        keys = ("id", "saving_ns", "file", "line", "source", "message", "fix", "mentions")
        assert [[finding[key] for key in keys] for finding in data["findings"]] == [
            [finding[key] for key in keys] for finding in report["findings"]
        ]
        assert data["warnings"] == report["warnings"]
        assert ("is healthy" in str(data["closing"])) == report["healthy"]

    def test_every_kernel_and_copy_is_there_with_its_launch(self, shell):
        page = pages.view(shell, NAIVE)
        calls = {(row.id, mark.start) for row in page.rows("thread") for mark in row.slices}
        shown = collections.Counter()
        for row in page.rows("stream"):
            for mark in row.slices:
                assert (mark.source, mark.start - mark.lead) in calls
                shown[row.rank, mark.end - mark.start, mark.bytes] += 1
        recorded = shell.sql(
            " UNION ALL ".join(
                f"SELECT rank, end_ns - start_ns, {size} FROM {view} WHERE {TIMED}"
                for view, size in (("kernels", 0), ("memsets", 0), ("transfers", "bytes"))
            ),
            NAIVE,
        )
        assert shown == collections.Counter(tuple(map(int, row)) for row in recorded)
        assert page.timeline["bundled"] == 0

    def test_gaps_fill_the_idle_time_and_overlap_no_work(self, shell):
        page = pages.view(shell, NAIVE)
        causes = {row["cause"]: row["idle_ns"] for row in shell.json("gaps", NAIVE)["causes"]}
        gaps = page.slices("idle")
        assert sum(mark.busy for mark in gaps) == sum(causes.values())
        host = sum(mark.busy for mark in gaps if mark.label.name == "host work")
        assert host / causes["host work"] == pytest.approx(1, abs=0.1)
        rows = [row for row in page.rows("idle", "stream") if row.rank == 0]
        spans = sorted((mark.start, mark.end, row.kind) for row in rows for mark in row.slices)
        for before, after in zip(spans, spans[1:]):
            if "idle" in (before[2], after[2]):
                assert before[1] <= after[0]

    def test_arrows_run_from_a_send_to_its_receive(self, shell):
        page = pages.view(shell, NAIVE)
        threads = {row.id: row for row in page.rows("thread")}
        sent = collections.Counter()
        for arrow in page.slices("messages"):
            source, target = threads[arrow.source], threads[arrow.target]
            assert arrow.start in [m.start for m in source.slices if "MPI_" in m.label.name]
            assert arrow.end in [m.end for m in target.slices if "MPI_" in m.label.name]
            assert arrow.start < arrow.end
            sent[source.rank, target.rank] += arrow.bytes
        matrix = {
            (row["from"], row["to"]): row["bytes"] for row in shell.json("mpi", NAIVE)["matrix"]
        }
        assert sent == matrix
        assert {tuple(cell[:2]): cell[3] for cell in page.report["matrix"]["cells"]} == matrix

    def test_messages_are_not_paired_by_guess_when_records_are_lost(self, shell):
        lose = "DELETE FROM mpi_message WHERE id < 1 << 32 AND is_send AND id % 3 = 0"
        page = pages.view(
            shell, pages.changed(shell, [lose, "UPDATE process SET dropped = 1 WHERE id = 0"])
        )
        ranks = {row.id: row.rank for row in page.rows("thread")}
        assert {ranks[arrow.source] for arrow in page.slices("messages")} == {1}
        assert page.timeline["unpaired"] > 0

    def test_filters_narrow_the_rows(self, shell):
        page = pages.view(shell, NAIVE, "--rank", "1", "--time", "700ms-760ms")
        rows = list(page.rows("stream"))
        assert {row.rank for row in rows} == {1}
        assert all(700e6 <= mark.start < 760e6 for row in rows for mark in row.slices)
        assert "step" in [mark.label.name for mark in page.slices("ranges")]
        assert re.search("rank 1.* 700 ms", " ".join(page.report["opening"]))
        page = pages.view(shell, NAIVE, "--kernel", "update_strided<true>")
        assert {m.label.name for m in page.slices("stream")} == {"update_strided<true>"}

    def test_hostile_names_cannot_leave_their_element(self, shell):
        page = pages.view(shell, pages.changed(shell, pages.POISON))
        assert len(re.findall("<script", page.html)) == len(page.parts) + 1
        assert "<img" not in page.html
        assert pages.HOSTILE in page.report["findings"][0]["source"]
        assert "\x1b" not in page.said

    def test_hues_stay_apart_for_colour_blind_readers(self, shell):
        # Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
        eyes = {
            "normal": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
            "protan": ((0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)),
            "deutan": ((0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)),
            "tritan": ((1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)),
        }
        to_xyz = ((0.434, 0.376, 0.190), (0.213, 0.715, 0.072), (0.018, 0.109, 0.873))

        def times(matrix, vector):
            return [min(1, max(0, sum(a * b for a, b in zip(row, vector)))) for row in matrix]

        def lab(colour, eye):
            linear = [(channel / 255) ** 2.2 for channel in bytes.fromhex(colour)]
            x, y, z = (value ** (1 / 3) for value in times(to_xyz, times(eye, linear)))
            return 116 * y, 500 * (x - y), 200 * (y - z)

        light, dark = pages.view(shell, NAIVE).html.split('[data-theme="dark"]', 1)
        hues = {}
        for theme in (light, dark):
            hues.update(re.findall(r"--hue-(?!range)(\w+): #(\w{6});", theme))
            assert len(hues) == 8
            for name, eye in eyes.items():
                seen = [lab(colour, eye) for colour in hues.values()]
                nearest = min(math.dist(a, b) for at, a in enumerate(seen) for b in seen[:at])
                assert nearest > 14, name


class TestBounds:
    def test_a_million_events_are_bundled_and_none_is_lost(self, shell):
        trace = pages.generated(shell, 4, 1_000_000)
        page = pages.view(shell, trace, program=harness.WARPTRACE)
        assert page.path.stat().st_size < 10e6
        assert page.timeline["bundled"] > 0
        assert "aggregated" in page.said
        rows = {row.id: row for row in page.rows("stream")}
        work = [mark for row in rows.values() for mark in row.slices]
        query = (
            "SELECT count(*), sum(end_ns - start_ns), sum(bytes) FROM (SELECT start_ns, end_ns, "
            "0 AS bytes FROM kernels UNION ALL SELECT start_ns, end_ns, bytes FROM transfers)"
        )
        printed = shell.execute(harness.WARPTRACE, "sql", "--format", "csv", trace, query).stdout
        assert [
            sum(getattr(mark, field) for mark in work) for field in ("count", "busy", "bytes")
        ] == [int(cell) for cell in printed.splitlines()[1].split(",")]
        bundles = [mark for mark in work if mark.count > 1]
        assert all(m.end - m.start < 2 * page.timeline["grain_ns"] for m in bundles)
        example = page.report["findings"][0]["example"]
        assert min(abs(m.start - example["start"]) for m in bundles) > 10e6

    def test_a_flood_of_long_names_streams_and_threads_stays_small(self, shell):
        counter = "WITH c(n) AS (SELECT 100000 UNION ALL SELECT n + 1 FROM c LIMIT 30000) "
        trace = pages.changed(
            shell,
            [
                counter + "INSERT INTO string SELECT n, n || :name FROM c",
                counter + "INSERT INTO nvtx_event SELECT n, 0, NULL, n, 0, 1, 0, "
                "(SELECT start_ns FROM process WHERE id = 0) + n * 1000, 20000 FROM c",
                "UPDATE copy SET stream = id % 1000",
                "UPDATE cuda_call SET thread = id % 1000",
            ],
            name="<" * 1000,
        )
        page = pages.view(shell, trace, program=harness.WARPTRACE)
        assert page.path.stat().st_size < 10e6
        assert len(page.timeline["processes"][0]["rows"]) < 100
        for key in ("bundled", "folded_threads", "folded_streams", "deep_ranges"):
            assert page.timeline[key] > 0, key


def refused(shell, output, words, trace=NAIVE):
    assert words in shell.read("view", trace, "-o", output, status=2).stderr


class TestOutput:
    def test_a_trace_is_never_overwritten(self, shell):
        shutil.copyfile(NAIVE, shell.dir / "run.db")
        os.symlink("run.db", shell.dir / "link.html")
        os.link(shell.dir / "run.db", shell.dir / "hard.html")
        for output in ("run.db", "link.html", "hard.html"):
            refused(shell, output, "is a database", "run.db")
        assert (shell.dir / "run.db").read_bytes() == NAIVE.read_bytes()

    def test_bad_outputs_are_named(self, shell):
        (shell.dir / "main.c").write_text("int main;")
        refused(shell, "main.c", "exists already")
        refused(shell, "local", "is a directory")
        refused(shell, "new.db", "would pass for a trace")
        refused(shell, "nowhere/page.html", "No such file or directory")
        assert "needs -o FILE" in shell.read("view", NAIVE, status=2).stderr

    def test_a_failure_leaves_the_old_page_and_no_draft(self, shell):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

        (shell.dir / "page.html").write_text("old")
        refused(shell, "page.html", "missing", "missing")
        shell.read("merge", "-o", "run.db", NAIVE)  # converting format 1 would meet the limit first
        done = shell.read("view", "run.db", "-o", "page.html", status=2, preexec_fn=limit_files)
        assert "cannot write page.html" in done.stderr
        assert [path.read_text() for path in shell.dir.glob("page*")] == ["old"]

    def test_the_page_is_the_same_each_time_and_can_be_piped(self, shell):
        assert shell.read("view", NAIVE, "-o", "-").stdout == pages.view(shell, NAIVE).html
