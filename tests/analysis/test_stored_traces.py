"""The analyses, on the real GPU traces in tests/traces."""

import csv
import io
import re
import shutil

import expected
import harness
import patterns
from altered import altered, stock_sqlite
from harness import TRACES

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


class Findings(harness.Case):
    def test_the_naive_solver_has_all_three_problems(self):
        for backend in "cuda", "openacc":
            report = self.json("report", TRACES / f"fdtd-{backend}-naive.db")
            expected.check_naive(self, report, backend)

    def test_the_tuned_solver_has_none_of_them(self):
        for backend in "cuda", "openacc":
            report = self.json("report", TRACES / f"fdtd-{backend}-tuned.db")
            expected.check_tuned(self, report, backend)

    def test_findings_have_the_contract_s_fields_and_are_ranked(self):
        report = self.json("report", "--all", NAIVE)
        fields = set("id ranks saving_ns function file line message fix evidence".split())
        for finding in report["findings"]:
            self.assertLessEqual(fields, set(finding))
        savings = [finding["saving_ns"] for finding in report["findings"]]
        self.assertEqual(savings, sorted(savings, reverse=True))
        self.assertGreater(len(savings), len(self.json("report", NAIVE)["findings"]))

    def test_the_subjects_together_make_the_report(self):
        def findings(command):
            return [(f["message"], f["saving_ns"]) for f in self.json(command, NAIVE)["findings"]]

        subjects = map(findings, ("coalescing", "gaps", "transfers", "mpi"))
        self.assertCountEqual(sum(subjects, []), findings("report"))

    def without(self, kind):
        file = altered(self, NAIVE.stem, f"DELETE FROM process WHERE pass = '{kind}'")
        return self.json("report", file)

    def test_without_a_memory_pass_it_says_how_to_measure(self):
        report = self.without("memory")
        self.assertIn("coalescing was not measured", report["warnings"][-1])
        self.assertIn("record --memory", report["warnings"][-1])
        self.assertNotIn("uncoalesced-access", [finding["id"] for finding in report["findings"]])

    def test_a_memory_pass_alone_has_findings_without_savings(self):
        (finding,) = self.without("timeline")["findings"]
        self.assertEqual((finding["id"], finding["saving_ns"]), ("uncoalesced-access", None))


class Kernels(harness.Case):
    def reports(self):
        for name in "patterns", "applied":
            yield f"cuda_{name}", self.json("coalescing", "--all", TRACES / f"kernels-{name}.db")

    def test_each_pattern_is_named_on_its_line_and_no_clean_kernel_is_flagged(self):
        for program, report in self.reports():
            patterns.check_findings(self, program, report)

    def test_savings_come_true(self):
        for program, report in self.reports():
            for kernel, (time, predicted, real) in patterns.savings(program, report).items():
                least = patterns.MEMORY_BOUND_SAVING * time
                if real < least:
                    self.assertLess(predicted, least, kernel)
                else:
                    self.assertTrue(real / 1.5 < predicted < real * 1.5, (kernel, predicted, real))

    def test_waste_in_a_kernel_that_is_bound_by_arithmetic_is_not_shown(self):
        report = self.json("coalescing", TRACES / "kernels-applied.db")
        self.assertIn("jacobi_across", patterns.findings_by_kernel(report))
        self.assertNotIn("orbits_apart", patterns.findings_by_kernel(report))


class Tables(harness.Case):
    def test_stock_sqlite_reads_the_contract_s_views(self):
        stored = TRACES / "fdtd-openacc-naive.db"
        self.read("merge", "-o", "fresh.db", stored)
        for file in stored, self.dir / "fresh.db":
            database = stock_sqlite(file)
            self.assertEqual(database.execute("PRAGMA user_version").fetchone(), (1,))
            for view, columns in CONTRACT.items():
                listed = ", ".join(["run", "process_id", "pid", "rank", *columns.split()])
                self.assertTrue(database.execute(f"SELECT {listed} FROM {view}").fetchall(), view)

    def test_totals_equal_the_views(self):
        database = stock_sqlite(NAIVE)
        summary = self.json("summary", NAIVE)
        for view in "kernels", "transfers", "cuda_calls", "mpi_calls", "nvtx_ranges":
            rows = [row for row in summary[view] if row["name"] != "memset"]
            found = (sum(row["count"] for row in rows), sum(row["total_ns"] for row in rows))
            query = f"SELECT count(*), sum(end_ns - start_ns) FROM {view}"
            self.assertEqual(found, database.execute(query).fetchone(), view)
        (moved,) = database.execute("SELECT sum(bytes) FROM transfers").fetchone()
        for table in "kinds", "sites":
            self.assertEqual(
                sum(row["bytes"] for row in self.json("transfers", NAIVE)[table]), moved
            )

    def test_every_format_of_every_command(self):
        for command in "report", "summary", "coalescing", "gaps", "transfers", "mpi":
            text = self.read(command, NAIVE).stdout
            self.assertIn("and memory run 2", " ".join(text.split()))
            prose = [line for line in text.splitlines()[2:] if not re.search(r" \| |^ *`", line)]
            self.assertLessEqual(max(map(len, prose)), 100, text)
            rows = list(
                csv.reader(io.StringIO(self.read(command, "--format", "csv", NAIVE).stdout))
            )
            self.assertGreater(len(rows), 1, command)
            self.assertEqual({len(row) for row in rows}, {len(rows[0])})

    def test_the_readme_shows_the_real_report(self):
        readme = (harness.SOURCE / "README.md").read_text()
        shown = readme.split("```text\n")[1].split("```")[0].splitlines()
        shutil.copyfile(NAIVE, self.dir / NAIVE.name)
        printed = self.read("report", NAIVE.name).stdout.splitlines()
        self.assertGreater(len(shown), 15)
        for line in shown:
            self.assertIn(line, [*printed, "[...]"])


harness.main()
