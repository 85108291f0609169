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


def test_a_slow_host_function_is_found(shell):
    shell.record(WORKLOADS / "cuda_streams", "functions")
    first = shell.json("report", "run")["findings"][0]
    assert first["id"] == "idle-host-work"
    assert first["line"] == int(shell.value("SELECT max(line) FROM host_functions"))
    assert first["saving_ns"] == pytest.approx(39 * 2e6, rel=0.2)


@pytest.mark.parametrize(
    "how", [("kernel", "wait"), ("graph", "wait"), ("kernel", "copy"), ("kernel", "queue")]
)
def test_work_that_a_kernel_launches_is_no_idle_time(shell, how):
    shell.record(WORKLOADS / "cuda_unseen", *how)
    (gpu,) = shell.json("gaps", "run")["devices"]
    assert gpu["steady_ns"] > 80e6
    assert gpu["idle_ns"] < 0.05 * gpu["steady_ns"]
    assert shell.json("report", "run")["findings"] == []
