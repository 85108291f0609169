"""Uncommon arguments and surroundings, which must get the same care as the usual ones."""

import json
import shlex

import harness
from harness import SOLVER, TRACES, WARPTRACE


class Arguments(harness.Case):
    def test_a_size_that_is_no_utf8_is_refused(self):
        for flags in (["--sizes", b"1\xff"], ["--sizes", "8", "--size", b"1\xff"]):
            said = self.read("model", *flags, TRACES / "model-cpu.db", status=2).stderr
            self.assertRegex(said, r"takes a size such as .* not '1\\xff'")

    def test_an_unknown_letter_beyond_ascii_is_not_blamed_on_another_word(self):
        said = self.read("report", "--all", "-\u00e9", "run", status=2).stderr
        self.assertIn(r"unknown option '-\xc3'", said)

    def test_the_order_of_forbidden_patterns_does_not_change_the_verdict(self):
        for patterns in ("idle-*,idle-mpi-wait", "idle-mpi-wait,idle-*"):
            done = self.read("check", "--forbid", patterns, TRACES / "pair-syncs.db", status=1)
            self.assertIn("idle-mpi-wait: not measured", done.stdout)

    def test_an_export_of_some_ranks_does_not_say_that_the_trace_lacks_the_others(self):
        def warnings(*flags):
            printed = self.read("export", "-o", "-", *flags, TRACES / "pair-halo.db").stdout
            return json.loads(printed)["otherData"]["warnings"]

        self.assertEqual(warnings("--rank", "1"), warnings())

    def test_help_on_help_is_the_overview(self):
        self.assertEqual(self.read("help", "help").stdout, self.read("--help").stdout)

    def test_csv_says_which_of_several_runs_it_read(self):
        for command, wanted in (
            (["debug"], "read run 2 of 2"),
            (["check", "--min-kernels", "1"], "read run 2 of 2"),
            (["diff"], "A: read run 1 of 2"),
        ):
            said = self.read(*command, "--format", "csv", TRACES / "pair-syncs.db").stderr
            self.assertIn(wanted, said)


class Recording(harness.Case):
    def test_closed_standard_streams_add_nothing_to_the_programs_errors(self):
        for closing in ("<&-", ">&-", "<&- >&-"):
            command = (WARPTRACE, "record", "-o", "run", "--", "sleep", "0.3")
            said = self.execute("sh", "-c", f'"$@" {closing}', "sh", *command).stderr
            self.assertRegex(said, r"\Awarptrace: nothing was recorded.*\n\Z")

    @harness.needs("nvtx")
    def test_the_suggested_command_can_be_pasted_into_a_shell(self):
        for trace in ("#1", "-1", "a{b,c}", "~", "it's"):
            solve = (SOLVER, "--size", 16, "--steps", 2, "--backend", "cpu")
            said = self.record(*solve, trace=trace).stderr
            arguments = said.split("next: warptrace ")[1].splitlines()[0]
            printed = self.execute("bash", "-c", f"{shlex.quote(str(WARPTRACE))} {arguments}")
            self.assertRegex(printed.stdout, "Read from .*: run 1 of 1")


harness.main()
