"""What the memory pass costs beside Nsight Compute, and its savings beside the real ones."""

import csv
import io
import json
import statistics
import sys
import tempfile
from pathlib import Path

from timing import timed

import patterns

WORKLOADS, ROUNDS = Path(sys.argv[1]), int(sys.argv[2])
RECORD = ("warptrace", "record", "-o", "trace")


def median_run(command):
    """The last output, and the median seconds."""
    runs = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(timed(folder, command))
    return runs[-1][0], statistics.median(seconds for _, seconds in runs)


def kernels(name, folder):
    program = str(WORKLOADS / name)
    plain = median_run((program, "1"))[1]
    ours = median_run((*RECORD, "--memory", program, "1"))[1]
    table, peer = timed(folder, (*patterns.NCU, program, "1"))
    print(
        f"{name}: plain {plain:.2f} s, warptrace {ours:.2f} s, ncu {peer:.1f} s, "
        f"added {(ours - plain) / (peer - plain):.3f} x ncu"
    )
    timed(folder, (*RECORD, program), (*RECORD, "--memory", program))
    reading = ("warptrace", "coalescing", "--all", "--format", "json", "trace")
    report = json.loads(timed(folder, reading)[0])
    ratios = patterns.ratios(report, csv.DictReader(io.StringIO(table[table.index('"ID"') :])))
    worst = max(ratios, key=lambda key: abs(ratios[key][0] / ratios[key][1] - 1))
    error = abs(ratios[worst][0] / ratios[worst][1] - 1)
    print(f"  {len(report['kernels'])} kernels; furthest from ncu is {worst}, by {error:.2%}")
    for kernel, times in patterns.savings(name, report).items():
        time, predicted, real = (ns / 1e3 for ns in times)
        print(f"  {kernel}: {time:.0f} us, predicted {predicted:.1f}, real {real:.1f}")


def solver(size):
    program = ("warptrace-fdtd", "--backend", "cuda", "--size", size, "--steps", "1000", "--json")
    with tempfile.TemporaryDirectory() as folder:
        timed(folder, (*program, "--steps", "1", "--size", "16"))  # the first start is slow
        (plain, plain_s), (ours, ours_s) = (
            timed(folder, command) for command in (program, (*RECORD, "--memory", *program))
        )
    stepping = json.loads(ours)["seconds"] / json.loads(plain)["seconds"]
    print(f"solver at {size}^3: {ours_s / plain_s:.2f} x in all, {stepping:.2f} x while stepping")


for workload in "cuda_patterns", "cuda_applied":
    with tempfile.TemporaryDirectory() as scratch:
        kernels(workload, scratch)
for cells in "256", "512":
    solver(cells)
