"""Under valgrind, a sanitizer or a debugger, a program and that tool behave as they do untraced."""

import harness
from harness import WORKLOADS, needs, needs_programs
from recorder import building

VALGRIND = ("valgrind", "-q", "--error-exitcode=9", "--leak-check=full")
ENV = {"ASAN_OPTIONS": "verify_asan_link_order=0"}


@needs("nvtx")
class Tools(building.Case):
    def check(self, *command):
        if self.execute(*command, status=None).returncode:
            self.skipTest("the tool does not work on this machine")
        done = self.same_as_untraced(*command, env=ENV)
        self.assertEqual([path.suffix for path in self.files("*.*")], [".db", ".db"])
        self.check_expectations(done.stdout)
        wanted = self.execute(*command, "faulty", status=None).returncode
        self.assertNotEqual(wanted, 0)
        self.execute(*command, "faulty", env={**ENV, **self.preloaded("faulty")}, status=wanted)

    def check_sanitizer(self, compiler, sanitizer):
        flag = f"-fsanitize={sanitizer}"
        trial = (compiler, flag, "-o", "trial", building.PROGRAMS / "last_handler.c", "-shared")
        if self.execute(*trial, "-fPIC", status=None).returncode:
            self.skipTest(f"needs {compiler} {flag}")
        self.check(self.build("checked.c", flag, compiler=compiler))

    @needs_programs("valgrind")
    def test_valgrind(self):
        self.check(*VALGRIND, self.build("checked.c"))

    @needs("second-mpi")
    @needs_programs("valgrind", "mpicc.mpich")
    def test_valgrind_on_mpi_requests(self):
        program = self.build("requests.c", compiler="mpicc.mpich")
        errors = (*VALGRIND[:-1], "--log-file=valgrind.log", program)
        self.assertEqual(self.same_as_untraced(*errors).returncode, 0)
        self.assertEqual(
            self.value("SELECT count(*) FROM mpi_calls WHERE name = 'MPI_Waitall'"), "2"
        )

    def test_gcc_s_thread_sanitizer(self):
        self.check_sanitizer("cc", "thread")

    def test_gcc_s_address_sanitizer(self):
        self.check_sanitizer("cc", "address")

    @needs_programs("clang-14")
    def test_clang_s_thread_sanitizer(self):
        self.check_sanitizer("clang-14", "thread")

    @needs_programs("clang-14")
    def test_clang_s_memory_sanitizer(self):
        self.check_sanitizer("clang-14", "memory")

    @needs_programs("gdb")
    def test_a_debugger_sees_the_program_exit(self):
        command = ("gdb", "-batch", "-ex", "run", "--args", WORKLOADS / "host_habits", "exits")
        if "exited with code 07" not in self.execute(*command, status=None).stdout:
            self.skipTest("gdb cannot trace here")
        said = self.execute(*command, env=self.preloaded()).stdout
        self.assertIn("exited with code 07", said)
        self.assertNotIn("executing new program", said)
        self.assertEqual(len(self.files("*.db")), 1)


harness.main()
