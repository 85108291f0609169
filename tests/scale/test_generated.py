"""Traces of many ranks or events, which are generated: threads, scratch space and progress."""

import json
import os
import pty
import re
import resource
import select
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

import harness
from bench import generate
from harness import TRACES, WARPTRACE
from launchers import waiting

RANKS = 72
REPORT = ("report", "--all", "--format", "json")
ON_DISK = {"WARPTRACE_CACHE_MB": "0"}


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    trace = tmp_path_factory.mktemp("generated") / "wide"
    generate.generate(trace, RANKS, 100_000)
    yield trace
    shutil.rmtree(trace)


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """Its graph has more than one slab."""
    trace = tmp_path_factory.mktemp("generated") / "long"
    generate.generate(trace, 8, 1_300_000, with_gpu=False, is_scattered=True)
    yield trace
    shutil.rmtree(trace)


def limit(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


def with_few_files(shell, *arguments):
    more = {"preexec_fn": limit(resource.RLIMIT_NOFILE, 32), "env": {"WARPTRACE_THREADS": "2"}}
    return shell.execute(WARPTRACE, *arguments, **more).stdout


class TestWide:
    def test_the_planted_problems_are_found_with_fewer_files_open_than_ranks(self, shell, wide):
        report = json.loads(with_few_files(shell, "report", "--format", "json", wide))
        assert f"ranks 0-{RANKS - 1}: {generate.NOTE}" in report["warnings"]
        found = {finding["id"]: finding for finding in report["findings"]}
        assert {key: found[key]["line"] for key in generate.PLANTED} == generate.PLANTED
        heavy = [rank for rank in range(RANKS) if generate.is_heavy(rank)]
        imbalance = found["mpi-imbalance"]
        assert imbalance["ranks"] == heavy
        steps = int(shell.value("SELECT count(*) FROM nvtx_ranges WHERE rank = 0", wide))
        planted_ns = steps * generate.SURPLUS * generate.US * (1 - len(heavy) / RANKS)
        assert imbalance["saving_ns"] / planted_ns == pytest.approx(1, abs=0.03)

    @pytest.mark.parametrize("command", ["summary", "gaps", "mpi"])
    def test_the_other_commands_stay_short(self, shell, command, wide):
        printed = with_few_files(shell, command, wide)
        assert re.search(r"least .* \(rank \d+\), median .*, most .* \(rank \d+\)", printed)
        rows = re.findall(r"^ +\d+  ", printed, re.MULTILINE)
        assert 0 < len(rows) < RANKS, len(rows)

    def test_a_query_gives_the_same_from_the_files_and_from_their_merge(self, shell, wide):
        with_few_files(shell, "merge", "-o", "all.db", wide)
        for query in (
            "SELECT count(*), count(DISTINCT host) FROM processes",
            "SELECT name, line, count(*), max(end_ns) FROM kernels GROUP BY 1, 2",
            "SELECT count(*) FROM synchronization JOIN ALLOCATION USING (id)",
        ):
            merged = with_few_files(shell, "sql", "all.db", query)
            assert with_few_files(shell, "sql", wide, query) == merged
            assert re.search(r"\d\d", merged)


def check(shell, program, *arguments):
    wanted = shell.execute(WARPTRACE, *arguments, env={"WARPTRACE_THREADS": "1"}).stdout
    assert json.loads(wanted)["findings"]
    found = shell.execute(program, *arguments, env={"WARPTRACE_THREADS": "5", **ON_DISK})
    assert found.stdout == wanted


class TestThreads:
    def test_findings_depend_neither_on_threads_nor_on_memory(self, shell, wide, long):
        check(shell, harness.ANALYZER, *REPORT, wide)
        check(shell, WARPTRACE, *REPORT, long)

    def test_nor_do_they_where_ranks_share_a_gpu(self, shell):
        check(shell, harness.ANALYZER, *REPORT, "--run", "1", TRACES / "pair-staged.db")


def start(shell, long, **more):
    env = {**shell.env, **ON_DISK, "TMPDIR": str(shell.local)}
    command = [WARPTRACE, "report", long]
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, **more)
    shell.at_end(process.wait)
    shell.at_end(process.kill)
    waiting.until(lambda: has_scratch(shell, process), "a scratch file")
    return process


def has_scratch(shell, process):
    files = Path(f"/proc/{process.pid}/fd").iterdir()
    try:
        return any(os.readlink(file).startswith(str(shell.local)) for file in files)
    except FileNotFoundError:
        return False


def held_up(shell, long, stderr):
    """Runs a report that takes over a second, however fast the machine is."""
    process = start(shell, long, stderr=stderr)
    process.send_signal(signal.SIGSTOP)
    shell.execute("sleep", "1.1")
    process.send_signal(signal.SIGCONT)
    return process


class TestScratch:
    def test_a_killed_command_leaves_no_file(self, shell, long):
        process = start(shell, long)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        assert list(shell.local.iterdir()) == []

    def test_no_room_is_an_error(self, shell, wide):
        env = {**ON_DISK, "TMPDIR": str(shell.local)}
        full = limit(resource.RLIMIT_FSIZE, 1 << 20)
        done = shell.execute(WARPTRACE, "report", wide, env=env, preexec_fn=full, status=2)
        assert re.search(f"scratch file.* {shell.local} .*too large; set TMPDIR", done.stderr)
        assert (done.stdout, list(shell.local.iterdir())) == ("", [])

    def test_a_small_trace_needs_none(self, shell, wide):
        shell.execute(WARPTRACE, "report", wide, env={"TMPDIR": "missing"})
        done = shell.execute(
            WARPTRACE, "report", wide, env={"TMPDIR": "missing", **ON_DISK}, status=2
        )
        assert "No such file or directory; set TMPDIR" in done.stderr

    def test_progress_shows_on_a_terminal_and_is_wiped(self, shell, long):
        screen, terminal = pty.openpty()
        shell.at_end(os.close, screen)
        process = held_up(shell, long, terminal)
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with EIO
            while select.select([screen], [], [], harness.TIMEOUT_S)[0] and (
                more := os.read(screen, 4096)
            ):
                shown += more
        assert process.wait(harness.TIMEOUT_S) == 0
        assert re.search(r"^(\rwarptrace: [a-z ]+, \d+% \(\d+ s\) *\r|\r +\r)+$", shown.decode())

    def test_progress_stays_out_of_a_pipe(self, shell, long):
        assert held_up(shell, long, subprocess.PIPE).communicate()[1] == b""
