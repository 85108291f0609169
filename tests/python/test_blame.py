"""Which line of a Python program the commands name."""

import os
import signal
import subprocess
from contextlib import suppress

import pytest

from harness import WARPTRACE, mpirun, needs, no_core
from launchers.waiting import until
from python.interpreters import SCRIPTS, interpreter, line_of

JOBS = SCRIPTS / "python_jobs.py"
LIBRARY = """from mpi4py import MPI
def exchange():
    MPI.COMM_WORLD.Isend(b"lost", 0).Free()
"""

pytestmark = needs("mpi")


@pytest.fixture(params=["3.10", "3.14"])
def python(request):
    return interpreter(request.param)


def place_of(thing):
    return os.path.basename(thing["file"]), thing["line"]


def marked(label):
    return JOBS.name, line_of(JOBS.name, label)


def told_once(shell, python, name, is_ready, script=JOBS):
    """What `debug` tells of a running job once it is ready, and after the job is killed."""
    command = (WARPTRACE, "record", "-o", "run", "--", *mpirun(2), python, script, name)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    job = shell.start(*command, start_new_session=True, **quiet)

    def ready():
        is_readable = not shell.read("debug", "run", status=None).returncode
        return is_readable and is_ready(told := shell.json("debug", "run")) and told

    try:
        return until(ready, "a hang")
    finally:
        for (pid,) in shell.sql("SELECT pid FROM processes"):
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        job.terminate()


def test_the_line_that_makes_a_rank_late(shell, python):
    shell.record(*mpirun(2), python, JOBS, "imbalance")
    first = shell.json("report", "run")["findings"][0]
    assert first["id"] == "mpi-imbalance"
    places = [place_of(place) for place in (first, *first["mentions"]) if place["file"]]
    assert marked("compute") in places


def test_a_deadlock(shell, python):
    (finding,) = told_once(shell, python, "deadlock", lambda told: told["findings"])["findings"]
    assert (finding["id"], place_of(finding)) == ("mpi-deadlock", marked("deadlock"))
    assert finding["source"].startswith("world.recv(")


def test_where_a_slow_rank_computes(shell, python):
    place = "{}:{}".format(*marked("compute"))
    told = told_once(
        shell, python, "endless", lambda told: place in (told["outcome"]["message"] or "")
    )
    assert (told["outcome"]["cause"], told["outcome"]["ranks"]) == ("slow-rank", [1])


def test_where_a_rank_is_blocked_in_a_lock(shell, python):
    def is_blocked(told):
        return told["outcome"]["ranks"] == [1] and told["groups"][0]["threads"][0]["blocked_in"]

    script = SCRIPTS / "python_tasks.py"
    told = told_once(shell, python, "hangs", is_blocked, script)
    assert place_of(told["ranks"][1]) == (script.name, line_of(script.name, "hangs"))
    assert told["groups"][0]["threads"][0]["blocked_in"].startswith("sem_")
    assert "no deadlock" not in told["outcome"]["message"]


@pytest.mark.parametrize("flags", [(), ("--delay", "1h")])
def test_a_crash_inside_the_standard_library(shell, python, flags):
    shell.record(python, JOBS, "crash", flags=flags, status=-signal.SIGSEGV, preexec_fn=no_core)
    assert place_of(shell.json("debug", "run")["outcome"]["first_death"]) == marked("crash")


def test_time_in_the_standard_library_is_that_of_the_caller(shell, python):
    shell.record(python, JOBS, "parse")
    query = "SELECT line FROM host_samples GROUP BY file, line ORDER BY sum(cpu_ns) DESC LIMIT 1"
    assert int(shell.value(query)) == marked("parse")[1]
    shell.read("export", "-o", "run.folded", "run")
    folded = (shell.dir / "run.folded").read_text()
    assert "host;<module>;parse;loads;" in folded
    assert "raw_decode;_PyEval_EvalFrame" not in folded


class TestPackages:
    @pytest.fixture(autouse=True)
    def package(self, shell):
        folder = shell.dir / "lib" / "site-packages" / "solver"
        folder.mkdir(parents=True)
        (folder / "__init__.py").write_text(LIBRARY)
        (folder / "__main__.py").write_text("import solver\nsolver.exchange()\n")
        (shell.dir / "helper.py").write_text(
            "import solver\nclass A:\n  def step(): solver.exchange()\n"
        )
        (shell.dir / "train.py").write_text("import helper\nhelper.A.step()\n")
        shell.env["PYTHONPATH"] = str(folder.parent)

    def blamed(self, shell, *flags):
        """The message that is never received."""
        (finding,) = shell.json("debug", *flags, "run")["findings"]
        return place_of(finding)

    def test_flags_move_the_blame(self, shell):
        shell.record(interpreter("3.12"), "train.py")
        assert self.blamed(shell) == ("helper.py", 3)
        assert self.blamed(shell, "--skip", "helper.py") == ("train.py", 2)
        assert self.blamed(shell, "--skip", "step") == ("train.py", 2)
        assert self.blamed(shell, "--blame", "*/solver/*") == ("__init__.py", 3)

    @pytest.mark.parametrize(
        "start", [("-m", "solver"), ("-m", "mpi4py", "-m", "solver"), ("bin/solve",)]
    )
    def test_a_program_that_is_installed_as_a_whole(self, shell, start):
        (shell.dir / "bin").mkdir()
        (shell.dir / "bin" / "solve").write_text("import solver.__main__\n")
        shell.record(interpreter("3.12"), *start)
        assert self.blamed(shell) == ("__init__.py", 3)

    @pytest.mark.parametrize("script", ["tools/bin/train", "my-packages/train.py"])
    @pytest.mark.parametrize("launcher", [(), ("-m", "mpi4py")])
    def test_a_script_that_only_looks_installed(self, shell, script, launcher):
        (shell.dir / script).parent.mkdir(parents=True)
        (shell.dir / script).write_text("import solver\nsolver.exchange()\n")
        shell.record(interpreter("3.12"), *launcher, script)
        assert self.blamed(shell) == (os.path.basename(script), 2)

    def test_a_command_line_of_the_user_s(self, shell):
        shell.record(interpreter("3.12"), "-c", "import solver; solver.exchange()")
        assert self.blamed(shell) == ("<string>", 1)

    def test_a_thread_that_runs_only_code_from_a_string_has_no_line(self, shell):
        """Such a thread must be free to take the line of the thread that it works for."""
        (shell.dir / "compiled.py").write_text(
            "import solver, threading\n"
            "solver.MPI.COMM_WORLD.Barrier()\n"
            "thread = threading.Thread(target=exec, args=('solver.exchange()', globals()))\n"
            "thread.start(); thread.join()\n"
        )
        shell.record(interpreter("3.12"), "compiled.py")
        query = "SELECT count(*), count(file) FROM mpi_calls WHERE name = 'MPI_Isend'"
        assert shell.sql(query) == [["1", "0"]]

    def test_a_relative_name_starts_where_the_program_did(self, shell):
        (shell.dir / "job").mkdir()
        (shell.dir / "job" / "train.py").write_text(
            "import os, solver; os.chdir('..')\nsolver.exchange()\n"
        )
        shell.record("env", "-C", "job", interpreter("3.12"), "-m", "mpi4py", "train.py")
        (finding,) = shell.json("debug", "run")["findings"]
        assert finding["source"] == "solver.exchange()"

    @pytest.mark.parametrize(
        ("folder", "keeps_source", "place"),
        [
            (".", True, ("native.c", 2)),
            ("lib/site-packages", True, ("native.c", 2)),
            ("lib/site-packages", False, ("native.py", 3)),
            ("lib", False, ("native.py", 3)),
        ],
    )
    def test_native_code_keeps_its_line_if_it_is_the_user_s(
        self, shell, folder, keeps_source, place
    ):
        source = shell.dir / "native.c"
        send = "MPI_Isend(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &sent); MPI_Request_free(&sent);"
        source.write_text(f"#include <mpi.h>\nvoid step(void) {{ MPI_Request sent; {send} }}\n")
        shell.execute("mpicc", "-g", "-shared", "-fPIC", source, "-o", f"{folder}/native.so")
        if not keeps_source:
            source.unlink()
        script = f"import ctypes\nimport solver\nctypes.CDLL('{folder}/native.so').step()\n"
        (shell.dir / "native.py").write_text(script)
        shell.record(interpreter("3.12"), "native.py")
        assert self.blamed(shell) == place
        assert self.blamed(shell, "--skip", "native.c") == ("native.py", 3)
