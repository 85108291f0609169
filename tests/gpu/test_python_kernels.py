"""Kernels in Triton and Numba have their own lines, and fixes in their own words."""

import sys

import pytest

from harness import SOURCE, needs, needs_modules

pytestmark = needs("gpu", "cupti", "sanitizer")
SAMPLES, MEMORY = ["--sample-kernels"], ["--memory"]


def record(shell, language, name, *passes):
    script = SOURCE / f"tests/workloads/{language}_kernels.py"
    for flags in passes:
        shell.record(sys.executable, script, name, flags=flags)


def first_finding(shell, command):
    return shell.json(command, "run")["findings"][0]


@pytest.mark.parametrize(
    ("language", "word"),
    [
        pytest.param("triton", "tl.arange", marks=needs_modules("torch", "triton")),
        pytest.param("numba", "tile", marks=needs_modules("numba_cuda")),
    ],
)
def test_a_strided_load_has_its_line(shell, language, word):
    record(shell, language, "columns", SAMPLES, MEMORY)
    finding = first_finding(shell, "coalescing")
    assert (finding["id"], finding["function"]) == ("uncoalesced-access", "copy_columns")
    assert finding["source"].endswith("# slow: columns")
    assert word in finding["fix"]
    hottest = "SELECT function FROM kernel_samples GROUP BY line ORDER BY sum(samples) DESC LIMIT 1"
    assert shell.value(hottest) == "copy_columns"


@needs_modules("torch", "triton")
class TestTriton:
    def test_its_own_library_is_not_blamed(self, shell):
        record(shell, "triton", "library", SAMPLES)
        query = "SELECT DISTINCT file FROM kernel_samples WHERE kernel = 'sort_blocks' AND line"
        assert shell.value(query).endswith("/triton_kernels.py")

    def test_a_generated_kernel_is_blamed_on_the_compiled_function(self, shell):
        record(shell, "triton", "compiled", [], MEMORY)
        finding = first_finding(shell, "coalescing")
        assert finding["source"].endswith("# slow: compiled")
        assert ".contiguous()" in finding["fix"]


@needs_modules("numba_cuda")
class TestNumba:
    def test_a_constant_in_double(self, shell):
        record(shell, "numba", "doubles", SAMPLES)
        finding = first_finding(shell, "kernels")
        assert finding["id"] == "kernel-fp64"
        assert finding["source"].endswith("# slow: doubles")
        assert "numba.float32" in finding["fix"]

    def test_without_lines_the_finding_says_how_to_get_them(self, shell):
        record(shell, "numba", "no_lines", [], MEMORY)
        finding = first_finding(shell, "coalescing")
        assert (finding["function"], finding["line"]) == ("copy_without_lines", None)
        assert "lineinfo=True" in finding["message"]

    def test_a_numpy_argument(self, shell):
        record(shell, "numba", "host_array", [])
        finding = first_finding(shell, "report")
        assert finding["source"].endswith("# slow: host_array")
        assert "cuda.to_device" in finding["fix"]
