"""The GPU twins of tests/workloads/faults.h: how to record them.

As a program it records faults.db into the current directory, given that of the workloads.
A run is named after its program and twin, and a memory pass has -memory behind that."""

import shutil
import subprocess
import sys
from pathlib import Path

TIMELINE, MEMORY = ("",), ("-memory",)
PROGRAMS = [
    ("cuda_faults", TIMELINE, "ignored checked late asserting polling leaking keeping exhausted"),
    ("cuda_faults", TIMELINE, "endless"),
    ("cuda_bounds", MEMORY, "overrun underrun stale replayed unusual"),
    ("cuda_bounds", TIMELINE + MEMORY, "wild"),
    ("acc_faults", TIMELINE, "entering"),
    ("acc_faults", MEMORY, "beyond"),
    ("mpi_gpu_faults", TIMELINE, "stuck"),
]


def runs(twin):
    for program, passes, names in PROGRAMS:
        for name in names.split():
            for suffix in passes:
                yield program, name, f"{name}-{twin}{suffix}"


def record(warptrace, workloads, folder):
    for twin in "faulty", "fixed":
        for program, name, run in runs(twin):
            flags = ["--run", run, *["--memory"] * run.endswith("-memory")]
            launcher = ["mpirun", "-np", "3"] if program.startswith("mpi") else []
            command = [*launcher, workloads / program, name, twin]
            recording = [warptrace, "record", "-o", "faults", *flags, "--", *command]
            subprocess.run(recording, cwd=folder, check=twin == "fixed", capture_output=True)
    merging = [warptrace, "merge", "--run", "all", "-o", "faults.db", "faults"]
    subprocess.run(merging, cwd=folder, check=True, capture_output=True)
    shutil.rmtree(folder / "faults")
    return folder / "faults.db"


def mark(place):
    """The comment on a finding's or a mention's line."""
    return place["source"].partition("// ")[2]


if __name__ == "__main__":
    record("warptrace", Path(sys.argv[1]).resolve(), Path.cwd())
