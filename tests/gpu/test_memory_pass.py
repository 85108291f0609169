"""The memory pass on a real GPU."""

import signal

import pytest

import harness
from harness import WORKLOADS, needs

MEASURED = "SELECT count(*) FROM measured_launches"

pytestmark = needs("gpu", "sanitizer")


def check(shell, *command, flags=()):
    shell.check_expectations(shell.record(*command, flags=["--memory", *flags]).stdout)


def test_sector_counts_and_lines(shell):
    check(shell, WORKLOADS / "cuda_accesses")


def test_a_kernel_that_waits_for_the_host(shell):
    check(shell, WORKLOADS / "cuda_awkward", "host_signals")


def test_a_kernel_sees_what_the_host_writes_after_the_launch(shell):
    check(shell, WORKLOADS / "cuda_awkward", "host_writes_later")


def test_also_if_the_host_launches_another_first(shell):
    check(shell, WORKLOADS / "cuda_awkward", "host_launches_first")


def test_a_slow_kernel_that_the_program_never_waits_for(shell):
    check(shell, WORKLOADS / "cuda_awkward", "never_awaited")


def test_an_extended_launch_has_its_kernel_s_name(shell):
    check(shell, WORKLOADS / "cuda_awkward", "extended_launch", flags=["--kernels", "add_one"])


def test_the_counts_of_a_long_loop(shell):
    check(shell, WORKLOADS / "cuda_awkward", "long_loop")


def bad_accesses(shell, name, twin, **more):
    shell.record(WORKLOADS / "cuda_bounds", name, twin, flags=["--memory"], trace=twin, **more)
    findings = shell.json("debug", twin)["findings"]
    return [finding for finding in findings if finding["id"] == "out-of-bounds"]


def test_arrays_from_a_pool(shell):
    assert bad_accesses(shell, "pooled", "fixed") == []
    (finding,) = bad_accesses(shell, "pooled", "faulty")
    assert finding["function"] == "count_up"
    assert finding["evidence"]["allocation"]["freed"]


def test_the_evidence_of_a_late_fault_survives_an_abort(shell):
    more = {"status": -signal.SIGABRT, "preexec_fn": harness.no_core}
    (finding,) = bad_accesses(shell, "late", "faulty", **more)
    assert finding["function"] == "scatter_later"


def test_threads_and_streams(shell):
    check(shell, WORKLOADS / "cuda_awkward", "threads")
    assert shell.value(MEASURED) == "3"  # launches 1, 8 and 64


def test_no_launch_of_any_thread_escapes_an_exhaustive_pass(shell):
    check(shell, WORKLOADS / "cuda_awkward", "threads", flags=["--exhaustive"])
    assert shell.value(MEASURED) == "200"


@needs("cuda-libraries")
@pytest.mark.parametrize("victim", ["stream", "thread", "module", "library", "context", "graph"])
def test_one_thread_destroys_things_while_another_launches(shell, victim):
    flags = ["--memory", "--exhaustive"]
    done = shell.record(WORKLOADS / "cuda_churn", victim, flags=flags, trace=victim)
    shell.check_expectations(done.stdout, victim)


def test_graph_capture(shell):
    check(shell, WORKLOADS / "cuda_awkward", "graph")


def test_the_kernels_of_a_graph(shell):
    check(shell, WORKLOADS / "cuda_awkward", "replayed")


def test_a_large_graph_that_is_changed(shell):
    check(shell, WORKLOADS / "cuda_awkward", "large_graph")


def test_what_a_huge_graph_leaves_unmeasured_is_told_even_at_a_sudden_exit(shell):
    check(shell, WORKLOADS / "cuda_awkward", "huge_graph")


def test_a_later_launch_with_another_stride(shell):
    check(shell, WORKLOADS / "cuda_awkward", "strides")


def test_a_pointer_into_any_space(shell):
    check(shell, WORKLOADS / "cuda_awkward", "generic")


def test_a_failed_launch_and_a_device_reset(shell):
    check(shell, WORKLOADS / "cuda_awkward", "reset")
