"""Text on a terminal: its width, its colour, and the timeline of `gaps`."""

import fcntl
import os
import pty
import re
import shlex
import struct
import subprocess
import termios
import unicodedata
from contextlib import suppress

import harness
from altered import altered
from harness import ANALYZER, TRACES

SOLVER = TRACES / "fdtd-cuda-naive.db"
COLOUR = re.compile("\x1b\\[[0-9;]*m")
LONG_NAMES = """
    UPDATE string
        SET text = replace(text, 'update_strided', printf('%.70c_e\u0301_%.90c', '\u66f4', 'x'));
    UPDATE string SET text = replace(text, 'halo', printf('%.200c', '\U0001f680'));
    UPDATE string SET text = text || printf(' /* %.300c */', '\u754c') WHERE text LIKE '%;';
    UPDATE string SET text = printf('/%.150c', 'd') || text WHERE text LIKE '/%';
    UPDATE stack SET file = printf('/%.150c', 'd') || file;
    UPDATE process SET host = printf('%.120c', 'h'), command = command || printf(' %.140c', 'a');"""


def columns_of(line):
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in COLOUR.sub("", line)
    )


class Terminal(harness.Case):
    def shown(self, width, *arguments, status=0, **env):
        """Both streams, as a terminal of that width gets them."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
        base = {k: v for k, v in self.env.items() if k not in ("COLUMNS", "NO_COLOR")}
        env = {**base, "TERM": "xterm", "LC_ALL": "C.UTF-8", **env}
        command = [str(word) for word in (ANALYZER, *arguments)]
        with subprocess.Popen(
            command, stdout=theirs, stderr=theirs, env=env, cwd=self.dir
        ) as process:
            os.close(theirs)
            text = b""
            with suppress(OSError):
                while more := os.read(ours, 1 << 16):
                    text += more
        os.close(ours)
        self.assertEqual(process.returncode, status, text)
        self.assertNotIn(b"SUMMARY:", text)  # of a sanitizer
        return text.decode().replace("\r\n", "\n")

    def assert_fits(self, width, text):
        self.assertTrue(text)
        self.assertEqual([line for line in text.splitlines() if columns_of(line) > width], [])

    def test_every_command_fits(self):
        odd = altered(self, SOLVER.stem, LONG_NAMES)
        commands = [(name, odd) for name in "report summary coalescing gaps transfers mpi".split()]
        failing = {
            ("check", "--forbid=*", "--max-sectors=1", odd): 1,
            ("gaps", "--kernel", "absent", odd): 2,
            ("model", TRACES / "model-tuned.db"): 2,
        }
        commands += [
            *failing,
            ("report", "--run", "slow", TRACES / "pair-banks.db"),
            ("diff", TRACES / "fdtd-openacc-naive.db", odd),
            ("model", "--sizes", "192^3,224^3,256^3,288^3,320^3", TRACES / "model-tuned.db"),
            ("debug", "--run", "stuck-faulty", TRACES / "faults.db"),
            ("--help",),
            ("sql", odd, "SELECT * FROM kernels LIMIT 3"),
            *((name, "--help") for name in ("record", "check")),
        ]
        for width in 60, 80, 120:
            for command in commands:
                with self.subTest(width=width, command=command):
                    text = self.shown(width, *command, status=failing.get(command, 0))
                    self.assert_fits(width, text)

    def test_columns_overrides_the_terminal_and_serves_a_pipe(self):
        self.assert_fits(50, self.shown(120, "transfers", SOLVER, COLUMNS="50"))
        self.assert_fits(50, self.read("transfers", SOLVER, env={"COLUMNS": "50"}).stdout)
        self.assertEqual(self.shown(70, "mpi", SOLVER, COLUMNS="x"), self.shown(70, "mpi", SOLVER))

    def test_a_narrow_table_loses_no_number(self):
        wide, narrow = (
            re.findall(r"[\d.]+\s+[kMGmun]?[Bs]\b", self.shown(width, "transfers", SOLVER))
            for width in (120, 50)
        )
        self.assertTrue(wide)
        self.assertLessEqual(set(wide), {" ".join(number.split()) for number in narrow})

    def test_a_folded_command_can_still_be_pasted(self):
        wide, narrow = (self.shown(w, "sql", "--help").split("Examples:")[1] for w in (120, 40))
        self.assertNotEqual(narrow, wide)
        self.assertEqual(shlex.split(narrow.replace("\\\n", "")), shlex.split(wide))

    def test_colour_only_where_it_is_welcome(self):
        coloured = self.shown(100, "report", SOLVER)
        self.assertRegex(coloured, COLOUR)
        plain = COLOUR.sub("", coloured)
        self.assertEqual(self.shown(100, "report", SOLVER, NO_COLOR="1"), plain)
        self.assertEqual(self.shown(100, "report", SOLVER, TERM="dumb"), plain)
        self.assertEqual(self.shown(100, "report", SOLVER, NO_COLOR=""), coloured)
        self.assertNotRegex(self.shown(100, "gaps", SOLVER, OMPI_COMM_WORLD_RANK="0"), COLOUR)
        self.assertEqual(self.read("report", SOLVER, env={"COLUMNS": "100"}).stdout, plain)
        for name in "json", "csv":
            self.assertNotIn("\x1b", self.shown(100, "gaps", "--format", name, SOLVER))

    def strips(self, *arguments):
        text = self.read("gaps", *arguments, env={"COLUMNS": "160"}).stdout
        return re.findall(r"GPU \d busy (.*)\n +idle ?(.*)\n", text)

    def test_the_timeline_shows_each_long_gap_with_its_cause(self):
        strips = self.strips(SOLVER)
        self.assertEqual(len(strips), 2)
        for busy, idle in strips:
            gaps = list(re.finditer("h{3,}", idle))
            self.assertEqual(len(gaps), 9)
            for gap in gaps:
                self.assertEqual(busy[(gap.start() + gap.end()) // 2], "_")

    def test_the_timeline_of_a_busy_gpu_is_full(self):
        ((busy, idle),) = self.strips("--run", "slow", TRACES / "pair-structs.db")
        self.assertEqual(set(busy), {"#"})
        self.assertLessEqual(len(idle.strip()), 2)

    def test_the_timeline_zooms_and_suits_the_locale(self):
        self.assertRegex(self.read("gaps", "--time=700ms-720ms", SOLVER).stdout, r"\|700\.0 ms")
        self.assertIn("\u2588", self.shown(80, "gaps", SOLVER))
        self.assertTrue(self.shown(80, "gaps", SOLVER, LC_ALL="C").isascii())


harness.main()
