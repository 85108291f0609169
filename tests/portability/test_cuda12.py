"""The probes compile against the headers of the first and the last CUDA 12."""

import harness
from portability import building


def check(shell, version):
    headers = building.fetched(f"cuda-{version}") / "include"
    flags = (*building.flags(), "-include", harness.TREE / "config.h", "-isystem", headers)
    sources = building.sources("probes/cuda/*.c", "probes/memory/*.c", "probes/nvtx/*.c")
    done = shell.execute("cc", *flags, "-fsyntax-only", "-H", *sources)
    for name in "cuda.h", "cupti.h", "sanitizer_patching.h", "nvtx3/nvToolsExt.h":
        assert str(headers / name) in done.stderr


def test_cuda_12_0(shell):
    check(shell, "12.0")


def test_cuda_12_9(shell):
    check(shell, "12.9")
