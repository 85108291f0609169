"""A recorded name that tries to be more than text stays text in each format."""

import csv
import io
import re

import pytest

from harness import WORKLOADS, needs

pytestmark = needs("nvtx")
NAME = '=cmd("x"),\'; DROP TABLE string; --\n\x1b[2J\u202e%s%n'
STORED = NAME + "\ufffd"


@pytest.fixture
def shell(shell):
    shell.record(WORKLOADS / "host_habits", "exits", NAME.encode() + b"\xff", status=7)
    return shell


@pytest.mark.parametrize(
    "arguments", [("summary", "run"), ("sql", "run", "SELECT * FROM nvtx_ranges, processes")]
)
def test_the_terminal_gets_no_control_characters(shell, arguments):
    text = shell.read(*arguments).stdout
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)
    assert r"\x1b[2J" in text


def test_json_round_trips(shell):
    assert shell.json("summary", "run")["nvtx_ranges"][0]["name"] == STORED


def test_csv_holds_one_cell_that_is_no_formula(shell):
    text = shell.read("summary", "--format", "csv", "--table", "nvtx_ranges", "run").stdout
    (row,) = csv.DictReader(io.StringIO(text))
    assert row["name"] == "'" + STORED
