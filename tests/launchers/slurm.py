"""A private Slurm cluster of one node.

It authenticates nobody and runs jobs as root, so it must have a network namespace of its own:
call namespaces.enter(*NAMESPACES) first. The pid namespace ends whatever a test leaves running."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from launchers import namespaces, waiting

NAMESPACES = ("--net", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
PATH = os.environ["PATH"] + ":/usr/sbin"
TOOLS = "slurmctld", "slurmd", "sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun"

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation={home}
SlurmdSpoolDir={home}
TmpFS={home}
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
NodeName=localhost CPUs=16
PartitionName=all Nodes=ALL Default=YES
"""


def missing():
    """What this machine lacks for a cluster."""
    return [tool for tool in TOOLS if not shutil.which(tool, path=PATH)] + (
        [] if os.geteuid() == 0 and not is_mapped_root() else ["root"]
    )


def is_mapped_root():
    """Slurm sets a job's groups, which the root of a user namespace with one id cannot."""
    return Path("/proc/self/setgroups").read_text().strip() == "deny"


class Cluster:
    """Slurm's commands reach it when they run with `env`."""

    def __init__(self):
        namespaces.start_loopback()
        socket.sethostname("localhost")
        self.scratch = tempfile.TemporaryDirectory(prefix="warptrace-slurm-")
        self.home = Path(self.scratch.name)
        (self.home / "slurm.conf").write_text(CONFIGURATION.format(home=self.home))
        outer_job = ("SLURM_", "SBATCH_", "SRUN_", "SCANCEL_", "SQUEUE_", "SINFO_")
        self.env = {name: os.environ[name] for name in os.environ if not name.startswith(outer_job)}
        self.env.update(PATH=PATH, SLURM_CONF=str(self.home / "slurm.conf"))
        self.env["OMPI_MCA_oob_tcp_if_include"] = "lo"  # mpirun looks for any other
        self.daemons = []

    def start(self):
        self.start_daemon("slurmctld")
        self.start_daemon("slurmd")
        waiting.until(self.is_ready, "Slurm's node")

    def start_daemon(self, name):
        with open(self.home / "log", "a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.daemons.append(subprocess.Popen([name, "-D"], env=self.env, **streams))

    def is_ready(self):
        if any(daemon.poll() is not None for daemon in self.daemons):
            raise AssertionError("Slurm did not start:\n" + (self.home / "log").read_text())
        return self.ask("sinfo", "--noheader", "--format=%T") == "idle"

    def ask(self, *command):
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)
        return done.stdout.strip()

    def wait_for_end(self, job):
        """Returns the job's last state, once all of its processes are gone."""

        def last_state():
            state = self.ask("squeue", "--noheader", "--states=all", "--format=%T", "--job", job)
            return state not in ("PENDING", "RUNNING", "COMPLETING") and state

        return waiting.until(last_state, f"the end of job {job}")

    def stop(self):
        for daemon in self.daemons:
            daemon.kill()
            daemon.wait()
        self.scratch.cleanup()
