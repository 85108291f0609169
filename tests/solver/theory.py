"""Textbook answers for the solver's tests. Lengths are micrometres, and fields go as exp(-iwt)."""

import cmath
import math

LIGHT_UM_PER_FS = 0.299792458
EV_UM = 1.239841984
VACUUM_IMPEDANCE_OHM = 376.730313668


def cavity_frequency(sides, mode):
    """Of a conducting box, in radians a femtosecond."""
    return math.pi * LIGHT_UM_PER_FS * math.hypot(*(m / side for m, side in zip(mode, sides)))


def medium(permittivity=1, conductivity=0, drude=(), lorentz=()):
    """The permittivity as a function of wavelength, from S/m and eV."""

    def at(wavelength):
        energy = EV_UM / wavelength
        poles = [(plasma**2, 0, damping) for plasma, damping in drude]
        poles += [(step * center**2, center, damping) for step, center, damping in lorentz]
        loss = conductivity * VACUUM_IMPEDANCE_OHM * wavelength * 1e-6 / (2 * math.pi)
        return complex(permittivity, loss) + sum(
            strength / (center**2 - energy**2 - 1j * damping * energy)
            for strength, center, damping in poles
        )

    return at


def stack(wavelength, layers, substrate, cover=1):
    """Reflectance and transmittance by transfer matrices. A layer is (medium, thickness), in the
    order in which light from the cover, an index of refraction, meets them."""
    last = cmath.sqrt(substrate(wavelength))
    e, h = 1, last
    for layer, thickness in reversed(layers):
        index = cmath.sqrt(layer(wavelength))
        phase = 2 * math.pi * index * thickness / wavelength
        cos, sin = cmath.cos(phase), cmath.sin(phase)
        e, h = cos * e - 1j * sin * h / index, cos * h - 1j * sin * e * index
    incident, reflected = (e + h / cover) / 2, (e - h / cover) / 2
    return abs(reflected / incident) ** 2, last.real / cover / abs(incident) ** 2


def riccati_bessel(x, orders):
    """x h_n(x) and its slope, for n from 1. Their real parts are those of x j_n(x)."""
    before, value = cmath.exp(1j * x), -1j * cmath.exp(1j * x)
    for n in range(1, orders + 1):
        before, value = value, (2 * n - 1) / x * value - before
        yield value, before - n * value / x


def mie_cross_section(wavelength, radius, index):
    """For scattering by a lossless sphere in vacuum."""
    x = 2 * math.pi * radius / wavelength
    orders = int(x + 4)  # the upward recurrence loses j_n far beyond this
    total = 0
    for n, ((outer, outer_slope), (inner, inner_slope)) in enumerate(
        zip(riccati_bessel(x, orders), riccati_bessel(index * x, orders)), 1
    ):
        for weight in index, 1 / index:
            wave = weight * inner.real * outer_slope - outer * inner_slope.real
            total += (2 * n + 1) * abs(wave.real / wave) ** 2
    return total * wavelength**2 / (2 * math.pi)


def integral(function, end, parts=400):
    return sum(function((i + 0.5) * end / parts) for i in range(parts)) * end / parts


def hankel(n, x):
    """J_n(x) + i Y_n(x), from their integrals."""
    ring = integral(lambda t: cmath.exp(1j * (x * math.sin(t) - n * t)), math.pi)
    tail = integral(
        lambda t: (math.exp(n * t) + (-1) ** n * math.exp(-n * t)) * math.exp(-x * math.sinh(t)), 6
    )
    return (ring - 1j * tail) / math.pi


def rod_cross_section(wavelength, radius, index):
    """For scattering by a unit length of a lossless cylinder in vacuum, with E along its axis."""
    x = 2 * math.pi * radius / wavelength
    total = 0
    for n in range(int(x + 4)):
        inner, inner_next = hankel(n, index * x).real, hankel(n + 1, index * x).real
        wave = inner * hankel(n + 1, x) - index * inner_next * hankel(n, x)
        total += (2 if n else 1) * abs(wave.real / wave) ** 2
    return total * 2 * wavelength / math.pi


def purcell_along_mirror(wavelength, height):
    """For an electric dipole parallel to a perfect mirror, from the field of its image."""
    x = 4 * math.pi * height / wavelength
    return 1 - 1.5 * (math.sin(x) / x + math.cos(x) / x**2 - math.sin(x) / x**3)
