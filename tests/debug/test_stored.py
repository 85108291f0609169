"""`debug` on real recordings from a GPU."""

import shutil
import sqlite3

import pytest

from debug.gpu_verdicts import Verdicts, debug
from harness import TRACES, numbers_in, warnings_of

FAULTS = TRACES / "faults.db"


def changed(shell, statement, *values):
    trace = shutil.copy(FAULTS, shell.dir)
    with sqlite3.connect(trace) as db:
        assert db.execute(statement, values).rowcount > 0
    db.close()
    return trace


class TestFaults(Verdicts):
    @pytest.fixture
    def trace(self):
        return FAULTS

    def test_a_hang_fits_one_screen(self, shell, trace):
        text = shell.read("debug", "--run", "stuck-faulty", trace).stdout
        assert len(text.splitlines()) <= 24
        for words in "no deadlock", "0, 2", "MPI_Barrier", "converge", " old":
            assert words in text

    def test_names_stay_text(self, shell):
        trace = changed(
            shell, "UPDATE string SET text = ? WHERE text IN ('step', 'converge')", "\x1b[2J%n\n"
        )
        text = shell.read("debug", "--run", "stuck-faulty", trace).stdout
        assert "\x1b" not in text
        assert text.count("\\x1b[2J%n\\x0a") == 4

    def test_lost_records_are_shown_and_prove_no_leak(self, shell):
        trace = changed(shell, "UPDATE process SET dropped = 5 WHERE run = 'leaking-faulty'")
        told = debug(shell, trace, "leaking-faulty")
        assert told["findings"] == []
        assert 5 in numbers_in(warnings_of(told)["records-lost"])


class TestFaultless:
    @pytest.mark.parametrize("trace", sorted(set(TRACES.glob("*.db")) - {FAULTS}))
    def test_no_other_stored_trace_has_a_fault(self, shell, trace):
        told = shell.json("debug", trace)
        assert (told["findings"], told["outcome"]["state"]) == ([], "finished"), trace
