"""Damage to the files of a size cap's ring is counted, wherever it lies."""

import shutil

from harness import PRELOAD, WORKLOADS, needs

pytestmark = needs("nvtx")


def test_damage_at_the_end_of_any_piece_is_counted(shell):
    shutil.copytree(PRELOAD.parent, shell.dir / "lib")  # with no importer, so the spool stays
    env = {**shell.preloaded(), "WARPTRACE_MAX_SIZE": "4M"}
    env["LD_PRELOAD"] = str(shell.dir / "lib" / PRELOAD.name)
    shell.execute(WORKLOADS / "host_habits", "floods", 15000, env=env, input="")
    pieces = [piece.relative_to(shell.dir / "run") for piece in shell.files("*.spool.?")]
    assert len(pieces) > 1
    for piece in pieces:
        copy = shutil.copytree(shell.dir / "run", shell.dir / f"copy{piece.suffix}")
        (copy / piece).write_bytes((copy / piece).read_bytes()[:-1])
        state = shell.sql("SELECT complete, dropped FROM processes", copy)
        assert state == [["0", "1"]], piece
    assert shell.sql("SELECT complete, dropped FROM processes") == [["1", "0"]]
