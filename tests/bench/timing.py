"""Runs commands against the clock."""

import subprocess
import time


def timed(folder, *commands):
    """The first command's output, and the seconds that all of them took."""
    start = time.monotonic()
    done = [
        subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=True)
        for command in commands
    ]
    return done[0].stdout, time.monotonic() - start
