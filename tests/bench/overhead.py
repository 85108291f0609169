"""Runs each program plain, under warptrace and under nsys, in turns, and prints the medians."""

import collections
import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

from timing import timed

from peers import find_nsys

WORKLOADS, ROUNDS = Path(sys.argv[1]), int(sys.argv[2])
NSYS = find_nsys() or sys.exit("nsys was not found")
RECORD = ("warptrace", "record", "-o", "trace", "--")
samples = collections.defaultdict(list)


def result(output):
    return float(re.search(r"result (\S+)", output)[1])


def profile(api):
    return (NSYS, "profile", "-t", api, "-s", "none", "--cpuctxsw", "none", "-o", "peer")


def launches(folder):
    program = str(WORKLOADS / "bench_launches")
    export = (NSYS, "export", "-t", "sqlite", "-o", "peer.sqlite", "peer.nsys-rep")
    for tool, commands in (
        ("plain", [(program,)]),
        ("ours", [(*RECORD, program), ("warptrace", "report", "trace")]),
        ("peer", [(*profile("cuda"), program), export, (NSYS, "analyze", "peer.sqlite")]),
    ):
        output, seconds = timed(folder, *commands)
        samples["us per launch", tool].append(result(output))
        samples["s from start to report", tool].append(seconds)
    ours = sum(file.stat().st_size for file in folder.rglob("*.db"))
    for tool, size in (
        ("plain", 0),
        ("ours", ours),
        ("peer", (folder / "peer.sqlite").stat().st_size),
    ):
        samples["MB of SQLite", tool].append(size / 1e6)


def launches_alone(folder):
    for tool, wrapper in ("plain", ()), ("ours", RECORD), ("peer", profile("cuda")):
        output, _ = timed(folder, (*wrapper, WORKLOADS / "bench_launches"))
        samples["us per launch", tool].append(result(output))


def messages(folder):
    for tool, wrapper in ("plain", ()), ("ours", RECORD), ("peer", profile("mpi")):
        output, _ = timed(folder, (*wrapper, "mpirun", "-np", "2", WORKLOADS / "bench_messages"))
        samples["us per MPI message", tool].append(result(output))


def solver(folder):
    program = ("warptrace-fdtd", "--backend", "cuda", "--size", "512", "--steps", "200", "--json")
    for tool, wrapper in ("plain", ()), ("ours", RECORD):
        output, _ = timed(folder, (*wrapper, *program))
        samples["s of the solver", tool].append(json.loads(output)["seconds"])


for round_number in range(3 * ROUNDS):  # a launch's cost is small and noisy, so it gets more
    for measure in (launches, messages, solver) if round_number < ROUNDS else (launches_alone,):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch))

median = {key: statistics.median(values) for key, values in samples.items()}
for what in dict.fromkeys(what for what, _ in samples):
    plain, ours, peer = (median.get((what, tool)) for tool in ("plain", "ours", "peer"))
    if peer:
        verdict = f"nsys {peer:.4g}, added {(ours - plain) / (peer - plain):.2f} x nsys"
    else:
        verdict = f"slowdown {ours / plain - 1:.2%}"
    print(f"{what}: plain {plain:.4g}, warptrace {ours:.4g}, {verdict}")
