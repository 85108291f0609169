"""Findings and savings on the real recordings of the slow and fixed twins."""

import csv
import shutil
import statistics
from collections import Counter

import pytest

import pairs
from altered import stored_rows
from harness import TRACES, warnings_of


def ask(shell, command, name, *flags, twin="slow"):
    return shell.json(command, "--run", twin, *flags, TRACES / f"pair-{name}.db")


def query(name, query):
    return stored_rows(f"pair-{name}", query)


class TestFindings:
    def test_the_planted_problem_comes_first_and_its_twin_lacks_it(self, shell):
        assert len(pairs.PAIRS) >= 14
        for program in pairs.PAIRS:
            reports = (ask(shell, "report", program.name, twin=twin) for twin in ("slow", "fixed"))
            pairs.check_pair(program, *reports)

    def test_the_savings_come_true(self, shell):
        errors = {}
        with open(TRACES / "pairs.csv") as file:
            for row in csv.DictReader(file):
                report = ask(shell, "report", row["name"])
                predicted = pairs.predicted_ns(pairs.PROGRAMS[row["name"]], report)
                errors[row["name"]] = abs(
                    predicted / (int(row["slow_ns"]) - int(row["fixed_ns"])) - 1
                )
        assert set(errors) == {program.name for program in pairs.PAIRS}
        assert statistics.median(errors.values()) <= 0.15, errors
        assert max(errors.values()) <= 0.4, errors

    def test_programs_without_a_planted_problem(self, shell):
        """Starting its OpenACC constructs takes `resident` 2.4% of its time."""
        assert len(pairs.HEALTHY) >= 5
        for program in pairs.HEALTHY:
            report = ask(shell, "report", program.name)
            wanted = ["idle-launch-bound"] if program.name == "resident" else []
            assert [finding["id"] for finding in report["findings"]] == wanted, program.name
            pairs.check_healthy(report)

    def test_arithmetic_is_unexplained(self, shell):
        report = ask(shell, "report", "computing")
        assert (report["healthy"], report["warnings"]) == (False, [])
        assert report["unexplained"]["name"] == "relax"
        assert "ncu " in report["unexplained"]["next"]

    def test_each_real_saving_lies_in_its_range(self, shell):
        outside = set()
        with open(TRACES / "pairs.csv") as file:
            for row in csv.DictReader(file):
                finding = ask(shell, "report", row["name"])["findings"][0]
                real = int(row["slow_ns"]) - int(row["fixed_ns"])
                if not finding["saving_low_ns"] <= real <= finding["saving_high_ns"]:
                    outside.add(row["name"])
        assert not outside

    def test_a_missing_memory_pass_is_mentioned(self, shell):
        (shell.dir / "run").mkdir()
        shutil.copy(TRACES / "pair-host.db", shell.dir / "run")
        assert (
            "record --memory -o run"
            in warnings_of(shell.json("report", "run"))["memory-not-measured"]
        )

    def test_host_work_is_named_without_nvtx(self, shell):
        finding = ask(shell, "gaps", "host")["findings"][0]
        assert (finding["function"], finding["callers"][0]["function"]) == ("check_energy", "host")

    def test_two_fixes_of_the_same_time_say_so_and_two_others_do_not(self, shell):
        first, second = ask(shell, "report", "late")["findings"][:2]
        assert (first["competes_with"][0]["index"], second["competes_with"][0]["index"]) == (1, 0)
        assert (
            first["competes_with"][0]["joint_saving_ns"]
            < first["saving_ns"] + second["saving_ns"] / 2
        )
        assert ask(shell, "report", "frames")["findings"][0]["competes_with"] == []

    @pytest.mark.parametrize("pattern", ["with_scr*", "with_scratch"])
    def test_a_wrapper_can_be_skipped(self, shell, pattern):
        finding = ask(shell, "gaps", "allocations", "--skip", pattern)["findings"][0]
        assert (finding["id"], finding["function"]) == ("idle-allocation", "allocations")

    def test_what_a_skipped_function_calls_is_skipped_too(self, shell):
        finding = ask(shell, "gaps", "allocations", "--skip", "allocations")["findings"][0]
        assert finding["function"] == "run_choice"


class TestTables:
    @pytest.mark.parametrize(
        "name",
        [
            "host",
            "syncs",
            "allocations",
            "rows",
            "resent",
            "regions",
            "forking",
            "managed",
        ],
    )
    def test_idle_causes_add_up_to_the_time_without_work(self, shell, name):
        gaps = ask(shell, "gaps", name)
        (gpu,) = gaps["devices"]
        ((start,),) = query(name, "SELECT start_ns FROM processes WHERE run = 'slow'")
        first = start + gpu["startup_ns"]
        last = first + gpu["steady_ns"]
        ((busy,),) = query(
            name,
            "SELECT sum(end_ns - start_ns) FROM (SELECT run, start_ns, end_ns FROM kernels "
            "UNION ALL SELECT run, start_ns, end_ns FROM transfers) "
            f"WHERE run = 'slow' AND start_ns >= {first} AND end_ns <= {last}",
        )
        assert sum(cause["idle_ns"] for cause in gaps["causes"]) == last - first - busy, name

    def test_each_stream_s_idle_time_has_its_causes(self, shell):
        parts = "device_idle_ns", "event_wait_ns", "default_stream_wait_ns", "others_busy_ns"
        default, *others = sorted(
            ask(shell, "gaps", "forking")["streams"], key=lambda row: row["stream"]
        )
        for stream in (default, *others):
            assert sum(stream[part] for part in parts) == stream["idle_ns"]
            assert min(stream[part] for part in parts) >= 0
        assert default["default_stream_wait_ns"] > 0.9 * default["idle_ns"]
        assert min(stream["event_wait_ns"] / stream["idle_ns"] for stream in others) > 0.4

    def test_hashing_is_our_overhead(self, shell):
        assert ask(shell, "gaps", "resent")["causes"][0]["cause"] == "warptrace's overhead"
        report = ask(shell, "report", "resent")
        assert report["overhead_ns"] > report["steady_ns"] / 2

    def test_all_commands_have_one_critical_path(self, shell):
        paths = [ask(shell, command, "managed")["critical_path"] for command in ("gaps", "report")]
        assert paths[0] == paths[1]

    def test_the_critical_path_crosses_ranks(self, shell):
        path = {row["name"]: row["share"] for row in ask(shell, "mpi", "late")["critical_path"][:2]}
        assert set(path) == {"write_statistics", "late"}
        assert sum(path.values()) > 0.9

    def test_who_waits_for_whom(self, shell):
        mpi = ask(shell, "mpi", "late")
        assert mpi["waiting"][0]["rank"] == 0
        wait = mpi["waits"][0]
        assert (wait["kind"], wait["late_ranks"], wait["cause_function"]) == (
            "late sender",
            "rank 0",
            "write_statistics",
        )
        assert mpi["findings"][0]["evidence"]["waiting_ranks"] == [1, 2, 3]
        assert ask(shell, "mpi", "imbalance")["findings"][0]["ranks"] == [1]

    def test_the_matrix_equals_the_view(self, shell):
        rows = query(
            "halo",
            "SELECT rank, peer, count(*), sum(bytes) FROM mpi_messages "
            "WHERE run = 'slow' AND direction = 'send' GROUP BY 1, 2",
        )
        assert Counter(
            [tuple(row.values()) for row in ask(shell, "mpi", "halo")["matrix"]]
        ) == Counter(rows)

    @pytest.mark.parametrize(("twin", "least", "most"), [("slow", 0, 0.05), ("fixed", 0.3, 1)])
    def test_hidden_communication(self, shell, twin, least, most):
        for rank in ask(shell, "mpi", "waiting", twin=twin)["ranks"]:
            assert least <= rank["hidden_share"] <= most, rank
