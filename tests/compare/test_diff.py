"""`diff` on the recorded twins, and on recordings that are changed as an edit would."""

import csv
import io
import re
import statistics

import pytest

import pairs
from altered import altered, of_run
from harness import TRACES, numbers_in, warnings_of

MOVED = "UPDATE stack SET line = line + 40; UPDATE frame SET line = line + 40;"
RENAMED = "UPDATE string SET text = replace(text, 'update_strided', 'sweep');"
NAIVE = TRACES / "ladder-cuda-1-naive.db"


def statuses(diff, *tables):
    return {row["status"] for table in tables for row in diff[table]}


class TestTwins:
    def test_the_planted_finding_goes_and_saves_about_what_it_predicted(self, shell):
        with (TRACES / "pairs.csv").open() as file:
            untraced = {
                row["name"]: int(row["slow_ns"]) - int(row["fixed_ns"])
                for row in csv.DictReader(file)
            }
        errors = []
        for program in pairs.PAIRS:
            diff = shell.json("diff", TRACES / f"pair-{program.name}.db")
            assert (diff["a"]["run"], diff["b"]["run"]) == ("slow", "fixed")
            found = {(row["id"], row["a_line"]): row["status"] for row in diff["findings"]}
            assert found[program.marks[0]] == "gone"
            for other in program.marks[1:]:
                assert found[other] == "same"
            assert diff["status"] == "better"
            real = diff["real_saving_ns"]
            assert diff["predicted_saving_ns"] / real == pytest.approx(1, abs=0.15)
            errors.append(abs(real / untraced[program.name] - 1))
        assert statistics.median(errors) < 0.06
        assert max(errors) < 0.3

    def test_a_kernel_that_the_fix_replaced_is_matched(self, shell):
        (kernel,) = shell.json("diff", TRACES / "pair-structs.db")["kernels"]
        assert (kernel["status"], kernel["name"]) == ("better", "weigh")
        assert "weigh_masses" in kernel["b_name"]
        assert (kernel["a_sectors_over_ideal"], kernel["b_sectors_over_ideal"]) == (4.5, 1)

    def test_the_other_way_round_it_is_a_regression(self, shell):
        diff = shell.json("diff", "--run", "fixed", "--run", "slow", TRACES / "pair-host.db")
        assert diff["status"] == "worse"
        assert diff["predicted_saving_ns"] is None
        assert ("new", "idle-host-work") in [(f["status"], f["id"]) for f in diff["findings"]]

    def test_a_fault_goes(self, shell):
        diff = shell.json("diff", "--run", "ignored-faulty,ignored-fixed", TRACES / "faults.db")
        fault = diff["findings"][0]
        assert (fault["status"], fault["id"]) == ("gone", "cuda-error")

    def test_text_and_csv_say_the_same(self, shell):
        trace = TRACES / "pair-pageable.db"
        text = " ".join(shell.read("diff", trace).stdout.split())
        assert "gone transfer-pageable cuda_transfers.cu:24" in text
        assert shell.json("diff", trace)["transfers"][0]["remark"] in text
        assert {136, 142} <= set(numbers_in(text))
        rows = list(csv.DictReader(io.StringIO(shell.read("diff", "--format=csv", trace).stdout)))
        assert {r["table"] for r in rows} == {"totals", "findings", "kernels", "transfers"}
        (gone,) = (row for row in rows if row["id"] == "transfer-pageable")
        assert [round(int(gone[f"{kind}_saving_ns"]) / 1e6) for kind in ("predicted", "real")] == [
            136,
            142,
        ]

    @pytest.mark.parametrize(
        ("arguments", "words"),
        [
            ((NAIVE,), "no run before run 1"),
            (("--run", "slow,nope", TRACES / "pair-host.db"), "1 (slow), 2 (fixed)"),
            (("--run", "1,2,3", NAIVE), "the runs for A and B"),
            ((NAIVE, "absent"), "absent"),
        ],
    )
    def test_wrong_usage(self, shell, arguments, words):
        assert words in shell.read("diff", *arguments, status=2).stderr


class TestEdits:
    def test_moved_lines_change_nothing(self, shell):
        diff = shell.json("diff", "--all", NAIVE, altered(shell, NAIVE.stem, MOVED))
        assert statuses(diff, "findings", "kernels", "transfers") == {"same"}
        for row in diff["findings"] + diff["transfers"]:
            assert row["b_line"] == row["a_line"] + 40

    def test_renamed_kernels_keep_their_partners_and_findings(self, shell):
        diff = shell.json("diff", NAIVE, altered(shell, NAIVE.stem, MOVED + RENAMED))
        assert statuses(diff, "findings") == {"same"}
        for kernel in diff["kernels"]:
            assert kernel["b_name"] == kernel["a_name"].replace("update_strided", "sweep")

    def test_kernels_of_two_recordings_that_no_edit_touched_stay_the_same(self, shell):
        diff = shell.json(
            "diff", *(TRACES / f"ladder-cuda-1-{s}.db" for s in ("coalesced", "packed"))
        )
        assert statuses(diff, "kernels") == {"same"}

    def test_noise_follows_the_spread(self, shell):
        def status(factor):
            script = f"UPDATE kernel SET duration_ns = CAST(duration_ns * ({factor}) AS INTEGER)"
            other = altered(shell, "pair-host", script)
            return shell.json("diff", TRACES / "pair-host.db", other)["kernels"][0]["status"]

        assert status("0.99") == "same"
        assert status("0.9") == "better"
        scattered = """CASE (SELECT 10 * count(*) FILTER (WHERE k.id < kernel.id) / count(*) % 2
            FROM kernel k WHERE k.id >> 32 = kernel.id >> 32) WHEN 0 THEN 0.6 ELSE 1.2 END"""
        assert status(scattered) == "same"

    def test_a_finding_that_was_not_looked_for_has_not_gone(self, shell):
        other = altered(shell, "pair-structs", "DELETE FROM process WHERE pass = 'memory'")
        diff = shell.json("diff", "--run", "slow", TRACES / "pair-structs.db", other)
        assert statuses(diff, "findings") == {"unknown"}
        assert diff["predicted_saving_ns"] is None
        assert "uncoalesced-access" in warnings_of(diff)["finding-unmeasured"]

    def test_a_run_that_died_is_no_improvement_to_trust(self, shell):
        trace = altered(
            shell, "pair-host", f"UPDATE process SET exited = 0 WHERE {of_run('fixed')}"
        )
        assert re.search(r"\bB\b", warnings_of(shell.json("diff", trace))["incomplete"])
