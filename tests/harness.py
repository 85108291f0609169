"""What the Python tests share. A test file ends with harness.main(), which prints TAP.

The environment says what to test:
  TEST_TREE       a directory with bin/ and lib/
  TEST_WORKLOADS  the directory of the built workloads
  TEST_FEATURES   what configure found
  TEST_ANALYZER   optional: a warptrace built with sanitizers, for the commands that only read
  TEST_NO_SKIPS   if set, a skipped test fails, unless it lacks only a second GPU
  TEST_CHROMIUM   optional: the browser for the page's tests; empty skips them
  TEST_OPENMPI5   optional: where Open MPI 5 is installed
  TEST_CUDA12     optional: where NVIDIA's Python packages of the CUDA 12 runtime and CUPTI are
"""

import csv
import functools
import importlib.util
import io
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
TRACES = SOURCE / "tests" / "traces"
TREE = Path(os.environ["TEST_TREE"]).resolve()
WORKLOADS = Path(os.environ["TEST_WORKLOADS"]).resolve()
FEATURES = set(os.environ["TEST_FEATURES"].split())
WARPTRACE = TREE / "bin" / "warptrace"
ANALYZER = Path(os.environ.get("TEST_ANALYZER") or WARPTRACE).resolve()
SOLVER = TREE / "bin" / "warptrace-fdtd"
PRELOAD = TREE / "lib" / "libwarptrace.so"
TIMEOUT_S = 120
SECOND_GPU = "needs a second GPU"

os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
)
for variable in [name for name in os.environ if name.startswith("WARPTRACE_")]:
    del os.environ[variable]
os.environ.pop("COLUMNS", None)  # which would fold the text that tests compare


@functools.lru_cache(maxsize=None)
def gpu_count():
    try:
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False)
    except FileNotFoundError:
        return 0
    return sum(line.startswith("GPU ") for line in listed.stdout.splitlines())


def needs(*features):
    """Skips unless configure found these features. "gpu" asks for a device."""
    missing = [
        name for name in features if not (gpu_count() if name == "gpu" else name in FEATURES)
    ]
    return unittest.skipIf(missing, "needs " + ", ".join(missing))


def needs_programs(*names):
    """Skips unless these are on the PATH."""
    missing = [name for name in names if not shutil.which(name)]
    return unittest.skipIf(missing, "needs " + ", ".join(missing))


def needs_modules(*names):
    """Skips unless this Python has these."""
    missing = [name for name in names if not importlib.util.find_spec(name)]
    return unittest.skipIf(missing, "needs " + ", ".join(missing))


def mpirun(ranks):
    return ["mpirun", "-np", ranks]


def no_core():
    """For `preexec_fn`, where a program is to crash."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Case(unittest.TestCase):
    """Each test runs in a directory of its own, which also holds its node-local spool."""

    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="warptrace-test-")
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name).resolve()
        self.local = self.dir / "local"
        self.local.mkdir()
        self.env = dict(os.environ, WARPTRACE_SPOOL_DIR=str(self.local))

    def execute(self, *command, status=0, env=None, timeout=TIMEOUT_S, **more):
        """Runs a command and checks its exit status, unless that is None."""
        done = subprocess.run(
            [word if isinstance(word, bytes) else str(word) for word in command],
            cwd=self.dir,
            env={**self.env, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=timeout,
            check=False,
            **more,
        )
        if status is not None:
            self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}{done.stderr}")
        return done

    def record(self, *command, trace="run", flags=(), **more):
        return self.execute(WARPTRACE, "record", *flags, "-o", trace, "--", *command, **more)

    def preloaded(self, trace="run"):
        return {"LD_PRELOAD": str(PRELOAD), "WARPTRACE_OUTPUT": trace}

    def with_importer(self, script, trace="run"):
        """The environment for a copy of the preload, beside which a script is the importer."""
        shutil.copytree(PRELOAD.parent, self.dir / "lib")
        importer = self.dir / "bin" / "warptrace"
        importer.parent.mkdir()
        importer.write_text(f"#!/bin/sh\n{script}\n")
        importer.chmod(0o755)
        return {**self.preloaded(trace), "LD_PRELOAD": str(self.dir / "lib" / PRELOAD.name)}

    def read(self, *arguments, **more):
        return self.execute(ANALYZER, *arguments, **more)

    def commands(self):
        return re.findall(r"^  (\w+)  ", self.read("--help").stdout, re.M)

    def json(self, command, *arguments):
        return json.loads(self.read(command, "--format", "json", *arguments).stdout)

    def sql(self, query, trace="run", flags=()):
        printed = self.read("sql", "--format", "csv", *flags, trace, query).stdout
        return list(csv.reader(io.StringIO(printed)))[1:]

    def value(self, query, trace="run", flags=()):
        ((cell,),) = self.sql(query, trace, flags)
        return cell

    def solve(self, *flags, ranks=1):
        launcher = mpirun(ranks) if ranks > 1 else []
        return json.loads(self.execute(*launcher, SOLVER, "--json", *flags).stdout)

    def files(self, pattern, trace="run"):
        return sorted((self.dir / trace).rglob(pattern))

    def check_expectations(self, output, trace="run"):
        """Checks the lines that a workload printed with tests/workloads/expect.h."""
        lines = [line[8:] for line in output.splitlines() if line.startswith("expect: ")]
        self.assertTrue(lines, "the workload stated no expectations")
        wrong = []
        for line in lines:
            wanted, query = line.split(" <- ")
            found = ";".join("|".join(row) for row in self.sql(query, trace))
            if found != wanted:
                wrong.append(f"{query}\n  wanted {wanted}\n  found  {found}")
        self.assertFalse(wrong, "\n" + "\n".join(wrong))


class TapResult(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.count = 0
        self.all_well = True

    def tell(self, test, passed, remark="", details=""):
        self.count += 1
        self.all_well &= passed
        name = test.id().replace("__main__.", "").replace("#", "")
        print(f"{'ok' if passed else 'not ok'} {self.count} - {name}{remark}")
        for line in details.splitlines():
            print("#", line.encode("ascii", "backslashreplace").decode())
        sys.stdout.flush()

    def addSuccess(self, test):
        self.tell(test, True)

    def addError(self, test, err):
        self.tell(test, False, details=self._exc_info_to_string(err, test))

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(subtest, err)

    def addSkip(self, test, reason):
        if os.environ.get("TEST_NO_SKIPS") and reason != SECOND_GPU:
            self.tell(test, False, details=f"skipped, which is not allowed here: {reason}")
        else:
            self.tell(test, True, f" # SKIP {reason}")


def main():
    """Runs the file's tests, or those whose names contain an argument."""
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in sys.argv[1:]] or None
    result = TapResult()
    loader.loadTestsFromModule(sys.modules["__main__"]).run(result)
    print(f"1..{result.count}")
    sys.exit(0 if result.all_well else 1)
