"""Waiting for what another process does in its own time."""

import time

import harness


def until(condition, what):
    """Returns the first true value of condition()."""
    pause_s = 0.05
    deadline = time.monotonic() + harness.TIMEOUT_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain for {what}")
        time.sleep(pause_s)
        pause_s = min(1.3 * pause_s, 0.25)  # a condition may start processes
    return value
