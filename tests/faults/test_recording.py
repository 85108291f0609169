"""Jobs that die, and places that cannot be written to."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import harness
from harness import WARPTRACE, WORKLOADS, needs, no_core
from launchers.waiting import until

HABITS = WORKLOADS / "host_habits"


@needs("nvtx")
class Death(harness.Case):
    def die(self, number, env):
        return self.execute(
            HABITS, "dies", int(number), env=env, status=-number, preexec_fn=no_core
        )

    def test_record_collects_what_a_killed_process_left(self):
        for number in signal.SIGKILL, signal.SIGSEGV:
            trace = number.name
            done = self.record(
                HABITS, "dies", int(number), trace=trace, status=-number, preexec_fn=no_core
            )
            self.assertIn("incomplete", done.stderr)
            self.assertEqual(self.files("*.spool", trace) + list(self.local.iterdir()), [])
            self.check_expectations(done.stdout, trace)

    def test_any_command_imports_a_leftover_spool(self):
        done = self.die(signal.SIGKILL, self.preloaded())
        self.assertEqual(len(self.files("*.spool")), 1)
        self.assertIn("did not exit normally", self.json("report", "run")["warnings"][0])
        self.assertEqual(self.files("*.spool") + list(self.local.iterdir()), [])
        self.check_expectations(done.stdout)

    def test_an_import_that_was_cut_short_is_repeated(self):
        done = self.die(signal.SIGKILL, self.preloaded())
        (spool,) = self.files("*.spool")
        saved = spool.read_bytes()
        spool.with_suffix(".db.draft-abcdef").write_text("half a database")
        self.check_expectations(done.stdout)
        spool.write_bytes(saved)  # as if killed between the rename and the delete
        self.check_expectations(done.stdout)
        self.assertEqual(self.files("*.*"), [spool.with_suffix(".db")])

    def run_counting(self, trace, seconds=None):
        """Kills the job and its importer after that time. Returns the ranges that it finished."""
        counter = self.dir / "finished"
        counter.write_bytes(bytes(4))
        env = {**self.env, **self.preloaded(trace)}
        command = [HABITS, "keeps_count", counter]
        with subprocess.Popen(command, cwd=self.dir, env=env, start_new_session=True) as process:
            if seconds is not None:
                time.sleep(seconds)
                os.killpg(process.pid, signal.SIGKILL)
        return int.from_bytes(counter.read_bytes(), sys.byteorder)

    def test_a_kill_at_any_moment_loses_no_finished_event(self):
        start = time.monotonic()
        self.run_counting("whole")
        lifetime = time.monotonic() - start
        chance, checked = random.Random(1), 0
        for attempt in range(200):
            # Recording takes the first few percent of the time, and importing the rest.
            finished = self.run_counting("run", lifetime * chance.random() ** 3)
            if finished:
                query = "SELECT count(end_ns) FROM nvtx_ranges"
                done = self.execute(WARPTRACE, "sql", "--format", "csv", "run", query)
                self.assertIn(int(done.stdout.split()[1]) - finished, (0, 1), attempt)
                checked += 1
            shutil.rmtree(self.dir / "run", ignore_errors=True)
        self.assertGreater(checked, 0, "every kill came before the first event")


@needs("nvtx")
class LiveJobs(harness.Case):
    COUNT = "SELECT count(*) FROM nvtx_ranges"

    def start(self):
        process = subprocess.Popen(
            [HABITS, "lingers"],
            cwd=self.dir,
            env={**self.env, **self.preloaded()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.addCleanup(process.kill)
        process.stdout.readline()
        return process

    def test_a_live_spool_is_only_read(self):
        with self.start() as process:
            self.assertEqual(self.value(self.COUNT), "10")
            self.assertIn("still running", self.json("summary", "run")["warnings"][0])
            self.assertEqual(self.files("*.db"), [])
        self.assertEqual(process.returncode, 0)
        self.assertEqual(self.value(self.COUNT), "20")

    def test_a_job_that_proc_hides_from_another_user_is_not_taken_for_dead(self):
        script = (
            "mount -t proc -o hidepid=2 proc /proc && "
            'exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"'
        )
        stranger = ("sh", "-c", 'exec unshare -m sh -c "$0" sh "$@"', script)
        if self.execute(*stranger, "true", status=None).returncode:
            self.skipTest("needs the right to mount /proc")
        reader = shutil.copy(WARPTRACE, self.dir)
        with self.start():
            self.execute("chmod", "-R", "a+rwX", ".")
            self.assertIn("still running", self.execute(*stranger, reader, "summary", "run").stdout)
            self.assertEqual(self.files("*.db"), [])
        self.assertEqual(self.value(self.COUNT), "20")

    def test_records_reach_the_trace_directory_while_the_job_runs(self):
        with self.start() as process:
            shutil.rmtree(self.local)  # so readers see only what is in the trace directory
            until(lambda: self.value(self.COUNT) == "10", "the ranges in the trace directory")
            process.kill()
        self.assertEqual(self.value(self.COUNT), "10")


@needs("nvtx")
class NoRoom(harness.Case):
    def test_an_unwritable_trace_directory_costs_one_warning(self):
        (self.dir / "file").touch()
        done = self.execute(HABITS, "exits", env=self.preloaded("file/run"), status=7)
        self.assertEqual(done.stdout, "to stdout\n")
        self.assertEqual(done.stderr.count("warptrace: "), 1)
        self.assertIn("WARPTRACE_OUTPUT", done.stderr)

    def test_without_a_local_spool_it_records_all_the_same(self):
        env = {**self.preloaded(), "WARPTRACE_SPOOL_DIR": "absent"}
        self.assertIn(
            "WARPTRACE_SPOOL_DIR", self.execute(HABITS, "exits", env=env, status=7).stderr
        )
        self.assertEqual(self.value("SELECT count(*) FROM nvtx_ranges"), "3")
        self.assertIn("a kill would lose", self.json("summary", "run")["warnings"][0])

    def test_what_finds_no_room_is_counted(self):
        def small_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

        done = self.execute(HABITS, "threads", env=self.preloaded(), preexec_fn=small_files)
        self.assertIn("counted as dropped", done.stderr)
        ((complete, dropped),) = self.sql("SELECT complete, dropped FROM processes")
        self.assertEqual(complete, "0")
        self.assertGreater(int(dropped), 0)
        self.assertGreater(int(self.value("SELECT count(*) FROM nvtx_ranges")), 1000)


harness.main()
