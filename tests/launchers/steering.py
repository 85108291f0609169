"""Tests that decide when their program records, and how much. The program is steered.c."""

import shutil
import subprocess
from pathlib import Path

import harness

SOURCE = Path(__file__).with_name("steered.c")
PROGRAM = "app/steered"
STATUS = 3
REGIONS = "FROM acc_events WHERE kind = 'compute_construct' AND end_ns IS NOT NULL"


def build(shell):
    """Builds PROGRAM from a copy of the source, beside it. Needs the feature "openacc"."""
    (shell.dir / "app").mkdir()
    source = shutil.copy(SOURCE, shell.dir / "app")
    shell.execute("gcc", "-g", "-fopenacc", "-foffload=disable", "-o", PROGRAM, source)


def start(shell, *command, env=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    env = {"ACC_DEVICE_TYPE": "host", **(env or {})}
    process = shell.start(*command, env=env, text=True, **pipes)
    process.total = 0
    return process


def advance(process, regions):
    """Returns when the program has finished that many more."""
    print(regions, file=process.stdin, flush=True)
    process.total += regions
    assert process.stdout.readline() == f"{process.total}\n"


def finish(process, status=STATUS):
    """Checks that the program ends as it does untraced. Returns warptrace's remarks."""
    output, errors = process.communicate(timeout=harness.TIMEOUT_S)
    assert (process.returncode, output) == (status, ""), errors
    for line in errors.splitlines():
        assert line.startswith("warptrace: ")
    return errors.splitlines()


def regions(shell, trace="run"):
    return int(shell.value("SELECT count(*) " + REGIONS, trace))
