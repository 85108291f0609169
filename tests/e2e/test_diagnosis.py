"""When recording cannot work, the user learns why."""

import json
import re
import sys

import pytest

import harness
from harness import WARPTRACE, mpirun, needs, numbers_in, warnings_of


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

    @pytest.mark.parametrize(("version", "samples"), [(18, False), (21, False), (22, True)])
    def test_one_with_another_sample_format_does_not_sample(self, shell, version, samples):
        """CUPTI 12.1 has the version 18, and would write through a null pointer."""
        flags = harness.configured("CUPTI_CPPFLAGS") + harness.configured("CUDA_CPPFLAGS")
        text = "#include <cupti_version.h>\nCUPTI_API_VERSION"
        if int(shell.execute("cc", "-E", *flags, "-xc", "-", input=text).stdout.split()[-1]) < 22:
            pytest.skip("needs a build with CUDA 12.4 or later")
        sources = harness.SOURCE.glob("libtrace/probes/cuda/*.[ch]")
        names = {name for file in sources for name in re.findall(r" X\((\w+)\)", file.read_text())}
        code = "".join(f"int cupti{name}() {{ return 1; }}" for name in names - {"GetVersion"})
        code += f"int cuptiGetVersion(unsigned *version) {{ *version = {version}; return 0; }}"
        for major in 12, 13:
            shell.execute("cc", "-shared", "-o", f"libcupti.so.{major}", "-xc", "-", input=code)
        program = "import ctypes, os; ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH'])"
        program += ".InitializeInjection()"
        flags = ["--sample-kernels", "--cuda-home", shell.dir]
        shell.record(sys.executable, "-c", program, flags=flags)
        warnings = warnings_of(shell.json("summary", "run"))
        assert ("CUDA 12.4" in warnings.get("kernel-samples-missing", "")) != samples
