"""A private Slurm cluster of one node.

It authenticates nobody and runs jobs as root, so it has a network namespace of its own. The pid
namespace ends whatever a test leaves running."""

import contextlib
import os
import shutil
import subprocess
import sys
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


# Starts the loopback device. getaddrinfo denies IPv4 to a host with 127.0.0.1 alone.
NETWORK_SETUP = """
import fcntl, socket, struct
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1
handle, address = socket.socket(), socket.inet_aton("127.0.0.2")
fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
fcntl.ioctl(handle, SIOCSIFADDR, struct.pack("16sHH4s16x", b"lo:1", socket.AF_INET, 0, address))
socket.sethostname("localhost")
"""


def missing():
    """What this machine lacks for a cluster."""
    return [tool for tool in TOOLS if not shutil.which(tool, path=PATH)] + (
        [] if os.geteuid() == 0 and not is_mapped_root() else ["root"]
    )


def is_mapped_root():
    """Slurm sets a job's groups, which the root of a user namespace with one id cannot."""
    return Path("/proc/self/setgroups").read_text().strip() == "deny"


class Cluster(contextlib.ExitStack):
    """Slurm's commands reach it when they run with `env`, behind `prefix`."""

    def start(self):
        self.home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="warptrace-slurm-")))
        self.daemons = []
        self.callback(lambda: [daemon.wait() for daemon in self.daemons])  # end with the namespaces
        self.prefix = self.enter_context(namespaces.Namespaces(*NAMESPACES)).prefix
        subprocess.run([*self.prefix, sys.executable, "-c", NETWORK_SETUP], check=True)
        (self.home / "slurm.conf").write_text(CONFIGURATION.format(home=self.home))
        outer_job = ("SLURM_", "SBATCH_", "SRUN_", "SCANCEL_", "SQUEUE_", "SINFO_")
        self.env = {name: os.environ[name] for name in os.environ if not name.startswith(outer_job)}
        self.env.update(PATH=PATH, SLURM_CONF=str(self.home / "slurm.conf"))
        self.env["OMPI_MCA_oob_tcp_if_include"] = "lo"  # mpirun looks for any other
        self.start_daemon("slurmctld")
        self.start_daemon("slurmd")
        waiting.until(self.is_ready, "Slurm's node")

    def start_daemon(self, name):
        with open(self.home / "log", "a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.daemons.append(
                subprocess.Popen([*self.prefix, name, "-D"], env=self.env, **streams)
            )

    def is_ready(self):
        if any(daemon.poll() is not None for daemon in self.daemons):
            raise AssertionError("Slurm did not start:\n" + (self.home / "log").read_text())
        return self.ask("sinfo", "--noheader", "--format=%T") == "idle"

    def ask(self, *command):
        command = [*self.prefix, *command]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)
        return done.stdout.strip()

    def wait_for_end(self, job):
        """Returns the job's last state, once all of its processes are gone."""

        def last_state():
            state = self.ask("squeue", "--noheader", "--states=all", "--format=%T", "--job", job)
            return state not in ("PENDING", "RUNNING", "COMPLETING") and state

        return waiting.until(last_state, f"the end of job {job}")
