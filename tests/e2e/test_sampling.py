"""Host stacks are sampled, and the program does not notice."""

import os

import harness
from harness import WORKLOADS, needs

PROGRAM = WORKLOADS / "mpi_sampled"


@needs("mpi")
class Sampling(harness.Case):
    def check(self, part):
        self.check_expectations(self.record(PROGRAM, part).stdout)

    def test_the_functions_are_named_also_above_libc(self):
        self.check("computes")

    def test_callers_of_libc_are_found_wherever_the_stack_lies(self):
        self.check("calls_libc")

    def test_no_system_call_is_interrupted(self):
        self.check("sleeps")

    def test_no_handler_of_the_program_s_is_called(self):
        self.check("catches_all")

    def test_no_signal_waits_behind_a_mask(self):
        self.check("blocks_all")

    def test_libc_can_still_signal_its_threads(self):
        self.check("changes_its_group")

    def test_a_small_stack_is_left_alone(self):
        self.check("has_coroutines")

    def test_a_program_may_set_signal_stacks(self):
        self.check("has_signal_stacks")

    def test_threads_in_the_loader(self):
        self.check("loads")

    def test_it_can_be_switched_off(self):
        self.record(PROGRAM, "computes", flags=["--no-sampling"])
        self.assertEqual(self.value("SELECT count(*) FROM host_samples"), "0")

    def test_the_cores_are_recorded(self):
        core = min(os.sched_getaffinity(0))
        self.record("taskset", "-c", core, PROGRAM, "catches_all")
        self.assertEqual(self.value("SELECT cores FROM processes"), str(core))


harness.main()
