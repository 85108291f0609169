"""Private Linux namespaces, in which a test may mount and serve without touching its machine."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

KINDS = {"--mount", "--net", "--pid", "--uts"}


def unshare(*flags):
    """The words that run a command under `unshare FLAGS`, as root there. Skips the test where the
    machine does not allow that."""
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("needs unshare and nsenter")
    command = ["unshare", *flags] + (["--map-root-user"] if os.geteuid() else [])
    trial = [*command, "--mount", "mount", "-t", "tmpfs", "trial", "/dev/shm"]
    done = subprocess.run(trial, capture_output=True, text=True, check=False)
    if done.returncode:
        pytest.skip("needs the right to make namespaces: " + " ".join(done.stderr.split()))
    return command


class Namespaces(subprocess.Popen):
    """A process that holds new namespaces for the length of a `with` block. A command enters them
    when `prefix` is put before it."""

    def __init__(self, *flags):
        # It ends when its input is closed. As process 1 of a pid namespace, it collects orphans.
        holder = ["sh", "-c", "echo ready; cat; exit"]
        super().__init__([*unshare(*flags), *holder], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.stdout.readline() == b"ready\n"
        self.inside = self.pid
        if "--fork" in flags:
            self.inside = int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text())
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        kinds = [flag for flag in flags if flag in KINDS]
        self.prefix = ("nsenter", f"--target={self.inside}", *user, *kinds, "--wd=.")

    def from_outside(self, path):
        """The path by which this process sees what is mounted there inside."""
        return Path(f"/proc/{self.inside}/root{path}")
