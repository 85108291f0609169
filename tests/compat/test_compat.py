"""What releases have promised: their traces open whole, and their interface is still there."""

import copy
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from compat import facts
from compat.observe import Observer, name_of
from harness import SOLVER, WARPTRACE

HERE = Path(__file__).resolve().parent
ARCHIVES = sorted(HERE.glob("traces/*.tar.xz"))
INTERFACE = facts.read(HERE / "interface.txt")
READING_VARIABLES = {"WARPTRACE_THREADS": "1", "WARPTRACE_CACHE_MB": "64"}


@pytest.fixture(scope="module")
def observed():
    """What each stored trace holds, by its name, and the interface."""
    with tempfile.TemporaryDirectory() as scratch:
        observer = Observer(WARPTRACE, SOLVER, Path(scratch))
        contents = observer.observe(ARCHIVES)
    return SimpleNamespace(contents=contents, interface=dict(observer.facts))


def test_each_stored_trace_has_its_digests(observed):
    assert {path.stem for path in HERE.glob("traces/*.txt")} == set(observed.contents)


@pytest.mark.parametrize("name", [name_of(archive) for archive in ARCHIVES])
def test_each_stored_trace_holds_what_it_held(observed, name):
    assert facts.broken(facts.read(HERE / f"traces/{name}.txt"), observed.contents[name]) == []


def test_the_interface_is_kept(observed):
    assert facts.broken(INTERFACE, observed.interface) == []


def test_the_variables_without_a_flag_are_still_known(shell):
    done = shell.record("true", env={**READING_VARIABLES, "WARPTRACE_NOTHING": "1"})
    assert done.stderr.count("is not a setting") == 1, done.stderr


@pytest.mark.parametrize(
    ("scope", "name", "value", "breaks"),
    [
        ("flags of record", "--memory", None, True),
        ("flags of report", "--all", "value", True),
        ("variables", "WARPTRACE_OUTPUT", None, True),
        ("view kernels", "start_ns", "number", True),
        ("json of a finding", "line", "text", True),
        ("evidence of uncoalesced-access evidence", "kernel_saving_ns", None, True),
        ("csv of gaps findings", "id", 2, True),
        ("view kernels", "new", "text", False),
    ],
)
def test_a_break_would_be_noticed_and_an_addition_is_none(observed, scope, name, value, breaks):
    changed = copy.deepcopy(observed.interface)
    changed[scope][name] = value
    assert len(facts.broken(INTERFACE, changed)) == breaks, (scope, name)
