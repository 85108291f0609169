"""Times a command on a generated trace of 1,024 ranks and 100 million events, under a limit of
1,024 open files and beside a bare scan of the same rows. Needs no GPU, and 10 GB of disk.

Usage: scale.py WARPTRACE DIRECTORY [COMMAND...]

The trace is generated unless the directory exists. The default command is `report`, which must find
the planted problems. The command `mpirun` runs `report` on 16 ranks, and prints rank 0's share of
the processor time. Waiting ranks use some of that time. So after `report`, it also compares rank 0
with the time that `report` has needed alone.
"""

import json
import os
import re
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import generate

WARPTRACE, TRACE = sys.argv[1], Path(sys.argv[2]).resolve()
RANKS = 16
TIME = re.compile(r"(\d+)m([\d.]+)s")
SCANNED_FILES = 32  # the time for all is extrapolated from these


def scan(files):
    """Seconds for all files, and their events."""
    sample, events = files[:: max(1, len(files) // SCANNED_FILES)], 0
    start = time.monotonic()
    for file in sample:
        with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as database:
            for table in generate.EVENT_TABLES:
                events += sum(1 for _ in database.execute(f"SELECT * FROM {table}"))
    factor = len(files) / len(sample)
    return (time.monotonic() - start) * factor, events * factor


def measure(command, launcher=()):
    """The output, seconds, and what it has used."""
    start = time.monotonic()
    arguments = [*launcher, WARPTRACE, command, "--format", "json", TRACE]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return json.loads(output), time.monotonic() - start, usage


def share_of_first_rank(alone):
    """A shell's `times` ends with the user and system time of its children."""
    with tempfile.TemporaryDirectory() as folder:
        wrapper = Path(folder) / "counted"
        wrapper.write_text(f'#!/bin/sh\n"$@"\ntimes > {folder}/$OMPI_COMM_WORLD_RANK\n')
        wrapper.chmod(0o755)
        launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-np", str(RANKS), wrapper]
        output, seconds, _ = measure("report", launcher)
        times = [(Path(folder) / str(rank)).read_text() for rank in range(RANKS)]
    cpu = [sum(60 * int(m) + float(s) for m, s in TIME.findall(text)) for text in times]
    share = cpu[0] / sum(cpu)
    print(f"{RANKS} ranks: {seconds:.0f} s; rank 0 has {share:.0%} of {sum(cpu):.0f} s of CPU")
    check_findings(output)
    if alone:
        report, _, usage = alone
        assert output == report
        share = cpu[0] / (usage.ru_utime + usage.ru_stime)
        print(f"that is {share:.0%} of the CPU of a report alone, whose output is the same")


def check_findings(report):
    found = {(finding["id"], finding["line"]) for finding in report["findings"]}
    assert found >= set(generate.PLANTED.items()), found


def main():
    if not TRACE.exists():
        generate.generate(TRACE, 1024, 10**8, program=WARPTRACE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    files = sorted(TRACE.glob("*.db"))
    commands = sys.argv[3:] or ["report"]
    results = {command: measure(command) for command in commands if command != "mpirun"}
    bare, events = scan(files)
    print(f"generated: {len(files):,} ranks, {events / 1e6:.0f} million events")
    for command, (output, seconds, usage) in results.items():
        cpu = usage.ru_utime + usage.ru_stime
        print(
            f"{command}: {seconds:.0f} s on {len(os.sched_getaffinity(0))} cores "
            f"({cpu:.0f} s of CPU) and {usage.ru_maxrss / 1024:.0f} MiB,"
            f" {seconds / bare:.2f} x a scan from Python"
        )
        if command == "report":
            check_findings(output)
    if "mpirun" in commands:
        share_of_first_rank(results.get("report"))


main()
