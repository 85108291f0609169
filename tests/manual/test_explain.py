"""The screens of `explain`."""

import csv
import io
import re
import shutil

import harness
from harness import SOURCE, TRACES


class Screens(harness.Case):
    def ids(self):
        return [row["id"] for row in self.json("explain")["explanations"]]

    def screen(self, *arguments):
        text = self.read("explain", *arguments, env={"COLUMNS": "80"}).stdout
        self.assertLessEqual(len(text.splitlines()), 24, text)
        self.assertEqual([line for line in text.splitlines() if len(line) > 80], [])
        return text

    def test_the_list_has_every_id_that_an_analysis_gives(self):
        listed = [line.split()[0] for line in self.screen().splitlines()[:-2]]
        self.assertEqual(listed, self.ids())
        code = "".join(path.read_text() for path in (SOURCE / "tools/analyses").rglob("*.c"))
        self.assertEqual([id for id in listed if f'"{id}"' not in code], [])
        given = re.findall(r'(?:_finding\([^;"]*|\.id = )"(\w+(?:-\w+)+)"', code)
        self.assertTrue(given)
        self.assertLessEqual(set(given), set(listed))

    def test_each_finding_is_one_whole_screen(self):
        for id in self.ids():
            with self.subTest(id):
                text = self.screen(id)
                self.assertTrue(text.startswith(f"{id}: "))
                for label in "What", "Why", "Seen", "Fix", "Lesson", "Check":
                    self.assertRegex(text, rf"\n{label} +\S")
                told = self.json("explain", id)
                self.assertTrue(told["examples"])
                for example in told["examples"]:
                    self.assertNotEqual(example["before"], example["after"])
                    for line in (example["before"] + example["after"]).splitlines():
                        self.assertIn(line + "\n", text)

    def test_the_check_line_forbids_the_finding(self):
        shutil.copy(TRACES / "fdtd-cuda-naive.db", self.dir / "run")
        for id, status in ("transfer-pageable", 1), ("mpi-deadlock", 0):
            words = self.json("explain", id)["explanations"][0]["check"].split()
            self.assertIn(f"forbid {id}", self.read(*words[1:], status=status).stdout)

    def test_a_wrong_id_gets_a_suggestion(self):
        for typed, words in (
            ("idle-synch", "did you mean idle-sync?"),
            ("Bank_Conflict", "did you mean bank-conflict?"),
            ("deadlock", "did you mean mpi-deadlock?"),
            ("transfer", "transfer-pageable or transfer-small"),
            ("slow", "choose from: uncoalesced-access"),
            ("", "choose from"),
            (b"\xff\x1b[2J", r"'\xff\x1b[2J'"),
        ):
            done = self.read("explain", typed, status=2)
            self.assertIn(words, done.stderr)
            self.assertEqual(done.stdout, "")

    def test_csv_has_what_json_has(self):
        told = self.json("explain")
        for table, flags in ("explanations", ()), ("examples", ("--table", "examples")):
            text = self.read("explain", "--format", "csv", *flags).stdout
            self.assertEqual(list(csv.DictReader(io.StringIO(text))), told[table])

    def test_report_points_here_once_if_it_has_a_finding(self):
        text = self.read("report", TRACES / "fdtd-cuda-naive.db").stdout
        self.assertEqual(re.findall(r"warptrace explain ([\w-]+)", text), ["idle-host-work"])
        healthy = self.read("report", "--run", "fixed", TRACES / "pair-structs.db").stdout
        self.assertNotIn("explain", healthy)


harness.main()
