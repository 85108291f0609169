"""Reading never writes to a finished trace, and works on one that cannot be written."""

import os
import shutil

import pytest

from bench import generate
from harness import TRACES, WARPTRACE

NOBODY = 65534
COMMANDS = (
    *([name] for name in ("report", "summary", "coalescing", "gaps", "transfers", "mpi")),
    ["report", "--rank", "1", "--time", "0-"],
    ["debug"],
    ["check", "--min-kernels", "1"],
    ["sql", "TRACE", "SELECT count(*) FROM kernels"],
    ["merge", "-o", "OUT"],
    ["view", "-o", "OUT"],
    ["export", "-o", "OUT"],
    ["diff", "TRACE", "TRACE"],
)


def become_nobody():
    if os.getuid() == 0:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)


@pytest.fixture
def traces(shell):
    traces = shell.dir / "traces"
    generate.generate(traces / "made", 8, 5000)
    shutil.copy(TRACES / "fdtd-cuda-tuned.db", traces / "recorded.db")
    shell.env.update(TMPDIR=str(shell.local), WARPTRACE_CACHE_MB="0")
    return traces


def state(traces):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in (traces, *traces.rglob("*"))
    }


def read_all(shell, traces, program, **more):
    before = state(traces)
    for trace in traces.iterdir():
        for number, words in enumerate(COMMANDS):
            names = {"TRACE": trace, "OUT": shell.local / f"{trace.stem}{number}.json"}
            arguments = [names.get(word, word) for word in words]
            shell.execute(program, *arguments, *([] if "TRACE" in words else [trace]), **more)
    assert state(traces) == before, "a trace has changed"


def test_a_trace_that_could_be_written_stays_as_it_is(shell, traces):
    read_all(shell, traces, WARPTRACE)


def test_a_user_who_may_only_read_it_can(shell, traces):
    program = shutil.copy(WARPTRACE, shell.dir)
    shell.dir.chmod(0o755)
    shell.local.chmod(0o777)
    for path in (*traces.rglob("*"), traces):
        path.chmod(0o555 if path.is_dir() else 0o444)
        shell.at_end(path.chmod, 0o755)
    shell.execute("touch", traces / "made" / "new", preexec_fn=become_nobody, status=1)
    read_all(shell, traces, program, preexec_fn=become_nobody)
