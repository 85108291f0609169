"""Records the MPI twins of tests/workloads, while they hang and after they have ended."""

import json
import os
import signal
import subprocess

from harness import WARPTRACE
from launchers.waiting import until

LAUNCHER_PATIENCE_S = 8
NCCL_SET_UP = ("start", "connect_ranks")  # functions of nccl_twins.c


class Twins:
    """Runs a faulty program and its fixed twin, by their name in `program`."""

    def __init__(self, shell, program, launcher):
        self.shell, self.program, self.launcher = shell, program, launcher

    def finished(self, name, twin="faulty", status=0):
        self.shell.record(
            *self.launcher, self.program, name, twin, trace=name + twin, status=status
        )
        return self.shell.json("debug", name + twin)

    def check_twin(self, name):
        told = self.finished(name, "fixed")
        assert (told["findings"], told["outcome"]["state"]) == ([], "finished")

    def kill(self, job):
        """Open MPI 4's launcher may deadlock in its own shutdown, with or without us."""
        if job.poll() is None:
            job.terminate()
            try:
                job.wait(LAUNCHER_PATIENCE_S)
            except subprocess.TimeoutExpired:
                os.killpg(job.pid, signal.SIGKILL)
                job.wait()

    def start(self, name, flags=(), **more):
        command = [WARPTRACE, "record", "-o", "run", *flags, "--", *self.launcher, self.program]
        more = {"stdout": subprocess.DEVNULL, "start_new_session": True, **more}
        job = subprocess.Popen(**self.shell.launch_options((*command, name, "faulty"), None, more))
        self.shell.at_end(self.kill, job)
        return job

    def told(self):
        """What is told of the live job, or None if it has no trace yet."""
        done = self.shell.read("debug", "--format", "json", "run", status=None)
        told = None if done.returncode else json.loads(done.stdout)
        # pytest shows this, and the job's own errors, if the test fails.
        print((told["outcome"], told["findings"]) if told else done.stderr)
        return told

    def settled(self, ranks, least_ns):
        """What is told of the live job once all its ranks have been in one place that long.
        Setting up MPI or NCCL does not count, since it may take longer."""
        if not (told := self.told()):
            return None
        rows = [row for row in told["ranks"] if row["rank"] is not None and row["for_ns"]]
        rows = [row for row in rows if row["doing"] != "mpi" or "MPI_Init" not in row["call"]]
        rows = [row for row in rows if row["function"] not in NCCL_SET_UP]
        return told if sum(row["for_ns"] > least_ns for row in rows) == ranks else None

    def hung(self, name, flags=(), ranks=4, least_ns=0.6e9, also=lambda told: True):
        """The same must be told of the live job and of the dead one."""
        job = self.start(name, flags)
        live = until(
            lambda: (told := self.settled(ranks, least_ns)) and also(told) and told, "a hang"
        )
        self.kill(job)
        until(lambda: self.shell.json("debug", "run")["outcome"]["state"] != "running", "the end")
        dead = self.shell.json("debug", "run")
        assert live["outcome"]["state"] == "running"
        ids = [[finding["id"] for finding in told["findings"]] for told in (live, dead)]
        assert ids[0] == ids[1]
        self.check_twin(name)
        return live

    def deadlock(self, name, **more):
        told = self.hung(name, **more)
        assert told["outcome"]["cause"] == "deadlock"
        assert told["findings"][-1]["id"] == "mpi-deadlock"
        return told["findings"]

    def slow(self, name, rank, **more):
        told = self.hung(name, **more)
        outcome = told["outcome"]
        assert (told["findings"], outcome["cause"], outcome["ranks"]) == ([], "slow-rank", [rank])
        return told

    def first_death(self, name):
        told = self.finished(name, status=None)
        outcome = told["outcome"]
        assert (told["findings"], outcome["cause"]) == ([], "dead-rank")
        assert (outcome["ranks"], outcome["first_death"]["rank"]) == ([2], 2)
        return outcome["first_death"]

    def mismatch(self, name):
        (finding,) = self.finished(name)["findings"]
        self.check_twin(name)
        assert finding["id"] == "mpi-mismatch"
        return finding, finding["evidence"]
