"""Finds the tools that warptrace is compared with."""

import glob
import shutil


def find_nsys():
    """Nsight Compute brings a copy of its own. None if there is none."""
    bundled = glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")
    return shutil.which("nsys") or next(iter(bundled), None)
