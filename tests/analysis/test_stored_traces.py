"""The analyses, on the real GPU traces in tests/traces."""

import csv
import io
import re
import shutil
from collections import Counter

import pytest

import expected
import harness
import patterns
from altered import altered, stock_sqlite
from harness import TRACES, warnings_of

NAIVE = TRACES / "fdtd-cuda-naive.db"

CONTRACT = {
    "processes": "host command complete dropped",
    "kernels": "device stream name start_ns end_ns",
    "transfers": "device stream direction bytes pageable start_ns end_ns",
    "cuda_calls": "name result start_ns end_ns",
    "acc_events": "kind file line variable bytes queue start_ns end_ns",
    "nvtx_ranges": "domain name start_ns end_ns",
    "mpi_calls": "call_id name calls start_ns end_ns",
    "mpi_messages": "call_id comm time_ns direction peer tag bytes",
    "accesses": "kernel file line space op requests sectors ideal_sectors",
}


def without(shell, kind):
    file = altered(shell, NAIVE.stem, f"DELETE FROM process WHERE pass = '{kind}'")
    return shell.json("report", file)


class TestFindings:
    @pytest.mark.parametrize("backend", ["cuda", "openacc"])
    def test_the_naive_solver_has_all_three_problems(self, shell, backend):
        report = shell.json("report", TRACES / f"fdtd-{backend}-naive.db")
        expected.check_naive(report, backend)

    @pytest.mark.parametrize("backend", ["cuda", "openacc"])
    def test_the_tuned_solver_has_none_of_them(self, shell, backend):
        report = shell.json("report", TRACES / f"fdtd-{backend}-tuned.db")
        expected.check_tuned(report, backend)

    def test_findings_have_the_contract_s_fields_and_are_ranked(self, shell):
        report = shell.json("report", "--all", NAIVE)
        fields = set("id ranks saving_ns function file line message fix evidence".split())
        for finding in report["findings"]:
            assert fields <= set(finding)
        savings = [finding["saving_ns"] for finding in report["findings"]]
        assert savings == sorted(savings, reverse=True)
        assert len(savings) > len(shell.json("report", NAIVE)["findings"])

    def test_the_subjects_together_make_the_report(self, shell):
        def findings(command):
            return [(f["message"], f["saving_ns"]) for f in shell.json(command, NAIVE)["findings"]]

        subjects = map(findings, ("coalescing", "gaps", "transfers", "mpi"))
        assert Counter(sum(subjects, [])) == Counter(findings("report"))

    def test_without_a_memory_pass_it_says_how_to_measure(self, shell):
        report = without(shell, "memory")
        assert "record --memory" in warnings_of(report)["memory-not-measured"]
        assert "uncoalesced-access" not in [finding["id"] for finding in report["findings"]]

    def test_a_memory_pass_alone_has_findings_without_savings(self, shell):
        (finding,) = without(shell, "timeline")["findings"]
        assert (finding["id"], finding["saving_ns"]) == ("uncoalesced-access", None)


def reports(shell):
    for name in "patterns", "applied":
        yield f"cuda_{name}", shell.json("coalescing", "--all", TRACES / f"kernels-{name}.db")


class TestKernels:
    def test_each_pattern_is_named_on_its_line_and_no_clean_kernel_is_flagged(self, shell):
        for program, report in reports(shell):
            patterns.check_findings(program, report)

    def test_savings_come_true(self, shell):
        for program, report in reports(shell):
            for kernel, (time, predicted, real) in patterns.savings(program, report).items():
                least = patterns.MEMORY_BOUND_SAVING * time
                if real < least:
                    assert predicted < least, kernel
                else:
                    assert real / 1.5 < predicted < real * 1.5, (kernel, predicted, real)

    def test_waste_in_a_kernel_that_is_bound_by_arithmetic_is_not_shown(self, shell):
        report = shell.json("coalescing", TRACES / "kernels-applied.db")
        assert "jacobi_across" in patterns.findings_by_kernel(report)
        assert "orbits_apart" not in patterns.findings_by_kernel(report)


class TestTables:
    def test_stock_sqlite_reads_the_contract_s_views(self, shell):
        stored = TRACES / "fdtd-openacc-naive.db"
        shell.read("merge", "-o", "fresh.db", stored)
        for file, version in (stored, 1), (shell.dir / "fresh.db", 2):
            database = stock_sqlite(file)
            assert database.execute("PRAGMA user_version").fetchone() == (version,)
            for view, columns in CONTRACT.items():
                listed = ", ".join(["run", "process_id", "pid", "rank", *columns.split()])
                assert database.execute(f"SELECT {listed} FROM {view}").fetchall(), view

    def test_totals_equal_the_views(self, shell):
        database = stock_sqlite(NAIVE)
        summary = shell.json("summary", NAIVE)
        for view in "kernels", "transfers", "cuda_calls", "mpi_calls", "nvtx_ranges":
            rows = [row for row in summary[view] if row["name"] != "memset"]
            found = (sum(row["count"] for row in rows), sum(row["total_ns"] for row in rows))
            query = f"SELECT count(*), sum(end_ns - start_ns) FROM {view}"
            assert found == database.execute(query).fetchone(), view
        (moved,) = database.execute("SELECT sum(bytes) FROM transfers").fetchone()
        for table in "kinds", "sites":
            assert sum(row["bytes"] for row in shell.json("transfers", NAIVE)[table]) == moved

    @pytest.mark.parametrize(
        "command", ["report", "summary", "coalescing", "gaps", "transfers", "mpi"]
    )
    def test_every_format_of_every_command(self, shell, command):
        text = shell.read(command, NAIVE).stdout
        assert "and memory run 2" in " ".join(text.split())
        prose = [line for line in text.splitlines()[2:] if not re.search(r" \| |^ *`", line)]
        assert max(map(len, prose)) <= 100, text
        rows = list(csv.reader(io.StringIO(shell.read(command, "--format", "csv", NAIVE).stdout)))
        assert len(rows) > 1, command
        assert {len(row) for row in rows} == {len(rows[0])}

    def test_the_readme_shows_the_real_report(self, shell):
        readme = (harness.SOURCE / "README.md").read_text()
        shown = readme.split("```text\n")[1].split("```")[0].splitlines()
        shutil.copyfile(NAIVE, shell.dir / NAIVE.name)
        printed = shell.read("report", NAIVE.name).stdout.splitlines()
        assert len(shown) > 15
        for line in shown:
            assert line in [*printed, "[...]"]
