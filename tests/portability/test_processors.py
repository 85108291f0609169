"""The recorder builds for Arm and POWER, and records there under QEMU's user-mode emulation.

This machine's warptrace imports the spools. Emulation shows nothing of a weak memory order."""

import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
from harness import needs
from portability import building

WORKLOADS = harness.SOURCE / "tests" / "workloads"
TRIPLETS = {"aarch64": "aarch64-linux-gnu", "ppc64le": "powerpc64le-linux-gnu"}
MPICH = "libmpich.so.12"
PRELOAD = ("preload/*.c", "core/*/*.c", "format/*.c", "probes/cuda/other_subscribers.c")
TRAMPOLINES = ("probes/mpi/trampolines.c",)
WAITER = "core/import/await_import.c"
SHARED = ("-shared", "-Wl,-z,defs")


def need_tool(name):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    return name


class Processor:
    """Builds in `tree`, once for all tests. Headers that are the same on all processors are this
    machine's."""

    def __init__(self, name, tree):
        self.name, self.triplet, self.tree = name, TRIPLETS[name], tree
        self.compiler = need_tool(f"{self.triplet}-gcc")
        (tree / "warptrace").mkdir()
        config = (harness.TREE / "config.h").read_text()
        (tree / "config.h").write_text(re.sub(r"( MPI_SONAME) .*", rf'\1 "{MPICH}"', config))

    def build(self, target, *arguments):
        path = self.tree / target
        if not path.exists():
            config = ("-I", self.tree, "-include", self.tree / "config.h")
            own = ("-g", *config, "-idirafter", "/usr/include")
            command = [self.compiler, *building.flags(), *own, "-o", path, *arguments]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            assert done.returncode == 0, done.stderr
        return path

    def preload(self):
        sources = sorted({*building.sources(*PRELOAD, *TRAMPOLINES)} - {*building.sources(WAITER)})
        return self.build(
            "libwarptrace.so", "-O2", *SHARED, "-Wl,-soname,libwarptrace.so", *sources
        )

    def probe(self, name, *flags):
        sources = set(building.sources(f"probes/{name}/*.c")) - set(building.sources(*TRAMPOLINES))
        self.build(f"warptrace/{name}.so", "-O1", *SHARED, *sorted(sources), self.preload(), *flags)

    def library_path(self):
        root = building.fetched(self.name)
        return f"{root}/lib/{self.triplet}:{root}/usr/lib/{self.triplet}"

    def emulated(self, shell, program, *arguments):
        variables = {**shell.preloaded(), "LD_PRELOAD": str(self.preload())}
        variables["LD_LIBRARY_PATH"] = self.library_path()
        settings = [word for item in variables.items() for word in ("-E", "=".join(item))]
        emulator = need_tool(f"qemu-{self.name}")
        return [emulator, "-L", f"/usr/{self.triplet}", *settings, program, *arguments]

    def with_nvtx(self, shell, workload, *arguments, **more):
        flags = harness.configured("NVTX_CPPFLAGS")
        self.probe("nvtx", *flags)
        program = self.build(workload, WORKLOADS / f"{workload}.c", *flags)
        return shell.execute(*self.emulated(shell, program, *arguments), **more)

    def with_mpich(self, shell, workload, *arguments):
        shown = shell.execute(need_tool("mpicc.mpich"), "-show").stdout
        flags = [word for path in re.findall(r"-I(\S+)", shown) for word in ("-isystem", path)]
        folders = self.library_path()
        flags += [f"-L{path}" for path in folders.split(":")]
        flags += [f"-Wl,-rpath-link,{folders}", f"-l:{MPICH}"]
        self.probe("mpi", "-fexceptions", *flags)
        program = self.build(workload, "-w", WORKLOADS / f"{workload}.c", *flags)
        launcher = (need_tool("mpirun.mpich"), "-np", 3)
        env = {"UCX_TLS": "self,posix"}  # QEMU lacks the system calls of the other transports
        done = shell.execute(*launcher, *self.emulated(shell, program, *arguments), env=env)
        shell.check_expectations(done.stdout)


@pytest.fixture(scope="module", params=list(TRIPLETS))
def processor(request):
    with tempfile.TemporaryDirectory(prefix="warptrace-test-") as tree:
        yield Processor(request.param, Path(tree))


def test_the_preload_builds_with_its_trampolines(shell, processor):
    symbols = shell.execute(f"{processor.triplet}-nm", "-D", processor.preload()).stdout
    for name in "MPI_Sendrecv", "PMPI_Sendrecv", "warptrace_emit":
        assert f" T {name}\n" in symbols


def test_a_serial_program_finds_no_mpi(shell, processor):
    program = processor.build("weak_mpi", WORKLOADS / "weak_mpi.c")
    assert shell.execute(*processor.emulated(shell, program)).stdout == "serial\n"


@needs("nvtx")
def test_nvtx(shell, processor):
    shell.check_expectations(processor.with_nvtx(shell, "nvtx_events").stdout)


@needs("nvtx")
def test_a_killed_process(shell, processor):
    done = processor.with_nvtx(
        shell, "host_habits", "dies", int(signal.SIGKILL), status=-signal.SIGKILL
    )
    shell.check_expectations(done.stdout)


@needs("nvtx")
def test_a_death_by_a_signal(shell, processor):
    """Not by a fault: QEMU takes one that is sent again for its own."""
    processor.with_nvtx(
        shell, "signal_habits", "raises", int(signal.SIGTERM), status=-signal.SIGTERM
    )
    assert shell.value("SELECT signal FROM endings") == "SIGTERM"


def test_mpi(shell, processor):
    processor.with_mpich(shell, "mpi_events")


def test_mpi_with_large_counts(shell, processor):
    processor.with_mpich(shell, "mpi_corners", "large_counts")


@needs("nvtx")
def test_the_stack_at_a_death(shell, processor):
    if processor.name == "ppc64le":
        pytest.skip("QEMU's signal frame is not the kernel's there, and no unwinder gets past it")
    processor.with_nvtx(
        shell, "signal_habits", "raises", int(signal.SIGTERM), status=-signal.SIGTERM
    )
    query = "SELECT f.function FROM endings JOIN frames f USING (stack_id) WHERE is_user"
    assert shell.sql(query + " ORDER BY depth") == [["raises"], ["run_choice"], ["main"]]
