"""The command line: its help, its errors and its hints."""

import json

import pytest

import harness
from altered import altered
from harness import TRACES, WARPTRACE, needs

TRACE = TRACES / "fdtd-cuda-naive.db"


def test_every_command_has_help_with_an_example(shell):
    assert "record" in shell.commands()
    for command in shell.commands():
        text = shell.read(command, "--help").stdout
        assert f"warptrace {command}" in text.split("Example")[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "Usage:"),
        (("reprot", TRACE), "did you mean report?"),
        (("report",), "as in `warptrace report run`"),
        (("report", TRACE, "more"), "unexpected argument 'more'"),
        (("report", "--format", "xml", TRACE), "text, json or csv"),
        (("report", "--colour", TRACE), "unknown option '--colour'"),
        (("report", "--fromat=csv", TRACE), "did you mean --format?"),
        (("report", TRACE, "--run"), "--run needs a value"),
        (("gaps", "--format", "csv", "--table", "x", TRACE), "findings, devices, causes"),
        (("sql", TRACE, "SELECT * FROM kernles"), "no such table: kernles"),
        (("sql", TRACE, "SELECT 1; SELECT 2"), "exactly one"),
        (("sql", TRACE, "DELETE FROM kernel"), "only read"),
        (("sql", TRACE, "VACUUM INTO 'copy.db'"), "only read"),
        (("merge", TRACE), "-o FILE"),
        (("merge", "-o", TRACE, TRACE), "exists already"),
        (("merge", "-o", "absent/all.db", TRACE), "cannot write absent/all.db"),
    ],
)
def test_wrong_usage_exits_2_and_says_what_to_do(shell, arguments, words):
    done = shell.read(*arguments, status=2)
    assert words in done.stderr
    assert done.stdout == ""


def test_a_full_output_device_is_an_error(shell):
    done = shell.execute("sh", "-c", '"$0" report "$1" > /dev/full', WARPTRACE, TRACE, status=2)
    assert "cannot write the output" in done.stderr


def test_sql_keeps_types_and_repeated_columns(shell):
    rows = shell.json("sql", TRACE, "SELECT -1 AS a, 0.5 AS a, NULL AS b, x'00ff' AS c")
    assert rows == [{"a": -1, "a:2": 0.5, "b": None, "c": "00ff"}]
    assert shell.json("sql", TRACE, "SELECT 1 WHERE 0") == []


@needs("sanitizer")
def test_record_suggests_a_memory_pass_only_if_none_matches(shell):
    """The recorded command brings a stored timeline, dated so that it counts as new."""
    only = "DELETE FROM process WHERE pass != '{}';"
    new = "UPDATE process SET run = 'new', realtime_offset_ns = 4e18"
    altered(shell, TRACE.stem, only.format("timeline") + new, to="timeline.db")
    for trace, is_suggested in ("alone", True), ("both", False):
        (shell.dir / trace / "new").mkdir(parents=True)
        if not is_suggested:
            altered(shell, TRACE.stem, only.format("memory"), to="both/memory.db")
        done = shell.record("cp", "timeline.db", f"{trace}/new", trace=trace, flags=["--run=new"])
        assert "next: warptrace report" in done.stderr
        assert ("with --memory" in done.stderr) == is_suggested, done.stderr


def test_doctor_finds_the_probes_that_were_built(shell):
    checks = json.loads(shell.execute(WARPTRACE, "doctor", "--format", "json").stdout)["checks"]
    works = {check["check"].lower(): check["works"] for check in checks}
    for feature in "mpi", "nvtx", "openacc":
        assert works[feature] == (feature in harness.FEATURES), checks
    assert works["gpu"] == (harness.gpu_count() > 0)
