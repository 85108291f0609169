"""A run whose fields grow must fail, and one whose energy rises for a good reason must not."""

import pytest

from harness import needs, numbers_in
from solver.running import Run, changed, launch, peak

pytestmark = needs("inih")

# Surface waves grow in the layers, but stay far below the largest number that fp32 holds.
HALF_SPACE = """
[grid]
size = 120 0 120 nm
cell = 2 nm
[boundary]
y = periodic
damping = no
[run]
steps = 9000
[material foil]
drude = 9 0.02 eV
[box]
material = foil
center = 0 0 -60 nm
size = inf inf 120 nm
[dipole]
center = 0 0 10 nm
component = ez
wavelength = 180 600 nm
"""

# Nothing absorbs, and the steady wave has the frequency at which the plasma rings.
RESONATOR = """
[grid]
size = 0.08 0 0.08
cell = 10 nm
background = plasma
[boundary]
x = periodic
y = periodic
z = periodic
[run]
steps = 20000
[material plasma]
drude = 1.2398 0 eV
[dipole]
component = ez
wavelength = 1
[probe]
"""


def check_failure(shell, scene, *flags, ranks=1):
    done = launch(shell, scene, "--quiet", *flags, ranks=ranks, status=1)
    (error,) = (line for line in done.stderr.splitlines() if line.startswith("warptrace-fdtd"))
    assert not done.stdout
    assert "'foil'" in error
    assert "damping = yes" in error
    return numbers_in(error)[0]


@pytest.mark.parametrize(
    ("flags", "ranks"),
    [
        ("--backend cpu", 1),
        ("--backend cpu --stage naive --precision fp64", 1),
        pytest.param("--backend cpu", 2, marks=needs("mpi")),
        pytest.param("--backend openacc", 1, marks=needs("openacc")),
        pytest.param("--backend cuda", 1, marks=needs("gpu")),
        pytest.param("--backend cuda", 2, marks=needs("gpu", "mpi")),
    ],
)
def test_growth_ends_the_run_early_and_names_the_material(shell, flags, ranks):
    assert check_failure(shell, HALF_SPACE, *flags.split(), ranks=ranks) < 6000


def test_growth_under_a_steady_wave(shell):
    check_failure(shell, changed(HALF_SPACE, "180 600 nm", "180 nm"))


def test_the_advice_works(shell):
    scene = changed(HALF_SPACE, "damping = no", "damping = yes") + "[probe]\n"
    values = Run(shell, scene).table("probe")["ez"]
    assert peak(values[-2000:]) < peak(values[:2000])


def test_a_resonance_is_no_instability(shell):
    values = Run(shell, RESONATOR, may_warn=True).table("probe")["ez"]
    assert peak(values) > 10 * peak(values[:2000])


def test_a_late_pulse_is_no_instability(shell):
    scene = changed(RESONATOR, "wavelength = 1\n", "wavelength = 1.99 2.05\n")
    values = Run(shell, scene, "--steps", 40000, may_warn=True).table("probe")["ez"]
    assert peak(values) > 1000 * peak(values[:2000])
