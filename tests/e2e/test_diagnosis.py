"""When recording cannot work, the user learns why."""

import json
import sys

from harness import WARPTRACE, mpirun, needs, numbers_in


class TestEmpty:
    def test_a_static_program(self, shell):
        shell.execute("cc", "-static", "-x", "c", "-", input="int main(void) { return 0; }")
        assert "./a.out is linked statically" in shell.record("env", "./a.out").stderr

    def test_a_command_that_does_not_pass_the_preload_on(self, shell):
        (shell.dir / "sbatch").symlink_to("/bin/true")
        assert "into the job script" in shell.record("./sbatch", "job.sh").stderr
        assert "--export=NONE keeps" in shell.record("true", "--export=NONE").stderr

    def test_another_tool(self, shell):
        done = shell.record("true", env={"CUDA_INJECTION64_PATH": "/other/tool.so"})
        assert "another tool" in done.stderr


def doctor_verdicts(shell, *launcher):
    done = shell.execute(WARPTRACE, "doctor", "--format", "json", "--", *launcher)
    assert [file.name for file in shell.dir.iterdir()] == ["local"]
    return {check["check"]: check for check in json.loads(done.stdout)["checks"]}


@needs("mpi")
class TestLaunchers:
    def test_one_that_works(self, shell):
        verdicts = doctor_verdicts(shell, *mpirun(2))
        for form in "record inside", "record outside":
            assert verdicts[form]["works"], verdicts
            assert numbers_in(verdicts[form]["detail"])[:2] == [2, 1]

    def test_one_that_drops_the_preload(self, shell):
        verdicts = doctor_verdicts(shell, *mpirun(2), "env", "-u", "LD_PRELOAD")
        assert verdicts["record inside"]["works"], verdicts
        assert not verdicts["record outside"]["works"]
        assert "after the launcher" in verdicts["record outside"]["detail"]

    def test_one_that_is_missing(self, shell):
        assert (
            "no-such-launcher"
            in doctor_verdicts(shell, "no-such-launcher")["record inside"]["detail"]
        )


@needs("cupti")
class TestWhichCupti:
    """With empty stand-ins for NVIDIA's libraries, in the layout of its Python packages."""

    def test_the_one_beside_the_program_s_runtime(self, shell):
        for path in "cuda_runtime/lib/libcudart.so.12", "cuda_cupti/lib/libcupti.so.12":
            (shell.dir / path).parent.mkdir(parents=True)
            soname = "-Wl,-soname," + path.split("/")[-1]
            shell.execute("cc", "-shared", soname, "-o", path, "-x", "c", "/dev/null")
        program = (
            "import ctypes, os; ctypes.CDLL('cuda_runtime/lib/libcudart.so.12');"
            "ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection();"
            "print(open('/proc/self/maps').read())"
        )
        done = shell.record(sys.executable, "-c", program)
        loaded = {line.split()[-1] for line in done.stdout.splitlines() if "libcupti" in line}
        assert loaded == {f"{shell.dir}/cuda_cupti/lib/libcupti.so.12"}
        assert "a toolkit that has libcupti.so.12" in done.stderr
