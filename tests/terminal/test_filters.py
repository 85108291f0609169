"""Filters narrow what is shown, agree with plain SQL, and make up no finding."""

import hashlib
import re
import shutil

import pytest

import pairs
from altered import stored_rows
from harness import TRACES, warnings_of

SOLVER = TRACES / "fdtd-cuda-naive.db"
HOST_RANGE = "source and check on the host"


def total(rows, key, **wanted):
    return sum(row[key] for row in rows if wanted.items() <= row.items())


def solver_value(query):
    return stored_rows(SOLVER.stem, query)[0][0]


class TestNarrowing:
    def test_ranks(self, shell):
        summary = shell.json("summary", "--rank", 1, SOLVER)
        assert [row["rank"] for row in summary["ranks"]] == [1]
        assert summary["filters"]["ranks"] == [1]
        assert total(summary["kernels"], "total_ns") == solver_value(
            "SELECT sum(end_ns - start_ns) FROM kernels WHERE rank = 1"
        )

    def test_sql_and_merge_take_ranks(self, shell):
        shell.read("merge", "--rank", "1-2", "-o", "two.db", TRACES / "pair-halo.db")
        query = "SELECT DISTINCT rank FROM mpi_calls ORDER BY 1"
        assert shell.sql(query, "two.db") == [["1"], ["2"]]
        assert shell.sql(query, "two.db", ("--rank", 2)) == [["2"]]

    @pytest.mark.parametrize(
        ("command", "table", "key"),
        [
            ("summary", "kernels", "total_ns"),
            ("summary", "mpi_calls", "count"),
            ("transfers", "sites", "bytes"),
            ("gaps", "causes", "idle_ns"),
            ("coalescing", "kernels", "launches"),
        ],
    )
    def test_the_parts_add_up_to_the_whole(self, shell, command, table, key):
        whole = total(shell.json(command, SOLVER)[table], key)
        for parts in ("--rank=0", "--rank=1-9"), ("--time=-750ms", "--time=0.75s-"):
            sums = [total(shell.json(command, part, SOLVER)[table], key) for part in parts]
            assert sum(sums) == whole
            assert min(sums) > 0

    def test_work_is_in_the_range_that_launched_it(self, shell):
        wanted = solver_value(
            """SELECT count(*) FROM kernels k JOIN cuda_calls c USING (call_id) JOIN nvtx_ranges r
            ON r.process_id = c.process_id AND c.start_ns BETWEEN r.start_ns AND r.end_ns
            WHERE r.name = 'update E'"""
        )
        assert wanted == 20
        for command, key in ("summary", "count"), ("coalescing", "launches"):
            (kernel,) = shell.json(command, "--range", "update E", SOLVER)["kernels"]
            assert kernel[key] == wanted

    def test_a_range_has_its_own_gaps_and_findings(self, shell):
        whole = shell.json("gaps", SOLVER)
        inside = shell.json("gaps", "--range", HOST_RANGE, SOLVER)
        host_ns = [total(gaps["causes"], "idle_ns", cause="host work") for gaps in (inside, whole)]
        assert host_ns[0] / host_ns[1] == pytest.approx(1, abs=0.01)
        assert pairs.places(inside)[0] == pairs.places(whole)[0]
        outside = shell.json("report", "--all", "--range", "update *", SOLVER)
        assert pairs.places(whole)[0] not in pairs.places(outside)
        assert outside["findings"][0]["id"] == "uncoalesced-access"

    def test_kernels_by_name_pattern_or_part(self, shell):
        for pattern, count in (
            ("update_strided", 2),
            ("update_strided<true>", 1),
            ("*_fields", 1),
            ("strided", 2),
        ):
            summary = shell.json("summary", "--kernel", pattern, SOLVER)
            assert (len(summary["kernels"]), summary["transfers"]) == (count, [])
        lines = shell.json("coalescing", "--kernel", "digest_fields", SOLVER)["accesses"]
        assert {line["short_name"] for line in lines} == {"digest_fields"}

    def test_each_format_says_what_is_in_force(self, shell):
        flags = "--rank", 0, "--time", "0.7-0.8s", "--range", "step", SOLVER
        words = "rank 0; from 700 ms to 800 ms; NVTX range 'step'"
        assert f"Filter: {words}\n" in shell.read("report", *flags).stdout
        assert words in shell.read("report", "--format", "csv", *flags).stderr
        assert shell.json("report", *flags)["filters"]["until_ns"] == 800_000_000
        assert shell.json("report", SOLVER)["filters"] is None

    def test_no_match_lists_what_there_is(self, shell):
        for flags, words in (
            (("--rank", 2), "this run has ranks 0-1"),
            (("--time", "5s-6s"), "this run took 1.06 s"),
            (("--range", "Step"), "'halo exchange', 'results'"),
            (("--kernel", "'); DROP TABLE kernel; --"), "'digest_fields', 'update_strided<false>'"),
            (("--kernel", "digest", "--range", "update E"), "nothing together"),
            (("--rank", "1-0"), "such as 3 or 0,4-7"),
            (("--time", "5"), "two times"),
            (("--time", "2s-1s"), "must end after it starts"),
        ):
            done = shell.read("gaps", *flags, SOLVER, status=2)
            assert words in done.stderr
            assert done.stdout == ""
        assert "cannot be filtered" in shell.read("mpi", "--kernel=x", SOLVER, status=2).stderr
        partly = shell.json("summary", "--range", "step", "--range", "stop", SOLVER)
        assert "'stop'" in warnings_of(partly)["filter-unmatched"]

    def test_the_trace_is_not_written(self, shell):
        folder = shell.dir / "trace"
        folder.mkdir()
        file = shutil.copyfile(SOLVER, folder / "run.db")
        before = hashlib.sha256(file.read_bytes()).digest(), folder.stat().st_mtime_ns
        shell.read("report", "--rank=1", "--time=0-1s", "--range=step", "--kernel=update", folder)
        after = hashlib.sha256(file.read_bytes()).digest(), folder.stat().st_mtime_ns
        assert after == before


class TestNoFalseFindings:
    def test_a_hidden_kernel_is_no_gap(self, shell):
        trace = TRACES / "fdtd-cuda-tuned.db"
        whole, parts = shell.json("gaps", trace)["causes"], []
        for kernel in shell.json("summary", trace)["kernels"]:
            parts += shell.json("gaps", "--kernel", kernel["name"], trace)["causes"]
        assert parts
        for cause in parts:
            assert cause["idle_ns"] <= total(whole, "idle_ns", cause=cause["cause"])

    def test_a_gap_keeps_a_cause_that_lies_before_the_range(self, shell):
        trace = TRACES / "ladder-cuda-2-queued.db"
        whole, part = shell.json("gaps", "--all", trace), shell.json("gaps", "--range=step", trace)
        assert set(pairs.places(part)) <= set(pairs.places(whole))
        assert part["causes"]
        for cause in part["causes"]:
            of_whole = total(whole["causes"], "idle_ns", cause=cause["cause"])
            assert cause["idle_ns"] <= of_whole

    def test_a_hidden_rank_is_not_missing_and_keeps_its_turn_on_the_gpu(self, shell):
        whole, part = (shell.json("gaps", *flags, SOLVER) for flags in ((), ("--rank", 1)))
        assert part["warnings"] == whole["warnings"]
        assert part["devices"] == whole["devices"][1:]
        assert total(part["causes"], "idle_ns", cause="another process on the GPU") > 0
        assert part["findings"][0]["saving_ns"] == whole["findings"][0]["saving_ns"]

    def test_a_rank_still_waits_for_a_hidden_one(self, shell):
        flags = "--run", "slow", TRACES / "pair-halo.db"
        whole, part = shell.json("mpi", *flags), shell.json("mpi", "--rank", 2, *flags)
        assert part["waiting"] == [row for row in whole["waiting"] if row["rank"] == 2]
        assert part["findings"] == []
        assert not shell.json("report", "--rank", 2, *flags)["healthy"]
        assert shell.json("mpi", "--rank", 0, *flags)["findings"][0]["id"] == "mpi-imbalance"

    @pytest.mark.parametrize("name", ["balanced", "overlapped", "pipelined", "late", "serial"])
    def test_a_cut_makes_no_finding_and_no_warning_that_the_whole_lacks(self, shell, name):
        flags = "--run", 1, TRACES / f"pair-{name}.db"
        whole = shell.json("report", "--all", *flags)
        ids = {finding["id"] for finding in whole["findings"]}
        step = whole["wall_ns"] // 7
        for start in range(3 * step, 7 * step, step):
            part = shell.json("report", f"--time={start}ns-{start + step}ns", *flags)
            assert {finding["id"] for finding in part["findings"]} <= ids
            new = {
                name
                for name, text in zip(part["warning_ids"], part["warnings"])
                if text not in whole["warnings"]
            }
            assert new <= {"filter-no-steady-state"}
            for finding in part["findings"]:
                assert (finding["saving_ns"] or 0) <= step


@pytest.mark.parametrize("flag", ["--time=0-200ms", "--time=500ms-", "--rank=1"])
def test_the_hint_counts_the_findings_that_all_adds(shell, flag):
    hint = re.search(r"--all shows (\d+) smaller", shell.read("report", flag, SOLVER).stdout)
    shown, found = (shell.json("report", *more, flag, SOLVER) for more in ([], ["--all"]))
    assert (int(hint[1]) if hint else 0) == len(found["findings"]) - len(shown["findings"])
