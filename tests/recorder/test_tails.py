"""The newest records of a killed process reach its trace, and do not stay in RAM."""

import os
import shutil
import signal
import subprocess
import time

import harness
from harness import WARPTRACE, WORKLOADS, needs

HABITS = WORKLOADS / "host_habits"
NOBODY = ("setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups")
EIGHT_DAYS_S = 8 * 24 * 3600


@needs("nvtx")
class Tails(harness.Case):
    def kill_one(self):
        done = self.execute(
            HABITS, "dies", int(signal.SIGKILL), env=self.preloaded(), status=-signal.SIGKILL
        )
        return done.stdout

    def tails(self):
        return list(self.local.iterdir())

    def read_as(self, owner):
        """As nobody, who may write to the whole trace."""
        if self.execute(*NOBODY, "true", status=None).returncode:
            self.skipTest("needs the right to become another user")
        reader = shutil.copy(WARPTRACE, self.dir)
        self.execute("chmod", "-R", "a+rwX", "run")
        self.execute("chmod", "a+rwx", ".", "local")
        self.execute("chown", "-R", owner, "run")
        return self.execute(*NOBODY, reader, "summary", "run").stdout

    def test_another_user_s_read_destroys_nothing(self):
        expectations = self.kill_one()
        self.assertIn("newest events are missing", self.read_as(os.getuid()))
        self.check_expectations(expectations)
        self.assertEqual(self.tails(), [])

    def test_nor_does_a_read_by_the_log_s_owner_who_cannot_open_the_tail(self):
        expectations = self.kill_one()
        self.assertIn("newest events are missing", self.read_as(65534))
        self.check_expectations(expectations)

    def test_the_next_record_moves_an_orphan_into_its_trace(self):
        expectations = self.kill_one()
        self.record("true", trace="other")
        self.assertEqual(self.tails(), [])
        (self.dir / "run").rename(self.dir / "moved")
        self.check_expectations(expectations, "moved")
        self.assertEqual([path.suffix for path in self.files("*.*", "moved")], [".db"])

    def test_the_next_record_clears_an_orphan_whose_trace_is_gone(self):
        self.kill_one()
        shutil.rmtree(self.dir / "run")
        self.record("true", trace="other")
        self.assertEqual(self.tails(), [])

    def test_a_live_process_keeps_its_tail(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        env = {**self.env, **self.preloaded()}
        with subprocess.Popen([HABITS, "lingers"], cwd=self.dir, env=env, **pipes) as process:
            process.stdout.readline()
            os.utime(self.tails()[0], (0, 0))
            self.record("true", trace="other")
            self.assertEqual(len(self.tails()), 1)

    def test_a_tail_that_names_no_log_is_kept_for_a_week(self):
        tail, other = self.local / f"warptrace-{'0' * 16}.tail", self.local / "other.tail"
        for path in tail, other:
            path.write_bytes(b"WTTAIL 1" + bytes(1 << 16))
        self.record("true")
        self.assertTrue(tail.exists())
        for path in tail, other:
            os.utime(path, (time.time() - EIGHT_DAYS_S,) * 2)
        self.record("true")
        self.assertEqual(self.tails(), [other])


harness.main()
