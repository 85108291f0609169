"""The faulty twins on a real GPU."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import gpu_faults
import harness
from harness import SOLVER, WARPTRACE, WORKLOADS, mpirun, needs


@needs("gpu", "cupti", "sanitizer", "mpi", "nvtx", "openacc")
class Faults(gpu_faults.Verdicts, harness.Case):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="warptrace-test-")
        cls.addClassCleanup(scratch.cleanup)
        cls.trace = gpu_faults.record(WARPTRACE, WORKLOADS, Path(scratch.name))

    def test_the_same_line_as_compute_sanitizer(self):
        if not shutil.which("compute-sanitizer"):
            self.skipTest("needs compute-sanitizer")
        for name in "overrun", "underrun", "wild", "stale":
            program = (WORKLOADS / "cuda_bounds", name, "faulty")
            told = self.execute("compute-sanitizer", *program, status=None).stdout
            line = re.search(r"(?s)Invalid __global__ .*?cuda_bounds.cu:(\d+)", told)[1]
            self.assertEqual(self.debug(f"{name}-faulty-memory")["findings"][0]["line"], int(line))


@needs("gpu", "cupti", "sanitizer", "mpi")
class Faultless(harness.Case):
    def check(self, *command):
        for flags in (), ("--memory",):
            self.record(*command, flags=flags)
        told = self.json("debug", "run")
        self.assertIsNotNone(told["memory_run"])
        self.assertEqual(told["findings"], [])
        return [note["kind"] for note in told["notes"]]

    @needs("openacc-offload")
    def test_the_solver(self):
        for backend in "cuda", "openacc":
            for stage in "naive", "tuned":
                flags = ("--backend", backend, "--stage", stage, "--size", 70, "--steps", 8)
                self.assertEqual(self.check(*mpirun(2), SOLVER, *flags), ["bounds-sampled"])

    @harness.needs_modules("torch", "cupy")
    def test_programs_that_lean_on_libraries(self):
        script = (
            "import torch, cupy\n"
            "model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.Flatten(),"
            " torch.nn.Linear(7200, 10)).cuda()\n"
            "for step in range(12):\n"
            "    model(torch.randn(5, 3, 32, 32, device='cuda')).softmax(1).sum().backward()\n"
            "print(cupy.sort(cupy.sin(cupy.arange(1001.0) * 1e9)).sum())\n"
        )
        self.assertEqual(self.check(sys.executable, "-c", script), ["bounds-sampled"])


harness.main()
