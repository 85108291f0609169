"""Under valgrind, a sanitizer or a debugger, a program and that tool behave as they do untraced."""

import pytest

from harness import WORKLOADS, needs, needs_programs
from launchers.waiting import until
from recorder import building

VALGRIND = ("valgrind", "-q", "--error-exitcode=9", "--leak-check=full")
ENV = {"ASAN_OPTIONS": "verify_asan_link_order=0"}

pytestmark = needs("nvtx")


def check(shell, *command):
    if shell.execute(*command, status=None).returncode:
        pytest.skip("the tool does not work on this machine")
    done = building.same_as_untraced(shell, *command, env=ENV)
    # ThreadSanitizer runs two threads of its own in the child. The import then outlasts the child.
    until(lambda: [path.suffix for path in shell.files("*.*")] == [".db", ".db"], "the import")
    shell.check_expectations(done.stdout)
    wanted = shell.execute(*command, "faulty", status=None).returncode
    assert wanted != 0
    shell.execute(*command, "faulty", env={**ENV, **shell.preloaded("faulty")}, status=wanted)


def check_sanitizer(shell, compiler, sanitizer):
    flag = f"-fsanitize={sanitizer}"
    trial = (compiler, flag, "-o", "trial", building.PROGRAMS / "last_handler.c", "-shared")
    if shell.execute(*trial, "-fPIC", status=None).returncode:
        pytest.skip(f"needs {compiler} {flag}")
    check(shell, building.build(shell, "checked.c", flag, compiler=compiler))


@needs_programs("valgrind")
def test_valgrind(shell):
    check(shell, *VALGRIND, building.build(shell, "checked.c"))


@needs_programs("valgrind")
def test_valgrind_s_leak_check_reads_nothing_beyond_the_end_of_the_tail(shell):
    """Each word there costs a signal, and all together most of a minute."""
    command = ("valgrind", "-v", "--leak-check=full", WORKLOADS / "host_habits", "exits")
    said = shell.execute(*command, env=shell.preloaded(), status=7).stderr
    assert "Checked" in said
    assert "read errors" not in said


@needs("second-mpi")
@needs_programs("valgrind", "mpicc.mpich")
def test_valgrind_on_mpi_requests(shell):
    program = building.build(shell, "requests.c", compiler="mpicc.mpich")
    errors = (*VALGRIND[:-1], "--log-file=valgrind.log", program)
    assert building.same_as_untraced(shell, *errors).returncode == 0
    assert shell.value("SELECT count(*) FROM mpi_calls WHERE name = 'MPI_Waitall'") == "2"


def test_gcc_s_thread_sanitizer(shell):
    check_sanitizer(shell, "cc", "thread")


def test_gcc_s_address_sanitizer(shell):
    check_sanitizer(shell, "cc", "address")


def test_a_child_inherits_no_heap_lock_from_our_threads(shell):
    done = building.same_as_untraced(shell, building.build(shell, "forks_alone.c", "-rdynamic"))
    shell.check_expectations(done.stdout)


@needs_programs("clang-14")
def test_clang_s_thread_sanitizer(shell):
    check_sanitizer(shell, "clang-14", "thread")


@needs_programs("clang-14")
def test_clang_s_memory_sanitizer(shell):
    check_sanitizer(shell, "clang-14", "memory")


@needs_programs("gdb")
def test_a_debugger_sees_the_program_exit(shell):
    command = ("gdb", "-batch", "-ex", "run", "--args", WORKLOADS / "host_habits", "exits")
    if "exited with code 07" not in shell.execute(*command, status=None).stdout:
        pytest.skip("gdb cannot trace here")
    said = shell.execute(*command, env=shell.preloaded()).stdout
    assert "exited with code 07" in said
    assert "executing new program" not in said
    assert len(shell.files("*.db")) == 1
