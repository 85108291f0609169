"""Host stacks are sampled, and the program does not notice."""

import os

from harness import WORKLOADS, needs

PROGRAM = WORKLOADS / "mpi_sampled"

pytestmark = needs("mpi")


def check(shell, part):
    shell.check_expectations(shell.record(PROGRAM, part).stdout)


def test_the_functions_are_named_also_above_libc(shell):
    check(shell, "computes")


def test_callers_of_libc_are_found_wherever_the_stack_lies(shell):
    check(shell, "calls_libc")


def test_no_system_call_is_interrupted(shell):
    check(shell, "sleeps")


def test_no_handler_of_the_program_s_is_called(shell):
    check(shell, "catches_all")


def test_no_signal_waits_behind_a_mask(shell):
    check(shell, "blocks_all")


def test_libc_can_still_signal_its_threads(shell):
    check(shell, "changes_its_group")


def test_a_small_stack_is_left_alone(shell):
    check(shell, "has_coroutines")


def test_a_program_may_set_signal_stacks(shell):
    check(shell, "has_signal_stacks")


def test_threads_in_the_loader(shell):
    check(shell, "loads")


def test_it_can_be_switched_off(shell):
    shell.record(PROGRAM, "computes", flags=["--no-sampling"])
    assert shell.value("SELECT count(*) FROM host_samples") == "0"


def test_the_cores_are_recorded(shell):
    core = min(os.sched_getaffinity(0))
    shell.record("taskset", "-c", core, PROGRAM, "catches_all")
    assert shell.value("SELECT cores FROM processes") == str(core)
