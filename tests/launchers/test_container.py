"""A bind-mounted install records inside a container, and the trace is read outside."""

import os
import signal
from pathlib import Path

import pytest

from harness import TREE, needs
from launchers import namespaces, steering, waiting

PROGRAM = "/app/steered"
WARPTRACE = "/opt/profiler/bin/warptrace"
RECORD = (WARPTRACE, "record", "-o", "/results", "--", PROGRAM)
PRELOAD = (
    "env",
    "LD_PRELOAD=/opt/profiler/lib/libwarptrace.so",
    "WARPTRACE_OUTPUT=/results",
    PROGRAM,
)
SOURCE_LINES = steering.SOURCE.read_text().splitlines()
PRAGMA_LINE = next(i for i, line in enumerate(SOURCE_LINES, 1) if line.startswith("#pragma acc"))

pytestmark = needs("openacc")


def innermost(pid):
    """The end of the chain of youngest children, as a pid outside the container."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return innermost(children[-1]) if children else int(pid)


@pytest.fixture
def shell(shell):
    steering.build(shell)
    del shell.env["WARPTRACE_SPOOL_DIR"]
    shell.env.pop("TMPDIR", None)
    for folder in "root", "run":
        (shell.dir / folder).mkdir()
    return shell


def contain(shell, *command, mounts=(), env=None):
    """The container has nothing at the paths where it was built."""
    return steering.start(
        shell,
        *namespaces.unshare("--mount"),
        *("bash", Path(__file__).resolve().with_name("container"), "root"),
        *(f"{TREE}/{folder}:/opt/profiler/{folder}" for folder in ("bin", "lib")),
        *("app:/app", "run:/results", *mounts),
        *("--", *command),
        env=env,
    )


def check_lines(shell, trace="run"):
    rows = shell.sql("SELECT DISTINCT function, file, line " + steering.REGIONS, trace)
    assert rows == [["count_one", f"{shell.dir / steering.PROGRAM}.c", str(PRAGMA_LINE)]]


def kill_inside(container):
    os.kill(innermost(container.pid), signal.SIGKILL)
    steering.finish(container, 128 + signal.SIGKILL)


def check_killed(shell, regions):
    assert steering.regions(shell) == regions
    assert shell.value("SELECT complete FROM processes") == "0"
    assert "incomplete" in shell.json("report", "run")["warning_ids"]


def test_records_with_source_lines(shell):
    for runs, recorder in enumerate((RECORD, PRELOAD), 1):
        container = contain(shell, *recorder)
        steering.advance(container, 5)
        steering.finish(container)
        assert [file.suffix for file in shell.files("*.*")] == [".db"] * runs
        assert steering.regions(shell) == 5
        rows = shell.sql("SELECT command, complete FROM processes")
        assert rows == [[PROGRAM, "1"]]
        check_lines(shell)


def test_record_inside_collects_a_killed_process(shell):
    container = contain(shell, *RECORD)
    steering.advance(container, 5)
    kill_inside(container)
    assert shell.files("*.spool") == []
    check_killed(shell, 5)
    check_lines(shell)


def test_a_killed_process_is_read_outside_without_its_spool_directory(shell):
    container = contain(shell, *PRELOAD)
    steering.advance(container, 5)
    waiting.until(lambda: steering.regions(shell) == 5, "the regions to reach the trace directory")
    kill_inside(container)
    check_killed(shell, 5)
    # Its lines need the program at the path where it ran.
    steering.finish(contain(shell, WARPTRACE, "merge", "-o", "/results/all.db", "/results"), 0)
    check_lines(shell, "run/all.db")


def test_a_spool_directory_that_is_mounted_at_its_own_path_keeps_every_event(shell):
    env = {"WARPTRACE_SPOOL_DIR": str(shell.local)}
    container = contain(shell, *PRELOAD, mounts=[f"local:{shell.local}"], env=env)
    steering.advance(container, 5)
    kill_inside(container)
    check_killed(shell, 5)


def test_containers_with_the_same_pids_and_job_id_are_two_runs(shell):
    step = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
    step["SLURM_PROCID"] = "0"
    containers = [
        contain(shell, *PRELOAD, env={**step, "SLURM_JOB_START_TIME": str(start)})
        for start in (1700000000, 1700000001)
    ]
    for regions, container in enumerate(containers, 1):
        steering.advance(container, regions)
    for container in containers:
        steering.finish(container)
    every = {"flags": ("--run", "all")}
    query = "SELECT count(DISTINCT pid), count(DISTINCT process_id) FROM processes"
    assert shell.sql(query, **every) == [["1", "2"]]
    query = f"SELECT count(*) {steering.REGIONS} GROUP BY run ORDER BY 1"
    assert shell.sql(query, **every) == [["1"], ["2"]]
