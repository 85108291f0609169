"""Ranks, stages, precisions and the back ends that need no GPU, on scenes with every feature."""

import pytest

from harness import needs
from solver.agreement import PLANES, SCENES, check_agreement, check_outputs, run_scene

pytestmark = needs("inih")


@pytest.fixture
def shell(shell):
    shell.env["ACC_DEVICE_TYPE"] = "host"
    return shell


def test_stages(shell):
    assert check_agreement(shell, "cpu", ("naive", "queued", "unfused"), (1,), "fp32")


@needs("mpi")
@pytest.mark.parametrize(
    ("precision", "stages"), [("fp32", ("tuned", "naive")), ("fp64", ("overlap", "tuned"))]
)
def test_uneven_slabs(shell, precision, stages):
    assert check_agreement(shell, "cpu", stages, (2, 5), precision)


@needs("mpi")
@pytest.mark.parametrize(("name", "planes"), list(PLANES.items()))
def test_slabs_of_one_plane(shell, name, planes):
    assert check_agreement(shell, "cpu", ("tuned",), (planes,), "fp32", [name])


@needs("mpi", "openacc")
def test_openacc_on_the_host(shell):
    assert check_agreement(shell, "openacc", ("naive", "tuned"), (1, 3), "fp32")
    assert check_agreement(shell, "openacc", ("tuned",), (1,), "fp64")


@pytest.mark.parametrize("name", SCENES)
def test_fp32_follows_fp64(shell, name):
    single, double = (run_scene(shell, name, precision=p) for p in ("fp32", "fp64"))
    share = check_outputs(single, double, "fp32")
    print(f"{name}: {share:.2g}")
    assert share > 1e-9
