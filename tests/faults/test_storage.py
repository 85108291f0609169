"""Disks that are full, read-only, without locks or wiped."""

import errno
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

import harness
from harness import WARPTRACE, needs, numbers_in, warnings_of
from launchers import namespaces, steering, waiting

RECORD = (WARPTRACE, "record", "-o", "run", "--")
FLOOD = 30000  # regions, whose records overflow a disk of 1 MiB several times


pytestmark = needs("openacc")


@pytest.fixture
def shell(shell):
    steering.build(shell)
    return shell


def run_some(shell, regions=10):
    process = steering.start(shell, steering.PROGRAM, env=shell.preloaded())
    steering.advance(process, regions)
    return process


def kill(process, number=signal.SIGKILL):
    process.send_signal(number)
    steering.finish(process, -number)


def warnings(shell):
    return warnings_of(shell.json("report", "run"))


def check_whole(shell, regions, complete):
    assert steering.regions(shell) == regions
    rows = shell.sql("SELECT complete, dropped FROM processes")
    assert rows == [[str(int(complete)), "0"]]


def suffixes(shell):
    return [file.suffix for file in shell.files("*.*")]


@pytest.fixture
def small_disks(shell):
    """The trace directory, "run", and the spool directory, "local", are each a disk of 1 MiB."""
    space = shell.enter_context(namespaces.Namespaces("--mount"))
    shell.prefix = space.prefix
    shell.dir, shell.local = space.from_outside(shell.dir), space.from_outside(shell.local)
    (shell.dir / "run").mkdir()
    for disk in "run", "local":
        shell.execute("mount", "-t", "tmpfs", "-o", "size=1m", "disk", disk)


def remount(shell, disk, options, status=0):
    # The present options name an owner, whom a user namespace does not know by that number.
    flags = ("--options-mode", "ignore", "-o", f"remount,{options}")
    return shell.execute("mount", *flags, disk, status=status).returncode == 0


def freeze(shell, disk):
    """Makes it read-only, which fails while a file is open for writing."""
    waiting.until(lambda: remount(shell, disk, "ro", status=None), "a read-only disk")


def fill(shell, disk):
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        (shell.dir / disk / "ballast").write_bytes(bytes(2 << 20))


def check_one_warning(process, words):
    (warning,) = steering.finish(process)
    assert words in warning


def check_losses_are_counted(shell, total):
    ((complete, dropped),) = shell.sql("SELECT complete, dropped FROM processes")
    kept = steering.regions(shell)
    assert complete == "0"
    assert 10 <= kept < total, kept
    assert int(dropped) >= total - kept
    assert int(dropped) in numbers_in(warnings(shell)["records-lost"])


def check_imported_once_there_is_room(shell):
    remount(shell, "run", "rw,size=64m")
    steering.regions(shell)
    assert suffixes(shell) == [".db"]
    assert list(shell.local.iterdir()) == []


@pytest.mark.usefixtures("small_disks")
class TestFullTraceDirectory:
    def test_from_the_start(self, shell):
        fill(shell, "run")
        check_one_warning(run_some(shell), "No space left")
        assert shell.files("*.*") + list(shell.local.iterdir()) == []

    def test_from_the_start_with_record(self, shell):
        fill(shell, "run")
        process = steering.start(shell, *RECORD, steering.PROGRAM)
        steering.advance(process, 10)
        assert "No space left" in steering.finish(process)[0]

    def test_in_mid_run_the_spool_directory_keeps_the_rest(self, shell):
        process = run_some(shell)
        fill(shell, "run")
        steering.advance(process, 1000)
        check_one_warning(process, "No space left")
        assert steering.regions(shell) == 1010
        check_imported_once_there_is_room(shell)
        assert steering.regions(shell) == 1010

    def test_in_mid_run_what_fits_nowhere_is_counted(self, shell):
        process = run_some(shell)
        steering.advance(process, FLOOD)
        check_one_warning(process, "No space left")
        check_losses_are_counted(shell, process.total)
        check_imported_once_there_is_room(shell)
        check_losses_are_counted(shell, process.total)

    def test_recording_goes_on_when_there_is_room_again(self, shell):
        process = run_some(shell)
        steering.advance(process, FLOOD)
        remount(shell, "run", "size=64m")

        def records_again():
            before = steering.regions(shell)
            steering.advance(process, 1)
            return steering.regions(shell) > before

        waiting.until(records_again, "a new region in the trace")
        check_one_warning(process, "No space left")
        assert suffixes(shell) == [".db"]
        check_losses_are_counted(shell, process.total)

    def test_at_the_import(self, shell):
        remount(shell, "run", "size=32k")  # enough for the log, and for no database
        check_one_warning(run_some(shell), "could not import")
        check_whole(shell, 10, complete=True)
        assert suffixes(shell) == [".spool"]
        check_imported_once_there_is_room(shell)
        check_whole(shell, 10, complete=True)


@pytest.mark.usefixtures("small_disks")
class TestFullSpoolDirectory:
    @pytest.fixture(autouse=True)
    def large_trace_directory(self, shell, small_disks):
        remount(shell, "run", "size=64m")

    def test_from_the_start(self, shell):
        fill(shell, "local")
        check_one_warning(run_some(shell), "WARPTRACE_SPOOL_DIR")
        check_whole(shell, 10, complete=True)
        assert "WARPTRACE_SPOOL_DIR" in warnings(shell)["spool"]

    def test_in_mid_run_and_at_the_import(self, shell):
        process = run_some(shell)
        fill(shell, "local")
        steering.advance(process, FLOOD)
        assert steering.finish(process) == []
        assert suffixes(shell) == [".db"]
        check_whole(shell, process.total, complete=True)


@pytest.mark.usefixtures("small_disks")
class TestReadOnly:
    def test_trace_directory_from_the_start(self, shell):
        freeze(shell, "run")
        check_one_warning(run_some(shell), "Read-only file system")
        assert list(shell.local.iterdir()) == []
        assert "Read-only file system" in shell.record("true", status=2).stderr

    def test_trace_directory_in_mid_run(self, shell):
        process = run_some(shell)
        freeze(shell, "run")
        steering.advance(process, 10)
        check_one_warning(process, "Read-only file system")
        assert steering.regions(shell) == 20
        check_imported_once_there_is_room(shell)
        assert steering.regions(shell) == 20

    def test_spool_directory(self, shell):
        freeze(shell, "local")
        check_one_warning(run_some(shell), "WARPTRACE_SPOOL_DIR")
        check_whole(shell, 10, complete=True)

    def test_a_finished_trace_can_be_read(self, shell):
        steering.finish(run_some(shell))
        freeze(shell, "run")
        check_whole(shell, 10, complete=True)
        assert "incomplete" not in warnings(shell)
        shell.read("merge", "-o", "merged.db", "run")
        assert steering.regions(shell, "merged.db") == 10

    def test_a_leftover_spool_can_be_read(self, shell):
        kill(run_some(shell))
        freeze(shell, "run")
        freeze(shell, "local")
        check_whole(shell, 10, complete=False)
        assert "incomplete" in warnings(shell)
        assert suffixes(shell) == [".spool"]


class TestNoLocks:
    @pytest.fixture
    def shell(self, shell):
        source = Path(__file__).resolve().with_name("no_locks.c")
        shell.execute("cc", "-D_GNU_SOURCE", "-o", "no_locks", source)
        trial = shell.execute("./no_locks", "true", status=None)
        if trial.returncode:
            pytest.skip("needs seccomp filters: " + trial.stderr.strip())
        for call in "flock", "lockf":
            script = f"import fcntl; fcntl.{call}(open('locked', 'w'), fcntl.LOCK_EX)"
            done = shell.execute("./no_locks", sys.executable, "-c", script, status=1)
            assert f"[Errno {errno.ENOLCK}]" in done.stderr
        shell.prefix = ("./no_locks",)
        return shell

    def test_recording_reading_and_merging(self, shell):
        process = run_some(shell)
        assert steering.regions(shell) == 10
        assert steering.finish(process) == []
        assert suffixes(shell) == [".db"]
        check_whole(shell, 10, complete=True)
        assert "incomplete" not in warnings(shell)
        shell.read("merge", "-o", "merged.db", "run")
        assert steering.regions(shell, "merged.db") == 10

    def test_importing_a_leftover_spool(self, shell):
        kill(run_some(shell))
        check_whole(shell, 10, complete=False)
        assert suffixes(shell) == [".db"]


class TestKills:
    def test_no_finished_event_is_lost(self, shell):
        for number in signal.SIGTERM, signal.SIGKILL:
            kill(run_some(shell, int(number)), number)
            check_whole(shell, number, complete=False)
            assert "incomplete" in warnings(shell)

    def test_record_passes_sigterm_on_and_collects_the_rest(self, shell):
        process = steering.start(shell, *RECORD, steering.PROGRAM)
        steering.advance(process, 10)
        process.terminate()
        process.wait(harness.TIMEOUT_S)
        steering.finish(process, -signal.SIGTERM)
        assert suffixes(shell) == [".db"]
        check_whole(shell, 10, complete=False)

    def test_with_the_spool_directory_wiped_at_most_two_seconds_are_missing(self, shell):
        process = run_some(shell, 1)
        finished = [time.monotonic()]  # for each region, a time when it was over
        while finished[-1] - finished[0] < 3.9:  # just before a copy, where most is lost
            time.sleep(0.01)
            steering.advance(process, 1)
            finished.append(time.monotonic())
        killed = time.monotonic()
        kill(process)
        shutil.rmtree(shell.local)
        assert steering.regions(shell) >= sum(end < killed - 2 for end in finished)
        assert shell.value("SELECT complete FROM processes") == "0"
