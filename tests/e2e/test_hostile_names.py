"""A recorded name that tries to be more than text stays text in each format."""

import csv
import io

import harness
from harness import WORKLOADS, needs


@needs("nvtx")
class HostileNames(harness.Case):
    NAME = '=cmd("x"),\'; DROP TABLE string; --\n\x1b[2J\u202e%s%n'

    def setUp(self):
        super().setUp()
        self.record(WORKLOADS / "host_habits", "exits", self.NAME.encode() + b"\xff", status=7)
        self.stored = self.NAME + "\ufffd"

    def test_the_terminal_gets_no_control_characters(self):
        for arguments in ("summary", "run"), ("sql", "run", "SELECT * FROM nvtx_ranges, processes"):
            text = self.read(*arguments).stdout
            self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\u202e]")
            self.assertIn(r"\x1b[2J", text)

    def test_json_round_trips(self):
        self.assertEqual(self.json("summary", "run")["nvtx_ranges"][0]["name"], self.stored)

    def test_csv_holds_one_cell_that_is_no_formula(self):
        text = self.read("summary", "--format", "csv", "--table", "nvtx_ranges", "run").stdout
        (row,) = csv.DictReader(io.StringIO(text))
        self.assertEqual(row["name"], "'" + self.stored)


harness.main()
