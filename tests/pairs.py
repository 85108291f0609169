"""The twins of tests/workloads/pairs.h: how to record them, and what must be said of them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from peers import cuda_aware_mpirun

FOLDER = Path(__file__).parent / "workloads"
RANKS = {
    "cuda_problems.cu": 0,
    "cuda_transfers.cu": 0,
    "acc_problems.c": 0,
    "mpi_problems.c": 4,
    "mpi_gpu_problems.cu": 2,
}
MEMORY_IDS = {"uncoalesced-access", "bank-conflict"}


@dataclass
class Program:
    name: str
    source: str
    marks: list = field(default_factory=list)  # (finding, line): the planted one, then the other

    @property
    def planted(self):
        return self.marks[0][0] if self.marks else None

    def command(self, workloads, twin, wrapper=()):
        words = [*wrapper, workloads / Path(self.source).stem, self.name, twin]
        if self.planted == "transfer-mpi-staging":
            return [*cuda_aware_mpirun(2), *words]
        ranks = RANKS[self.source]
        return ["mpirun", "-np", str(ranks), *words] if ranks else words

    def recordings(self, workloads, trace):
        """The commands that record it, into runs that are called slow and fixed."""
        for twin in ("slow", "fixed") if self.marks else ("slow",):
            hashed = ["--hash-transfers"] if self.name == "resent" else []
            passes = [[twin, *hashed]]
            if self.planted in MEMORY_IDS or self.name == "computing":
                passes.append([f"{twin}-memory", "--memory"])
            for flags in passes:
                record = ["warptrace", "record", "-o", trace, "--run", *flags, "--"]
                yield self.command(workloads, twin, record)


def read_programs():
    for source in RANKS:
        text = (FOLDER / source).read_text()
        programs = {name: Program(name, source) for name in re.findall(r"CHOICE\((\w+)\)", text)}
        for number, line in enumerate(text.splitlines(), 1):
            if mark := re.search(r"// ([\w, ]+?)( too)?: ([a-z-]+)$", line):
                for name in mark[1].split(", "):
                    programs[name].marks.insert(1 if mark[2] else 0, (mark[3], number))
        yield from programs.values()


PROGRAMS = {program.name: program for program in read_programs()}
PAIRS = [program for program in PROGRAMS.values() if program.marks]
HEALTHY = [program for program in PROGRAMS.values() if not program.marks]


def places(report):
    return [(finding["id"], finding["line"]) for finding in report["findings"]]


def predicted_ns(program, slow):
    """The saving of the problem that the twin fixes, or 0 if it was not found."""
    savings = (f["saving_ns"] for f in slow["findings"] if (f["id"], f["line"]) == program.marks[0])
    return next(savings, 0) or 0


def check_pair(program, slow, fixed):
    assert places(slow)[:1] == program.marks[:1]
    assert Path(slow["findings"][0]["file"]).name == program.source
    untraced_ns = slow["steady_ns"] - slow["overhead_ns"]
    assert slow["findings"][0]["saving_ns"] > 0.1 * untraced_ns
    assert slow["findings"][0]["saving_ns"] < slow["wall_ns"]
    assert program.marks[0] not in places(fixed)
    for other in program.marks[1:]:
        assert other in places(slow)
        assert other in places(fixed)


def check_healthy(report):
    for finding in report["findings"]:
        assert (finding["saving_ns"] or 0) < 0.05 * report["steady_ns"], finding
