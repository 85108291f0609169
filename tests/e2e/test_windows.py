"""Long runs: recording only some of the time, ranks or probes, and a cap on the size."""

import signal
import subprocess

import harness
from harness import WARPTRACE, WORKLOADS, mpirun, needs

HABITS = WORKLOADS / "host_habits"
STEPS = WORKLOADS / "mpi_steps"


@needs("nvtx")
class Time(harness.Case):
    def ticks(self, *flags):
        self.record(HABITS, "ticks", flags=flags)
        first, last, count = self.sql(
            "SELECT min(m.time_ns - start_ns), max(m.time_ns - start_ns), count(*) "
            "FROM nvtx_marks m JOIN processes USING (process_id)"
        )[0]
        self.assertGreater(int(count), 0)
        return int(first) / 1e9, int(last) / 1e9

    def test_delay_and_duration(self):
        first, last = self.ticks("--delay", "300ms", "--duration", "0.4")
        self.assertGreaterEqual(first, 0.3)
        self.assertLess(last, 0.7)
        self.assertEqual(self.sql("SELECT complete, partial FROM processes"), [["1", "1"]])
        outside = (
            "SELECT count(*) FROM nvtx_marks, windows WHERE time_ns NOT BETWEEN start_ns AND end_ns"
        )
        self.assertEqual(self.value(outside), "0")
        self.assertIn("only part of the time", self.json("summary", "run")["warnings"][0])

    def test_a_range_keeps_what_is_inside_it_and_pops_meet_their_pushes(self):
        self.record(HABITS, "nests", flags=["--range", "middle", "--instances", "2,4-"])
        rows = self.sql("SELECT name, count(*), count(end_ns) FROM nvtx_ranges GROUP BY 1")
        self.assertEqual(rows, [["inner", "3", "3"], ["middle", "3", "3"]])
        self.assertEqual(self.value("SELECT count(*) FROM windows"), "3")

    def test_a_range_steers_also_when_nvtx_is_not_recorded(self):
        self.record(HABITS, "nests", flags=["--range", "middle", "--probes", "mpi"])
        counts = "SELECT count(*), (SELECT count(*) FROM nvtx_ranges) FROM windows"
        self.assertEqual(self.sql(counts), [["5", "0"]])

    def test_a_window_that_never_opens_is_named(self):
        for flags in ("--range", "midle"), ("--start-paused",), ("--delay", "1h"):
            done = self.record(HABITS, "nests", flags=flags)
            self.assertIn("nothing was recorded: with " + " ".join(flags), done.stderr)

    @needs("openacc")
    def test_openacc_stays_out_of_a_closed_window(self):
        for flags in ("--start-paused",), ("--probes", "nvtx"):
            self.assertIn("nothing was", self.record(WORKLOADS / "acc_events", flags=flags).stderr)


@needs("nvtx", "mpi")
class Mpi(harness.Case):
    TAGS = (
        "SELECT direction, min(tag), max(tag), count(*) FROM mpi_messages WHERE comm = 0 GROUP BY 1"
    )

    def check_steps(self, first, last):
        count = str(3 * (last - first + 1))
        self.assertEqual(
            self.sql(self.TAGS), [[way, str(first), str(last), count] for way in ("recv", "send")]
        )
        # Their communicator and their persistent requests were made before the window opened.
        standing = "SELECT count(*) FROM mpi_messages WHERE comm AND direction = 'send' "
        self.assertEqual(self.value(standing + "AND peer = (rank + 2) % 3"), count)
        ordinals = "SELECT min(ordinal) FROM mpi_collectives WHERE name = 'MPI_Allreduce'"
        self.assertEqual(self.value(ordinals), str(first + 2))

    def test_pcontrol(self):
        self.record(*mpirun(3), STEPS, 30, "pcontrol", flags=["--start-paused"])
        self.check_steps(10, 19)
        self.assertEqual(self.value("SELECT count(*) FROM mpi_calls WHERE name = 'MPI_Init'"), "0")

    def test_pcontrol_is_honoured_unless_it_is_to_be_ignored(self):
        self.record(*mpirun(3), STEPS, 30, "pcontrol")
        self.check_steps(10, 19)
        self.record(*mpirun(3), STEPS, 30, "pcontrol", flags=["--ignore-pauses"])
        self.check_steps(0, 29)

    def test_a_range_through_the_variables(self):
        env = {**self.preloaded(), "WARPTRACE_RANGE": "step", "WARPTRACE_INSTANCES": "5-7"}
        self.execute(*mpirun(3), STEPS, 30, env=env)
        self.check_steps(4, 6)

    def test_chosen_ranks(self):
        self.record(*mpirun(4), STEPS, 5, flags=["--ranks", "1, 3-"])
        self.assertEqual(self.sql("SELECT rank, partial FROM processes"), [["1", "0"], ["3", "0"]])
        self.assertIn("only 2 of 4 ranks", self.json("summary", "run")["warnings"][0])

    def test_a_preload_on_one_rank_alone_does_not_hang_the_job(self):
        program = WORKLOADS / "mpi_events"
        self.execute(*mpirun(2), program, ":", "-np", 1, WARPTRACE, "record", "-o", "run", program)
        self.assertEqual(self.sql("SELECT rank, complete FROM processes"), [["2", "1"]])

    def test_ranks_keep_their_numbers_without_the_mpi_probe(self):
        self.record(*mpirun(2), STEPS, 5, flags=["--probes", "NVTX,cuda"])
        self.assertEqual(self.value("SELECT count(*) FROM mpi_calls"), "0")
        rows = self.sql("SELECT rank, count(*) FROM nvtx_ranges GROUP BY 1")
        self.assertEqual(rows, [["0", "5"], ["1", "5"]])

    def test_a_size_cap_keeps_the_latest_messages_and_all_that_explains_them(self):
        self.record(*mpirun(2), STEPS, 20000, flags=["--max-size", "1M"])
        for _, first, last, _ in self.sql(self.TAGS):
            self.assertIn(int(first), range(15000, 19500))
            self.assertEqual(last, "19999")
        whole = "SELECT min(peer = 1 - m.rank), min(line > 0), count(DISTINCT comm) "
        whole += "FROM mpi_messages m JOIN mpi_calls USING (call_id)"
        self.assertEqual(self.sql(whole), [["1", "1", "2"]])
        self.assertEqual(self.value("SELECT count(*) FROM mpi_comms"), "4")

    def test_polls_before_a_kill_are_counted_once(self):
        self.record(STEPS, 1, "killed", status=-signal.SIGKILL)
        query = "SELECT sum(calls), min(line) > 0 FROM mpi_calls WHERE name = 'MPI_Iprobe'"
        self.assertEqual(self.sql(query), [["1000", "1"]])


def size_of(piece):
    """A live recorder may have dropped it since it was listed."""
    try:
        return piece.stat().st_size
    except FileNotFoundError:
        return 0


@needs("nvtx")
class SizeCap(harness.Case):
    def flood(self, marks, **more):
        """Leaves the program running after it has made marks that are named 1, 2, and so on."""
        env = {**self.env, **self.preloaded(), **more}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen([HABITS, "floods", str(marks)], cwd=self.dir, env=env, **pipes)
        self.addCleanup(process.kill)
        process.stdout.readline()
        return process

    def check_latest(self, marks):
        numbers = "SELECT count(*), min(name + 0), max(name + 0) FROM nvtx_marks, windows "
        lost = "name = '(lost name)'"  # the oldest mark's may have gone with the file before it
        self.assertIn(self.value(f"SELECT count(*) FROM nvtx_marks WHERE {lost}"), ("0", "1"))
        numbers += f"WHERE time_ns >= start_ns AND NOT {lost}"
        count, first, last = map(int, self.sql(numbers)[0])
        self.assertEqual((last, count), (marks, last - first + 1))
        self.assertGreater(count, 15000)
        self.assertRegex(
            " ".join(self.json("summary", "run")["warnings"]), r"discarded [\d,]+ older"
        )

    def test_the_latest_events_are_whole_while_running_and_after_a_kill(self):
        with self.flood(500000, WARPTRACE_MAX_SIZE="2M") as process:
            self.assertLessEqual(sum(map(size_of, self.files("*.spool*"))), 2e6)
            self.check_latest(500000)
            process.kill()
        self.check_latest(500000)
        self.assertEqual([file.suffix for file in self.files("*.*")], [".db"])

    def test_a_run_below_the_cap_is_whole(self):
        with self.flood(1000, WARPTRACE_MAX_SIZE="1M"):
            pass
        query = "SELECT count(*), complete, partial FROM nvtx_marks, processes"
        self.assertEqual(self.sql(query), [["1000", "1", "0"]])

    def test_the_recorder_s_memory_does_not_grow_with_the_run(self):
        with self.flood(10000000, WARPTRACE_MAX_SIZE="2M") as process:  # 640 MB of records
            with open(f"/proc/{process.pid}/status") as status:
                peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        self.assertLess(peak, 64 * 1024)


class BadSettings(harness.Case):
    def test_record_refuses_them_before_the_program_runs(self):
        for *flags, words in (
            ("--delay", "soon", "must be a time"),
            ("--duration", "0", "above 0"),
            ("--max-size", "200", "1M or more"),
            ("--max-size", "1" * 30, "1M or more"),
            ("--ranks", "3-1", "such as 0,4-7"),
            ("--ranks", "0;1", "such as 0,4-7"),
            ("--probes", "cuda,mp", "cuda,mpi,nvtx,openacc"),
            ("--instances", "3", "--range"),
            ("--range", "step", "--instances", "0", "from 1"),
            ("--start-paused", "--ignore-pauses", "without"),
        ):
            self.assertIn(words, self.record("touch", "ran", flags=flags, status=2).stderr)
        self.assertFalse((self.dir / "ran").exists())

    @needs("nvtx")
    def test_the_preload_ignores_one_and_says_so(self):
        env = {**self.preloaded(), "WARPTRACE_DELAY": "1,5"}
        self.assertIn("WARPTRACE_DELAY", self.execute(HABITS, "exits", env=env, status=7).stderr)
        self.assertEqual(self.value("SELECT count(*) FROM nvtx_ranges"), "3")


harness.main()
