"""A fork or a cancellation that meets the recorder at work harms neither side."""

import pytest

from harness import WORKLOADS, needs

HABITS = WORKLOADS / "timely_habits"


def check(shell, habit, status=0):
    done = shell.execute(HABITS, habit, env=shell.preloaded(), status=status)
    assert shell.files("*.spool") == []
    shell.check_expectations(done.stdout)


@needs("mpi", "nvtx")
class TestMoments:
    def test_a_child_can_load_libraries_though_a_call_s_stack_was_being_taken(self, shell):
        check(shell, "forks_during_a_call")

    def test_a_child_can_load_libraries_though_a_sample_was_being_taken(self, shell):
        check(shell, "forks_during_a_sample")

    def test_a_child_can_create_nvtx_domains_though_one_was_being_created(self, shell):
        check(shell, "forks_during_a_naming")

    def test_the_first_record_is_no_cancellation_point(self, shell):
        check(shell, "cancels_the_first_record")

    def test_the_end_of_the_recording_is_no_cancellation_point(self, shell):
        check(shell, "cancels_the_exit", status=3)


@needs("sanitizer")
class TestWhileALaunchIsMeasured:
    @pytest.mark.parametrize("victim", ["stream", "thread", "module"])
    def test_another_thread_destroys_something(self, shell, victim):
        done = shell.record(WORKLOADS / "driver_locks", victim, flags=["--memory"], trace=victim)
        shell.check_expectations(done.stdout, victim)
