"""Importing a memory pass, which needs no GPU. The spool is from cuda_accesses.cu on an H200."""

import shutil

from harness import TRACES


def test_the_counts_and_lines_are_those_that_the_workload_stated(shell):
    shutil.unpack_archive(TRACES / "memory-spool.tar.xz", shell.dir)
    # The program is not here, and a note says so.
    stated = (shell.dir / "expected.txt").read_text()
    shell.check_expectations(stated.replace("FROM notes", "FROM notes WHERE code <> 'import'"))
    assert shell.value("SELECT count(*) FROM accesses WHERE line IS NULL") == "0"
