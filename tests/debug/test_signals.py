"""How a process ends is noted, and is the same as untraced."""

import shutil
import signal
import subprocess

import harness
from harness import WORKLOADS, needs, no_core

HABITS = WORKLOADS / "signal_habits"
ENDING = "SELECT signal, source FROM endings e LEFT JOIN frames f "
ENDING += "ON f.stack_id = e.stack_id AND f.line = e.line AND f.is_user LIMIT 1"
FATAL = [
    signal.Signals[f"SIG{name}"]
    for name in "HUP INT QUIT ILL TRAP ABRT BUS FPE USR1 SEGV USR2 ALRM TERM XCPU SYS".split()
]


def ready_to_die():
    """A test that runs in the background or under nohup inherits ignored signals."""
    no_core()
    for number in FATAL:
        signal.signal(number, signal.SIG_DFL)


@needs("nvtx")
class Endings(harness.Case):
    def both(self, *arguments, env=None):
        """Runs a habit untraced and traced, and compares all that can be seen of it."""
        shutil.rmtree(self.dir / "run", ignore_errors=True)
        plain, traced = (
            self.execute(HABITS, *arguments, env=more, status=None, preexec_fn=ready_to_die)
            for more in ({}, {**self.preloaded(), **(env or {})})
        )
        seen = [(done.returncode, done.stdout, done.stderr) for done in (plain, traced)]
        self.assertEqual(seen[1], seen[0])
        return traced

    def check_death(self, number, *arguments):
        self.assertEqual(self.both(*arguments).returncode, -number)
        for tail in self.local.iterdir():
            tail.unlink()  # as on another host
        ((name, source),) = self.sql(ENDING)
        self.assertEqual((name, source[-7:]), (number.name, "// dies"), arguments)

    def test_each_fatal_signal_with_its_line(self):
        for number in FATAL:
            self.check_death(number, "raises", int(number))

    def test_a_fault_with_its_address(self):
        self.check_death(signal.SIGSEGV, "faults")
        outcome = self.json("debug", "run")["outcome"]
        self.assertEqual(
            (outcome["state"], outcome["first_death"]["function"]), ("crashed", "faults")
        )
        self.assertIn("SIGSEGV at address 0x8", outcome["message"])

    def test_awkward_deaths(self):
        self.check_death(signal.SIGTERM, "sleeps")
        self.check_death(signal.SIGABRT, "frees_twice")
        for habit in "ruins_its_stack", "reports_first", "crashes_aside":
            self.check_death(signal.SIGSEGV, habit)

    def test_a_signal_that_is_handled_or_ignored_is_no_death(self):
        self.assertEqual(self.both("recovers").stdout, "recovered\n")
        self.assertEqual(self.sql("SELECT signal, status FROM endings"), [["", "0"]])

    def test_the_program_sees_no_handler_of_ours(self):
        self.assertIn(f"{int(signal.SIGSEGV)} 1 0\n", self.both("looks").stdout)

    def test_signals_can_be_left_alone(self):
        self.both("faults", env={"WARPTRACE_NO_SIGNALS": "1"})
        self.assertEqual(self.sql(ENDING), [])
        self.assertEqual(self.json("debug", "run")["ranks"][0]["state"], "vanished")

    def test_record_vouches_for_sigkill(self):
        done = self.record(HABITS, "raises", int(signal.SIGKILL), status=-signal.SIGKILL)
        self.assertIn("next: warptrace debug run", done.stderr)
        (process,) = self.json("debug", "run")["ranks"]
        self.assertEqual(process["signal"], "SIGKILL")

    def test_a_live_process(self):
        command = [WORKLOADS / "host_habits", "lingers"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(
            command, cwd=self.dir, env={**self.env, **self.preloaded()}, **pipes
        ) as process:
            process.stdout.readline()
            told = self.json("debug", "run")
        self.assertEqual(
            (told["outcome"]["state"], told["ranks"][0]["pid"]), ("running", process.pid)
        )


@needs("openacc")
class Constructs(harness.Case):
    def test_the_one_that_is_open(self):
        command = (WORKLOADS / "acc_faults", "spinning", "faulty")
        self.record(*command, env={"ACC_DEVICE_TYPE": "host"}, status=-signal.SIGALRM)
        (event,) = self.json("debug", "run")["groups"][0]["threads"][0]["acc_events"]
        source = (harness.SOURCE / "tests" / "workloads" / "acc_faults.c").read_text().splitlines()
        self.assertEqual(event["kind"], "compute_construct")
        self.assertIn("spinning: construct", source[event["line"] - 1])


harness.main()
