"""The frames at each call of a program, for each way to build it: against `addr2line -i` and the
names that the source states. Then what a trace blames, and what it says of lost debug data."""

import fnmatch
import os
import re
import shutil
from pathlib import Path

import pytest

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


def build(shell, compiler, files, *flags, name="app", mark=EMPTY_MARK):
    """Compiles in one directory and links in another, as build systems do."""
    objects = shell.dir / f"{name}-objects"
    objects.mkdir()
    (shell.dir / "mark.c").write_text(mark)
    flags = ("-O2", *KEEP_FRAMES[compiler], *flags)
    sources = [HERE / file for file in files if not file.endswith(".h")]
    shell.execute("env", "-C", objects, compiler, *flags, "-c", *sources)
    cc = "cc" if mark == EMPTY_MARK else "mpicc"
    shell.execute(cc, "-shared", "-fPIC", "-o", "libmark.so", "mark.c")
    library = (f"-L{shell.dir}", "-lmark", "-Xlinker", f"-rpath={shell.dir}")
    shell.execute(compiler, *flags, "-o", name, *sorted(objects.glob("*.o")), *library)
    return shell.dir / name


def calls(shell, program):
    """An address in each instruction that calls."""
    code = shell.execute("objdump", "-d", "--no-show-raw-insn", "-j", ".text", program).stdout
    return re.findall(r"^ *([0-9a-f]+):\s+(?:call|bl)", code, re.M)


def frames(shell, *command, addresses):
    """For each address a list of (function, file, line), innermost first."""
    done = shell.execute(*command, input="\n".join(addresses) + "\n")
    chains = []
    for block in re.split(r"^0x[0-9a-f]+\n", done.stdout, flags=re.M)[1:]:
        found = re.findall(r"^(.*)\n(.*):(\d+|\?).*\n", block, re.M)
        chains.append([(name, file, int(line.replace("?", "0"))) for name, file, line in found])
    assert len(chains) == len(addresses)
    return chains


def problem(shell, program):
    return shell.execute(RESOLVE, program, input="\n".join(calls(shell, program))).stderr


def check(shell, program, files, twin):
    """addr2line reads `twin`, which has the same code."""
    ours = frames(shell, RESOLVE, program, addresses=calls(shell, program))
    theirs = frames(shell, "addr2line", "-afi", "-e", twin, addresses=calls(shell, twin))
    assert places(ours) == places(theirs)
    assert max(map(len, ours)) > 1, "nothing was inlined"
    assert problem(shell, program) == ""
    for place, pattern in stated_names(files).items():
        names = {name for chain in ours for name, *at in chain if tuple(at) == place}
        assert names, f"no frame is at {place}"
        wrong = [name for name in names if not fnmatch.fnmatchcase(name, pattern)]
        assert not wrong, f"{place} is in {pattern}"


def check_build(shell, compiler, files, *flags, debug=("-g",)):
    """addr2line 2.40 reads no split DWARF, and names wrong files in DWARF 5. So its twin has
    plain DWARF 4."""
    program = build(shell, compiler, files, *flags, *debug)
    check(shell, program, files, build_twin(shell, compiler, files, *flags))


def build_twin(shell, compiler, files, *flags):
    plain = ("-g", "-Xcompiler=-gdwarf-4") if compiler == "nvcc" else ("-gdwarf-4",)
    return build(shell, compiler, files, *flags, *plain, name="twin")


def move_debug_data_out(shell, program):
    shell.execute("objcopy", "--only-keep-debug", program, "app.debug")
    shell.execute("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", program)


@needs_programs("g++", "addr2line", "objdump", "objcopy")
class TestGcc:
    def test_forms_of_debug_data(self, shell):
        twin = build_twin(shell, "g++", CXX)
        forms = ["-gdwarf-3", "-gdwarf-4", "-gdwarf-5", "-g -gz", "-g -fdebug-types-section"]
        for index, form in enumerate(forms + SPLIT):
            check(shell, build(shell, "g++", CXX, *form.split(), name=f"app{index}"), CXX, twin)

    def test_without_optimisation(self, shell):
        check_build(shell, "g++", CXX, "-O0")

    def test_at_a_fixed_address(self, shell):
        check_build(shell, "g++", CXX, "-no-pie")

    def test_link_time_optimisation(self, shell):
        check_build(shell, "g++", CXX, "-flto")

    def test_openmp(self, shell):
        check_build(shell, "g++", CXX, "-fopenmp")

    def test_of_merged_functions_the_one_with_the_lines_is_named(self, shell):
        names = ["first", "second", "third"]
        body = "() { mark(); mark(); mark(); }\n"
        source = shell.dir / "equal.cpp"
        source.write_text(
            'extern "C" void mark(); '
            + "".join(f"static __attribute__((noinline)) void {name}{body}" for name in names)
            + "int main() { third(); second(); first(); }\n"
        )
        program = build(shell, "g++", [str(source)], "-g", "-fipa-icf")
        chains = frames(shell, RESOLVE, program, addresses=calls(shell, program))
        found = {(name, line) for ((name, _, line),) in chains if name in names}
        assert len(found) == 1, "the functions were not merged"
        assert found < set(zip(names, (1, 2, 3)))

    def test_a_separate_debug_file(self, shell):
        program = build(shell, "g++", CXX, "-g")
        move_debug_data_out(shell, program)
        check(shell, program, CXX, build_twin(shell, "g++", CXX))


@needs_programs("clang++-14", "addr2line", "objdump")
class TestClang:
    def test_forms_of_debug_data(self, shell):
        twin = build_twin(shell, "clang++-14", CXX)
        for index, form in enumerate(["-gdwarf-4", "-gdwarf-5", *SPLIT]):
            program = build(shell, "clang++-14", CXX, *form.split(), name=f"app{index}")
            check(shell, program, CXX, twin)

    def test_link_time_optimisation(self, shell):
        if not Path("/usr/lib/llvm-14/lib/LLVMgold.so").exists():
            pytest.skip("needs clang's plugin for the linker")
        check_build(shell, "clang++-14", CXX, "-flto")


@needs_programs("gfortran", "addr2line", "objdump")
class TestFortran:
    def test_procedures(self, shell):
        check_build(shell, "gfortran", FORTRAN)

    def test_link_time_optimisation(self, shell):
        check_build(shell, "gfortran", FORTRAN, "-flto")

    def test_split_dwarf(self, shell):
        check_build(shell, "gfortran", FORTRAN, debug=("-g", "-gsplit-dwarf"))

    def test_openmp(self, shell):
        check_build(shell, "gfortran", FORTRAN, "-fopenmp")

    @needs("openacc")
    def test_openacc(self, shell):
        check_build(shell, "gfortran", FORTRAN, "-fopenacc", "-foffload=disable")


@needs("cuda")
@needs_programs("nvcc", "addr2line", "objdump")
class TestNvcc:
    def test_launches(self, shell):
        check_build(shell, "nvcc", CUDA, *NVCC_FLAGS)


def check_read_or_reported(shell, program, words):
    """For forms that only a newer libdw reads."""
    if problem(shell, program):
        assert words in problem(shell, program)
    else:
        check(shell, program, CXX, build_twin(shell, "g++", CXX))


@needs_programs("g++", "addr2line", "objdump", "objcopy")
class TestLostDebugData:
    def test_a_build_without_any_is_no_problem(self, shell):
        assert problem(shell, build(shell, "g++", CXX)) == ""

    def test_a_dwo_file_of_another_build(self, shell):
        program = build(shell, "g++", CXX, "-g", "-gsplit-dwarf")
        build(shell, "g++", CXX, "-g", "-gsplit-dwarf", "-O0", name="later")
        shutil.copy(shell.dir / "later-objects" / "shapes.dwo", shell.dir / "app-objects")
        assert f"{shell.dir}/app-objects/shapes.dwo of {program}" in problem(shell, program)

    def test_a_missing_debug_file(self, shell):
        program = build(shell, "g++", CXX, "-g")
        move_debug_data_out(shell, program)
        (shell.dir / "app.debug").unlink()
        assert f"app.debug of {program} was missing" in problem(shell, program)

    def test_damaged_sections(self, shell):
        program = build(shell, "g++", CXX, "-g")
        (shell.dir / "noise").write_bytes(b"\xfe" * 4096)
        for section in ("info", "abbrev", "line"):
            shell.execute("objcopy", f"--update-section=.debug_{section}=noise", program, "bad")
            assert "could not be read" in problem(shell, "bad")

    def test_zstd(self, shell):
        program = build(shell, "g++", CXX, "-g")
        if shell.execute(
            "objcopy", "--compress-debug-sections=zstd", program, status=None
        ).returncode:
            pytest.skip("needs an objcopy with zstd")
        check_read_or_reported(shell, program, "zstd")

    @needs_programs("dwp")
    def test_a_dwp_file(self, shell):
        program = build(shell, "g++", CXX, "-gdwarf-4", "-gsplit-dwarf")
        shell.execute("dwp", "-o", "app.dwp", *shell.dir.rglob("*.dwo"))
        shutil.rmtree(shell.dir / "app-objects")
        check_read_or_reported(shell, program, ".dwp")

    def test_a_discarded_function_lends_no_lines(self, shell):
        unused = "volatile int count; void unused() {\n" + "count++;\n" * 2000 + "}\n"
        main = "int main() {" + "count = 1; mark();" * 20 + "}\n"
        source = shell.dir / "long.cpp"
        source.write_text('extern "C" void mark();' + unused + main)
        flags = ("-g", "-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections")
        program = build(shell, "g++", [str(source)], *flags)
        inside = [f"{int(call, 16) + i:x}" for call in calls(shell, program) for i in range(4)]
        chains = frames(shell, RESOLVE, program, addresses=inside)
        assert {line for ((name, _, line),) in chains if name == "main"} == {0}
        assert "--gc-sections" in problem(shell, program)


def blamed_places(shell, program):
    shell.record(program)
    query = "SELECT function, file, line FROM mpi_calls WHERE name = 'MPI_Barrier'"
    query += " ORDER BY start_ns"
    return [(name, file, int(line)) for name, file, line in shell.sql(query)]


def check_blame(shell, program, files, wanted):
    stated = stated_names(files)
    blamed = blamed_places(shell, program)
    assert [stated.get((file, line)) for _, file, line in blamed] == wanted
    for (name, _, _), pattern in zip(blamed, wanted):
        assert fnmatch.fnmatchcase(name, pattern), name
    assert shell.sql("SELECT text FROM notes") == []


@needs("mpi")
@needs_programs("mpicc", "g++")
class TestRecorded:
    def test_inlined_functions_are_blamed(self, shell):
        program = build(shell, "g++", CXX, "-g", "-flto", mark=MPI_MARK)
        header = "grid::from_header"
        wanted = ["solver::step*::operator()", "(anonymous namespace)::hidden", "with_c_linkage"]
        wanted += [header, "grid::from_other_unit", header, *["solver::with_cold_part"] * 2, header]
        check_blame(shell, program, CXX, wanted)

    @needs("cuda")
    @needs_programs("nvcc")
    def test_launches_are_blamed_and_not_what_nvcc_generates(self, shell):
        program = build(shell, "nvcc", CUDA, "-g", *NVCC_FLAGS, mark=MPI_MARK + MOCK_RUNTIME)
        wanted = ["solver::step", "solver::launch", "solver::step*::operator()"]
        check_blame(shell, program, CUDA, wanted)

    def test_the_trace_notes_missing_dwo_files_once(self, shell):
        program = build(shell, "g++", CXX, "-g", "-gsplit-dwarf", mark=MPI_MARK)
        shutil.rmtree(shell.dir / "app-objects")
        shell.record(program)
        assert "shapes.dwo" in shell.value("SELECT text FROM notes")
        assert "shapes.dwo" in shell.read("summary", "run").stdout
