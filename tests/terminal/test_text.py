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


def shown(shell, width, *arguments, status=0, **env):
    """Both streams, as a terminal of that width gets them."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    base = {k: v for k, v in shell.env.items() if k not in ("COLUMNS", "NO_COLOR")}
    env = {**base, "TERM": "xterm", "LC_ALL": "C.UTF-8", **env}
    command = [str(word) for word in (ANALYZER, *arguments)]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env, cwd=shell.dir) as process:
        os.close(theirs)
        text = b""
        with suppress(OSError):
            while more := os.read(ours, 1 << 16):
                text += more
    os.close(ours)
    assert process.returncode == status, text
    assert b"SUMMARY:" not in text  # of a sanitizer
    return text.decode().replace("\r\n", "\n")


def assert_fits(width, text):
    assert text
    assert [line for line in text.splitlines() if columns_of(line) > width] == []


def test_every_command_fits(shell):
    odd = altered(shell, SOLVER.stem, LONG_NAMES)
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
            text = shown(shell, width, *command, status=failing.get(command, 0))
            assert_fits(width, text)


def test_columns_overrides_the_terminal_and_serves_a_pipe(shell):
    assert_fits(50, shown(shell, 120, "transfers", SOLVER, COLUMNS="50"))
    assert_fits(50, shell.read("transfers", SOLVER, env={"COLUMNS": "50"}).stdout)
    assert shown(shell, 70, "mpi", SOLVER, COLUMNS="x") == shown(shell, 70, "mpi", SOLVER)


def test_a_narrow_table_loses_no_number(shell):
    wide, narrow = (
        re.findall(r"[\d.]+\s+[kMGmun]?[Bs]\b", shown(shell, width, "transfers", SOLVER))
        for width in (120, 50)
    )
    assert wide
    assert set(wide) <= {" ".join(number.split()) for number in narrow}


def test_a_folded_command_can_still_be_pasted(shell):
    wide, narrow = (shown(shell, w, "sql", "--help").split("Examples:")[1] for w in (120, 40))
    assert narrow != wide
    assert shlex.split(narrow.replace("\\\n", "")) == shlex.split(wide)


def test_colour_only_where_it_is_welcome(shell):
    coloured = shown(shell, 100, "report", SOLVER)
    assert re.search(COLOUR, coloured)
    plain = COLOUR.sub("", coloured)
    assert shown(shell, 100, "report", SOLVER, NO_COLOR="1") == plain
    assert shown(shell, 100, "report", SOLVER, TERM="dumb") == plain
    assert shown(shell, 100, "report", SOLVER, NO_COLOR="") == coloured
    assert not re.search(COLOUR, shown(shell, 100, "gaps", SOLVER, OMPI_COMM_WORLD_RANK="0"))
    assert shell.read("report", SOLVER, env={"COLUMNS": "100"}).stdout == plain
    for name in "json", "csv":
        assert "\x1b" not in shown(shell, 100, "gaps", "--format", name, SOLVER)


def strips_of(shell, *arguments):
    text = shell.read("gaps", *arguments, env={"COLUMNS": "160"}).stdout
    return re.findall(r"GPU \d busy (.*)\n +idle ?(.*)\n", text)


def test_the_timeline_shows_each_long_gap_with_its_cause(shell):
    strips = strips_of(shell, SOLVER)
    assert len(strips) == 2
    for busy, idle in strips:
        gaps = list(re.finditer("h{3,}", idle))
        assert len(gaps) == 10
        for gap in gaps:
            assert busy[(gap.start() + gap.end()) // 2] == "_"


def test_the_timeline_of_a_busy_gpu_is_full(shell):
    ((busy, idle),) = strips_of(shell, "--run", "slow", TRACES / "pair-structs.db")
    assert set(busy) == {"#"}
    assert len(idle.strip()) <= 2


def test_the_timeline_zooms_and_suits_the_locale(shell):
    assert re.search(r"\|700\.0 ms", shell.read("gaps", "--time=700ms-720ms", SOLVER).stdout)
    assert "\u2588" in shown(shell, 80, "gaps", SOLVER)
    assert shown(shell, 80, "gaps", SOLVER, LC_ALL="C").isascii()
