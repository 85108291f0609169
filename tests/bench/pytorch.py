"""Runs a launch-bound loop of PyTorch plain, under warptrace and under nsys, in turns. Both tools
record the Python line of each launch."""

import re
import statistics
import sys
import tempfile
from pathlib import Path

from timing import timed

from peers import find_nsys

PROGRAM = (sys.executable, Path(__file__).resolve().parents[1] / "workloads/bench_inference.py")
NSYS = find_nsys() or sys.exit("nsys was not found")
WRAPPERS = (
    (),
    ("warptrace", "record", "-o", "trace", "--"),
    (NSYS, "profile", "-t", "cuda", "--cudabacktrace=kernel:0", "--python-backtrace=cuda"),
)


def measure(wrapper):
    with tempfile.TemporaryDirectory() as folder:
        return float(re.search(r"result (\S+)", timed(folder, (*wrapper, *PROGRAM))[0])[1])


rounds = [[measure(wrapper) for wrapper in WRAPPERS] for _ in range(int(sys.argv[2]))]
plain, ours, peer = map(statistics.median, zip(*rounds))
print(
    f"ms per step: plain {plain:.4g}, warptrace {ours / plain - 1:+.0%}, "
    f"nsys {peer / plain - 1:+.0%}; added {(ours - plain) / (peer - plain):.2f} x nsys"
)
