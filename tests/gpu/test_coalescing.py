"""The findings of the memory pass, on fresh recordings and beside Nsight Compute."""

import csv
import io
import shutil
import sys

import harness
import patterns
from harness import WORKLOADS, needs, needs_modules

PYTHON_PROGRAM = harness.SOURCE / "tests" / "workloads" / "gpu_python.py"


@needs("gpu", "cupti", "sanitizer")
class Findings(harness.Case):
    def study(self, *command):
        done = self.record(*command)
        self.record(*command, flags=["--memory"])
        return done.stdout, self.json("coalescing", "--all", "run")

    def check_program(self, name):
        output, report = self.study(WORKLOADS / name)
        patterns.check_findings(self, name, report)
        resident = {line.split()[1]: int(line.split()[2]) for line in output.splitlines()}
        found = {row["kernel"]: row["blocks_per_multiprocessor"] for row in report["kernels"]}
        self.assertEqual({kernel: found[kernel] for kernel in resident}, resident)
        if not shutil.which("ncu"):
            self.skipTest("needs ncu")
        table = self.execute(*patterns.NCU, WORKLOADS / name, 1).stdout
        rows = csv.DictReader(io.StringIO(table[table.index('"ID"') :]))
        patterns.check_ratios(self, report, rows)
        return report

    def test_every_pattern(self):
        report = self.check_program("cuda_patterns")
        (command,) = [
            row["ncu_command"] for row in report["kernels"] if row["kernel"] == "arithmetic"
        ]
        quick = command.replace("--set full", "--clock-control none --section LaunchStats")
        self.assertEqual(self.execute("sh", "-c", quick).stdout.count('Profiling "arithmetic"'), 1)

    def test_kernels_of_applications(self):
        self.check_program("cuda_applied")

    @needs("openacc-offload", "fortran")
    def test_openacc_in_fortran(self):
        finding = self.study(WORKLOADS / "acc_columns")[1]["findings"][0]
        self.assertEqual((finding["id"], finding["line"]), ("uncoalesced-access", 15))
        self.assertIn("loop over the first, fastest array index", finding["fix"])
        self.assertEqual(finding["evidence"]["array"]["line"], 9)

    @needs_modules("cupy")
    def test_a_jit_compiled_kernel_without_lines(self):
        finding = self.study(sys.executable, PYTHON_PROGRAM, "cupy_strided")[1]["findings"][0]
        self.assertEqual((finding["function"], finding["line"]), ("every_eighth", None))
        self.assertEqual(finding["evidence"]["stride_bytes"], 32)
        self.assertIn("-lineinfo", finding["message"])

    @needs_modules("torch")
    def test_pytorch_with_a_graph(self):
        report = self.study(sys.executable, PYTHON_PROGRAM, "pytorch_strided")[1]
        self.assertIn("libtorch's kernel", report["findings"][0]["message"])
        self.assertEqual(report["warnings"], [])
        self.assertTrue(
            all(row["measured_launches"] for row in report["kernels"]), report["kernels"]
        )

    @needs("cuda-libraries")
    def test_a_library_s_kernels_are_measured_and_not_held_against_the_user(self):
        self.assertTrue(self.study(WORKLOADS / "cuda_libraries", "blas")[1]["accesses"])
        self.assertEqual(self.json("coalescing", "run")["findings"], [])


@needs("gpu", "sanitizer")
class Choices(harness.Case):
    def measure(self, *command, flags, **more):
        self.record(*command, flags=["--memory", *flags], **more)
        query = "SELECT kernel, count(*), min(blocks = sampled_blocks) FROM measured_launches"
        return self.sql(query + " GROUP BY 1")

    def test_chosen_kernels_whole_and_loaded_eagerly(self):
        flags = ["--kernels", "ns::packed_face<int, 2>, axp?", "--exhaustive"]
        rows = self.measure(
            WORKLOADS / "cuda_applied", flags=flags, env={"CUDA_MODULE_LOADING": "EAGER"}
        )
        self.assertEqual(rows, [["axpy", "5", "1"], ["packed_face", "5", "1"]])
        query = "SELECT bytes FROM accesses WHERE kernel = 'axpy' AND op = 'store'"
        self.assertEqual(self.value(query), str(5 * 8 * 10000001))

    def test_a_window(self):
        self.measure(
            WORKLOADS / "cuda_styles", "ranges", flags=["--range", "step", "--instances", "50-52"]
        )
        self.assertEqual(self.sql("SELECT grid_x FROM measured_launches"), [["50"], ["51"], ["52"]])


harness.main()
