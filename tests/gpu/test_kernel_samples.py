"""`record --sample-kernels` on a real GPU."""

import shutil
import signal
import sys

import pytest

import harness
from harness import WORKLOADS, mpirun, needs, needs_modules, warnings_of

KERNELS = WORKLOADS / "cuda_kernels"
SAMPLE = ["--sample-kernels"]
HOT_LINE = (
    "SELECT line FROM kernel_samples WHERE kernel LIKE '%{}%' "
    "GROUP BY line ORDER BY sum(samples) DESC LIMIT 1"
)

pytestmark = needs("gpu", "cupti")


def samples(shell, condition="1"):
    return float(shell.value(f"SELECT total(samples) FROM kernel_samples WHERE {condition}"))


def first_finding(shell):
    return shell.json("report", "run")["findings"][0]


@pytest.mark.parametrize(
    "command",
    [
        ["cuda_events"],
        ["cuda_styles", "graph"],
        ["cuda_styles", "threads"],
        ["cuda_killed", "_exit"],
    ],
    ids=" ".join,
)
def test_the_timeline_stays_whole(shell, command):
    done = shell.record(WORKLOADS / command[0], *command[1:], flags=SAMPLE)
    shell.check_expectations(done.stdout)
    assert shell.rows("SELECT code FROM notes") == []


def test_each_multiprocessor_is_sampled_once_in_a_period(shell):
    shell.record(KERNELS, "literal", "slow", flags=SAMPLE)
    cycles = "sum(end_ns - start_ns) * 1e-9 * max(clock_hz * multiprocessors)"
    expected = float(shell.value(f"SELECT {cycles} / 32768 FROM kernels, devices"))
    assert samples(shell) == pytest.approx(expected, rel=0.2)
    finding = first_finding(shell)
    assert finding["id"] == "kernel-fp64"
    assert str(finding["line"]) == shell.value(HOT_LINE.format("literal"))


def test_a_kill_keeps_the_samples_of_a_kernel_that_hangs(shell):
    done = shell.record(WORKLOADS / "cuda_killed", "kill", flags=SAMPLE, status=-signal.SIGKILL)
    shell.check_expectations(done.stdout)
    assert samples(shell, "reason = 'sleeping' AND line > 0") > 1000


def test_kernels_in_a_graph(shell):
    shell.record(KERNELS, "division", "slow", 50, "graph", flags=SAMPLE)
    assert shell.value("SELECT count(*) >= 50 FROM kernels WHERE graph_node > 0") == "1"
    assert first_finding(shell)["id"] == "kernel-slow-math"


def test_a_library_s_product_is_blamed_on_its_call(shell):
    shell.record(KERNELS, "sgemm", "slow", flags=SAMPLE)
    finding = first_finding(shell)
    assert finding["id"] == "kernel-no-tensor-cores"
    assert "gemm(handle" in finding["source"]
    shell.record(KERNELS, "sgemm", "fixed", flags=SAMPLE, trace="fixed")
    assert shell.json("kernels", "fixed")["findings"] == []


@needs("openacc-offload")
def test_kernels_that_the_driver_compiles_have_their_lines(shell):
    shell.record(harness.SOLVER, "--backend", "openacc", "--size", 128, "--steps", 50, flags=SAMPLE)
    assert samples(shell, "line > 0") > 0.9 * samples(shell) > 1000


@needs("mpi")
def test_one_rank_samples_a_shared_gpu_and_both_keep_their_timelines(shell):
    shell.record(*mpirun(2), KERNELS, "literal", "slow", flags=SAMPLE)
    assert shell.value("SELECT count(DISTINCT rank) FROM kernel_samples") == "1"
    assert shell.rows("SELECT count(end_ns) FROM kernels GROUP BY rank") == ["53", "53"]
    (finding,) = shell.json("kernels", "run")["findings"]
    assert (finding["id"], finding["ranks"]) == ("kernel-fp64", [0, 1])


def test_sampling_goes_on_after_a_device_reset(shell):
    shell.record(KERNELS, "literal", "slow", 50, "reset", flags=SAMPLE)
    assert shell.rows("SELECT code FROM notes") == []
    assert samples(shell, "kernel LIKE '%literal%' AND line > 0") > 100_000


@needs("cuda-libraries")
@pytest.mark.parametrize("victim", ["module", "context"])
def test_one_thread_destroys_things_while_another_launches(shell, victim):
    shell.record(WORKLOADS / "cuda_churn", victim, flags=SAMPLE)
    assert shell.value("SELECT count(*) > 0 AND count(*) = count(end_ns) FROM kernels") == "1"


def test_nothing_is_kept_while_the_recording_is_paused(shell):
    shell.record(KERNELS, "literal", "slow", flags=[*SAMPLE, "--start-paused"])
    assert samples(shell) == 0


@needs("cuda-libraries", "sanitizer")
def test_without_permission_the_memory_pass_names_the_cause(shell):
    for major in 12, 13:
        shutil.copy(WORKLOADS / "no_counters.so", shell.dir / f"libcupti.so.{major}")
    command = (KERNELS, "literal", "slow")
    done = shell.record(*command, flags=[*SAMPLE, "--cuda-home", shell.dir])
    assert done.stdout.startswith("literal ")
    assert shell.value("SELECT count(end_ns) FROM kernels") == "53"
    assert samples(shell) == 0
    shell.record(*command, flags=["--memory"])
    report = shell.json("report", "run")
    assert "kernel-samples-missing" in warnings_of(report)
    assert report["findings"][0]["id"] == "kernel-fp64"
    assert report["findings"][0]["evidence"]["from"] == "memory pass"


@needs_modules("torch")
def test_pytorch_gets_the_fix_in_its_words(shell):
    program = harness.SOURCE / "tests" / "workloads" / "gpu_python.py"
    shell.record(sys.executable, program, "pytorch_product", flags=SAMPLE)
    findings = shell.json("kernels", "run")["findings"]
    (finding,) = (each for each in findings if each["id"] == "kernel-no-tensor-cores")
    assert finding == findings[0]
    assert finding["source"].endswith("# slow: product")
    assert "set_float32_matmul_precision" in finding["fix"]
