"""Damage to the files of a size cap's ring is counted, wherever it lies."""

import shutil

import harness
from harness import PRELOAD, WORKLOADS, needs


@needs("nvtx")
class Pieces(harness.Case):
    def test_damage_at_the_end_of_any_piece_is_counted(self):
        shutil.copytree(PRELOAD.parent, self.dir / "lib")  # with no importer, so the spool stays
        env = {**self.preloaded(), "WARPTRACE_MAX_SIZE": "4M"}
        env["LD_PRELOAD"] = str(self.dir / "lib" / PRELOAD.name)
        self.execute(WORKLOADS / "host_habits", "floods", 15000, env=env, input="")
        pieces = [piece.relative_to(self.dir / "run") for piece in self.files("*.spool.?")]
        self.assertGreater(len(pieces), 1)
        for piece in pieces:
            copy = shutil.copytree(self.dir / "run", self.dir / f"copy{piece.suffix}")
            (copy / piece).write_bytes((copy / piece).read_bytes()[:-1])
            state = self.sql("SELECT complete, dropped FROM processes", copy)
            self.assertEqual(state, [["0", "1"]], piece)
        self.assertEqual(self.sql("SELECT complete, dropped FROM processes"), [["1", "0"]])


harness.main()
