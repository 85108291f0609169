"""Three small scenes that use every feature, and the check that all ways to run them agree."""

from solver.running import Run, difference, field

# What a thousand roundings can add up to, as a share of the peak. Snapshots hold fp32, and a
# spectrum has seven digits, whatever the precision.
ROUNDING = {"fp32": 2e-5, "fp64": 1e-12}
PRINTED = 1e-6

OBJECTS = """
[material glass]
index = 1.5
[material metal]
permittivity = 2
drude = 2 0.3 eV
lorentz = 1.5 1.2 0.4 eV
lorentz = 0.5 3 1 eV
[material brine]
permittivity = 3
conductivity = 2e4
[box]
material = glass
center = -0.1 0 0
size = 0.43 0.37 0.29
[sphere]
material = metal
center = 0.15 0.05 0.1
radius = 0.17
[cylinder]
material = brine
center = 0 -0.1 -0.1
radius = 0.12
height = 0.55
axis = x
[box]
material = pec
center = -0.2 0.1 0.1
size = 0.2 0.1 0.2
[dipole]
center = 0.02 0.21 -0.13
component = ez
wavelength = 1.5 9
amplitude = 0.1
[dipole]
center = -0.33 -0.12 0.24
component = hx
wavelength = 1.5 9
amplitude = 0.1
"""

MONITORS = """
[run]
steps = 300
[probe middle]
center = 0.03 0.11 -0.02
[probe bottom]
center = 0.31 -0.17 -0.64
[flux box]
size = 1.1 1.1 1.1
wavelength = 2 6
points = 5
[flux plane]
center = 0 0 -0.64
size = inf inf 0
wavelength = 2 6
points = 5
[snapshot]
every = 30 fs
"""

# The sphere crosses the seam of z, and the dipole lies on it.
RING = """
[grid]
size = 2.3 1.9 1.3
cell = 0.1
[boundary]
z = periodic
layers = 3
[plane-wave]
size = 0.9 0.9 inf
direction = -x
polarization = z
wavelength = 1.5 9
[sphere]
material = metal
center = 0.1 0 0.6
radius = 0.2
[dipole]
center = -0.2 0.1 0.63
component = hy
wavelength = 1.5 9
amplitude = 0.1
"""

# The layers at the top of z are thicker than a small slab.
MIRROR = """
[grid]
size = 2.1 1.3 1.9
cell = 0.1
[boundary]
y = periodic
z = conducting cpml
layers = 3
damping = yes
[box]
material = metal
center = 0 0 0.7
size = inf 0.5 0.2
[plane-wave]
size = 0.9 inf 0.9
direction = +z
polarization = x
wavelength = 1.5 9
"""

# Smoothed surfaces cross the seam of z, each other, a wall and the layers. The dipole lies on one.
CURVED = """
[grid]
size = 2.1 1.9 1.3
cell = 0.1
[boundary]
x = conducting cpml
z = periodic
layers = 3
[material glass]
index = 2
[material metal]
drude = 2 0.3 eV
lorentz = 1.5 1.2 0.4 eV
smoothing = yes
[sphere]
material = glass
center = 0.13 0.02 0.55
radius = 0.31
[cylinder]
material = glass
center = 0 -0.33 -0.1
radius = 0.21
height = inf
axis = x
[sphere]
material = metal
center = -0.12 0.11 0.02
radius = 0.29
[dipole]
center = 0.02 0.21 -0.23
component = ez
wavelength = 1.7 9
"""

SCENES = {
    "ring": RING + OBJECTS + MONITORS,
    "mirror": MIRROR + OBJECTS + MONITORS,
    "curved": CURVED + MONITORS,
}
PLANES = {"ring": 13, "mirror": 19, "curved": 13}


def run_scene(shell, name, backend="cpu", stage="tuned", ranks=1, precision="fp32"):
    flags = ("--backend", backend, "--stage", stage, "--precision", precision)
    return Run(shell, SCENES[name], *flags, ranks=ranks, may_warn=True)  # the spectra do not settle


def outputs(run):
    """All numbers in a run's files, in lists that each have one scale."""
    found = {}
    for probe in "middle", "bottom":
        for letter in "eh":
            found[f"probe {probe}, {letter}"] = field(run.table(probe), letter)
    for flux in "box", "plane":
        found[f"flux {flux}"] = run.table(flux)["flux"]
    frames = run.frames("snapshot")
    for name in "E", "H", "material":
        found[f"snapshots, {name}"] = [value for frame in frames for value in frame.arrays[name]]
    return found


def check_outputs(run, reference, precision):
    """Returns the largest difference."""
    found, wanted = outputs(run), outputs(reference)
    assert list(found) == list(wanted)
    differences = {what: difference(found[what], wanted[what]) for what in wanted}
    for what, share in differences.items():
        limit = max(ROUNDING[precision], 0 if what.startswith("probe") else PRINTED)
        assert share < limit, what
    return max(differences.values())


def check_agreement(shell, backend, stages, ranks, precision, scenes=tuple(SCENES)):
    """Each stage and each count of ranks gives one checksum, and the files of one CPU rank.

    For each scene it launches the CPU once, and the back end as often as the longer of `stages`
    and `ranks` has items: they are paired in turn, and each scene shifts the pairs by one more.
    Returns whether the checksums are also those of the CPU."""
    equals_cpu = True
    for name in scenes:
        shift = list(SCENES).index(name)
        reference = run_scene(shell, name, precision=precision)
        sums = {}
        for turn in range(max(len(stages), len(ranks))):
            stage, count = stages[turn % len(stages)], ranks[(turn + shift) % len(ranks)]
            run = run_scene(shell, name, backend, stage, count, precision)
            sums[stage, count] = run.summary["checksum"]
            check_outputs(run, reference, precision)
        assert len(set(sums.values())) == 1, f"{name}: {sums}"
        equals_cpu &= reference.summary["checksum"] in sums.values()
    return equals_cpu
