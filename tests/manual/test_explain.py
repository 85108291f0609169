"""The screens of `explain`."""

import csv
import io
import re
import shutil

import pytest

from harness import SOURCE, TRACES


def finding_ids(shell):
    return [row["id"] for row in shell.json("explain")["explanations"]]


def screen(shell, *arguments):
    text = shell.read("explain", *arguments, env={"COLUMNS": "80"}).stdout
    assert len(text.splitlines()) <= 24, text
    assert [line for line in text.splitlines() if len(line) > 80] == []
    return text


def test_the_list_has_every_id_that_an_analysis_gives(shell):
    listed = [line.split()[0] for line in screen(shell).splitlines()[:-2]]
    assert listed == finding_ids(shell)
    code = "".join(path.read_text() for path in (SOURCE / "tools/analyses").rglob("*.c"))
    assert [id for id in listed if f'"{id}"' not in code] == []
    given = re.findall(r'(?:_finding\([^;"]*|\.id = )"(\w+(?:-\w+)+)"', code)
    assert given
    assert set(given) <= set(listed)


def test_each_finding_is_one_whole_screen(shell):
    for id in finding_ids(shell):
        text = screen(shell, id)
        assert text.startswith(f"{id}: ")
        for label in "What", "Why", "Seen", "Fix", "Lesson", "Check":
            assert re.search(rf"\n{label} +\S", text)
        told = shell.json("explain", id)
        assert told["examples"]
        for example in told["examples"]:
            assert example["before"] != example["after"]
            for line in (example["before"] + example["after"]).splitlines():
                assert line + "\n" in text


def test_the_check_line_forbids_the_finding(shell):
    shutil.copy(TRACES / "fdtd-cuda-naive.db", shell.dir / "run")
    for id, status in ("transfer-pageable", 1), ("mpi-deadlock", 0):
        words = shell.json("explain", id)["explanations"][0]["check"].split()
        assert f"forbid {id}" in shell.read(*words[1:], status=status).stdout


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("idle-synch", "did you mean idle-sync?"),
        ("Bank_Conflict", "did you mean bank-conflict?"),
        ("deadlock", "did you mean mpi-deadlock?"),
        ("transfer", "transfer-pageable or transfer-small"),
        ("slow", "choose from: uncoalesced-access"),
        ("", "choose from"),
        (b"\xff\x1b[2J", r"'\xff\x1b[2J'"),
    ],
)
def test_a_wrong_id_gets_a_suggestion(shell, typed, words):
    done = shell.read("explain", typed, status=2)
    assert words in done.stderr
    assert done.stdout == ""


def test_csv_has_what_json_has(shell):
    told = shell.json("explain")
    for table, flags in ("explanations", ()), ("examples", ("--table", "examples")):
        text = shell.read("explain", "--format", "csv", *flags).stdout
        assert list(csv.DictReader(io.StringIO(text))) == told[table]


def test_report_points_here_once_if_it_has_a_finding(shell):
    text = shell.read("report", TRACES / "fdtd-cuda-naive.db").stdout
    assert re.findall(r"warptrace explain ([\w-]+)", text) == ["idle-host-work"]
    healthy = shell.read("report", "--run", "fixed", TRACES / "pair-structs.db").stdout
    assert "explain" not in healthy
