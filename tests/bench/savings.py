"""Records each slow and fixed twin, times them untraced, and prints predicted beside real savings.

Usage: savings.py WORKLOADS [DIRECTORY [NAME]...]

The directory keeps the traces, and the times in pairs.csv.
"""

import csv
import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

from timing import timed

import pairs

WORKLOADS = Path(sys.argv[1])


def measure(program, folder, kept):
    file = kept / f"pair-{program.name}.db"
    merge = ("warptrace", "merge", "--run", "all", "-o", file, "trace")
    timed(folder, *program.recordings(WORKLOADS, "trace"), merge)
    if not program.marks:
        return None
    output, _ = timed(folder, program.command(WORKLOADS, "compare"))
    slow, fixed = (round(1e9 * float(time)) for time in re.findall(r"result (\S+)", output))
    report = timed(folder, ("warptrace", "report", "--run", "slow", "--format", "json", file))[0]
    report = json.loads(report)
    predicted = pairs.predicted_ns(program, report)
    error = predicted / (slow - fixed) - 1
    top = [*pairs.places(report), ("nothing",)][0]
    print(
        f"{program.name}: {top[0]} comes first{'' if top == program.marks[0] else ', WRONGLY'}, "
        f"{slow / 1e6:.1f} ms, predicted {predicted / 1e6:.1f}, real {(slow - fixed) / 1e6:.1f}, "
        f"{error:+.0%}",
        flush=True,
    )
    return program.name, slow, fixed, abs(error)


def main(kept):
    rows = []
    for name in sys.argv[3:] or pairs.PROGRAMS:
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(measure(pairs.PROGRAMS[name], scratch, kept))
    rows = list(filter(None, rows))
    with open(kept / "pairs.csv", "w") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [("name", "slow_ns", "fixed_ns"), *(row[:3] for row in rows)]
        )
    errors = [row[3] for row in rows] or [0]
    print(f"median error {statistics.median(errors):.0%}, worst {max(errors):.0%}")


with tempfile.TemporaryDirectory() as spare:
    main(Path(sys.argv[2] if len(sys.argv) > 2 else spare).resolve())
