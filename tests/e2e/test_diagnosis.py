"""When recording cannot work, the user learns why."""

import json
import sys

import harness
from harness import WARPTRACE, mpirun, needs


class Empty(harness.Case):
    def test_a_static_program(self):
        self.execute("cc", "-static", "-x", "c", "-", input="int main(void) { return 0; }")
        self.assertIn("./a.out is linked statically", self.record("env", "./a.out").stderr)

    def test_a_command_that_does_not_pass_the_preload_on(self):
        (self.dir / "sbatch").symlink_to("/bin/true")
        self.assertIn("into the job script", self.record("./sbatch", "job.sh").stderr)
        self.assertIn("--export=NONE keeps", self.record("true", "--export=NONE").stderr)

    def test_another_tool(self):
        done = self.record("true", env={"CUDA_INJECTION64_PATH": "/other/tool.so"})
        self.assertIn("another tool", done.stderr)


@needs("mpi")
class Launchers(harness.Case):
    def verdicts(self, *launcher):
        done = self.execute(WARPTRACE, "doctor", "--format", "json", "--", *launcher)
        self.assertEqual([file.name for file in self.dir.iterdir()], ["local"])
        return {check["check"]: check for check in json.loads(done.stdout)["checks"]}

    def test_one_that_works(self):
        verdicts = self.verdicts(*mpirun(2))
        for form in "record inside", "record outside":
            self.assertTrue(verdicts[form]["works"], verdicts)
            self.assertIn("2 ranks on 1 host", verdicts[form]["detail"])

    def test_one_that_drops_the_preload(self):
        verdicts = self.verdicts(*mpirun(2), "env", "-u", "LD_PRELOAD")
        self.assertTrue(verdicts["record inside"]["works"], verdicts)
        self.assertFalse(verdicts["record outside"]["works"])
        self.assertIn("after the launcher", verdicts["record outside"]["detail"])

    def test_one_that_is_missing(self):
        self.assertIn(
            "no-such-launcher", self.verdicts("no-such-launcher")["record inside"]["detail"]
        )


@needs("cupti")
class WhichCupti(harness.Case):
    """With empty stand-ins for NVIDIA's libraries, in the layout of its Python packages."""

    def test_the_one_beside_the_program_s_runtime(self):
        for path in "cuda_runtime/lib/libcudart.so.12", "cuda_cupti/lib/libcupti.so.12":
            (self.dir / path).parent.mkdir(parents=True)
            soname = "-Wl,-soname," + path.split("/")[-1]
            self.execute("cc", "-shared", soname, "-o", path, "-x", "c", "/dev/null")
        program = (
            "import ctypes, os; ctypes.CDLL('cuda_runtime/lib/libcudart.so.12');"
            "ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection();"
            "print(open('/proc/self/maps').read())"
        )
        done = self.record(sys.executable, "-c", program)
        loaded = {line.split()[-1] for line in done.stdout.splitlines() if "libcupti" in line}
        self.assertEqual(loaded, {f"{self.dir}/cuda_cupti/lib/libcupti.so.12"})
        self.assertIn("a toolkit that has libcupti.so.12", done.stderr)


harness.main()
