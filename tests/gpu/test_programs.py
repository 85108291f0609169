"""Every way to use a GPU is recorded exactly once, and behaves as it does untraced."""

import os
import sys
from pathlib import Path

import harness
from harness import WORKLOADS, needs, needs_modules
from peers import cuda_aware_mpirun

PYTHON_PROGRAM = harness.SOURCE / "tests" / "workloads" / "gpu_python.py"


class Program(harness.Case):
    def check(self, *command, **more):
        done = self.record(*command, **more)
        self.check_expectations(done.stdout)
        return done

    def installed(self, variable):
        if not os.environ.get(variable):
            self.skipTest(f"needs {variable}")
        return Path(os.environ[variable])


class Styles:
    program = ""

    def test_graphs(self):
        self.check(self.program, "graph")

    def test_threads_on_default_streams(self):
        self.check(self.program, "threads")

    def test_stream_ordered_allocation(self):
        self.check(self.program, "pool")

    def test_managed_memory(self):
        self.check(self.program, "managed")

    def test_fingerprints(self):
        self.check(self.program, "fingerprints", flags=["--hash-transfers"])

    def test_a_window_by_nvtx_range(self):
        self.check(self.program, "ranges", flags=["--range", "step", "--instances", "50-60"])

    def test_a_window_by_the_profiler_api(self):
        self.check(self.program, "profiler", flags=["--start-paused"])


@needs("gpu", "cupti")
class StaticRuntime(Styles, Program):
    program = WORKLOADS / "cuda_styles"

    def test_two_devices_and_a_peer_copy(self):
        if harness.gpu_count() < 2:
            self.skipTest(harness.SECOND_GPU)
        self.check(self.program, "peers")

    def test_without_the_cuda_probe_nvtx_is_recorded_alone(self):
        self.record(self.program, "ranges", flags=["--probes", "nvtx"])
        counts = "SELECT count(*), (SELECT count(*) FROM cuda_calls) FROM nvtx_ranges"
        self.assertEqual(self.sql(counts), [["100", "0"]])

    def test_a_size_cap_keeps_the_latest_kernels_with_their_lines(self):
        self.record(WORKLOADS / "bench_launches", flags=["--max-size", "2M"])
        query = "SELECT count(*), min(line) > 0, max(short_name) FROM kernels "
        ((count, *rest),) = self.sql(query + "JOIN devices USING (device)")
        self.assertIn(int(count), range(1000, 20000))
        self.assertEqual(rest, ["1", "touch"])


@needs("gpu", "cupti")
class SharedRuntime(Styles, Program):
    program = WORKLOADS / "cuda_styles_shared"


@needs("gpu", "cupti", "cuda-libraries")
class Libraries(Program):
    def test_each(self):
        for use in "driver", "blas", "fft", "subscribes_first", "subscribes_second":
            with self.subTest(use):
                done = self.record(WORKLOADS / "cuda_libraries", use, trace=use)
                self.check_expectations(done.stdout, use)


@needs("gpu", "cupti")
class Python(Program):
    @needs_modules("torch")
    def test_pytorch(self):
        self.check(sys.executable, PYTHON_PROGRAM, "pytorch")

    @needs_modules("torch")
    def test_pytorch_with_its_own_profiler(self):
        self.check(sys.executable, PYTHON_PROGRAM, "pytorch_profiler")

    @needs_modules("cupy")
    def test_cupy(self):
        self.check(sys.executable, PYTHON_PROGRAM, "cupy")

    def test_a_cuda_12_program_gets_its_own_cupti(self):
        (runtime,) = self.installed("TEST_CUDA12").rglob("libcudart.so.12")
        done = self.check(sys.executable, PYTHON_PROGRAM, "runtime", runtime)
        self.assertIn("loaded: libcupti.so.12\n", done.stdout)


@needs("gpu", "cupti", "mpi")
class DeviceBuffers(Program):
    def test_with_open_mpi_5(self):
        self.installed("TEST_OPENMPI5")
        program = (harness.WARPTRACE, "record", "-o", "run", WORKLOADS / "mpi_device")
        done = self.execute(*cuda_aware_mpirun(2), *program)
        self.check_expectations(done.stdout)


harness.main()
