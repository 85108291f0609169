"""`diff` on the recorded twins, and on recordings that are changed as an edit would."""

import csv
import io
import statistics

import harness
import pairs
from altered import altered, of_run
from harness import TRACES

MOVED = "UPDATE stack SET line = line + 40; UPDATE frame SET line = line + 40;"
RENAMED = "UPDATE string SET text = replace(text, 'update_strided', 'sweep');"
NAIVE = TRACES / "ladder-cuda-1-naive.db"


def statuses(diff, *tables):
    return {row["status"] for table in tables for row in diff[table]}


class Twins(harness.Case):
    def test_the_planted_finding_goes_and_saves_about_what_it_predicted(self):
        with (TRACES / "pairs.csv").open() as file:
            untraced = {
                row["name"]: int(row["slow_ns"]) - int(row["fixed_ns"])
                for row in csv.DictReader(file)
            }
        errors = []
        for program in pairs.PAIRS:
            with self.subTest(program.name):
                diff = self.json("diff", TRACES / f"pair-{program.name}.db")
                self.assertEqual((diff["a"]["run"], diff["b"]["run"]), ("slow", "fixed"))
                found = {(row["id"], row["a_line"]): row["status"] for row in diff["findings"]}
                self.assertEqual(found[program.marks[0]], "gone")
                for other in program.marks[1:]:
                    self.assertEqual(found[other], "same")
                self.assertEqual(diff["status"], "better")
                real = diff["real_saving_ns"]
                self.assertAlmostEqual(diff["predicted_saving_ns"] / real, 1, delta=0.15)
                errors.append(abs(real / untraced[program.name] - 1))
        self.assertLess(statistics.median(errors), 0.06)
        self.assertLess(max(errors), 0.3)

    def test_a_kernel_that_the_fix_replaced_is_matched(self):
        (kernel,) = self.json("diff", TRACES / "pair-structs.db")["kernels"]
        self.assertEqual((kernel["status"], kernel["name"]), ("better", "weigh"))
        self.assertIn("weigh_masses", kernel["b_name"])
        self.assertEqual((kernel["a_sectors_over_ideal"], kernel["b_sectors_over_ideal"]), (4.5, 1))

    def test_the_other_way_round_it_is_a_regression(self):
        diff = self.json("diff", "--run", "fixed", "--run", "slow", TRACES / "pair-host.db")
        self.assertEqual(diff["status"], "worse")
        self.assertIsNone(diff["predicted_saving_ns"])
        self.assertIn(("new", "idle-host-work"), [(f["status"], f["id"]) for f in diff["findings"]])

    def test_a_fault_goes(self):
        diff = self.json("diff", "--run", "ignored-faulty,ignored-fixed", TRACES / "faults.db")
        fault = diff["findings"][0]
        self.assertEqual((fault["status"], fault["id"]), ("gone", "cuda-error"))

    def test_text_and_csv_say_the_same(self):
        trace = TRACES / "pair-pageable.db"
        text = " ".join(self.read("diff", trace).stdout.split())
        self.assertIn("gone transfer-pageable cuda_transfers.cu:24", text)
        self.assertIn("now pinned", text)
        self.assertIn(
            "predicted a saving of 147 ms for transfer-pageable; the real one is 135", text
        )
        rows = list(csv.DictReader(io.StringIO(self.read("diff", "--format=csv", trace).stdout)))
        self.assertEqual({r["table"] for r in rows}, {"totals", "findings", "kernels", "transfers"})
        (gone,) = (row for row in rows if row["id"] == "transfer-pageable")
        self.assertEqual(round(int(gone["real_saving_ns"]) / 1e6), 135)

    def test_wrong_usage(self):
        for arguments, words in (
            ((NAIVE,), "no run before run 1"),
            (("--run", "slow,nope", TRACES / "pair-host.db"), "1 (slow), 2 (fixed)"),
            (("--run", "1,2,3", NAIVE), "the runs for A and B"),
            ((NAIVE, "absent"), "absent"),
        ):
            with self.subTest(arguments):
                self.assertIn(words, self.read("diff", *arguments, status=2).stderr)


class Edits(harness.Case):
    def test_moved_lines_change_nothing(self):
        diff = self.json("diff", "--all", NAIVE, altered(self, NAIVE.stem, MOVED))
        self.assertEqual(statuses(diff, "findings", "kernels", "transfers"), {"same"})
        for row in diff["findings"] + diff["transfers"]:
            self.assertEqual(row["b_line"], row["a_line"] + 40)

    def test_renamed_kernels_keep_their_partners_and_findings(self):
        diff = self.json("diff", NAIVE, altered(self, NAIVE.stem, MOVED + RENAMED))
        self.assertEqual(statuses(diff, "findings"), {"same"})
        for kernel in diff["kernels"]:
            self.assertEqual(kernel["b_name"], kernel["a_name"].replace("update_strided", "sweep"))

    def test_kernels_of_two_recordings_that_no_edit_touched_stay_the_same(self):
        diff = self.json(
            "diff", *(TRACES / f"ladder-cuda-1-{s}.db" for s in ("coalesced", "packed"))
        )
        self.assertEqual(statuses(diff, "kernels"), {"same"})

    def test_noise_follows_the_spread(self):
        def status(factor):
            script = f"UPDATE kernel SET duration_ns = CAST(duration_ns * ({factor}) AS INTEGER)"
            other = altered(self, "pair-host", script)
            return self.json("diff", TRACES / "pair-host.db", other)["kernels"][0]["status"]

        self.assertEqual(status("0.99"), "same")
        self.assertEqual(status("0.9"), "better")
        scattered = """CASE (SELECT 10 * count(*) FILTER (WHERE k.id < kernel.id) / count(*) % 2
            FROM kernel k WHERE k.id >> 32 = kernel.id >> 32) WHEN 0 THEN 0.6 ELSE 1.2 END"""
        self.assertEqual(status(scattered), "same")

    def test_a_finding_that_was_not_looked_for_has_not_gone(self):
        other = altered(self, "pair-structs", "DELETE FROM process WHERE pass = 'memory'")
        diff = self.json("diff", "--run", "slow", TRACES / "pair-structs.db", other)
        self.assertEqual(statuses(diff, "findings"), {"unknown"})
        self.assertIsNone(diff["predicted_saving_ns"])
        self.assertIn("B cannot show uncoalesced-access", str(diff["warnings"]))

    def test_a_run_that_died_is_no_improvement_to_trust(self):
        trace = altered(self, "pair-host", f"UPDATE process SET exited = 0 WHERE {of_run('fixed')}")
        self.assertIn("B is not complete", str(self.json("diff", trace)["warnings"]))


harness.main()
