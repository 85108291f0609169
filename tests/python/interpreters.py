"""The interpreters that `tests/python/fetch` has installed."""

import pytest

import harness

HOME = harness.SOURCE / "build" / "deps" / "pythons"
SCRIPTS = harness.SOURCE / "tests" / "workloads"
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]


def interpreter(version):
    if not (HOME / version / "complete").exists():
        pytest.skip(f"needs Python {version}; run tests/python/fetch")
    return HOME / version / "bin" / "python"


def line_of(script, label):
    """The number of the line that ends with this comment."""
    lines = (SCRIPTS / script).read_text().splitlines()
    (number,) = [number for number, text in enumerate(lines, 1) if text.endswith(f"# {label}")]
    return number
