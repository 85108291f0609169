"""A fork or a cancellation that meets the recorder at work harms neither side."""

import harness
from harness import WORKLOADS, needs

HABITS = WORKLOADS / "timely_habits"


@needs("mpi", "nvtx")
class Moments(harness.Case):
    def check(self, habit, status=0):
        done = self.execute(HABITS, habit, env=self.preloaded(), status=status)
        self.assertEqual(self.files("*.spool"), [])
        self.check_expectations(done.stdout)

    def test_a_child_can_load_libraries_though_a_call_s_stack_was_being_taken(self):
        self.check("forks_during_a_call")

    def test_a_child_can_load_libraries_though_a_sample_was_being_taken(self):
        self.check("forks_during_a_sample")

    def test_a_child_can_create_nvtx_domains_though_one_was_being_created(self):
        self.check("forks_during_a_naming")

    def test_the_first_record_is_no_cancellation_point(self):
        self.check("cancels_the_first_record")

    def test_the_end_of_the_recording_is_no_cancellation_point(self):
        self.check("cancels_the_exit", status=3)


@needs("sanitizer")
class WhileALaunchIsMeasured(harness.Case):
    def test_another_thread_destroys_something(self):
        for victim in "stream", "thread", "module":
            with self.subTest(victim):
                done = self.record(
                    WORKLOADS / "driver_locks", victim, flags=["--memory"], trace=victim
                )
                self.check_expectations(done.stdout, victim)


harness.main()
