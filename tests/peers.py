"""Finds the tools that warptrace is compared or run with."""

import glob
import os
import shutil
from pathlib import Path


def find_nsys():
    """Nsight Compute brings a copy of its own. None if there is none."""
    bundled = glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")
    return shutil.which("nsys") or next(iter(bundled), None)


def cuda_aware_mpirun(ranks):
    """The launcher of the Open MPI 5 in TEST_OPENMPI5, which may have been moved."""
    home = Path(os.environ["TEST_OPENMPI5"])
    library = f"LD_LIBRARY_PATH={home}/lib:{os.environ.get('LD_LIBRARY_PATH', '')}"
    moved = [f"{part}_PREFIX={home}" for part in ("OPAL", "PMIX", "PRTE")]
    path = f"PATH={home}/bin:{os.environ['PATH']}"
    aware = ["--mca", "opal_cuda_support", "1", "--mca", "pml", "ob1"]
    return ["env", library, path, *moved, "mpirun", "-np", str(ranks), *aware]
