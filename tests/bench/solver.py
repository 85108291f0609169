"""The solver's speed in an empty box and on real scenes, and its ladder of stages.

Usage: solver.py WORKLOADS speed|scenes
       solver.py WORKLOADS ladder [DIRECTORY]

The directory keeps the traces of the ladder.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from timing import timed

import ladder

EXAMPLES = Path(__file__).resolve().parents[2] / "fdtd-app/examples"
ROUNDS = 3
# Enough steps for the wave to fill most of the box, since zeros may be quicker to move.
LARGE = ("--size", "512", "--steps", "800", "--time-copy")
VARIANTS = [
    *(("cuda", stage, "fp32") for stage in ("tuned", "unfused", "overlap", "tiled")),
    ("cuda", "tuned", "fp64"),
    ("cuda", "unfused", "fp64"),
    *(("openacc", stage, "fp32") for stage in ("tuned", "overlap", "tiled")),
]


def solve(folder, *flags, launcher=()):
    return json.loads(timed(folder, (*launcher, "warptrace-fdtd", "--json", "--quiet", *flags))[0])


def speed(folder):
    for backend, stage, precision in VARIANTS:
        flags = ("--backend", backend, "--stage", stage, "--precision", precision)
        result = solve(folder, *LARGE, *flags)
        rate, copy = result["gcells_per_second"], result["copy_gb_per_second"]
        print(
            f"{backend} {stage} {precision}: {rate:.1f} Gcells/s in {result['bytes_per_cell']:.1f} "
            f"bytes a cell; a copy moves {copy:.0f} GB/s, or {copy / rate:.1f} bytes a cell",
            flush=True,
        )


def scenes(folder):
    flags = ("--backend", "cuda", "--size", "384")
    empty = solve(folder, *flags, "--steps", "800")["gcells_per_second"]
    print(f"empty box: {empty:.1f} Gcells/s")
    for scene in EXAMPLES / "mie-sphere.ini", EXAMPLES / "gold-sphere.ini":
        rate = solve(folder, scene, *flags)["gcells_per_second"]
        print(f"{scene.name}: {rate:.1f} Gcells/s, or {rate / empty:.2f} of the empty box")


def climb(folder, backend, ranks, kept):
    launcher = ("mpirun", "-np", str(ranks)) if ranks > 1 else ()
    for stage in ladder.CUDA:
        flags = ladder.arguments(backend, stage, ranks)
        name = f"ladder-{backend}-{ranks}-{stage}"
        job = (*launcher, "warptrace-fdtd", *flags)
        timed(
            folder,
            ("warptrace", "record", "-o", name, "--", *job),
            ("warptrace", "record", "-o", name, "--memory", "--", *job),
            ("warptrace", "merge", "-o", kept / f"{name}.db", name),
        )
        report = json.loads(timed(folder, ("warptrace", "report", "--format", "json", name))[0])
        first = [
            f"{f['id']} at {Path(f['file']).name}:{f['line']}, "
            f"{f['saving_ns'] / report['steady_ns']:.0%}"
            for f in report["findings"]
            if f["saving_ns"]
        ]
        runs = (
            solve(folder, *flags, launcher=launcher) for _ in range(ROUNDS if ranks == 1 else 1)
        )
        step_ms = statistics.median(1e3 * run["seconds"] / run["steps"] for run in runs)
        print(
            f"{name}: {step_ms:.3g} ms a step; {'; '.join(first[:2]) or 'no finding'}", flush=True
        )


with tempfile.TemporaryDirectory() as scratch:
    if sys.argv[2] == "speed":
        speed(scratch)
    elif sys.argv[2] == "scenes":
        scenes(scratch)
    else:
        for chosen in ("cuda", 1), ("cuda", 2), ("openacc", 1):
            climb(scratch, *chosen, Path([*sys.argv[3:], scratch][0]).resolve())
