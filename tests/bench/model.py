"""Sets what `warptrace model` predicts for the solver beside untraced runs.

Usage: model.py WORKLOADS here [DIRECTORY]
       model.py WORKLOADS elsewhere DIRECTORY

`here` records small runs, and predicts larger sizes on this GPU and more ranks on its host. The
directory keeps the traces, and the times in model.csv. `elsewhere` predicts this GPU from such a
directory of another, and from this one's copy bandwidth.
"""

import csv
import json
import sys
import tempfile
from pathlib import Path

from timing import timed

FITTED = (192, 224, 256, 288, 320)
PREDICTED = (512, 768)
STAGES = ("tuned", "unfused")
CPU_SIZE, CPU_RANKS, CPU_PREDICTED = 192, (1, 2, 4), 8


def job(size, ranks, *flags):
    launcher = ("mpirun", "-np", str(ranks)) if ranks > 1 else ()
    return (*launcher, "warptrace-fdtd", "--json", "--quiet", "--size", str(size), *flags)


def record(folder, file, jobs):
    recordings = (("warptrace", "record", "-o", file.stem, "--", *one) for one in jobs)
    timed(folder, *recordings, ("warptrace", "merge", "--run", "all", "-o", file, file.stem))


def compare(folder, file, sizes, result, *options):
    size, ranks = result["size"], result["ranks"]
    listed = ",".join(f"{fitted}^3" for fitted in sizes)
    wanted = ("--sizes", listed, "--size", f"{size}^3", "--ranks", str(ranks), *options)
    answer = json.loads(timed(folder, ("warptrace", "model", "--format", "json", *wanted, file))[0])
    measured = round(1e9 * result["seconds"] / result["steps"])
    print(
        f"{file.stem} at {size}^3 on {ranks} x {result['device']}: predicted "
        f"{answer['step_ns'] / 1e6:.3g} ms a step, measured {measured / 1e6:.3g}, "
        f"{answer['step_ns'] / measured - 1:+.1%}; fit error {answer['fit_error']:.1%}",
        *options,
        flush=True,
    )
    return file.name, listed, size, ranks, measured


def on_gpu(folder, kept, records):
    for stage in STAGES:
        file, flags = kept / f"model-{stage}.db", ("--backend", "cuda", "--stage", stage)
        if records:
            record(folder, file, [job(size, 1, *flags, "--steps", "40") for size in FITTED])
        for size in PREDICTED:
            result = json.loads(
                timed(folder, job(size, 1, *flags, "--steps", "200", "--time-copy"))[0]
            )
            rate = ("--memory-bandwidth", f"{result['copy_gb_per_second']:.0f}GB/s")
            yield compare(folder, file, FITTED, result, *(() if records else rate))


def on_cpu(folder, kept):
    file = kept / "model-cpu.db"
    record(folder, file, [job(CPU_SIZE, ranks, "--steps", "40") for ranks in CPU_RANKS])
    result = json.loads(timed(folder, job(CPU_SIZE, CPU_PREDICTED, "--steps", "40"))[0])
    return compare(folder, file, [CPU_SIZE], result)


with tempfile.TemporaryDirectory() as scratch:
    directory, is_here = Path([*sys.argv[3:], scratch][0]).resolve(), sys.argv[2] == "here"
    rows = list(on_gpu(scratch, directory, is_here))
    if is_here:
        rows.append(on_cpu(scratch, directory))
        with open(directory / "model.csv", "w") as table:
            header = ("trace", "sizes", "size", "ranks", "step_ns")
            csv.writer(table, lineterminator="\n").writerows([header, *rows])
