"""How a process ends is noted, and is the same as untraced."""

import json
import re
import shutil
import signal
import subprocess
import time

import pytest

import harness
from harness import WARPTRACE, WORKLOADS, needs, no_core
from recorder import building

SILENT_S = 10.5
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


def both(shell, *arguments, env=None):
    """Runs a habit untraced and traced, and compares all that can be seen of it."""
    shutil.rmtree(shell.dir / "run", ignore_errors=True)
    plain, traced = (
        shell.execute(HABITS, *arguments, env=more, status=None, preexec_fn=ready_to_die)
        for more in ({}, {**shell.preloaded(), **(env or {})})
    )
    seen = [(done.returncode, done.stdout, done.stderr) for done in (plain, traced)]
    assert seen[1] == seen[0]
    return traced


def check_death(shell, number, *arguments):
    assert both(shell, *arguments).returncode == -number
    for tail in shell.local.iterdir():
        tail.unlink()  # as on another host
    ((name, source),) = shell.sql(ENDING)
    assert (name, source[-7:]) == (number.name, "// dies"), arguments


@needs("nvtx")
class TestEndings:
    @pytest.mark.parametrize("number", FATAL)
    def test_each_fatal_signal_with_its_line(self, shell, number):
        check_death(shell, number, "raises", int(number))

    def test_a_fault_with_its_address(self, shell):
        check_death(shell, signal.SIGSEGV, "faults")
        outcome = shell.json("debug", "run")["outcome"]
        assert (outcome["state"], outcome["first_death"]["function"]) == ("crashed", "faults")
        assert outcome["first_death"]["signal"] == "SIGSEGV"
        assert re.search(r"\b0x8\b", outcome["message"])

    def test_awkward_deaths(self, shell):
        check_death(shell, signal.SIGTERM, "sleeps")
        check_death(shell, signal.SIGABRT, "frees_twice")
        for habit in "ruins_its_stack", "reports_first", "crashes_aside":
            check_death(shell, signal.SIGSEGV, habit)

    def test_a_signal_that_is_handled_or_ignored_is_no_death(self, shell):
        assert both(shell, "recovers").stdout == "recovered\n"
        assert shell.sql("SELECT signal, status FROM endings") == [["", "0"]]

    def test_the_program_sees_no_handler_of_ours(self, shell):
        assert f"{int(signal.SIGSEGV)} 1 0\n" in both(shell, "looks").stdout

    def test_signals_can_be_left_alone(self, shell):
        both(shell, "faults", env={"WARPTRACE_NO_SIGNALS": "1"})
        assert shell.sql(ENDING) == []
        assert shell.json("debug", "run")["ranks"][0]["state"] == "vanished"

    def test_record_vouches_for_sigkill(self, shell):
        done = shell.record(HABITS, "raises", int(signal.SIGKILL), status=-signal.SIGKILL)
        assert "next: warptrace debug run" in done.stderr
        (process,) = shell.json("debug", "run")["ranks"]
        assert process["signal"] == "SIGKILL"

    def test_a_live_process(self, shell):
        command = [WORKLOADS / "host_habits", "lingers"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(
            command, cwd=shell.dir, env={**shell.env, **shell.preloaded()}, **pipes
        ) as process:
            process.stdout.readline()
            told = shell.json("debug", "run")
        assert (told["outcome"]["state"], told["ranks"][0]["pid"]) == ("running", process.pid)

    def test_the_time_that_reading_takes_makes_no_process_silent(self, shell):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = shell.start(WORKLOADS / "host_habits", "lingers", env=shell.preloaded(), **pipes)
        slowly = {"LD_PRELOAD": str(building.library(shell, "slow_import.c"))}
        process.stdout.readline()
        shell.execute(WARPTRACE, "merge", "-o", "merged.db", "run", env=slowly)
        assert shell.json("debug", "merged.db")["outcome"]["state"] == "running"
        told = json.loads(
            shell.execute(WARPTRACE, "debug", "--format=json", "run", env=slowly).stdout
        )
        assert told["ranks"][0]["age_ns"] > 59e9
        assert told["outcome"]["state"] == "running"

    def test_a_stopped_process_is_not_called_dead(self, shell):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = shell.start(WORKLOADS / "host_habits", "lingers", env=shell.preloaded(), **pipes)
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        time.sleep(SILENT_S)
        outcome = shell.json("debug", "run")["outcome"]
        assert (outcome["state"], outcome["first_death"]) == ("silent", None)
        assert f"-p {process.pid}" in outcome["message"]


@needs("openacc")
class TestConstructs:
    def test_the_one_that_is_open(self, shell):
        command = (WORKLOADS / "acc_faults", "spinning", "faulty")
        shell.record(*command, env={"ACC_DEVICE_TYPE": "host"}, status=-signal.SIGALRM)
        (event,) = shell.json("debug", "run")["groups"][0]["threads"][0]["acc_events"]
        source = (harness.SOURCE / "tests" / "workloads" / "acc_faults.c").read_text().splitlines()
        assert event["kind"] == "compute_construct"
        assert "spinning: construct" in source[event["line"] - 1]
