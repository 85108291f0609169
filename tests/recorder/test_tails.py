"""The newest records of a killed process reach its trace, and do not stay in RAM."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from harness import WARPTRACE, WORKLOADS, needs

HABITS = WORKLOADS / "host_habits"
NOBODY = ("setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups")
EIGHT_DAYS_S = 8 * 24 * 3600

pytestmark = needs("nvtx")


def kill_one(shell):
    done = shell.execute(
        HABITS, "dies", int(signal.SIGKILL), env=shell.preloaded(), status=-signal.SIGKILL
    )
    return done.stdout


def tails(shell):
    return list(shell.local.iterdir())


def read_as(shell, owner):
    """As nobody, who may write to the whole trace."""
    if shell.execute(*NOBODY, "true", status=None).returncode:
        pytest.skip("needs the right to become another user")
    reader = shutil.copy(WARPTRACE, shell.dir)
    shell.execute("chmod", "-R", "a+rwX", "run")
    shell.execute("chmod", "a+rwx", ".", "local")
    shell.execute("chown", "-R", owner, "run")
    return json.loads(shell.execute(*NOBODY, reader, "summary", "--format=json", "run").stdout)


def test_another_user_s_read_destroys_nothing(shell):
    expectations = kill_one(shell)
    assert "file-skipped" in read_as(shell, os.getuid())["warning_ids"]
    shell.check_expectations(expectations)
    assert tails(shell) == []


def test_nor_does_a_read_by_the_log_s_owner_who_cannot_open_the_tail(shell):
    expectations = kill_one(shell)
    assert "file-skipped" in read_as(shell, 65534)["warning_ids"]
    shell.check_expectations(expectations)


def test_the_next_record_moves_an_orphan_into_its_trace(shell):
    expectations = kill_one(shell)
    shell.record("true", trace="other")
    assert tails(shell) == []
    (shell.dir / "run").rename(shell.dir / "moved")
    shell.check_expectations(expectations, "moved")
    assert [path.suffix for path in shell.files("*.*", "moved")] == [".db"]


def test_the_next_record_clears_an_orphan_whose_trace_is_gone(shell):
    kill_one(shell)
    shutil.rmtree(shell.dir / "run")
    shell.record("true", trace="other")
    assert tails(shell) == []


def test_a_live_process_keeps_its_tail(shell):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = {**shell.env, **shell.preloaded()}
    with subprocess.Popen([HABITS, "lingers"], cwd=shell.dir, env=env, **pipes) as process:
        process.stdout.readline()
        os.utime(tails(shell)[0], (0, 0))
        shell.record("true", trace="other")
        assert len(tails(shell)) == 1


def test_a_tail_that_names_no_log_is_kept_for_a_week(shell):
    tail, other = shell.local / f"warptrace-{'0' * 16}.tail", shell.local / "other.tail"
    for path in tail, other:
        path.write_bytes(b"WTTAIL 1" + bytes(1 << 16))
    shell.record("true")
    assert tail.exists()
    for path in tail, other:
        os.utime(path, (time.time() - EIGHT_DAYS_S,) * 2)
    shell.record("true")
    assert tails(shell) == [other]
