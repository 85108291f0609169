"""Uncommon arguments and surroundings, which must get the same care as the usual ones."""

import json
import re
import shlex

import pytest

import harness
from harness import SOLVER, TRACES, WARPTRACE


class TestArguments:
    @pytest.mark.parametrize("flags", [["--sizes", b"1\xff"], ["--sizes", "8", "--size", b"1\xff"]])
    def test_a_size_that_is_no_utf8_is_refused(self, shell, flags):
        said = shell.read("model", *flags, TRACES / "model-cpu.db", status=2).stderr
        assert re.search(r"takes a size such as .* not '1\\xff'", said)

    def test_an_unknown_letter_beyond_ascii_is_not_blamed_on_another_word(self, shell):
        said = shell.read("report", "--all", "-\u00e9", "run", status=2).stderr
        assert r"unknown option '-\xc3'" in said

    def test_the_order_of_forbidden_patterns_does_not_change_the_verdict(self, shell):
        for patterns in ("idle-*,idle-mpi-wait", "idle-mpi-wait,idle-*"):
            flags = ("--format=json", "--forbid", patterns)
            done = shell.read("check", *flags, TRACES / "pair-syncs.db", status=1)
            results = {row["id"]: row["result"] for row in json.loads(done.stdout)["budgets"]}
            assert results["idle-mpi-wait"] == "unknown"

    def test_an_export_of_some_ranks_does_not_say_that_the_trace_lacks_the_others(self, shell):
        def warnings(*flags):
            printed = shell.read("export", "-o", "-", *flags, TRACES / "pair-halo.db").stdout
            return json.loads(printed)["otherData"]["warnings"]

        assert warnings("--rank", "1") == warnings()

    def test_help_on_help_is_the_overview(self, shell):
        assert shell.read("help", "help").stdout == shell.read("--help").stdout

    @pytest.mark.parametrize(
        ("command", "wanted"),
        [
            (["debug"], "read run 2 of 2"),
            (["check", "--min-kernels", "1"], "read run 2 of 2"),
            (["diff"], "A: read run 1 of 2"),
        ],
    )
    def test_csv_says_which_of_several_runs_it_read(self, shell, command, wanted):
        said = shell.read(*command, "--format", "csv", TRACES / "pair-syncs.db").stderr
        assert wanted in said


class TestRecording:
    @pytest.mark.parametrize("closing", ["<&-", ">&-", "<&- >&-"])
    def test_closed_standard_streams_add_nothing_to_the_programs_errors(self, shell, closing):
        command = (WARPTRACE, "record", "-o", "run", "--", "sleep", "0.3")
        said = shell.execute("sh", "-c", f'"$@" {closing}', "sh", *command).stderr
        assert re.search(r"\Awarptrace: nothing was recorded.*\n\Z", said)

    @harness.needs("nvtx")
    @pytest.mark.parametrize("trace", ["#1", "-1", "a{b,c}", "~", "it's"])
    def test_the_suggested_command_can_be_pasted_into_a_shell(self, shell, trace):
        solve = (SOLVER, "--size", 16, "--steps", 2, "--backend", "cpu")
        said = shell.record(*solve, trace=trace).stderr
        arguments = said.split("next: warptrace ")[1].splitlines()[0]
        printed = shell.execute(
            "bash", "-c", f"{shlex.quote(str(WARPTRACE))} {arguments} --format json"
        )
        assert json.loads(printed.stdout)["run"] == shell.value(
            "SELECT run FROM processes", f"./{trace}"
        )
