"""The memory pass on a real GPU."""

import harness
from harness import WORKLOADS, needs


@needs("gpu", "sanitizer")
class MemoryPass(harness.Case):
    def check(self, *command):
        self.check_expectations(self.record(*command, flags=["--memory"]).stdout)

    def test_sector_counts_and_lines(self):
        self.check(WORKLOADS / "cuda_accesses")

    def test_a_kernel_that_waits_for_the_host(self):
        self.check(WORKLOADS / "cuda_awkward", "host_signals")

    def test_threads_and_streams(self):
        self.check(WORKLOADS / "cuda_awkward", "threads")

    def test_graph_capture(self):
        self.check(WORKLOADS / "cuda_awkward", "graph")

    def test_a_failed_launch_and_a_device_reset(self):
        self.check(WORKLOADS / "cuda_awkward", "reset")


harness.main()
