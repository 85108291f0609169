"""Host functions, green contexts and the devices of calls, on a real GPU."""

import pytest

from harness import WORKLOADS, needs

pytestmark = needs("gpu", "cupti")


@pytest.mark.parametrize(
    "part",
    ["functions", "overtaking", "callbacks", "graph", "many", "trouble", "devices", "green"],
)
def test_what_streams_do_is_recorded(shell, part):
    shell.check_expectations(shell.record(WORKLOADS / "cuda_streams", part).stdout)
