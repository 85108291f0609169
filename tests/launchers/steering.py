"""Tests that decide when their program records, and how much. The program is steered.c."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import harness

SOURCE = Path(__file__).with_name("steered.c")
STATUS = 3
REGIONS = "FROM acc_events WHERE kind = 'compute_construct' AND end_ns IS NOT NULL"


class Case(harness.Case):
    """Needs the feature "openacc". `program` is built from a copy of the source, beside it."""

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="warptrace-steered-")
        cls.addClassCleanup(scratch.cleanup)
        cls.program = Path(scratch.name).resolve() / "steered"
        source = shutil.copy(SOURCE, scratch.name)
        command = ["gcc", "-g", "-fopenacc", "-foffload=disable", "-o", cls.program, source]
        subprocess.run(command, check=True)

    def start(self, *command, env=None):
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=self.dir,
            env={**self.env, "ACC_DEVICE_TYPE": "host", **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        process.total = 0
        return process

    def advance(self, process, regions):
        """Returns when the program has finished that many more."""
        print(regions, file=process.stdin, flush=True)
        process.total += regions
        self.assertEqual(process.stdout.readline(), f"{process.total}\n")

    def finish(self, process, status=STATUS):
        """Checks that the program ends as it does untraced. Returns warptrace's remarks."""
        output, errors = process.communicate(timeout=harness.TIMEOUT_S)
        self.assertEqual((process.returncode, output), (status, ""), errors)
        for line in errors.splitlines():
            self.assertRegex(line, "^warptrace: ")
        return errors.splitlines()

    def regions(self, trace="run"):
        return int(self.value("SELECT count(*) " + REGIONS, trace))
