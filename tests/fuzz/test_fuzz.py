"""A short, seeded run of the spool fuzzer, from real spools. TEST_FUZZ_RUNS makes it longer."""

import glob
import os
import shutil

import harness
from harness import SOURCE, WORKLOADS, mpirun, needs

MAGIC = b"WTSEGMT1"


@needs("nvtx", "mpi", "openacc")
class Fuzz(harness.Case):
    def build(self):
        libraries = ("glib-2.0", "sqlite3", "libdw", "libelf")
        flags = self.execute("pkg-config", "--cflags", "--libs", *libraries).stdout.split()
        patterns = "tools/import/spool/*.c tools/import/symbols/*.c tools/db/db.c tools/db/schema.c tools/base/errors.c tools/base/texts.c"
        patterns += " tools/db/budget.c tools/base/files.c"
        patterns += " tools/base/units.c libtrace/format/identity.c libtrace/format/launcher.c"
        patterns += " libtrace/format/leftovers.c tests/fuzz/spool.c"
        files = [file for pattern in patterns.split() for file in SOURCE.glob(pattern)]
        checks = ("-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all")
        compiler = ("clang-14", "-g", "-D_GNU_SOURCE", "-I", SOURCE, *checks)
        self.execute(*compiler, "-o", "fuzzer", *files, *flags, "-lm")

    def record_seeds(self):
        shutil.copytree(harness.TREE / "lib", self.dir / "lib")  # with no importer, spools stay
        env = {**self.preloaded(), "LD_PRELOAD": str(self.dir / "lib" / "libwarptrace.so")}
        self.execute(WORKLOADS / "nvtx_events", env={**env, "WARPTRACE_MAX_SIZE": "1M"})
        self.execute(WORKLOADS / "acc_runtime", env=env)
        self.execute(*mpirun(3), WORKLOADS / "mpi_events", env=env)
        (self.dir / "seeds").mkdir()
        self.assertEqual(len(self.files("*.spool")), 5)
        for index, file in enumerate(self.files("*.spool*")):
            data = file.read_bytes()
            (self.dir / "seeds" / str(index)).write_bytes(b"\7" + data[data.index(MAGIC) :])

    def test_any_spool_imports(self):
        if not glob.glob("/usr/lib/llvm-14/lib/clang/*/lib/linux/libclang_rt.fuzzer-*"):
            self.skipTest("needs clang-14 and its libFuzzer")
        self.build()
        self.record_seeds()
        runs = os.environ.get("TEST_FUZZ_RUNS")
        limit = None if runs else harness.TIMEOUT_S
        flags = ("-seed=1", f"-runs={runs or 400}", "-max_len=16384")
        done = self.execute("./fuzzer", *flags, "seeds", timeout=limit)
        self.assertIn("DONE", done.stderr)


harness.main()
