"""Disks that are full, read-only, without locks or wiped."""

import errno
import shutil
import signal
import sys
import time
from pathlib import Path

import harness
from harness import ANALYZER, WARPTRACE, needs
from launchers import namespaces, steering, waiting

isolated = namespaces.enter("--mount")

RECORD = (WARPTRACE, "record", "-o", "run", "--")
FLOOD = 30000  # regions, whose records overflow a disk of 1 MiB several times


class Storage(steering.Case):
    def run_some(self, regions=10):
        process = self.start(self.program, env=self.preloaded())
        self.advance(process, regions)
        return process

    def kill(self, process, number=signal.SIGKILL):
        process.send_signal(number)
        self.finish(process, -number)

    def warnings(self):
        return "\n".join(self.json("report", "run")["warnings"])

    def check_whole(self, regions, complete):
        self.assertEqual(self.regions(), regions)
        rows = self.sql("SELECT complete, dropped FROM processes")
        self.assertEqual(rows, [[str(int(complete)), "0"]])

    def suffixes(self):
        return [file.suffix for file in self.files("*.*")]


@isolated
@needs("openacc")
class Disks(Storage):
    """The trace directory, "run", and the spool directory, "local", are each a disk of 1 MiB."""

    def setUp(self):
        super().setUp()
        (self.dir / "run").mkdir()
        for disk in "run", "local":
            self.execute("mount", "-t", "tmpfs", "-o", "size=1m", "disk", disk)
            self.addCleanup(self.execute, "umount", "--lazy", disk)

    def remount(self, disk, options, status=0):
        # The present options name an owner, whom a user namespace does not know by that number.
        flags = ("--options-mode", "ignore", "-o", f"remount,{options}")
        return self.execute("mount", *flags, disk, status=status).returncode == 0

    def freeze(self, disk):
        """Makes it read-only, which fails while a file is open for writing."""
        waiting.until(lambda: self.remount(disk, "ro", status=None), "a read-only disk")

    def fill(self, disk):
        with open(self.dir / disk / "ballast", "wb", buffering=0) as ballast:
            with self.assertRaises(OSError) as caught:
                while True:
                    ballast.write(bytes(4096))
        self.assertEqual(caught.exception.errno, errno.ENOSPC)

    def check_one_warning(self, process, words):
        (warning,) = self.finish(process)
        self.assertIn(words, warning)

    def check_losses_are_counted(self, total):
        ((complete, dropped),) = self.sql("SELECT complete, dropped FROM processes")
        kept = self.regions()
        self.assertEqual(complete, "0")
        self.assertTrue(10 <= kept < total, kept)
        self.assertGreaterEqual(int(dropped), total - kept)
        self.assertIn(f"{dropped} records were lost", self.warnings().replace(",", ""))

    def check_imported_once_there_is_room(self):
        self.remount("run", "rw,size=64m")
        self.regions()
        self.assertEqual(self.suffixes(), [".db"])
        self.assertEqual(list(self.local.iterdir()), [])


class FullTraceDirectory(Disks):
    def test_from_the_start(self):
        self.fill("run")
        self.check_one_warning(self.run_some(), "No space left")
        self.assertEqual(self.files("*.*") + list(self.local.iterdir()), [])

    def test_from_the_start_with_record(self):
        self.fill("run")
        process = self.start(*RECORD, self.program)
        self.advance(process, 10)
        self.assertIn("No space left", self.finish(process)[0])

    def test_in_mid_run_the_spool_directory_keeps_the_rest(self):
        process = self.run_some()
        self.fill("run")
        self.advance(process, 1000)
        self.check_one_warning(process, "No space left")
        self.assertEqual(self.regions(), 1010)
        self.check_imported_once_there_is_room()
        self.assertEqual(self.regions(), 1010)

    def test_in_mid_run_what_fits_nowhere_is_counted(self):
        process = self.run_some()
        self.advance(process, FLOOD)
        self.check_one_warning(process, "No space left")
        self.check_losses_are_counted(process.total)
        self.check_imported_once_there_is_room()
        self.check_losses_are_counted(process.total)

    def test_recording_goes_on_when_there_is_room_again(self):
        process = self.run_some()
        self.advance(process, FLOOD)
        self.remount("run", "size=64m")

        def records_again():
            before = self.regions()
            self.advance(process, 1)
            return self.regions() > before

        waiting.until(records_again, "a new region in the trace")
        self.check_one_warning(process, "No space left")
        self.assertEqual(self.suffixes(), [".db"])
        self.check_losses_are_counted(process.total)

    def test_at_the_import(self):
        self.remount("run", "size=32k")  # enough for the log, and for no database
        self.check_one_warning(self.run_some(), "could not import")
        self.check_whole(10, complete=True)
        self.assertEqual(self.suffixes(), [".spool"])
        self.check_imported_once_there_is_room()
        self.check_whole(10, complete=True)


class FullSpoolDirectory(Disks):
    def setUp(self):
        super().setUp()
        self.remount("run", "size=64m")

    def test_from_the_start(self):
        self.fill("local")
        self.check_one_warning(self.run_some(), "WARPTRACE_SPOOL_DIR")
        self.check_whole(10, complete=True)
        self.assertIn("a kill would lose", self.warnings())

    def test_in_mid_run_and_at_the_import(self):
        process = self.run_some()
        self.fill("local")
        self.advance(process, FLOOD)
        self.assertEqual(self.finish(process), [])
        self.assertEqual(self.suffixes(), [".db"])
        self.check_whole(process.total, complete=True)


class ReadOnly(Disks):
    def test_trace_directory_from_the_start(self):
        self.freeze("run")
        self.check_one_warning(self.run_some(), "Read-only file system")
        self.assertEqual(list(self.local.iterdir()), [])
        self.assertIn("Read-only file system", self.record("true", status=2).stderr)

    def test_trace_directory_in_mid_run(self):
        process = self.run_some()
        self.freeze("run")
        self.advance(process, 10)
        self.check_one_warning(process, "Read-only file system")
        self.assertEqual(self.regions(), 20)
        self.check_imported_once_there_is_room()
        self.assertEqual(self.regions(), 20)

    def test_spool_directory(self):
        self.freeze("local")
        self.check_one_warning(self.run_some(), "WARPTRACE_SPOOL_DIR")
        self.check_whole(10, complete=True)

    def test_a_finished_trace_can_be_read(self):
        self.finish(self.run_some())
        self.freeze("run")
        self.check_whole(10, complete=True)
        self.assertNotIn("incomplete", self.warnings())
        self.read("merge", "-o", "merged.db", "run")
        self.assertEqual(self.regions("merged.db"), 10)

    def test_a_leftover_spool_can_be_read(self):
        self.kill(self.run_some())
        self.freeze("run")
        self.freeze("local")
        self.check_whole(10, complete=False)
        self.assertIn("did not exit normally", self.warnings())
        self.assertEqual(self.suffixes(), [".spool"])


@needs("openacc")
class NoLocks(Storage):
    def setUp(self):
        super().setUp()
        source = Path(__file__).resolve().with_name("no_locks.c")
        self.execute("cc", "-D_GNU_SOURCE", "-o", "no_locks", source)
        trial = self.execute("./no_locks", "true", status=None)
        if trial.returncode:
            self.skipTest("needs seccomp filters: " + trial.stderr.strip())
        for call in "flock", "lockf":
            script = f"import fcntl; fcntl.{call}(open('locked', 'w'), fcntl.LOCK_EX)"
            done = self.execute("./no_locks", sys.executable, "-c", script, status=1)
            self.assertIn(f"[Errno {errno.ENOLCK}]", done.stderr)

    def read(self, *arguments, **more):
        return self.execute("./no_locks", ANALYZER, *arguments, **more)

    def run_some(self, regions=10):
        process = self.start("./no_locks", self.program, env=self.preloaded())
        self.advance(process, regions)
        return process

    def test_recording_reading_and_merging(self):
        process = self.run_some()
        self.assertEqual(self.regions(), 10)
        self.assertEqual(self.finish(process), [])
        self.assertEqual(self.suffixes(), [".db"])
        self.check_whole(10, complete=True)
        self.assertNotIn("incomplete", self.warnings())
        self.read("merge", "-o", "merged.db", "run")
        self.assertEqual(self.regions("merged.db"), 10)

    def test_importing_a_leftover_spool(self):
        self.kill(self.run_some())
        self.check_whole(10, complete=False)
        self.assertEqual(self.suffixes(), [".db"])


@needs("openacc")
class Kills(Storage):
    def test_no_finished_event_is_lost(self):
        for number in signal.SIGTERM, signal.SIGKILL:
            self.kill(self.run_some(int(number)), number)
            self.check_whole(number, complete=False)
            self.assertIn("did not exit normally", self.warnings())

    def test_record_passes_sigterm_on_and_collects_the_rest(self):
        process = self.start(*RECORD, self.program)
        self.advance(process, 10)
        process.terminate()
        process.wait(harness.TIMEOUT_S)
        self.finish(process, -signal.SIGTERM)
        self.assertEqual(self.suffixes(), [".db"])
        self.check_whole(10, complete=False)

    def test_with_the_spool_directory_wiped_at_most_two_seconds_are_missing(self):
        process = self.run_some(1)
        finished = [time.monotonic()]  # for each region, a time when it was over
        while finished[-1] - finished[0] < 3.9:  # just before a copy, where most is lost
            time.sleep(0.01)
            self.advance(process, 1)
            finished.append(time.monotonic())
        killed = time.monotonic()
        self.kill(process)
        shutil.rmtree(self.local)
        self.assertGreaterEqual(self.regions(), sum(end < killed - 2 for end in finished))
        self.assertEqual(self.value("SELECT complete FROM processes"), "0")


harness.main()
