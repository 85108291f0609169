"""Jobs under a real Slurm."""

import os
import time
import unittest

import harness
from harness import PRELOAD, WARPTRACE, WORKLOADS, needs, needs_programs
from launchers import namespaces, slurm, waiting

isolated = namespaces.enter(*slurm.NAMESPACES)

HABITS = WORKLOADS / "host_habits"
RECORD = (WARPTRACE, "record", "-o", "run", "--")
ALL = ("--run", "all")
RUNS = "SELECT count(*), sum(complete) FROM processes GROUP BY run ORDER BY min(start_ns)"

# The ways to record a step, as the lines of a job script that come before the program.
FORMS = {
    "record-inside": 'srun -n 2 "$RECORDER" record -o "$TRACE" --',
    "record-outside": '"$RECORDER" record -o "$TRACE" -- srun -n 2',
    "preload": 'export LD_PRELOAD="$LIBRARY" WARPTRACE_OUTPUT="$TRACE"\nsrun -n 2',
}


@isolated
@unittest.skipIf(slurm.missing(), "needs " + ", ".join(slurm.missing()))
@needs("nvtx")
class Slurm(harness.Case):
    @classmethod
    def setUpClass(cls):
        cls.cluster = slurm.Cluster()
        cls.addClassCleanup(cls.cluster.stop)
        cls.cluster.start()

    def setUp(self):
        super().setUp()
        self.env = dict(self.cluster.env, WARPTRACE_SPOOL_DIR=str(self.local))
        self.env.update(RECORDER=str(WARPTRACE), LIBRARY=str(PRELOAD), HABITS=str(HABITS))

    def submit(self, script, trace="run", flags=()):
        flags = ("--parsable", "-n", 2, "--output", f"{trace}.out", *flags)
        done = self.execute(
            "sbatch", *flags, input=f"#!/bin/bash\n{script}\n", env={"TRACE": trace}
        )
        job = done.stdout.strip()
        self.addCleanup(self.cluster.ask, "scancel", job)
        return job

    def output(self, trace="run"):
        file = self.dir / f"{trace}.out"
        return file.read_text() if file.exists() else ""

    def start_in_every_form(self, habit):
        """Returns the jobs by their traces, once all tasks wait for the end of self.input."""
        os.mkfifo(self.dir / "input")
        self.input = open(self.dir / "input", "r+b", buffering=0)
        self.addCleanup(self.input.close)
        jobs = {
            trace: self.submit(f'{form} "$HABITS" {habit} <input', trace, ("--time", 10))
            for trace, form in FORMS.items()
        }
        waiting.until(lambda: all(self.output(t).count("ready") == 2 for t in jobs), "the tasks")
        return jobs

    def check_killed(self, jobs, state):
        query = (
            "SELECT complete, dropped, count(r.end_ns) FROM processes "
            "LEFT JOIN nvtx_ranges r USING (process_id) GROUP BY process_id"
        )
        for trace, job in jobs.items():
            with self.subTest(trace):
                self.assertEqual(self.cluster.wait_for_end(job), state)
                self.assertEqual(self.sql(query, trace), [["0", "0", "10"]] * 2)
                self.assertIn("did not exit normally", self.json("report", trace)["warnings"][0])
        self.assertEqual(list(self.local.iterdir()), [])

    def test_tasks_without_mpi_have_their_ranks(self):
        self.execute("srun", "-n", 2, *RECORD, WORKLOADS / "marks")
        query = "SELECT rank, world_size FROM processes ORDER BY 1"
        self.assertEqual(self.sql(query), [["0", "2"], ["1", "2"]])

    @needs_programs("torchrun")
    def test_torchrun_in_each_task_gives_the_ranks(self):
        torchrun = "torchrun --nnodes 2 --node-rank $SLURM_PROCID --nproc-per-node 2 --no-python"
        self.execute("srun", "-n", 2, *RECORD, "sh", "-c", f'{torchrun} "$0"', WORKLOADS / "marks")
        query = "SELECT count(DISTINCT run), count(*), sum(rank) FROM processes"
        self.assertEqual(self.sql(query, flags=ALL), [["1", "4", "6"]])

    def test_a_step_is_one_run_however_it_is_recorded(self):
        srun = ("srun", "-n", 2)
        export = f"--export=ALL,LD_PRELOAD={PRELOAD},WARPTRACE_OUTPUT=run"
        for done in (
            self.execute(*srun, *RECORD, HABITS, "exits", status=7),
            self.execute(*RECORD, *srun, HABITS, "exits", status=7),
            self.execute(*srun, HABITS, "exits", env=self.preloaded(), status=7),
            self.execute(*srun, export, HABITS, "exits", status=7),
        ):
            self.assertEqual(done.stdout, "to stdout\n" * 2)
        self.assertEqual(len(self.files("*.db")), 8)
        self.assertEqual(self.sql(RUNS, flags=ALL), [["2", "2"]] * 4)
        self.assertEqual(self.value("SELECT count(end_ns) FROM nvtx_ranges"), "6")

    def test_each_step_of_a_job_script_is_a_run(self):
        for trace, form in FORMS.items():
            with self.subTest(trace):
                step = form.splitlines()[-1]
                script = f'{form} "$HABITS" exits first\n{step} "$HABITS" exits second\nexit 0'
                self.assertEqual(self.cluster.wait_for_end(self.submit(script, trace)), "COMPLETED")
                self.assertEqual(self.sql(RUNS, trace, ALL), [["2", "2"]] * 2)
                self.assertEqual(
                    self.value("SELECT DISTINCT name FROM nvtx_ranges", trace), "second"
                )

    def test_each_task_of_a_job_array_is_a_run(self):
        env = self.preloaded()  # for sbatch itself too, as after an `export` in the login shell
        script = '#!/bin/bash\nsrun -n 2 "$HABITS" exits\nexit 0\n'
        self.execute("sbatch", "-n", 2, "--array=1-2", input=script, env=env)
        waiting.until(lambda: len(self.files("*.db")) == 4, "both jobs")
        self.assertEqual(self.sql(RUNS, flags=ALL), [["2", "2"]] * 2)

    def check_mpi(self, plugin, program):
        if plugin not in self.execute("srun", "--mpi=list").stdout.split():
            self.skipTest(f"needs Slurm's {plugin} plugin")
        srun = ("srun", f"--mpi={plugin}", "-n", 3)
        self.check_expectations(self.execute(*srun, *RECORD, program).stdout)
        self.check_expectations(self.execute(*srun, program, env=self.preloaded()).stdout)
        self.assertEqual(self.sql(RUNS, flags=ALL), [["3", "3"]] * 2)

    @needs("mpi")
    def test_open_mpi_through_pmix(self):
        self.check_mpi("pmix", WORKLOADS / "mpi_events")

    @needs("second-mpi")
    @needs_programs("mpicc.mpich")
    def test_mpich_through_pmi2(self):
        source = harness.SOURCE / "tests/workloads/mpi_events.c"
        self.execute("mpicc.mpich", "-g", "-w", "-I", harness.SOURCE, "-o", "events", source)
        self.check_mpi("pmi2", "./events")

    @needs("mpi", "second-mpi")
    @needs_programs("mpirun.mpich")
    def test_each_mpirun_of_a_job_script_is_a_run(self):
        step = '-np 2 "$RECORDER" record -o run -- "$HABITS" forks\n'
        script = "".join(f"{launcher} {step}" for launcher in ("mpirun", "mpirun.mpich") * 2)
        self.assertEqual(self.cluster.wait_for_end(self.submit("set -e\n" + script)), "COMPLETED")
        self.assertEqual(self.sql(RUNS, flags=ALL), [["4", "4"]] * 4)

    def test_scancel_loses_no_finished_event(self):
        jobs = self.start_in_every_form("lingers")
        self.execute("scancel", *jobs.values())
        self.check_killed(jobs, "CANCELLED")

    def test_scancel_with_a_signal_reaches_each_task_once(self):
        jobs = self.start_in_every_form("counts_signals")
        self.execute("scancel", "--signal=USR1", *jobs.values())
        waiting.until(lambda: all(self.output(t).count("caught") >= 2 for t in jobs), "the signals")
        time.sleep(1)  # for a second one, which must not come
        self.input.close()
        for trace, job in jobs.items():
            with self.subTest(trace):
                self.cluster.wait_for_end(job)
                self.assertIn("tasks 0-1: Exited with exit code 1\n", self.output(trace))
                self.assertEqual(self.sql(RUNS, trace), [["2", "2"]])

    # Slurm looks at time limits every 30 s. As the last test, this one waits for the rest of them.
    def test_time_limit_loses_no_finished_event(self):
        jobs = self.start_in_every_form("lingers")
        for job in jobs.values():
            self.execute("scontrol", "update", f"JobId={job}", "EndTime=now+2")
        self.check_killed(jobs, "TIMEOUT")


harness.main()
