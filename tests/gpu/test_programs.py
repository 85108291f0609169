"""Every way to use a GPU is recorded exactly once, and behaves as it does untraced."""

import os
import sys
from pathlib import Path

import pytest

import harness
from harness import WORKLOADS, needs, needs_modules
from peers import cuda_aware_mpirun

PYTHON_PROGRAM = harness.SOURCE / "tests" / "workloads" / "gpu_python.py"


def check(shell, *command, **more):
    done = shell.record(*command, **more)
    shell.check_expectations(done.stdout)
    return done


def installed(variable):
    if not os.environ.get(variable):
        pytest.skip(f"needs {variable}")
    return Path(os.environ[variable])


@needs("gpu", "cupti")
@pytest.mark.parametrize("program", ["cuda_styles", "cuda_styles_shared"])
@pytest.mark.parametrize(
    ("style", "flags"),
    [
        ("graph", []),
        ("threads", []),
        ("pool", []),
        ("managed", []),
        ("fingerprints", ["--hash-transfers"]),
        ("ranges", ["--range", "step", "--instances", "50-60"]),
        ("profiler", ["--start-paused"]),
    ],
)
def test_each_style_with_the_static_and_the_shared_runtime(shell, program, style, flags):
    check(shell, WORKLOADS / program, style, flags=flags)


@needs("gpu", "cupti")
class TestStaticRuntime:
    def test_two_devices_and_a_peer_copy(self, shell):
        if harness.gpu_count() < 2:
            pytest.skip(harness.SECOND_GPU)
        check(shell, WORKLOADS / "cuda_styles", "peers")

    def test_without_the_cuda_probe_nvtx_is_recorded_alone(self, shell):
        shell.record(WORKLOADS / "cuda_styles", "ranges", flags=["--probes", "nvtx"])
        counts = "SELECT count(*), (SELECT count(*) FROM cuda_calls) FROM nvtx_ranges"
        assert shell.sql(counts) == [["100", "0"]]

    def test_a_size_cap_keeps_the_latest_kernels_with_their_lines(self, shell):
        shell.record(WORKLOADS / "bench_launches", flags=["--max-size", "2M"])
        query = "SELECT count(*), min(line) > 0, max(short_name) FROM kernels "
        ((count, *rest),) = shell.sql(query + "JOIN devices USING (device)")
        assert int(count) in range(1000, 20000)
        assert rest == ["1", "touch"]


@needs("gpu", "cupti", "cuda-libraries")
class TestLibraries:
    @pytest.mark.parametrize(
        "use", ["driver", "blas", "fft", "subscribes_first", "subscribes_second"]
    )
    def test_each(self, shell, use):
        done = shell.record(WORKLOADS / "cuda_libraries", use, trace=use)
        shell.check_expectations(done.stdout, use)


@needs("gpu", "cupti")
class TestPython:
    @needs_modules("torch")
    def test_pytorch(self, shell):
        check(shell, sys.executable, PYTHON_PROGRAM, "pytorch")

    @needs_modules("torch")
    def test_pytorch_with_its_own_profiler(self, shell):
        check(shell, sys.executable, PYTHON_PROGRAM, "pytorch_profiler")

    @needs_modules("cupy")
    def test_cupy(self, shell):
        check(shell, sys.executable, PYTHON_PROGRAM, "cupy")

    @needs_modules("torch")
    def test_a_wait_in_pytorch_has_its_line_and_its_words(self, shell):
        check(shell, sys.executable, PYTHON_PROGRAM, "pytorch_item")
        findings = shell.json("report", "run")["findings"]
        (finding,) = (finding for finding in findings if finding["id"] == "idle-sync")
        assert finding["source"].endswith("# slow: item")
        assert ".item()" in finding["fix"]

    @needs_modules("torch")
    def test_the_line_that_empties_the_cache_is_blamed(self, shell):
        check(shell, sys.executable, PYTHON_PROGRAM, "pytorch_cache")
        finding = shell.json("report", "run")["findings"][0]
        assert finding["id"] == "idle-allocation"
        assert finding["source"].endswith("# slow: cache")

    @needs_modules("jax")
    def test_jax_gets_an_analysis(self, shell):
        env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        check(shell, sys.executable, PYTHON_PROGRAM, "jax_fetch", env=env)
        report = shell.json("report", "run")
        assert report["findings"][0]["source"].endswith("# slow: fetch")
        assert report["unexplained_ns"] < 0.5 * report["steady_ns"]

    def test_a_cuda_12_program_gets_its_own_cupti(self, shell):
        (runtime,) = installed("TEST_CUDA12").rglob("libcudart.so.12")
        done = check(shell, sys.executable, PYTHON_PROGRAM, "runtime", runtime)
        assert "loaded: libcupti.so.12\n" in done.stdout


@needs("gpu", "cupti", "mpi")
class TestDeviceBuffers:
    def test_with_open_mpi_5(self, shell):
        installed("TEST_OPENMPI5")
        program = (harness.WARPTRACE, "record", "-o", "run", WORKLOADS / "mpi_device")
        done = shell.execute(*cuda_aware_mpirun(2), *program)
        shell.check_expectations(done.stdout)
