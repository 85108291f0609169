"""What the comments of a program of known kernels promise, beside what a trace of it says."""

import re
from pathlib import Path

NCU = (
    "ncu --section SourceCounters --clock-control none --page raw --csv --print-units base".split()
)
METRICS = {
    "global": "memory_l2_theoretical_sectors_global",
    "shared": "memory_l1_wavefronts_shared",
}
DATA_DEPENDENT = {"gather", "deposit", "table_lookups", "histogram"}
MEMORY_BOUND_SAVING = 0.15  # of the slow kernel's time; less is within the noise of a twin


def marks_of(program):
    """By kernel: (slow or crowded, the pattern or limiter, the fixed twin, the line)."""
    source = (Path(__file__).parent / "workloads" / f"{program}.cu").read_text()
    marks, kernel = {}, None
    for number, line in enumerate(source.splitlines(), 1):
        kernel = (re.match(r"KERNEL (\w+)", line) or (None, kernel))[1]
        if mark := re.search(r"// (slow|crowded): ([a-z -]+), (\w+)$", line):
            marks[kernel] = (*mark.groups(), number)
    return marks


def findings_by_kernel(report):
    found = {}
    for finding in report["findings"]:
        found.setdefault(finding["evidence"]["kernel"], []).append(finding)
    return found


def savings(program, report):
    """By slow kernel: its time, and the predicted and the real saving, in ns for one launch."""
    times = {row["kernel"]: row["kernel_ns"] / row["launches"] for row in report["kernels"]}
    found = findings_by_kernel(report)
    return {
        kernel: (
            times[kernel],
            sum(
                f["evidence"]["kernel_saving_ns"] / f["evidence"]["launches"]
                for f in found.get(kernel, [])
            ),
            times[kernel] - times[fixed],
        )
        for kernel, (_, _, fixed, _) in marks_of(program).items()
    }


def ratios(report, ncu_rows):
    """By kernel and space: actual over ideal, ours and Nsight Compute's.

    Its ideal gives every lane bytes of its own, which is our sectors less their excess.
    """
    sums = {}
    for row in report["accesses"]:
        if row["space"] in METRICS:
            total = sums.setdefault((row["kernel"], row["space"]), [0, 0])
            total[0] += row["sectors"]
            total[1] += row["sectors"] - row["excess_sectors"]
    theirs = {row["Kernel Name"]: row for row in ncu_rows}
    return {
        (kernel, space): (
            actual / ideal,
            float(theirs[kernel][METRICS[space]].replace(",", ""))
            / float(theirs[kernel][METRICS[space] + "_ideal"].replace(",", "")),
        )
        for (kernel, space), (actual, ideal) in sums.items()
    }


def check_ratios(report, ncu_rows):
    for (kernel, space), (ours, theirs) in ratios(report, ncu_rows).items():
        tolerance = 0.1 if kernel in DATA_DEPENDENT else 0.02
        assert abs(ours / theirs - 1) <= tolerance, (kernel, space, ours, theirs)


def check_findings(program, report):
    """Of a report with --all: each marked kernel has its finding, and no other has any."""
    marks, found = marks_of(program), findings_by_kernel(report)
    for kernel, (kind, name, _, line) in marks.items():
        first = found[kernel][0]
        if kind == "slow":
            assert (kernel, first["evidence"]["pattern"], first["line"]) == (kernel, name, line)
        else:
            assert (kernel, first["evidence"]["limiter"]) == (kernel, name)
    assert set(found) - set(marks) == set()
