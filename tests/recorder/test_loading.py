"""However a program loads its libraries and finds their functions, it is recorded and unchanged."""

import sys

import pytest

import harness
from harness import needs
from recorder import building

RANGES = "SELECT name, count(end_ns) FROM nvtx_ranges GROUP BY 1"


@needs("nvtx")
class TestConstructors:
    def test_nvtx_in_a_linked_library_s_constructor_and_destructor(self, shell):
        program = building.build(shell, "steps.c", building.library(shell, "nvtx_constructor.c"))
        shell.execute(program, env=shell.preloaded("bare"), status=3)
        shell.record(program, status=3)
        for trace in "bare", "run":
            assert len(shell.files("*.db", trace)) == 1
            assert shell.sql(RANGES, trace) == [
                ["loading", "1"],
                ["step", "10"],
                ["unloading", "1"],
            ]
            assert shell.value("SELECT status FROM endings", trace) == "3"

    def test_a_program_for_gprof_keeps_its_profile(self, shell):
        program = building.build(shell, "steps.c", "-pg", building.PROGRAMS / "nvtx_constructor.c")
        shell.execute(program, env=shell.preloaded(), status=3)
        assert ["step", "10"] in shell.sql(RANGES)
        assert (shell.dir / "gmon.out").exists()


def answers_of(shell, *flags):
    own = ("-Wl,-Bsymbolic", *flags)
    linked = building.library(shell, "asks.c", "-DASKS_AT_ONCE", *own, target="linked.so")
    late = building.library(shell, "asks.c", "-DASKS_AT_ONCE", *own, target="late.so")
    bare = building.library(shell, "asks.c", "-nostartfiles", *own, target="bare.so")
    alone = building.same_as_untraced(shell, building.build(shell, "asks.c"), late, bare)
    beside = building.same_as_untraced(
        shell, building.build(shell, "asks.c", "-Wl,--no-as-needed", linked)
    )
    assert (alone.returncode, beside.returncode) == (0, 0)
    return alone.stdout


class TestQuestions:
    def test_a_serial_program_finds_no_mpi(self, shell):
        answers = answers_of(shell)
        assert (answers.count("weak 0 0"), answers.count("MPI_Init 1")) == (4, 0)

    @needs("mpi")
    def test_only_a_library_that_links_mpi_finds_it(self, shell):
        answers = answers_of(shell, "-Wl,--no-as-needed", *harness.configured("MPI_LIBS"))
        assert (answers.count("weak 0 0"), answers.count("weak 1 0")) == (1, 3)


def check_handle(shell, launcher, soname):
    program = building.build(shell, "by_handle.c")
    for scope in "local", "global":
        done = shell.record(launcher, "-np", 2, program, soname, scope, trace=scope)
        shell.check_expectations(done.stdout, scope)


def configured_soname(macro):
    config = (harness.TREE / "config.h").read_text()
    return config.split(f"#define {macro} ")[1].split('"')[1]


class TestHandles:
    @needs("mpi")
    def test_mpi_through_the_library_s_handle(self, shell):
        check_handle(shell, "mpirun", configured_soname("MPI_SONAME"))

    @needs("second-mpi")
    @harness.needs_programs("mpirun.mpich")
    def test_mpich_through_the_library_s_handle(self, shell):
        check_handle(shell, "mpirun.mpich", "libmpich.so.12")


@needs("mpi")
class TestStacks:
    def test_a_library_where_an_unloaded_one_lay_gets_its_own_frames(self, shell):
        one, two = (
            building.library(
                shell,
                "plugin.c",
                "-fomit-frame-pointer",
                f"-DNAME={name}",
                f"-DFRAME_BYTES={size}",
                target=f"{name}.so",
            )
            for name, size in (("one", 256), ("two", 4096))
        )
        shell.record(building.build(shell, "reloads.c", compiler="mpicc"), one, two, one, two, two)
        callers = "SELECT group_concat(function, ' ') FROM (SELECT function FROM frames f "
        callers += "WHERE f.stack_id = c.stack_id AND is_user ORDER BY depth)"
        query = f"SELECT ({callers}) FROM mpi_calls c WHERE name = 'MPI_Barrier' ORDER BY start_ns"
        names = [name for name in ("one", "two", "one", "two", "two") for _ in range(5)]
        assert shell.sql(query)[3:] == [[f"barrier {name} run main"] for name in names]

    @pytest.mark.parametrize("level", ["-O0", "-O2"])
    def test_a_large_frame_is_not_read(self, shell, level):
        flags = (level, "-fno-optimize-sibling-calls", "-fno-ipa-icf")
        program = building.build(shell, "large_frame.c", *flags, compiler="mpicc")
        shell.check_expectations(shell.record(program, trace=level[1:]).stdout, level[1:])


@needs("sanitizer")
class TestSanitizerLibrary:
    def test_another_release_is_passed_over(self, shell):
        other = building.library(shell, "other_sanitizer.c", target="libsanitizer-public.so")
        script = "import ctypes, os; probe = ctypes.CDLL(os.getenv('CUDA_INJECTION64_PATH'))"
        script += "; probe.InitializeInjection(); print(open('/proc/self/maps').read())"
        flags = ("--memory", "--cuda-home", shell.dir)
        mapped = shell.record(sys.executable, "-c", script, flags=flags).stdout
        assert other.name in mapped
        assert str(other) not in mapped
