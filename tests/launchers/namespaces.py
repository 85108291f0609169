"""Private Linux namespaces, in which a test may mount and serve without touching its machine."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import unittest

INSIDE = "TEST_INSIDE_NAMESPACES"
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1


def enter(*flags):
    """Starts the test file anew under `unshare FLAGS`. Returns a decorator for the classes that
    need this, which skips them where the machine does not allow it."""
    if os.environ.get(INSIDE):
        return lambda case: case
    if not shutil.which("unshare"):
        return unittest.skip("needs unshare")
    command = ["unshare", *flags] + (["--map-root-user"] if os.geteuid() else [])
    trial = [*command, "--mount", "mount", "-t", "tmpfs", "trial", "/dev/shm"]
    done = subprocess.run(trial, capture_output=True, text=True, check=False)
    if done.returncode:
        return unittest.skip("needs the right to make namespaces: " + " ".join(done.stderr.split()))
    # In a pid namespace the shell is process 1, and collects the orphans.
    shell = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-B", *sys.argv]
    os.execvpe(command[0], command + shell, {**os.environ, INSIDE: "1"})


def start_loopback():
    """For a new network namespace. getaddrinfo denies IPv4 to a host with 127.0.0.1 alone."""
    assert os.environ.get(INSIDE)
    address = socket.inet_aton("127.0.0.2")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        alias = struct.pack("16sHH4s16x", b"lo:1", socket.AF_INET, 0, address)
        fcntl.ioctl(handle, SIOCSIFADDR, alias)
