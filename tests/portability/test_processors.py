"""The recorder builds for Arm and POWER, and records there under QEMU's user-mode emulation.

This machine's warptrace imports the spools. Emulation shows nothing of a weak memory order."""

import re
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import harness
from harness import needs
from portability import building

WORKLOADS = harness.SOURCE / "tests" / "workloads"
MPICH = "libmpich.so.12"
PRELOAD = ("preload/*.c", "core/*.c", "format/*.c", "cuda/rivals.c")
TRAMPOLINES = ("mpi/trampolines.c",)
SHARED = ("-shared", "-Wl,-z,defs")


def need_tool(name):
    if not shutil.which(name):
        raise unittest.SkipTest(f"needs {name}")
    return name


class Processor:
    name = triplet = ""
    tree = None

    @classmethod
    def build(cls, target, *arguments):
        """Once for all tests. Headers that are the same on all processors are this machine's."""
        compiler = need_tool(f"{cls.triplet}-gcc")
        if not cls.tree:
            cls.tree = Path(tempfile.mkdtemp(prefix="warptrace-test-"))
            cls.addClassCleanup(shutil.rmtree, cls.tree)
            (cls.tree / "warptrace").mkdir()
            config = (harness.TREE / "config.h").read_text()
            (cls.tree / "config.h").write_text(
                re.sub(r"( MPI_SONAME) .*", rf'\1 "{MPICH}"', config)
            )
        path = cls.tree / target
        if not path.exists():
            own = ("-g", "-include", cls.tree / "config.h", "-idirafter", "/usr/include")
            command = [compiler, *building.flags(), *own, "-o", path, *arguments]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            assert done.returncode == 0, done.stderr
        return path

    def preload(self):
        sources = building.sources(*PRELOAD, *TRAMPOLINES)
        return self.build(
            "libwarptrace.so", "-O2", *SHARED, "-Wl,-soname,libwarptrace.so", *sources
        )

    def probe(self, name, *flags):
        sources = set(building.sources(f"{name}/*.c")) - set(building.sources(*TRAMPOLINES))
        self.build(f"warptrace/{name}.so", "-O1", *SHARED, *sorted(sources), self.preload(), *flags)

    def library_path(self):
        root = building.fetched(self.name)
        return f"{root}/lib/{self.triplet}:{root}/usr/lib/{self.triplet}"

    def emulated(self, program, *arguments):
        variables = {**self.preloaded(), "LD_PRELOAD": str(self.preload())}
        variables["LD_LIBRARY_PATH"] = self.library_path()
        settings = [word for item in variables.items() for word in ("-E", "=".join(item))]
        emulator = need_tool(f"qemu-{self.name}")
        return [emulator, "-L", f"/usr/{self.triplet}", *settings, program, *arguments]

    def with_nvtx(self, workload, *arguments, **more):
        flags = building.configured("NVTX_CPPFLAGS")
        self.probe("nvtx", *flags)
        program = self.build(workload, WORKLOADS / f"{workload}.c", *flags)
        return self.execute(*self.emulated(program, *arguments), **more)

    def with_mpich(self, workload, *arguments):
        shown = self.execute(need_tool("mpicc.mpich"), "-show").stdout
        flags = [word for path in re.findall(r"-I(\S+)", shown) for word in ("-isystem", path)]
        folders = self.library_path()
        flags += [f"-L{path}" for path in folders.split(":")]
        flags += [f"-Wl,-rpath-link,{folders}", f"-l:{MPICH}"]
        self.probe("mpi", "-fexceptions", *flags)
        program = self.build(workload, "-w", WORKLOADS / f"{workload}.c", *flags)
        launcher = (need_tool("mpirun.mpich"), "-np", 3)
        env = {"UCX_TLS": "self,posix"}  # QEMU lacks the system calls of the other transports
        done = self.execute(*launcher, *self.emulated(program, *arguments), env=env)
        self.check_expectations(done.stdout)

    def test_the_preload_builds_with_its_trampolines(self):
        symbols = self.execute(f"{self.triplet}-nm", "-D", self.preload()).stdout
        for name in "MPI_Sendrecv", "PMPI_Sendrecv", "warptrace_emit":
            self.assertIn(f" T {name}\n", symbols)

    def test_a_serial_program_finds_no_mpi(self):
        program = self.build("weak_mpi", WORKLOADS / "weak_mpi.c")
        self.assertEqual(self.execute(*self.emulated(program)).stdout, "serial\n")

    @needs("nvtx")
    def test_nvtx(self):
        self.check_expectations(self.with_nvtx("nvtx_events").stdout)

    @needs("nvtx")
    def test_a_killed_process(self):
        done = self.with_nvtx("host_habits", "dies", int(signal.SIGKILL), status=-signal.SIGKILL)
        self.check_expectations(done.stdout)

    @needs("nvtx")
    def test_a_death_by_a_signal(self):
        """Not by a fault: QEMU takes one that is sent again for its own."""
        self.with_nvtx("signal_habits", "raises", int(signal.SIGTERM), status=-signal.SIGTERM)
        self.assertEqual(self.value("SELECT signal FROM endings"), "SIGTERM")

    def test_mpi(self):
        self.with_mpich("mpi_events")

    def test_mpi_with_large_counts(self):
        self.with_mpich("mpi_corners", "large_counts")


class Arm(Processor, harness.Case):
    name, triplet = "aarch64", "aarch64-linux-gnu"

    @needs("nvtx")
    def test_the_stack_at_a_death(self):
        """Not on POWER: QEMU's signal frame is not the kernel's, and no unwinder gets past it."""
        self.with_nvtx("signal_habits", "raises", int(signal.SIGTERM), status=-signal.SIGTERM)
        query = "SELECT f.function FROM endings JOIN frames f USING (stack_id) WHERE is_user"
        self.assertEqual(
            self.sql(query + " ORDER BY depth"), [["raises"], ["run_choice"], ["main"]]
        )


class Power(Processor, harness.Case):
    name, triplet = "ppc64le", "powerpc64le-linux-gnu"


harness.main()
