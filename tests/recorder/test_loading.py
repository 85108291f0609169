"""However a program loads its libraries and finds their functions, it is recorded and unchanged."""

import sys

import harness
from harness import needs
from recorder import building

RANGES = "SELECT name, count(end_ns) FROM nvtx_ranges GROUP BY 1"


@needs("nvtx")
class Constructors(building.Case):
    def test_nvtx_in_a_linked_library_s_constructor_and_destructor(self):
        program = self.build("steps.c", self.library("nvtx_constructor.c"))
        self.execute(program, env=self.preloaded("bare"), status=3)
        self.record(program, status=3)
        for trace in "bare", "run":
            self.assertEqual(len(self.files("*.db", trace)), 1)
            self.assertEqual(
                self.sql(RANGES, trace), [["loading", "1"], ["step", "10"], ["unloading", "1"]]
            )
            self.assertEqual(self.value("SELECT status FROM endings", trace), "3")

    def test_a_program_for_gprof_keeps_its_profile(self):
        program = self.build("steps.c", "-pg", building.PROGRAMS / "nvtx_constructor.c")
        self.execute(program, env=self.preloaded(), status=3)
        self.assertIn(["step", "10"], self.sql(RANGES))
        self.assertTrue((self.dir / "gmon.out").exists())


class Questions(building.Case):
    def check(self, *flags):
        own = ("-Wl,-Bsymbolic", *flags)
        linked = self.library("asks.c", "-DASKS_AT_ONCE", *own, target="linked.so")
        late = self.library("asks.c", "-DASKS_AT_ONCE", *own, target="late.so")
        bare = self.library("asks.c", "-nostartfiles", *own, target="bare.so")
        alone = self.same_as_untraced(self.build("asks.c"), late, bare)
        beside = self.same_as_untraced(self.build("asks.c", "-Wl,--no-as-needed", linked))
        self.assertEqual((alone.returncode, beside.returncode), (0, 0))
        return alone.stdout

    def test_a_serial_program_finds_no_mpi(self):
        answers = self.check()
        self.assertEqual((answers.count("weak 0 0"), answers.count("MPI_Init 1")), (4, 0))

    @needs("mpi")
    def test_only_a_library_that_links_mpi_finds_it(self):
        answers = self.check("-Wl,--no-as-needed", *building.configured("MPI_LIBS"))
        self.assertEqual((answers.count("weak 0 0"), answers.count("weak 1 0")), (1, 3))


class Handles(building.Case):
    def check(self, launcher, soname):
        program = self.build("by_handle.c")
        for scope in "local", "global":
            done = self.record(launcher, "-np", 2, program, soname, scope, trace=scope)
            self.check_expectations(done.stdout, scope)

    def soname(self, macro):
        config = (harness.TREE / "config.h").read_text()
        return config.split(f"#define {macro} ")[1].split('"')[1]

    @needs("mpi")
    def test_mpi_through_the_library_s_handle(self):
        self.check("mpirun", self.soname("MPI_SONAME"))

    @needs("second-mpi")
    @harness.needs_programs("mpirun.mpich")
    def test_mpich_through_the_library_s_handle(self):
        self.check("mpirun.mpich", "libmpich.so.12")


@needs("mpi")
class Stacks(building.Case):
    def test_a_library_where_an_unloaded_one_lay_gets_its_own_frames(self):
        one, two = (
            self.library(
                "plugin.c",
                "-fomit-frame-pointer",
                f"-DNAME={name}",
                f"-DFRAME_BYTES={size}",
                target=f"{name}.so",
            )
            for name, size in (("one", 256), ("two", 4096))
        )
        self.record(self.build("reloads.c", compiler="mpicc"), one, two, one, two, two)
        callers = "SELECT group_concat(function, ' ') FROM (SELECT function FROM frames f "
        callers += "WHERE f.stack_id = c.stack_id AND is_user ORDER BY depth)"
        query = f"SELECT ({callers}) FROM mpi_calls c WHERE name = 'MPI_Barrier' ORDER BY start_ns"
        names = [name for name in ("one", "two", "one", "two", "two") for _ in range(5)]
        self.assertEqual(self.sql(query)[3:], [[f"barrier {name} run main"] for name in names])

    def test_a_large_frame_is_not_read(self):
        for level in "-O0", "-O2":
            flags = (level, "-fno-optimize-sibling-calls", "-fno-ipa-icf")
            program = self.build("large_frame.c", *flags, compiler="mpicc")
            self.check_expectations(self.record(program, trace=level[1:]).stdout, level[1:])


@needs("sanitizer")
class SanitizerLibrary(building.Case):
    def test_another_release_is_passed_over(self):
        other = self.library("other_sanitizer.c", target="libsanitizer-public.so")
        script = "import ctypes, os; probe = ctypes.CDLL(os.getenv('CUDA_INJECTION64_PATH'))"
        script += "; probe.InitializeInjection(); print(open('/proc/self/maps').read())"
        flags = ("--memory", "--cuda-home", self.dir)
        mapped = self.record(sys.executable, "-c", script, flags=flags).stdout
        self.assertIn(other.name, mapped)
        self.assertNotIn(str(other), mapped)


harness.main()
