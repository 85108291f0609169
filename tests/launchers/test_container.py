"""A bind-mounted install records inside a container, and the trace is read outside."""

import os
import signal
from pathlib import Path

import harness
from harness import TREE, needs
from launchers import namespaces, steering, waiting

isolated = namespaces.enter("--mount")

PROGRAM = "/app/steered"
WARPTRACE = "/opt/profiler/bin/warptrace"
RECORD = (WARPTRACE, "record", "-o", "/results", "--", PROGRAM)
PRELOAD = (
    "env",
    "LD_PRELOAD=/opt/profiler/lib/libwarptrace.so",
    "WARPTRACE_OUTPUT=/results",
    PROGRAM,
)
SOURCE_LINES = steering.SOURCE.read_text().splitlines()
PRAGMA_LINE = next(i for i, line in enumerate(SOURCE_LINES, 1) if line.startswith("#pragma acc"))


def innermost(pid):
    """The end of the chain of youngest children, as a pid outside the container."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return innermost(children[-1]) if children else int(pid)


@isolated
@needs("openacc")
class Container(steering.Case):
    def setUp(self):
        super().setUp()
        del self.env["WARPTRACE_SPOOL_DIR"]
        self.env.pop("TMPDIR", None)
        for folder in "root", "run":
            (self.dir / folder).mkdir()

    def contain(self, *command, mounts=(), env=None):
        """The container has nothing at the paths where it was built."""
        return self.start(
            *("bash", Path(__file__).resolve().with_name("container"), "root"),
            *(f"{TREE}/{folder}:/opt/profiler/{folder}" for folder in ("bin", "lib")),
            *(f"{self.program.parent}:/app", "run:/results", *mounts),
            *("--", *command),
            env=env,
        )

    def check_lines(self, trace="run"):
        rows = self.sql("SELECT DISTINCT function, file, line " + steering.REGIONS, trace)
        self.assertEqual(rows, [["count_one", f"{self.program}.c", str(PRAGMA_LINE)]])

    def kill_inside(self, container):
        os.kill(innermost(container.pid), signal.SIGKILL)
        self.finish(container, 128 + signal.SIGKILL)

    def check_killed(self, regions):
        self.assertEqual(self.regions(), regions)
        self.assertEqual(self.value("SELECT complete FROM processes"), "0")
        self.assertRegex(self.json("report", "run")["warnings"][0], "incomplete")

    def test_records_with_source_lines(self):
        for runs, recorder in enumerate((RECORD, PRELOAD), 1):
            container = self.contain(*recorder)
            self.advance(container, 5)
            self.finish(container)
            self.assertEqual([file.suffix for file in self.files("*.*")], [".db"] * runs)
            self.assertEqual(self.regions(), 5)
            rows = self.sql("SELECT command, complete FROM processes")
            self.assertEqual(rows, [[PROGRAM, "1"]])
            self.check_lines()

    def test_record_inside_collects_a_killed_process(self):
        container = self.contain(*RECORD)
        self.advance(container, 5)
        self.kill_inside(container)
        self.assertEqual(self.files("*.spool"), [])
        self.check_killed(5)
        self.check_lines()

    def test_a_killed_process_is_read_outside_without_its_spool_directory(self):
        container = self.contain(*PRELOAD)
        self.advance(container, 5)
        waiting.until(lambda: self.regions() == 5, "the regions to reach the trace directory")
        self.kill_inside(container)
        self.check_killed(5)
        # Its lines need the program at the path where it ran.
        self.finish(self.contain(WARPTRACE, "merge", "-o", "/results/all.db", "/results"), 0)
        self.check_lines("run/all.db")

    def test_a_spool_directory_that_is_mounted_at_its_own_path_keeps_every_event(self):
        env = {"WARPTRACE_SPOOL_DIR": str(self.local)}
        container = self.contain(*PRELOAD, mounts=[f"local:{self.local}"], env=env)
        self.advance(container, 5)
        self.kill_inside(container)
        self.check_killed(5)

    def test_containers_with_the_same_pids_and_job_id_are_two_runs(self):
        step = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
        step["SLURM_PROCID"] = "0"
        containers = [
            self.contain(*PRELOAD, env={**step, "SLURM_JOB_START_TIME": str(start)})
            for start in (1700000000, 1700000001)
        ]
        for regions, container in enumerate(containers, 1):
            self.advance(container, regions)
        for container in containers:
            self.finish(container)
        every = {"flags": ("--run", "all")}
        query = "SELECT count(DISTINCT pid), count(DISTINCT process_id) FROM processes"
        self.assertEqual(self.sql(query, **every), [["1", "2"]])
        query = f"SELECT count(*) {steering.REGIONS} GROUP BY run ORDER BY 1"
        self.assertEqual(self.sql(query, **every), [["1"], ["2"]])


harness.main()
