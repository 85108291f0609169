"""In the recorder and the solver, a folder includes only itself and the folders before it."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
ORDERS = {
    "libtrace": ["format", "core", "preload", "probes"],
    "fdtd-app": ["base", "scene", "backends", "domain", "physics", "monitors", "app"],
}


@pytest.mark.parametrize("part", ORDERS)
def test_a_folder_includes_no_later_folder(part):
    order = ORDERS[part]
    paths = [path for path in (SOURCE / part).rglob("*") if path.suffix in {".c", ".h", ".cu"}]
    assert paths
    for path in paths:
        own = path.relative_to(SOURCE / part).parts[0]
        assert own in order, path
        included = re.findall(rf'^#include "{part}/(\w+)', path.read_text(), re.M)
        assert set(included) <= set(order[: order.index(own) + 1]), path
