"""The findings of the memory pass, on fresh recordings and beside Nsight Compute."""

import csv
import io
import shutil
import sys

import pytest

import harness
import patterns
from harness import WORKLOADS, needs, needs_modules

PYTHON_PROGRAM = harness.SOURCE / "tests" / "workloads" / "gpu_python.py"


def study(shell, *command):
    done = shell.record(*command)
    shell.record(*command, flags=["--memory"])
    return done.stdout, shell.json("coalescing", "--all", "run")


def check_program(shell, name):
    output, report = study(shell, WORKLOADS / name)
    patterns.check_findings(name, report)
    resident = {line.split()[1]: int(line.split()[2]) for line in output.splitlines()}
    found = {row["kernel"]: row["blocks_per_multiprocessor"] for row in report["kernels"]}
    assert {kernel: found[kernel] for kernel in resident} == resident
    if not shutil.which("ncu"):
        pytest.skip("needs ncu")
    table = shell.execute(*patterns.NCU, WORKLOADS / name, 1).stdout
    rows = csv.DictReader(io.StringIO(table[table.index('"ID"') :]))
    patterns.check_ratios(report, rows)
    return report


@needs("gpu", "cupti", "sanitizer")
class TestFindings:
    def test_every_pattern(self, shell):
        report = check_program(shell, "cuda_patterns")
        (command,) = [
            row["ncu_command"] for row in report["kernels"] if row["kernel"] == "arithmetic"
        ]
        quick = command.replace("--set full", "--clock-control none --section LaunchStats")
        assert shell.execute("sh", "-c", quick).stdout.count('Profiling "arithmetic"') == 1

    def test_kernels_of_applications(self, shell):
        check_program(shell, "cuda_applied")

    @needs("openacc-offload", "fortran")
    def test_openacc_in_fortran(self, shell):
        finding = study(shell, WORKLOADS / "acc_columns")[1]["findings"][0]
        assert (finding["id"], finding["line"]) == ("uncoalesced-access", 15)
        assert "loop over the first, fastest array index" in finding["fix"]
        assert finding["evidence"]["array"]["line"] == 9

    @needs_modules("cupy")
    def test_a_jit_compiled_kernel_without_lines(self, shell):
        finding = study(shell, sys.executable, PYTHON_PROGRAM, "cupy_strided")[1]["findings"][0]
        assert (finding["function"], finding["line"]) == ("every_eighth", None)
        assert finding["evidence"]["stride_bytes"] == 32
        assert 'options=("-lineinfo",)' in finding["message"]

    @needs_modules("torch")
    def test_pytorch_with_a_graph(self, shell):
        report = study(shell, sys.executable, PYTHON_PROGRAM, "pytorch_strided")[1]
        assert "libtorch's kernel" in report["findings"][0]["message"]
        assert report["warnings"] == []
        assert all(row["measured_launches"] for row in report["kernels"]), report["kernels"]

    @needs("cuda-libraries")
    def test_a_library_s_kernels_are_measured_and_not_held_against_the_user(self, shell):
        assert study(shell, WORKLOADS / "cuda_libraries", "blas")[1]["accesses"]
        assert shell.json("coalescing", "run")["findings"] == []


def measure(shell, *command, flags, **more):
    shell.record(*command, flags=["--memory", *flags], **more)
    query = "SELECT kernel, count(*), min(blocks = sampled_blocks) FROM measured_launches"
    return shell.sql(query + " GROUP BY 1")


@needs("gpu", "sanitizer")
class TestChoices:
    def test_chosen_kernels_whole_and_loaded_eagerly(self, shell):
        flags = ["--kernels", "ns::packed_face<int, 2>, axp?", "--exhaustive"]
        rows = measure(
            shell, WORKLOADS / "cuda_applied", flags=flags, env={"CUDA_MODULE_LOADING": "EAGER"}
        )
        assert rows == [["axpy", "5", "1"], ["packed_face", "5", "1"]]
        query = "SELECT bytes FROM accesses WHERE kernel = 'axpy' AND op = 'store'"
        assert shell.value(query) == str(5 * 8 * 10000001)

    def test_a_window(self, shell):
        measure(
            shell,
            WORKLOADS / "cuda_styles",
            "ranges",
            flags=["--range", "step", "--instances", "50-52"],
        )
        assert shell.sql("SELECT grid_x FROM measured_launches") == [["50"], ["51"], ["52"]]
