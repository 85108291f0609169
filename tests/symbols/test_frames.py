"""The frames at each call of a program, for each way to build it: against `addr2line -i` and the
names that the source states. Then what a trace blames, and what it says of lost debug data."""

import fnmatch
import os
import re
import shutil
from pathlib import Path

import harness
from harness import SOURCE, WORKLOADS, needs, needs_programs

HERE = SOURCE / "tests" / "symbols"
RESOLVE = WORKLOADS.parent / "symbols" / "resolve"
CXX = ("shapes.cpp", "other_unit.cpp", "shapes.h")
FORTRAN = ("shapes.f90",)
CUDA = ("launches.cu",)
NVCC_FLAGS = ("--extended-lambda", "-cudart=shared")
SPLIT = ["-gdwarf-4 -gsplit-dwarf", "-gdwarf-5 -gsplit-dwarf"]
# No call may become a jump, and no function be merged with an equal one.
KEEP_FRAMES = {
    "g++": ("-fno-optimize-sibling-calls", "-fno-ipa-icf"),
    "gfortran": ("-fno-optimize-sibling-calls", "-fno-ipa-icf"),
    "clang++-14": ("-fno-optimize-sibling-calls",),
    "nvcc": (),
}

EMPTY_MARK = "void mark(void) {}\n"
MPI_MARK = """#include <mpi.h>
void mark(void) { MPI_Barrier(MPI_COMM_SELF); }
__attribute__((constructor)) static void start(void) { MPI_Init(0, 0); }
__attribute__((destructor)) static void stop(void) { MPI_Finalize(); }
"""
# In place of CUDA 12 or 13, so that a launch leaves a stack in the trace without a GPU.
MOCK_RUNTIME = """
int cudaMalloc() { mark(); return 0; }
int cudaLaunchKernel() { mark(); return 0; }
int __cudaLaunchKernel() { mark(); return 0; }
int __cudaGetKernel() { return 0; }
int __cudaPushCallConfiguration() { return 0; }
int __cudaPopCallConfiguration() { return 0; }
"""


def stated_names(files):
    """{(file, line): pattern}, from the comments "in NAME"."""
    return {
        (str(HERE / file), number): found[1]
        for file in files
        for number, text in enumerate((HERE / file).read_text().splitlines(), 1)
        if (found := re.search(r"\S +(?:/\*|!) in (.*?)(?: \*/)?$", text))
    }


def places(chains):
    """Without the names, and without the process id in the names of nvcc's files."""

    def place(file, line):
        return re.sub(r"tmpxft_\w+", "", f"{os.path.normpath(file)}:{line}") if line else ""

    return [[place(file, line) for _, file, line in chain] for chain in chains]


class Built(harness.Case):
    def build(self, compiler, files, *flags, name="app", mark=EMPTY_MARK):
        """Compiles in one directory and links in another, as build systems do."""
        objects = self.dir / f"{name}-objects"
        objects.mkdir()
        (self.dir / "mark.c").write_text(mark)
        flags = ("-O2", *KEEP_FRAMES[compiler], *flags)
        sources = [HERE / file for file in files if not file.endswith(".h")]
        self.execute("env", "-C", objects, compiler, *flags, "-c", *sources)
        cc = "cc" if mark == EMPTY_MARK else "mpicc"
        self.execute(cc, "-shared", "-fPIC", "-o", "libmark.so", "mark.c")
        library = (f"-L{self.dir}", "-lmark", "-Xlinker", f"-rpath={self.dir}")
        self.execute(compiler, *flags, "-o", name, *sorted(objects.glob("*.o")), *library)
        return self.dir / name

    def calls(self, program):
        """An address in each instruction that calls."""
        code = self.execute("objdump", "-d", "--no-show-raw-insn", "-j", ".text", program).stdout
        return re.findall(r"^ *([0-9a-f]+):\s+(?:call|bl)", code, re.M)

    def frames(self, *command, addresses):
        """For each address a list of (function, file, line), innermost first."""
        done = self.execute(*command, input="\n".join(addresses) + "\n")
        chains = []
        for block in re.split(r"^0x[0-9a-f]+\n", done.stdout, flags=re.M)[1:]:
            found = re.findall(r"^(.*)\n(.*):(\d+|\?).*\n", block, re.M)
            chains.append([(name, file, int(line.replace("?", "0"))) for name, file, line in found])
        self.assertEqual(len(chains), len(addresses))
        return chains

    def problem(self, program):
        return self.execute(RESOLVE, program, input="\n".join(self.calls(program))).stderr

    def check(self, program, files, twin):
        """addr2line reads `twin`, which has the same code."""
        ours = self.frames(RESOLVE, program, addresses=self.calls(program))
        theirs = self.frames("addr2line", "-afi", "-e", twin, addresses=self.calls(twin))
        self.assertEqual(places(ours), places(theirs))
        self.assertGreater(max(map(len, ours)), 1, "nothing was inlined")
        self.assertEqual(self.problem(program), "")
        for place, pattern in stated_names(files).items():
            names = {name for chain in ours for name, *at in chain if tuple(at) == place}
            self.assertTrue(names, f"no frame is at {place}")
            wrong = [name for name in names if not fnmatch.fnmatchcase(name, pattern)]
            self.assertFalse(wrong, f"{place} is in {pattern}")

    def check_build(self, compiler, files, *flags, debug=("-g",)):
        """addr2line 2.40 reads no split DWARF, and names wrong files in DWARF 5. So its twin has
        plain DWARF 4."""
        program = self.build(compiler, files, *flags, *debug)
        self.check(program, files, self.build_twin(compiler, files, *flags))

    def build_twin(self, compiler, files, *flags):
        plain = ("-g", "-Xcompiler=-gdwarf-4") if compiler == "nvcc" else ("-gdwarf-4",)
        return self.build(compiler, files, *flags, *plain, name="twin")

    def move_debug_data_out(self, program):
        self.execute("objcopy", "--only-keep-debug", program, "app.debug")
        self.execute("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", program)


@needs_programs("g++", "addr2line", "objdump", "objcopy")
class Gcc(Built):
    def test_forms_of_debug_data(self):
        twin = self.build_twin("g++", CXX)
        forms = ["-gdwarf-3", "-gdwarf-4", "-gdwarf-5", "-g -gz", "-g -fdebug-types-section"]
        for index, form in enumerate(forms + SPLIT):
            with self.subTest(form):
                self.check(self.build("g++", CXX, *form.split(), name=f"app{index}"), CXX, twin)

    def test_without_optimisation(self):
        self.check_build("g++", CXX, "-O0")

    def test_at_a_fixed_address(self):
        self.check_build("g++", CXX, "-no-pie")

    def test_link_time_optimisation(self):
        self.check_build("g++", CXX, "-flto")

    def test_openmp(self):
        self.check_build("g++", CXX, "-fopenmp")

    def test_of_merged_functions_the_one_with_the_lines_is_named(self):
        names = ["first", "second", "third"]
        body = "() { mark(); mark(); mark(); }\n"
        source = self.dir / "equal.cpp"
        source.write_text(
            'extern "C" void mark(); '
            + "".join(f"static __attribute__((noinline)) void {name}{body}" for name in names)
            + "int main() { third(); second(); first(); }\n"
        )
        program = self.build("g++", [str(source)], "-g", "-fipa-icf")
        chains = self.frames(RESOLVE, program, addresses=self.calls(program))
        found = {(name, line) for ((name, _, line),) in chains if name in names}
        self.assertEqual(len(found), 1, "the functions were not merged")
        self.assertLess(found, set(zip(names, (1, 2, 3))))

    def test_a_separate_debug_file(self):
        program = self.build("g++", CXX, "-g")
        self.move_debug_data_out(program)
        self.check(program, CXX, self.build_twin("g++", CXX))


@needs_programs("clang++-14", "addr2line", "objdump")
class Clang(Built):
    def test_forms_of_debug_data(self):
        twin = self.build_twin("clang++-14", CXX)
        for index, form in enumerate(["-gdwarf-4", "-gdwarf-5", *SPLIT]):
            with self.subTest(form):
                program = self.build("clang++-14", CXX, *form.split(), name=f"app{index}")
                self.check(program, CXX, twin)

    def test_link_time_optimisation(self):
        if not Path("/usr/lib/llvm-14/lib/LLVMgold.so").exists():
            self.skipTest("needs clang's plugin for the linker")
        self.check_build("clang++-14", CXX, "-flto")


@needs_programs("gfortran", "addr2line", "objdump")
class Fortran(Built):
    def test_procedures(self):
        self.check_build("gfortran", FORTRAN)

    def test_link_time_optimisation(self):
        self.check_build("gfortran", FORTRAN, "-flto")

    def test_split_dwarf(self):
        self.check_build("gfortran", FORTRAN, debug=("-g", "-gsplit-dwarf"))

    def test_openmp(self):
        self.check_build("gfortran", FORTRAN, "-fopenmp")

    @needs("openacc")
    def test_openacc(self):
        self.check_build("gfortran", FORTRAN, "-fopenacc", "-foffload=disable")


@needs("cuda")
@needs_programs("nvcc", "addr2line", "objdump")
class Nvcc(Built):
    def test_launches(self):
        self.check_build("nvcc", CUDA, *NVCC_FLAGS)


@needs_programs("g++", "addr2line", "objdump", "objcopy")
class LostDebugData(Built):
    def check_read_or_reported(self, program, words):
        """For forms that only a newer libdw reads."""
        if self.problem(program):
            self.assertIn(words, self.problem(program))
        else:
            self.check(program, CXX, self.build_twin("g++", CXX))

    def test_a_build_without_any_is_no_problem(self):
        self.assertEqual(self.problem(self.build("g++", CXX)), "")

    def test_a_dwo_file_of_another_build(self):
        program = self.build("g++", CXX, "-g", "-gsplit-dwarf")
        self.build("g++", CXX, "-g", "-gsplit-dwarf", "-O0", name="later")
        shutil.copy(self.dir / "later-objects" / "shapes.dwo", self.dir / "app-objects")
        self.assertIn(f"{self.dir}/app-objects/shapes.dwo of {program}", self.problem(program))

    def test_a_missing_debug_file(self):
        program = self.build("g++", CXX, "-g")
        self.move_debug_data_out(program)
        (self.dir / "app.debug").unlink()
        self.assertIn(f"app.debug of {program} was missing", self.problem(program))

    def test_damaged_sections(self):
        program = self.build("g++", CXX, "-g")
        (self.dir / "noise").write_bytes(b"\xfe" * 4096)
        for section in ("info", "abbrev", "line"):
            with self.subTest(section):
                self.execute("objcopy", f"--update-section=.debug_{section}=noise", program, "bad")
                self.assertIn("could not be read", self.problem("bad"))

    def test_zstd(self):
        program = self.build("g++", CXX, "-g")
        if self.execute(
            "objcopy", "--compress-debug-sections=zstd", program, status=None
        ).returncode:
            self.skipTest("needs an objcopy with zstd")
        self.check_read_or_reported(program, "zstd")

    @needs_programs("dwp")
    def test_a_dwp_file(self):
        program = self.build("g++", CXX, "-gdwarf-4", "-gsplit-dwarf")
        self.execute("dwp", "-o", "app.dwp", *self.dir.rglob("*.dwo"))
        shutil.rmtree(self.dir / "app-objects")
        self.check_read_or_reported(program, ".dwp")

    def test_a_discarded_function_lends_no_lines(self):
        unused = "volatile int count; void unused() {\n" + "count++;\n" * 2000 + "}\n"
        main = "int main() {" + "count = 1; mark();" * 20 + "}\n"
        source = self.dir / "long.cpp"
        source.write_text('extern "C" void mark();' + unused + main)
        flags = ("-g", "-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections")
        program = self.build("g++", [str(source)], *flags)
        inside = [f"{int(call, 16) + i:x}" for call in self.calls(program) for i in range(4)]
        chains = self.frames(RESOLVE, program, addresses=inside)
        self.assertEqual({line for ((name, _, line),) in chains if name == "main"}, {0})
        self.assertIn("--gc-sections", self.problem(program))


@needs("mpi")
@needs_programs("mpicc", "g++")
class Recorded(Built):
    def blamed(self, program):
        self.record(program)
        query = "SELECT function, file, line FROM mpi_calls WHERE name = 'MPI_Barrier'"
        query += " ORDER BY start_ns"
        return [(name, file, int(line)) for name, file, line in self.sql(query)]

    def check_blame(self, program, files, wanted):
        stated = stated_names(files)
        blamed = self.blamed(program)
        self.assertEqual([stated.get((file, line)) for _, file, line in blamed], wanted)
        for (name, _, _), pattern in zip(blamed, wanted):
            self.assertTrue(fnmatch.fnmatchcase(name, pattern), name)
        self.assertEqual(self.sql("SELECT text FROM notes"), [])

    def test_inlined_functions_are_blamed(self):
        program = self.build("g++", CXX, "-g", "-flto", mark=MPI_MARK)
        header = "grid::from_header"
        wanted = ["solver::step*::operator()", "(anonymous namespace)::hidden", "with_c_linkage"]
        wanted += [header, "grid::from_other_unit", header, *["solver::with_cold_part"] * 2, header]
        self.check_blame(program, CXX, wanted)

    @needs("cuda")
    @needs_programs("nvcc")
    def test_launches_are_blamed_and_not_what_nvcc_generates(self):
        program = self.build("nvcc", CUDA, "-g", *NVCC_FLAGS, mark=MPI_MARK + MOCK_RUNTIME)
        wanted = ["solver::step", "solver::launch", "solver::step*::operator()"]
        self.check_blame(program, CUDA, wanted)

    def test_the_trace_notes_missing_dwo_files_once(self):
        program = self.build("g++", CXX, "-g", "-gsplit-dwarf", mark=MPI_MARK)
        shutil.rmtree(self.dir / "app-objects")
        self.record(program)
        self.assertIn("shapes.dwo", self.value("SELECT text FROM notes"))
        self.assertIn("shapes.dwo", self.read("summary", "run").stdout)


harness.main()
