"""A short, seeded run of the spool fuzzer, from real spools. TEST_FUZZ_RUNS makes it longer."""

import glob
import os
import shutil

import pytest

import harness
from harness import SOURCE, WORKLOADS, mpirun, needs

MAGIC = b"WTSEGMT1"

pytestmark = needs("nvtx", "mpi", "openacc")


def build(shell):
    libraries = ("glib-2.0", "sqlite3", "libdw", "libelf")
    flags = shell.execute("pkg-config", "--cflags", "--libs", *libraries).stdout.split()
    patterns = "tools/import/*.c tools/import/spool/*.c tools/import/symbols/*.c tools/db/*.c"
    patterns += " tools/import/format1/notes.c tests/fuzz/spool.c"
    for name in "arrays errors files functions groups scratch_dir spans texts units".split():
        patterns += f" tools/base/{name}.c"
    for name in "calibration_cache identity launcher probes spool_files".split():
        patterns += f" libtrace/format/{name}.c"
    files = [file for pattern in patterns.split() for file in SOURCE.glob(pattern)]
    for name in ("sources.c", "spool/source.c"):  # these need all other sources of traces
        files.remove(SOURCE / "tools/import" / name)
    checks = ("-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all")
    compiler = ("clang-14", "-g", "-D_GNU_SOURCE", "-I", SOURCE, "-I", harness.TREE, *checks)
    shell.execute(*compiler, "-o", "fuzzer", *files, *flags, "-lm", timeout=None)


def record_seeds(shell):
    shutil.copytree(harness.TREE / "lib", shell.dir / "lib")  # with no importer, spools stay
    env = {**shell.preloaded(), "LD_PRELOAD": str(shell.dir / "lib" / "libwarptrace.so")}
    shell.execute(WORKLOADS / "nvtx_events", env={**env, "WARPTRACE_MAX_SIZE": "1M"})
    shell.execute(WORKLOADS / "acc_runtime", env=env)
    shell.execute(*mpirun(3), WORKLOADS / "mpi_events", env=env)
    (shell.dir / "seeds").mkdir()
    assert len(shell.files("*.spool")) == 5
    for index, file in enumerate(shell.files("*.spool*")):
        data = file.read_bytes()
        (shell.dir / "seeds" / str(index)).write_bytes(b"\7" + data[data.index(MAGIC) :])


def test_any_spool_imports(shell):
    if not glob.glob("/usr/lib/llvm-14/lib/clang/*/lib/linux/libclang_rt.fuzzer-*"):
        pytest.skip("needs clang-14 and its libFuzzer")
    build(shell)
    record_seeds(shell)
    runs = os.environ.get("TEST_FUZZ_RUNS")
    limit = None if runs else harness.TIMEOUT_S
    flags = ("-seed=1", f"-runs={runs or 400}", "-max_len=16384")
    done = shell.execute("./fuzzer", *flags, "seeds", timeout=limit)
    assert "DONE" in done.stderr
