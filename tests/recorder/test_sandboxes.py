"""A program that confines itself gives the same results, and is recorded as far as it allows."""

import pytest

from harness import needs, no_core
from recorder import building

BEFORE, AFTER = ["before", "10"], ["after", "50000"]

pytestmark = needs("nvtx")


def confine(shell, way, before):
    """Returns the trace."""
    trace = f"{way}-{before}"
    program = building.build(shell, "confines.c")
    if shell.execute(program, way, before, status=None).returncode:
        pytest.skip("needs seccomp filters")
    building.same_as_untraced(shell, program, way, before, trace=trace, preexec_fn=no_core)
    return trace


def check(shell, trace, ranges):
    query = "SELECT name, count(end_ns) FROM nvtx_ranges GROUP BY 1 ORDER BY 1 DESC"
    assert shell.sql(query, trace) == ranges
    assert shell.sql("SELECT complete, dropped FROM processes", trace) == [["1", "0"]]


@pytest.mark.parametrize("way", ["no_exec", "no_clone"])
def test_a_filter_against_new_programs_or_threads_loses_nothing(shell, way):
    check(shell, confine(shell, way, 10), [BEFORE, AFTER])
    check(shell, confine(shell, way, 0), [AFTER])


def test_a_strict_filter_ends_the_recording_with_a_note(shell):
    trace = confine(shell, "only_output", 10)
    check(shell, trace, [BEFORE])
    assert shell.rows("SELECT probe, code FROM notes", trace) == ["sandbox|recording-ended-early"]


def test_no_probe_is_loaded_under_a_strict_filter(shell):
    assert shell.files("*", confine(shell, "only_output", 0)) == []


def test_new_namespaces(shell):
    if shell.execute("unshare", "--user", "true", status=None).returncode:
        pytest.skip("needs user namespaces")
    for way in "user_namespace", "pid_namespace":
        check(shell, confine(shell, way, 10), [BEFORE, AFTER])
