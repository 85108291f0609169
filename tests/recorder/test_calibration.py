"""When `record` measures a host, and what it keeps. A script with made-up figures stands in for the
program that measures, and an empty library for the driver."""

import os
import shutil
import time

import pytest

from harness import PRELOAD, WARPTRACE, mpirun, needs

pytestmark = needs("cupti")
SCRIPT = """#!/bin/sh
echo "measure $2" >>events
[ ! -e busy ] || { echo "the GPU is busy" >&2; exit 1; }
sleep 0.2
echo uuid GPU-made-up
if [ -n "$WARPTRACE_OUTPUT" ] && [ "$2" = costs ]; then
    printf 'launch_ns 5000\\nqueued_ns 2500\\nround_trip_ns 14000\\nsync_ns 900\\npaging_ns 8e6\\n'
else
    printf 'launch_ns 3000\\nqueued_ns 1500\\nround_trip_ns 10000\\nsync_ns 500\\npaging_ns 6e6\\n'
    echo pinned_upload_rate 5e10
fi
"""
MEASURED = ["measure all-unless-exclusive", "measure costs"]


@pytest.fixture
def record(shell):
    """Returns a function that records a program, and gives all that has run since its last call."""
    (shell.dir / "bin").mkdir()
    (shell.dir / "lib" / "warptrace").mkdir(parents=True)
    shutil.copy(WARPTRACE, shell.dir / "bin")
    shutil.copy(PRELOAD, shell.dir / "lib")
    program = shell.dir / "lib" / "warptrace" / "calibrate"
    program.write_text(SCRIPT)
    program.chmod(0o755)
    shell.execute("cc", "-shared", "-xc", "/dev/null", "-o", "lib/libcuda.so.1")
    shell.env.update(
        LD_LIBRARY_PATH=str(shell.dir / "lib"), XDG_CACHE_HOME=str(shell.dir / "cache")
    )
    shell.env.pop("CUDA_VISIBLE_DEVICES", None)

    def run(*flags, launcher=(), **env):
        job = ("sh", "-c", "echo job >>events")
        shell.execute(*launcher, "bin/warptrace", "record", *flags, "--", *job, env=env)
        events = (shell.dir / "events").read_text().splitlines()
        (shell.dir / "events").unlink()
        return events

    return run


def cached(shell, name):
    (file,) = shell.files(name, "cache")
    return {key: float(value) for key, value in map(str.split, file.read_text().splitlines())}


def test_a_host_is_measured_once_and_before_the_job(shell, record):
    assert record() == [*MEASURED, "job"]
    assert record() == ["job"]
    of_host = {
        "launch_overhead_ns": 2000,
        "work_overhead_ns": 1000,
        "sync_overhead_ns": 1000,
        "paging_overhead_share": 0.25,
        "launch_ns": 3000,
    }
    assert cached(shell, "host") == of_host
    assert cached(shell, "GPU-made-up") == {**of_host, "pinned_upload_rate": 5e10}
    assert record(CUDA_VISIBLE_DEVICES="1") == [*MEASURED, "job"]


@needs("mpi")
def test_one_rank_measures_while_the_others_wait(record):
    assert record(launcher=mpirun(4)) == [*MEASURED, *["job"] * 4]


def test_a_busy_gpu_is_tried_again_later(shell, record):
    (shell.dir / "busy").touch()
    assert record() == [MEASURED[0], "job"]
    assert not shell.files("host", "cache")
    (shell.dir / "busy").unlink()
    assert record() == ["job"]
    os.utime(*shell.files("tried", "cache"), (0, 0))
    assert record() == [*MEASURED, "job"]


@pytest.mark.parametrize(("hours", "events"), [(23, ["job"]), (25, [*MEASURED, "job"])])
def test_the_values_are_renewed_after_a_day(shell, record, hours, events):
    record()
    then = time.time() - hours * 3600
    os.utime(*shell.files("tried", "cache"), (then, then))
    assert record() == events


def test_nothing_is_measured_without_a_use_or_a_place_for_it(shell, record):
    assert record("--probes", "nvtx") == ["job"]
    (shell.dir / "cache").touch()
    assert record() == ["job"]
