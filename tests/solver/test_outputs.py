"""What a run writes and shows."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness import SOLVER, TIMEOUT_S, needs
from solver.running import Run, changed, launch, peak, quick_start

POINT = (0.2, -0.1, 0.3)  # a node of the grid
SCENE = """
[grid]
size = 1.6 1.8 2
cell = 0.1
[boundary]
layers = 3
[run]
steps = 100
[material glass]
index = 1.2
[box]
material = glass
center = 0.3 0 0.3
size = 0.3 0.3 0.3
[dipole]
center = -0.13 0.11 0.02
component = ez
wavelength = 1.2 20
[probe Near Glass]
center = 0.2 -0.1 0.3
[snapshot whole]
every = 6.67 fs
[snapshot slice]
center = 0 -0.1 0.2
size = inf 0 0.6
"""
FLUX = "[flux]\nsize = 0.8 0.8 0.8\n"


@needs("inih")
class TestFiles:
    def test_snapshots_hold_what_a_probe_saw(self, shell):
        run = Run(shell, SCENE, may_warn=True)  # it ends while the pulse is on
        probe = run.table("near_glass")
        assert list(probe) == ["time_fs", "ex", "ey", "ez", "hx", "hy", "hz"]
        assert len(probe["time_fs"]) == 100
        frames = run.frames("whole") + run.frames("slice")
        assert [frame.size for frame in frames] == 3 * [[16, 18, 20]] + [[16, 1, 7]]
        for frame, step in zip(frames, (40, 80, 100, 100)):
            assert frame.time_fs == pytest.approx(step * 0.05 / 0.299792458, abs=5e-7)
            assert frame.time_fs == pytest.approx(probe["time_fs"][step - 1], abs=5e-7)
            for name in "EH":
                wanted = [probe[name.lower() + axis][step - 1] for axis in "xyz"]
                assert peak(wanted) > 0
                for a, b in zip(frame.at(name, POINT), wanted):
                    assert a == pytest.approx(b, abs=1e-6 * peak(wanted))
            assert frame.at("material", POINT) == [2]
            assert frame.at("material", (0.1, -0.1, 0.3)) == [0]

    def test_the_rows_of_a_spectrum(self, shell):
        def table(band):
            return Run(shell, f"{SCENE}{FLUX}{band}\npoints = 3", may_warn=True).table("flux")

        by_length, by_frequency = table("wavelength = 4 2"), table("frequency = 100 200 THz")
        assert list(by_length) == ["wavelength_um", "frequency_thz", "flux", "relative"]
        assert by_length["wavelength_um"] == [2, 3, 4]
        assert by_frequency["frequency_thz"] == [100, 150, 200]
        assert by_frequency["wavelength_um"][0] == pytest.approx(2.99792458, abs=5e-8)

    def test_a_flux_goes_with_the_square_of_the_amplitude_and_not_with_the_grid(self, shell):
        def flux(amplitude, size):
            scene = changed(SCENE, "= ez", f"= ez\namplitude = {amplitude}")
            scene = changed(scene, "steps = 100", "time = 60 fs") + FLUX + "wavelength = 3"
            (value,) = Run(shell, scene, "--size", size).table("flux")["flux"]
            return value

        assert flux(-3, 40) / flux(1, 20) == pytest.approx(9, abs=0.3)

    @pytest.mark.parametrize(
        "scene",
        [
            SCENE + "[dipole]\ncomponent = hx\nwavelength = 1.2 20\n",
            changed(SCENE, "[grid]", "[material sea]\nconductivity = 9\n[grid]\nbackground = sea"),
        ],
    )
    def test_no_relative_column_without_one_source_in_a_plain_background(self, shell, scene):
        table = Run(shell, scene + FLUX + "wavelength = 3", may_warn=True).table("flux")
        assert list(table) == ["wavelength_um", "frequency_thz", "flux"]

    def test_a_steady_wave_reaches_its_amplitude(self, shell):
        scene = (
            "[grid]\nsize = 0 0 4\ncell = 0.02\n[boundary]\nx = periodic\ny = periodic\n"
            "[run]\ntime = 50 fs\n[probe]\ncenter = 0 0 -1\n"
            "[plane-wave]\ndirection = -z\npolarization = y\nwavelength = 1\namplitude = 3\n"
        )
        probe = Run(shell, scene).table("probe")
        for column in "ey", "hx":
            assert peak(probe[column][-200:]) == pytest.approx(3, abs=0.02)

    def test_the_usual_folder_is_named_after_the_scene(self, shell):
        assert "scene-results" in launch(shell, SCENE).stdout
        assert (shell.dir / "scene-results" / "whole_0003.vti").exists()

    def test_a_folder_that_cannot_be_made(self, shell):
        error = launch(shell, SCENE, "-o", "scene.ini/results", status=2).stderr
        assert "Not a directory; choose another folder with --output" in error

    @pytest.mark.parametrize("name", ["near_glass.csv", "whole.pvd", "whole_0002.vti"])
    def test_a_full_disk(self, shell, name):
        folder = shell.dir / f"full-{name}"
        folder.mkdir()
        (folder / name).symlink_to("/dev/full")
        error = launch(shell, SCENE, "-o", folder, status=1).stderr
        assert f"{name}: No space left on device; make room" in error


def start(shell, ends, *flags):
    """Starts an endless run that writes to the second end, and returns the first."""
    screen, line = ends
    process = subprocess.Popen(
        [SOLVER, "--size", "16", "--steps", "1000000000", *flags],
        env={**shell.env, **quick_start(shell)},
        stdout=line,
        stderr=line,
    )
    os.close(line)
    for cleanup in (lambda: os.close(screen)), process.wait, process.kill:
        shell.at_end(cleanup)
    return screen


def read_until(screen, text, times):
    shown = b""
    while shown.count(text) < times:
        assert select.select([screen], [], [], TIMEOUT_S)[0], shown
        more = os.read(screen, 1000)
        assert more, shown
        shown += more
    return shown


class TestProgress:
    def test_a_terminal_shows_progress_unless_quiet(self, shell):
        quiet, loud = start(shell, pty.openpty(), "--quiet"), start(shell, pty.openpty())
        shown = read_until(loud, b"left", 2)
        assert re.search(rb"\rstep \d+ of 1000000000 \(0%\), \d+:\d\d:\d\d left", shown)
        assert b"\n" not in shown
        assert select.select([quiet], [], [], 0)[0] == []

    def test_a_log_gets_plain_lines(self, shell):
        shown = read_until(start(shell, os.pipe()), b"left\n", 1)
        assert re.search(rb"(?m)^step \d+ of 1000000000 \(0%\), \d+:\d\d:\d\d left$", shown)
        assert not re.search(rb"[\r\x1b]", shown)
