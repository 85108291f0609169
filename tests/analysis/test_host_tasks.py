"""Why the host is away. The host's side is recorded. The GPU's side is made up: each barrier
becomes a launch, and each broadcast an upload."""

import pytest

from altered import altered_merge, change
from harness import SOURCE, TRACES, needs, warnings_of
from python.interpreters import SCRIPTS, interpreter, line_of

SCRIPT = SCRIPTS / "python_tasks.py"
FORTRAN = SOURCE / "tests" / "workloads" / "host_tasks.F90"
CALLS = "FROM api_call c JOIN function f ON f.id = c.function WHERE f.name ="
IS_MPI_IO = "name GLOB 'MPI_File_*'"
WITH_GPU = f"""
    INSERT INTO note (id, code, probe, text) VALUES (999999, 0, 'test', 'the GPU work is made up');
    INSERT INTO string VALUES (999999, 'step');
    INSERT INTO shape VALUES (1, 999999, 999999, 999999, 4096, 1, 1, 256, 1, 1, 32, 0, 0, 0);
    UPDATE api_call SET duration_ns = 100
        WHERE function NOT IN (SELECT id FROM function WHERE {IS_MPI_IO});
    INSERT INTO kernel (call, device, stream, start_ns, duration_ns, shape)
        SELECT c.id, 0, 7, start_ns + 200, 1000, 1 {CALLS} 'MPI_Barrier';
    INSERT INTO copy (call, device, stream, start_ns, duration_ns, bytes, direction, source_kind,
                      destination_kind)
        SELECT c.id, 0, 7, start_ns + 200, 100, 100000, 0, 2, 3 {CALLS} 'MPI_Bcast';
    UPDATE function SET domain = 0, name = iif(name = 'MPI_Bcast', 'cudaMemcpyAsync',
        iif(name = 'MPI_Barrier', 'cudaLaunchKernel', 'cudaSetDevice')) WHERE NOT {IS_MPI_IO};
    DELETE FROM comm_op;"""

pytestmark = needs("mpi")


def first_finding(shell, *command, env=None, script=""):
    shell.record(*command, env=env)
    (file,) = shell.files("*.db")
    change(file, WITH_GPU + script)
    return shell.json("report", "run")["findings"][0]


def of_script(shell, name, version="3.12"):
    env = {"PYTHONPATH": str(shell.dir / "site-packages")}
    return first_finding(shell, interpreter(version), SCRIPT, name, env=env)


@needs("fortran")
@pytest.mark.parametrize(
    ("how", "finding_id"),
    [("binary", "idle-io"), ("formatted", "idle-io"), ("internal", "idle-host-work")],
)
def test_a_fortran_checkpoint(shell, how, finding_id):
    shell.execute("mpif90", "-g", "-o", "tasks", FORTRAN)
    finding = first_finding(shell, "./tasks", how)
    assert finding["id"] == finding_id
    if how != "binary":  # whose open and close may take longer than its write
        assert finding["source"].endswith(f"! {how}")


@needs("fortran")
@pytest.mark.parametrize(
    ("how", "finding_id"), [("formatted", "idle-io"), ("internal", "idle-host-work")]
)
@pytest.mark.parametrize(("of_nine", "is_located"), [(4, True), (1, False)])
def test_samples_with_a_stack_stand_for_as_many_without(
    shell, how, finding_id, of_nine, is_located
):
    script = f"""
        UPDATE host_sample SET stack = iif(id % 9 < {of_nine}, (
            SELECT stack_id FROM host_samples JOIN frames USING (stack_id)
            WHERE source GLOB '*! {how}' ORDER BY depth DESC LIMIT 1), 0)
        WHERE cpu_ns;
        UPDATE host_sample SET cpu_ns = 4000000 WHERE cpu_ns;
        UPDATE host_wait SET wait_ns = 0;"""
    shell.execute("mpif90", "-g", "-o", "tasks", FORTRAN)
    finding = first_finding(shell, "./tasks", how, script=script)
    assert finding["id"] == (finding_id if is_located else "idle-host-work")
    assert finding["source"].endswith(f"! {how}") == is_located


@needs("fortran")
@pytest.mark.parametrize("call", ["MPI_File_write_at_all", "MPI_File_read_at"])
def test_a_checkpoint_through_mpi(shell, call):
    shell.execute("mpif90", "-g", "-o", "tasks", FORTRAN)
    finding = first_finding(shell, "./tasks", call)
    assert (finding["id"], finding["evidence"]["call"]) == ("idle-io", call)
    assert call in finding["source"]
    assert ("Read once" if "read" in call else "MPI_File_iwrite_all") in finding["fix"]
    assert 0.5 < finding["saving_ns"] / finding["evidence"]["idle_ns"] < 1.1


@pytest.mark.parametrize(
    ("name", "label", "finding_id", "call"),
    [
        ("writes", "writes", "idle-io", "pwrite"),
        ("reads", "reads", "idle-io", "read"),
        ("reads_and_uploads", "reads", "idle-data-loading", "read"),
        ("takes_from_a_queue", "takes_from_a_queue", "idle-data-loading", "sem_wait"),
        ("sleeps", "sleeps", "idle-host-work", "clock_nanosleep"),
    ],
)
def test_a_script_that_waits(shell, name, label, finding_id, call):
    finding = of_script(shell, name)
    assert (finding["id"], finding["line"]) == (finding_id, line_of(SCRIPT.name, label))
    assert finding["evidence"]["host_wait_call"].startswith(call)
    assert finding["saving_low_ns"] <= finding["evidence"]["idle_ns"]


def test_a_line_that_computes_what_it_prints_is_no_output(shell):
    finding = of_script(shell, "prints_a_result")
    assert (finding["id"], finding["source"][:5]) == ("idle-host-work", "print")


def test_one_line_that_waits_after_different_calls_is_one_finding(shell):
    assert of_script(shell, "sleeps_after_two_calls")["evidence"]["gaps"] >= 18


def test_a_library_that_prints_a_warning_does_no_output(shell):
    (shell.dir / "site-packages").mkdir()
    (shell.dir / "site-packages" / "warning_library.py").write_text(
        "import warnings\ndef compute():\n    warnings.warn('slow')\n    sum(range(3000000))\n"
    )
    assert of_script(shell, "calls_a_library_that_warns")["id"] == "idle-host-work"


def test_the_user_s_code_below_a_data_loader(shell):
    package = shell.dir / "site-packages" / "torch" / "utils" / "data"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(
        "def load(get, count):\n    for _ in range(count):\n        yield get()\n"
    )
    finding = of_script(shell, "runs_a_loader")
    assert (finding["id"], finding["line"]) == (
        "idle-data-loading",
        line_of(SCRIPT.name, "compute"),
    )
    assert "num_workers" in finding["fix"]


class TestCheck:
    TRACE = TRACES / "pair-launches.db"

    def test_a_trace_without_waits_gives_no_verdict(self, shell):
        done = shell.read("check", "--run", 2, "--forbid", "idle-io", self.TRACE, status=1)
        assert "--no-sampling" in done.stdout

    def test_a_pattern_leaves_them_out_there(self, shell):
        told = shell.json("check", "--run", 2, "--forbid", "idle-*o*", self.TRACE)
        assert "idle-io, idle-data-loading" in warnings_of(told)["finding-unmeasured"]

    def test_a_trace_with_waits_passes(self, shell):
        script = """INSERT INTO capability (id, name)
                    SELECT id + 999, 'host-waits' FROM process"""
        trace = altered_merge(shell, "pair-launches", script)
        assert shell.json("check", "--run", 2, "--forbid", "idle-io", trace)["passed"]
