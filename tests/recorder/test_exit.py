"""A program ends when and how it would untraced, whatever becomes of the import."""

import resource
import shutil
import signal
import subprocess

import pytest

import harness
from harness import PRELOAD, WARPTRACE, needs, no_core
from launchers.waiting import until
from recorder import building

STATUS = 5
DRAFT = 'touch "${2%.spool}.db.draft-abcdef"'

pytestmark = needs("nvtx")


@pytest.fixture
def program(shell):
    return building.build(shell, "exits.c", "-Wl,-z,now")


def check_whole(shell, trace="run"):
    assert shell.value("SELECT count(end_ns) FROM nvtx_ranges", trace) == "1000"
    assert shell.sql("SELECT complete, dropped FROM processes", trace) == [["1", "0"]]
    assert shell.value("SELECT status FROM endings", trace) == str(STATUS)
    assert shell.sql("SELECT text FROM notes", trace) == []


def suffixes(shell, trace="run"):
    return [path.suffix for path in shell.files("*.*", trace) + list(shell.local.iterdir())]


def test_no_code_of_the_program_runs_during_the_import(shell, program):
    env = shell.with_importer(f'sleep 0.6; exec "{WARPTRACE}" "$@"')
    for way in "with_a_thread", "with_a_timer", "with_a_fatal_timer":
        for function in "exit", "_exit", "quick_exit":
            done = shell.execute(program, way, function, env=env, status=STATUS)
            assert (done.stderr, suffixes(shell)) == ("", [".db"])
            assert not (shell.dir / "late").exists()
            check_whole(shell)
            shutil.rmtree(shell.dir / "run")


def test_the_program_s_descriptors_are_closed_before_the_import(shell, program):
    env = shell.with_importer(f'flock -w 10 lock true && exec "{WARPTRACE}" "$@"')
    shell.execute(program, "with_a_lock", "exit", env=env, status=STATUS)
    assert suffixes(shell) == [".db"]


def test_what_the_program_leaves_behind_does_not_disturb_the_import(shell, program):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    for way in "with_a_pending_signal", "without_descriptors", "without_environment":
        command = (program, way, "exit")
        building.same_as_untraced(shell, *command, trace=way, preexec_fn=few_descriptors)
        assert suffixes(shell, way) == [".db"]
        check_whole(shell, way)


def test_a_library_that_hooks_libc_does_not_disturb_the_import(shell):
    program = building.build(
        shell, "exits.c", "-Wl,--no-as-needed", building.library(shell, "hooks_libc.c")
    )
    building.same_as_untraced(shell, program, "with_a_lock", "exit", preexec_fn=no_core)
    assert suffixes(shell) == [".db"]


@needs("mpi", "second-mpi")
@harness.needs_programs("mpicc.mpich", "mpirun.mpich")
def test_the_ranks_of_either_mpi_import_themselves(shell):
    for suffix in "", ".mpich":
        program = building.build(shell, "requests.c", compiler=f"mpicc{suffix}")
        variables = [f"{name}={value}" for name, value in shell.preloaded().items()]
        done = shell.execute(f"mpirun{suffix}", "-np", 2, "env", *variables, program)
        assert (done.stderr, suffixes(shell)) == ("", [".db", ".db"])
        shutil.rmtree(shell.dir / "run")


@needs("second-mpi")
@harness.needs_programs("mpicc.mpich", "mpirun.mpich")
def test_a_launcher_reports_the_status_of_a_rank_that_leaves_early(shell):
    program = building.build(shell, "leaves_early.c", compiler="mpicc.mpich")
    for flags in (), ("-pmi-port",):
        command = ("mpirun.mpich", *flags, "-np", 1, program)
        shell.execute(*command, status=STATUS)
        shell.execute(*command, env=shell.preloaded(), status=STATUS)


def test_every_exit_handler_runs(shell):
    library = building.library(shell, "last_handler.c")
    for flags in (), ("-pg",):
        program = building.build(
            shell, "exits.c", *flags, "-Wl,--no-as-needed", library, target="linked"
        )
        done = building.same_as_untraced(shell, program, "with_a_lock", "exit")
        assert done.stdout == f"last handler: {STATUS}\n"


def test_a_probe_in_a_process_that_lacks_the_preload(shell):
    program = building.build(
        shell, "exits.c", "-Wl,--no-as-needed", building.library(shell, "last_handler.c")
    )
    env = {"NVTX_INJECTION64_PATH": str(PRELOAD.parent / "warptrace" / "nvtx.so")}
    env["WARPTRACE_OUTPUT"] = "run"
    done = shell.execute(program, "with_a_lock", "exit", env=env, status=STATUS)
    assert done.stdout == f"last handler: {STATUS}\n"
    check_whole(shell)


def test_an_importer_that_dies_changes_no_status_and_leaves_no_draft(shell, program):
    env = shell.with_importer(f"{DRAFT}; kill -KILL $$")
    done = shell.execute(program, "with_a_lock", "exit", env=env, status=STATUS)
    assert "could not import" in done.stderr
    assert suffixes(shell) == [".spool"]
    check_whole(shell)


def test_a_signal_during_the_import_ends_only_the_import(shell, program):
    env = {**shell.env, **shell.with_importer(f"{DRAFT}; exec sleep 100")}
    command = [program, "with_a_lock", "exit"]
    with subprocess.Popen(command, cwd=shell.dir, env=env, stderr=subprocess.DEVNULL) as process:
        until(lambda: shell.files("*.draft-*"), "the import")
        process.terminate()
        assert process.wait(harness.TIMEOUT_S) == STATUS
    assert suffixes(shell) == [".spool"]
    check_whole(shell)


def test_record_returns_the_status_though_its_own_import_dies(shell):
    killer = building.library(shell, "dies_at_fsync.c")
    command = ("env", f"LD_PRELOAD={PRELOAD}", harness.WORKLOADS / "host_habits")
    script = f'"$@" dies {int(signal.SIGKILL)}; exit 4'
    done = shell.record(
        "sh", "-c", script, "sh", *command, env={"LD_PRELOAD": str(killer)}, status=4
    )
    assert "the import was cut short" in done.stderr
    assert suffixes(shell) == [".spool", ".tail"]
    shell.check_expectations(done.stdout)


@pytest.mark.parametrize("moment", ["exit", "unrecorded"])
def test_an_abort_on_a_small_signal_stack(shell, moment, program):
    command = (program, "on_a_small_signal_stack", moment)
    building.same_as_untraced(shell, *command, trace=moment, preexec_fn=no_core)
    assert shell.value("SELECT code FROM notes", moment) == "crash-place-missing"


def test_every_probe_writes_its_last_records(shell):
    shell.record(building.build(shell, "two_probes.c", PRELOAD))
    warnings = " ".join(shell.json("summary", "run")["warnings"])
    assert "flushed one" in warnings
    assert "flushed two" in warnings
