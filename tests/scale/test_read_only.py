"""Reading never writes to a finished trace, and works on one that cannot be written."""

import os
import shutil

import harness
from bench import generate
from harness import TRACES, WARPTRACE

NOBODY = 65534
COMMANDS = (
    *([name] for name in ("report", "summary", "coalescing", "gaps", "transfers", "mpi")),
    ["report", "--rank", "1", "--time", "0-"],
    ["debug"],
    ["check", "--min-kernels", "1"],
    ["sql", "TRACE", "SELECT count(*) FROM kernels"],
    ["merge", "-o", "OUT"],
    ["view", "-o", "OUT"],
    ["export", "-o", "OUT"],
    ["diff", "TRACE", "TRACE"],
)


def become_nobody():
    if os.getuid() == 0:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)


class ReadOnly(harness.Case):
    def setUp(self):
        super().setUp()
        self.traces = self.dir / "traces"
        generate.generate(self.traces / "made", 8, 5000)
        shutil.copy(TRACES / "fdtd-cuda-tuned.db", self.traces / "recorded.db")
        self.env.update(TMPDIR=str(self.local), WARPTRACE_CACHE_MB="0")

    def state(self):
        return {
            path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in (self.traces, *self.traces.rglob("*"))
        }

    def read_all(self, program, **more):
        before = self.state()
        for trace in self.traces.iterdir():
            for number, words in enumerate(COMMANDS):
                names = {"TRACE": trace, "OUT": self.local / f"{trace.stem}{number}.json"}
                arguments = [names.get(word, word) for word in words]
                self.execute(program, *arguments, *([] if "TRACE" in words else [trace]), **more)
        self.assertTrue(self.state() == before, "a trace has changed")

    def test_a_trace_that_could_be_written_stays_as_it_is(self):
        self.read_all(WARPTRACE)

    def test_a_user_who_may_only_read_it_can(self):
        program = shutil.copy(WARPTRACE, self.dir)
        self.dir.chmod(0o755)
        self.local.chmod(0o777)
        for path in (*self.traces.rglob("*"), self.traces):
            path.chmod(0o555 if path.is_dir() else 0o444)
            self.addCleanup(path.chmod, 0o755)
        self.execute("touch", self.traces / "made" / "new", preexec_fn=become_nobody, status=1)
        self.read_all(program, preexec_fn=become_nobody)


harness.main()
