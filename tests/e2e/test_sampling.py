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

    def test_no_system_call_is_interrupted(self):
        self.check("sleeps")

    def test_a_program_may_take_the_signal_over(self):
        self.check("takes_the_signal")

    def test_threads_in_the_loader(self):
        self.check("loads")

    def test_it_can_be_switched_off(self):
        self.record(PROGRAM, "computes", flags=["--no-sampling"])
        self.assertEqual(self.value("SELECT count(*) FROM host_samples"), "0")

    def test_the_cores_are_recorded(self):
        core = min(os.sched_getaffinity(0))
        self.record("taskset", "-c", core, PROGRAM, "takes_the_signal")
        self.assertEqual(self.value("SELECT cores FROM processes"), str(core))


harness.main()
