"""Traces of many ranks or events, which are generated: threads, scratch space and progress."""

import json
import os
import pty
import re
import resource
import select
import signal
import subprocess
import tempfile
from pathlib import Path

import harness
from bench import generate
from harness import TRACES, WARPTRACE
from launchers import waiting

RANKS = 72
FOLDER = tempfile.TemporaryDirectory(prefix="warptrace-test-")
WIDE, LONG = Path(FOLDER.name) / "wide", Path(FOLDER.name) / "long"
REPORT = ("report", "--all", "--format", "json")
ON_DISK = {"WARPTRACE_CACHE_MB": "0"}


def setUpModule():
    generate.generate(WIDE, RANKS, 100_000)
    # Its graph has more than one slab.
    generate.generate(LONG, 8, 1_300_000, with_gpu=False, is_scattered=True)


def tearDownModule():
    FOLDER.cleanup()


def limit(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


class Wide(harness.Case):
    def with_few_files(self, *arguments):
        more = {"preexec_fn": limit(resource.RLIMIT_NOFILE, 32), "env": {"WARPTRACE_THREADS": "2"}}
        return self.execute(WARPTRACE, *arguments, **more).stdout

    def test_the_planted_problems_are_found_with_fewer_files_open_than_ranks(self):
        report = json.loads(self.with_few_files("report", "--format", "json", WIDE))
        self.assertIn(f"ranks 0-{RANKS - 1}: {generate.NOTE}", report["warnings"])
        found = {finding["id"]: finding for finding in report["findings"]}
        self.assertEqual({key: found[key]["line"] for key in generate.PLANTED}, generate.PLANTED)
        heavy = [rank for rank in range(RANKS) if generate.is_heavy(rank)]
        imbalance = found["mpi-imbalance"]
        self.assertEqual(imbalance["ranks"], heavy)
        steps = int(self.value("SELECT count(*) FROM nvtx_ranges WHERE rank = 0", WIDE))
        planted_ns = steps * generate.SURPLUS * generate.US * (1 - len(heavy) / RANKS)
        self.assertAlmostEqual(imbalance["saving_ns"] / planted_ns, 1, delta=0.03)

    def test_the_other_commands_stay_short(self):
        for command in ("summary", "gaps", "mpi"):
            with self.subTest(command):
                printed = self.with_few_files(command, WIDE)
                self.assertRegex(printed, r"least .* \(rank \d+\), median .*, most .* \(rank \d+\)")
                rows = re.findall(r"^ +\d+  ", printed, re.MULTILINE)
                self.assertTrue(0 < len(rows) < RANKS, len(rows))

    def test_a_query_gives_the_same_from_the_files_and_from_their_merge(self):
        self.with_few_files("merge", "-o", "all.db", WIDE)
        for query in (
            "SELECT count(*), count(DISTINCT host) FROM processes",
            "SELECT name, line, count(*), max(end_ns) FROM kernels GROUP BY 1, 2",
            "SELECT count(*) FROM cuda_sync JOIN CUDA_MEMORY USING (id)",
        ):
            with self.subTest(query):
                merged = self.with_few_files("sql", "all.db", query)
                self.assertEqual(self.with_few_files("sql", WIDE, query), merged)
                self.assertRegex(merged, r"\d\d")


class Threads(harness.Case):
    def check(self, program, *arguments):
        wanted = self.execute(WARPTRACE, *arguments, env={"WARPTRACE_THREADS": "1"}).stdout
        self.assertTrue(json.loads(wanted)["findings"])
        found = self.execute(program, *arguments, env={"WARPTRACE_THREADS": "5", **ON_DISK})
        self.assertEqual(found.stdout, wanted)

    def test_findings_depend_neither_on_threads_nor_on_memory(self):
        self.check(harness.ANALYZER, *REPORT, WIDE)
        self.check(WARPTRACE, *REPORT, LONG)

    def test_nor_do_they_where_ranks_share_a_gpu(self):
        self.check(harness.ANALYZER, *REPORT, "--run", "1", TRACES / "pair-staged.db")


class Scratch(harness.Case):
    def start(self, **more):
        env = {**self.env, **ON_DISK, "TMPDIR": str(self.local)}
        command = [WARPTRACE, "report", LONG]
        process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, **more)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        waiting.until(lambda: self.has_scratch(process), "a scratch file")
        return process

    def has_scratch(self, process):
        files = Path(f"/proc/{process.pid}/fd").iterdir()
        try:
            return any(os.readlink(file).startswith(str(self.local)) for file in files)
        except FileNotFoundError:
            return False

    def test_a_killed_command_leaves_no_file(self):
        process = self.start()
        process.kill()
        self.assertEqual(process.wait(), -signal.SIGKILL)
        self.assertEqual(list(self.local.iterdir()), [])

    def test_no_room_is_an_error(self):
        env = {**ON_DISK, "TMPDIR": str(self.local)}
        full = limit(resource.RLIMIT_FSIZE, 1 << 20)
        done = self.execute(WARPTRACE, "report", WIDE, env=env, preexec_fn=full, status=2)
        self.assertRegex(done.stderr, f"scratch file.* {self.local} .*too large; set TMPDIR")
        self.assertEqual((done.stdout, list(self.local.iterdir())), ("", []))

    def test_a_small_trace_needs_none(self):
        self.execute(WARPTRACE, "report", WIDE, env={"TMPDIR": "missing"})
        done = self.execute(
            WARPTRACE, "report", WIDE, env={"TMPDIR": "missing", **ON_DISK}, status=2
        )
        self.assertIn("No such file or directory; set TMPDIR", done.stderr)

    def held_up(self, stderr):
        """Runs a report that takes over a second, however fast the machine is."""
        process = self.start(stderr=stderr)
        process.send_signal(signal.SIGSTOP)
        self.execute("sleep", "1.1")
        process.send_signal(signal.SIGCONT)
        return process

    def test_progress_shows_on_a_terminal_and_is_wiped(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.assertEqual(self.held_up(terminal).wait(), 0)
        self.assertTrue(select.select([screen], [], [], harness.TIMEOUT_S)[0], "nothing was shown")
        self.assertRegex(
            os.read(screen, 65536).decode(), r"^(\rwarptrace: [a-z ]+, \d+% \(\d+ s\) *\r|\r +\r)+$"
        )

    def test_progress_stays_out_of_a_pipe(self):
        self.assertEqual(self.held_up(subprocess.PIPE).communicate()[1], b"")


harness.main()
