"""Waiting for what another process does in its own time."""

import time

import harness


def until(condition, what):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + harness.TIMEOUT_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain for {what}")
        time.sleep(0.05)
    return value
