"""The faulty MPI twins, in C and Fortran, read while they hang and after they are killed."""

import os
import shutil
import signal
import subprocess

import harness
from gpu_faults import mark
from harness import SOLVER, WARPTRACE, WORKLOADS, mpirun, needs, needs_programs
from launchers.waiting import until

SOURCES = harness.SOURCE / "tests" / "workloads"
LAUNCHER_PATIENCE_S = 8


def hops(finding):
    return [(hop["rank"], hop["waits_for"]) for hop in finding["evidence"]["cycle"]]


class Twins(harness.Case):
    program = WORKLOADS / "mpi_faults"
    launcher = mpirun(4)

    def finished(self, name, twin="faulty", status=0):
        self.record(*self.launcher, self.program, name, twin, trace=name + twin, status=status)
        return self.json("debug", name + twin)

    def check_twin(self, name):
        told = self.finished(name, "fixed")
        self.assertEqual((told["findings"], told["outcome"]["state"]), ([], "finished"))

    def kill(self, job):
        """Open MPI 4's launcher may deadlock in its own shutdown, with or without us."""
        if job.poll() is None:
            job.terminate()
            try:
                job.wait(LAUNCHER_PATIENCE_S)
            except subprocess.TimeoutExpired:
                os.killpg(job.pid, signal.SIGKILL)
                job.wait()

    def start(self, name, flags=(), **more):
        command = [WARPTRACE, "record", "-o", "run", *flags, "--", *self.launcher, self.program]
        more = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **more}
        words = [str(word) for word in (*command, name, "faulty")]
        job = subprocess.Popen(words, cwd=self.dir, env=self.env, start_new_session=True, **more)
        self.addCleanup(self.kill, job)
        return job

    def settled(self, ranks, least_ns):
        """What is told of the live job once all its ranks have been in one place that long."""
        if self.read("debug", "run", status=None).returncode:
            return None
        told = self.json("debug", "run")
        rows = [row for row in told["ranks"] if row["rank"] is not None and row["for_ns"]]
        return told if sum(row["for_ns"] > least_ns for row in rows) == ranks else None

    def hung(self, name, flags=(), ranks=4, least_ns=0.6e9, also=lambda told: True):
        """The same must be told of the live job and of the dead one."""
        job = self.start(name, flags)
        live = until(
            lambda: (told := self.settled(ranks, least_ns)) and also(told) and told, "a hang"
        )
        self.kill(job)
        until(lambda: self.json("debug", "run")["outcome"]["state"] != "running", "the end")
        dead = self.json("debug", "run")
        self.assertEqual(live["outcome"]["state"], "running")
        ids = [[finding["id"] for finding in told["findings"]] for told in (live, dead)]
        self.assertEqual(ids[0], ids[1])
        self.check_twin(name)
        return live

    def deadlock(self, name, **more):
        told = self.hung(name, **more)
        self.assertEqual(told["outcome"]["cause"], "deadlock")
        self.assertEqual(told["findings"][-1]["id"], "mpi-deadlock")
        return told["findings"]


@needs("mpi")
class Deadlocks(Twins):
    def test_a_ring_of_receives(self):
        (finding,) = self.deadlock("ring")
        self.assertEqual(hops(finding), [(0, 3), (3, 2), (2, 1), (1, 0)])
        self.assertEqual(mark(finding), "take: receive")
        self.assertEqual(
            [group["ranks"] for group in self.json("debug", "run")["groups"]], [[0, 1, 2, 3]]
        )
        self.assertEqual(self.json("report", "run")["findings"][0]["id"], "mpi-deadlock")

    def test_two_large_sends(self):
        (finding,) = self.deadlock("facing")
        self.assertEqual((hops(finding), mark(finding)), ([(0, 1), (1, 0)], "facing: send"))

    def test_only_the_awaited_request_that_is_not_served(self):
        (finding,) = self.deadlock("requests")
        self.assertEqual((hops(finding), mark(finding)), ([(0, 2), (2, 0)], "requests: wait"))
        self.assertEqual(mark(finding["mentions"][1]), "requests: post")

    def test_a_wildcard_that_nobody_can_serve(self):
        (finding,) = self.deadlock("wildcard")
        self.assertEqual((finding["ranks"], mark(finding)), ([0, 1, 2, 3], "wildcard: wait"))

    def test_a_sub_communicator(self):
        (finding,) = self.deadlock("halves")
        self.assertEqual(hops(finding), [(1, 3), (3, 1)])
        self.assertEqual(mark(finding["mentions"][1]), "halves: collective")

    def test_loops_of_polls(self):
        (finding,) = self.deadlock("polling", least_ns=2.1e9)
        self.assertEqual((len(hops(finding)), mark(finding)), (4, "polling: wait"))

    def test_under_a_size_cap(self):
        def is_in_the_ring(told):
            return all(row["call"] == "MPI_Recv" for row in told["ranks"])

        (finding,) = self.deadlock("eventually", flags=["--max-size", "1M"], also=is_in_the_ring)
        self.assertIn("not proved", finding["message"])

    def test_a_rank_that_is_not_recorded_proves_nothing(self):
        told = self.hung("ring", flags=["--ranks", "0-2"], ranks=3)
        self.assertEqual((told["findings"], told["outcome"]["cause"]), ([], "unrecorded-rank"))


@needs("mpi")
class OtherHangs(Twins):
    def slow(self, name, rank, **more):
        told = self.hung(name, **more)
        outcome = told["outcome"]
        self.assertEqual(
            (told["findings"], outcome["cause"], outcome["ranks"]), ([], "slow-rank", [rank])
        )
        return told

    def is_seen(self, told):
        return "in iterate at" in told["outcome"]["message"]

    def test_a_slow_rank_and_where_it_computes(self):
        told = self.slow("slow", 2, also=self.is_seen)
        self.assertEqual([group["ranks"] for group in told["groups"]], [[2], [0, 1, 3]])

    def test_a_wildcard_that_a_sleeper_could_serve(self):
        self.slow("hopeful", 2)

    def test_a_thread_that_could_send(self):
        self.slow("threaded", 1, also=self.is_seen)

    def test_a_waiting_rank_that_is_killed_is_not_the_cause(self):
        job = self.start("slow")
        os.kill(until(lambda: self.settled(4, 0.6e9), "a hang")["ranks"][1]["pid"], signal.SIGKILL)
        until(lambda: self.json("debug", "run")["outcome"]["state"] == "crashed", "the end")
        self.kill(job)
        outcome = self.json("debug", "run")["outcome"]
        self.assertEqual((outcome["first_death"]["rank"], outcome["cause"]), (1, "slow-rank"))

    def test_a_rank_that_is_stopped(self):
        self.start("slow")
        pid = until(lambda: self.settled(4, 0.6e9), "a hang")["ranks"][2]["pid"]
        os.kill(pid, signal.SIGSTOP)
        self.addCleanup(os.kill, pid, signal.SIGCONT)

        def only_its_news_is_old():
            ages = [row["age_ns"] for row in self.json("debug", "run")["ranks"]]
            return [age > 1.4e9 for age in ages] == [False, False, True, False]

        until(only_its_news_is_old, "rank 2 alone to fall silent")


@needs("mpi")
class Deaths(Twins):
    def first(self, name):
        told = self.finished(name, status=None)
        outcome = told["outcome"]
        self.assertEqual((told["findings"], outcome["cause"]), ([], "dead-rank"))
        self.assertEqual((outcome["ranks"], outcome["first_death"]["rank"]), ([2], 2))
        return outcome["first_death"]

    def check_line(self, name, death):
        lines = (SOURCES / os.path.basename(death["file"])).read_text().splitlines()
        self.assertIn(f"{name}: death", lines[death["line"] - 1])

    def test_a_crash_keeps_the_library_s_own_report(self):
        death = self.first("crash")
        self.assertEqual(death["signal"], "SIGSEGV")
        self.check_line("crash", death)
        done = self.record(*self.launcher, self.program, "crash", "faulty", status=139)
        self.assertIn("Process received signal", done.stderr)

    def test_sigkill(self):
        self.assertIn("SIGKILL", self.first("killed")["how"])

    @needs("second-mpi")
    @needs_programs("mpicc.mpich", "mpirun.mpich")
    def test_sigkill_under_a_launcher_that_kills_the_rest_at_once(self):
        source = SOURCES / "mpi_faults.c"
        self.execute("mpicc.mpich", "-g", "-w", "-I", harness.SOURCE, "-o", "faults", source)
        inside = (WARPTRACE, "record", "-o", "run", "./faults", "killed", "faulty")
        self.execute("mpirun.mpich", "-np", 4, *inside, status=None)
        death = self.json("debug", "run")["outcome"]["first_death"]
        self.assertEqual((death["rank"], death["signal"]), (2, "SIGKILL"))

    def test_a_killed_launcher_is_no_rank_s_fault(self):
        self.start("ring")
        pid = until(lambda: self.settled(4, 0.6e9), "a hang")["ranks"][0]["pid"]
        with open(f"/proc/{pid}/stat") as status:
            os.kill(int(status.read().rpartition(")")[2].split()[1]), signal.SIGKILL)

        def all_have_ended():
            told = self.json("debug", "run")
            return all(row["state"] != "running" for row in told["ranks"]) and told

        told = until(all_have_ended, "the end")
        outcome = told["outcome"]
        self.assertEqual(
            (outcome["state"], outcome["cause"], outcome["ranks"], outcome["first_death"]),
            ("killed", "deadlock", [0, 1, 2, 3], None),
        )
        self.assertIn("when the launcher is killed", outcome["message"])
        self.assertEqual(told["ranks"][0]["call"], "MPI_Recv")

    def test_an_exit_and_an_abort(self):
        for name, words in ("quits", "status 3 without MPI_Finalize"), ("aborts", "MPI_Abort"):
            death = self.first(name)
            self.assertIn(words, death["how"])
            self.check_line(name, death)


@needs("mpi")
class Mismatches(Twins):
    def mismatch(self, name):
        (finding,) = self.finished(name)["findings"]
        self.check_twin(name)
        self.assertEqual(finding["id"], "mpi-mismatch")
        return finding, finding["evidence"]

    def test_different_collectives(self):
        finding, _ = self.deadlock("collectives")
        calls = [(call["ranks"], call["call"]) for call in finding["evidence"]["calls"]]
        self.assertEqual(calls, [([1], "MPI_Barrier"), ([0, 2, 3], "MPI_Allreduce")])
        self.assertEqual(mark(finding), "collectives: odd")

    def test_different_roots(self):
        _, evidence = self.mismatch("roots")
        self.assertEqual(
            [(call["ranks"], call["root"]) for call in evidence["calls"]],
            [([3], 3), ([0, 1, 2], 0)],
        )

    def test_a_near_miss_in_the_tag(self):
        finding, _ = self.deadlock("tags")
        evidence = finding["evidence"]
        near = evidence["near_miss"]
        self.assertEqual((evidence["tag"], near["differs"], near["tag"]), (7, "tag", 8))

    def test_a_near_miss_in_the_peer(self):
        evidence = self.deadlock("peers")[0]["evidence"]
        near = evidence["near_miss"]
        self.assertEqual(
            (evidence["receiver"], near["differs"], near["rank"]), (2, "destination", 1)
        )

    def test_messages_that_are_never_received(self):
        finding, evidence = self.mismatch("unreceived")
        self.assertEqual(
            (mark(finding), finding["ranks"], evidence["messages"]), ("give: send", [0, 1], 2)
        )

    def test_a_request_that_is_never_completed(self):
        finding, evidence = self.mismatch("forgotten")
        self.assertEqual((mark(finding), evidence["requests"]), ("forgotten: post", 4))

    def test_unusual_but_correct_use(self):
        self.check_twin("unusual")

    def test_the_solver(self):
        self.record(*mpirun(3), SOLVER, "--backend", "cpu", "--size", 32, "--steps", 5)
        self.assertEqual(self.json("debug", "run")["findings"], [])


@needs("mpi", "fortran")
class Fortran(Twins):
    suffix = ""

    def setUp(self):
        super().setUp()
        if not shutil.which("mpif90" + self.suffix):
            self.skipTest(f"needs mpif90{self.suffix}")
        self.execute("mpif90" + self.suffix, "-g", "-w", "-o", "faults", SOURCES / "mpi_faults.F90")
        self.program = self.dir / "faults"
        self.launcher = ["mpirun" + self.suffix, "-np", 4]

    def test_a_deadlock(self):
        (finding,) = self.deadlock("ring")
        self.assertEqual((len(hops(finding)), finding["source"][-10:]), (4, "ring: wait"))

    def test_a_near_miss(self):
        finding, _ = self.deadlock("tags")
        self.assertIn("tags: send", finding["source"])
        self.assertIn("tags: receive", finding["mentions"][0]["source"])

    def test_different_collectives(self):
        job = self.start("collectives")
        until(lambda: job.poll() is not None or self.settled(4, 0.6e9), "a hang or an error")
        self.assertIn("collectives: odd", self.json("debug", "run")["findings"][0]["source"])
        self.kill(job)
        self.check_twin("collectives")

    def test_a_request_that_is_never_completed(self):
        (finding,) = self.finished("forgotten", status=None)["findings"]
        self.assertIn("forgotten: post", finding["source"])
        self.check_twin("forgotten")

    def test_a_crash(self):
        death = self.finished("crash", status=None)["outcome"]["first_death"]
        self.assertEqual((death["rank"], death["signal"]), (2, "SIGSEGV"))
        Deaths.check_line(self, "crash", death)


@needs("second-mpi")
class FortranWithMpich(Fortran):
    suffix = ".mpich"


@needs("mpi")
class LiveJob(Twins):
    launcher = mpirun(2)
    ROWS = (
        "SELECT rank, name, line, peer, tag, bytes, count(*), sum(end_ns IS NULL) FROM mpi_calls "
        "LEFT JOIN mpi_messages USING (rank, call_id) GROUP BY 1, 2, 3, 4, 5, 6"
    )

    def steer(self, reads):
        with self.start("steered", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
            until(lambda: not reads or self.settled(2, 0), "the start")
            for _ in range(100):
                job.stdin.write(b"x")
                job.stdin.flush()
                if reads:
                    self.assertNotIn("a fault", self.execute(WARPTRACE, "debug", "run").stdout)
            output, _ = job.communicate(timeout=harness.TIMEOUT_S)
        facts = self.sql("SELECT complete, dropped FROM processes"), self.sql(self.ROWS)
        return job.returncode, output, len(self.files("*.spool")), facts

    def test_a_hundred_readings_change_nothing(self):
        unread = self.steer(reads=False)
        self.assertEqual((unread[0], unread[3][0]), (0, [["1", "0"]] * 2))
        shutil.rmtree(self.dir / "run")
        self.assertEqual(self.steer(reads=True), unread)


harness.main()
