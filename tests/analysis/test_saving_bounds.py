"""What must hold of every saving: on made-up programs that a seed chooses, and on recordings."""

import random
import shutil

import pytest

from altered import change
from analysis.made_program import DTOH, HTOD, LINK_RATE, LOAD, MB, PAGEABLE, PINNED, access, found
from harness import SOURCE, TRACES

SIZES = 8, 5000, 200_000, 20 * MB


def spread(chance, least, most):
    """Each order of magnitude is as likely as the others."""
    return round(least * (most / least) ** chance.random())


def statement(program, chance, line):
    """Returns a function that runs one line of the program."""
    place = [("helper", line), ("main", chance.choice((1, 2)))] if chance.random() < 0.3 else line
    us = spread(chance, 2, 3000)
    buffer = chance.randrange(1, 4)
    copy = chance.choice((HTOD, DTOH)), buffer, chance.choice(SIZES)
    kind = chance.choice((PAGEABLE, PINNED))
    shape = chance.choice(((4096, 256), (4096, 256), (8, 64), (1, 1)))

    def launch():
        program.launch(place, us * chance.uniform(0.8, 1.2), *shape, name=f"kernel{line}")

    def scratch():
        program.allocate(place, buffer)
        launch()
        program.now = max(program.now, program.gpu_free)
        program.allocate(place, buffer, is_free=True)

    def copies():
        for _ in range(20 if copy[2] < 10_000 and line % 2 else 1):
            program.copy(place, *copy, kind=kind, rate=10e9 if kind == PAGEABLE else 50e9)

    return chance.choice(
        (
            launch,
            launch,
            scratch,
            copies,
            copies,
            lambda: program.launch(place, us, beside=True, name=f"beside{line}"),
            lambda: program.wait(place),
            lambda: program.compute(line % 2 and place, us),
            lambda: program.call("cudaDeviceReset", place, max(program.now, program.gpu_free) + us),
        )
    )


def write_program(program, seed):
    chance = random.Random(seed)
    before, body, after = (
        [statement(program, chance, first + line) for line in range(chance.randrange(least, most))]
        for first, least, most in ((10, 0, 3), (20, 2, 8), (30, 0, 3))
    )
    steps = chance.choice((1, 3, 10, 40))
    for run in [*before, *[lambda: program.launch(19, 50), *body] * steps, *after]:
        run()


def check_bounds(report):
    savings = [finding for finding in report["findings"] if finding["saving_ns"] is not None]
    for finding in savings:
        low, saving, high = (finding[f"saving{end}_ns"] for end in ("_low", "", "_high"))
        assert 0 <= low <= saving <= high <= report["wall_ns"], finding
        assert saving <= finding["covered_ns"], finding
        for other in finding["competes_with"]:
            own = report["findings"][other["index"]]["saving_ns"]
            assert max(saving, own) <= other["joint_saving_ns"] <= saving + own, finding
    assert 0 <= report["unexplained_ns"] <= report["steady_ns"]
    return savings


@pytest.mark.parametrize("seed", range(60))
def test_a_made_up_program(shell, program, seed):
    write_program(program, seed)
    report = program.report(shell, "--all")
    gaps = shell.json("gaps", "made-up")
    idle_ns = sum(cause["idle_ns"] for cause in gaps["causes"])
    for finding in check_bounds(report):
        if finding["id"] in ("idle-launch-bound", "idle-allocation"):
            assert finding["saving_ns"] <= idle_ns, finding
        if finding["step_saving_ns"] is not None:
            assert finding["step_saving_ns"] <= report["step_ns"] * 1.05, finding
    assert sum(row["phase_ns"] for row in report["phases"]) == report["wall_ns"]


def test_no_fix_of_the_host_saves_the_time_of_the_kernels(shell, program):
    for _ in range(100):
        program.launch(10, 100)
        program.wait(11)
        program.compute(70, 1000)
    report = program.report(shell)
    (finding,) = found(report, "idle-host-work")
    left_ns = report["steady_ns"] - report["overhead_ns"] - finding["saving_high_ns"]
    assert left_ns == pytest.approx(0.9 * 100 * 100_000, rel=0.01)


def test_pinned_copies_still_take_time(shell, program):
    for _ in range(100):
        program.copy(9, HTOD, 1, 20 * MB, rate=5e9)
        program.launch(10, 5)
    report = program.report(shell)
    (finding,) = found(report, "transfer-pageable")
    pinned_ns = 1e9 * 100 * 20 * MB / LINK_RATE
    assert finding["saving_ns"] < finding["saving_high_ns"] < report["steady_ns"] - 0.45 * pinned_ns


def test_a_coalesced_kernel_still_takes_time(shell, program):
    program.measure(10, [access(20, LOAD, 2**22, 2**32, stride=32)])
    for _ in range(100):
        program.launch(10, 1600)
    report = program.report(shell)
    (finding,) = found(report, "uncoalesced-access")
    at_peak_ns = 1e9 * 100 * 2**22 * 128 / 3e12
    assert (
        finding["saving_ns"] < finding["saving_high_ns"] < report["steady_ns"] - 0.45 * at_peak_ns
    )


def test_the_real_recordings(shell):
    traces = [*TRACES.glob("fdtd-*.db"), *TRACES.glob("ladder-*.db"), TRACES / "crowded.db"]
    assert sum(len(check_bounds(shell.json("report", "--all", trace))) for trace in traces) > 50


def test_a_launch_from_python_has_more_overhead_than_the_calibration_shows(shell):
    recorded = SOURCE / "docs/course/12-pytorch/before.db"
    renamed = shutil.copy(recorded, shell.dir / "renamed.db")
    change(renamed, "UPDATE string SET text = replace(text, 'torch', 'other')")
    overheads = [shell.json("report", file)["overhead_ns"] for file in (recorded, renamed)]
    assert 1.5 < overheads[0] / overheads[1] < 3.5
