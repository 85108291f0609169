"""The traced program behaves as it does untraced."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time

import harness
from harness import PRELOAD, WARPTRACE, WORKLOADS, needs

HABITS = WORKLOADS / "host_habits"
MARKER = WORKLOADS / "marker.so"
SYS_CLOSE_RANGE = 436


@needs("nvtx")
class Habits(harness.Case):
    def check(self, habit):
        done = self.execute(HABITS, habit, env=self.preloaded())
        self.assertEqual(done.stderr, "")
        self.assertEqual(self.files("*.spool"), [])
        self.check_expectations(done.stdout)
        return done.stdout

    def test_output_errno_and_status_are_untouched(self):
        done = self.execute(HABITS, "exits", env=self.preloaded(), status=7)
        self.assertEqual((done.stdout, done.stderr), ("to stdout\n", "to stderr\n"))
        self.assertEqual(self.value("SELECT count(*) FROM nvtx_ranges"), "3")

    def test_a_kill_during_the_import_loses_no_output(self):
        shutil.copytree(PRELOAD.parent, self.dir / "lib")
        killer = self.dir / "bin" / "warptrace"
        killer.parent.mkdir()
        killer.write_text('#!/bin/sh\nkill -KILL "$PROGRAM"\n')
        killer.chmod(0o755)
        script = 'PROGRAM=$$ LD_PRELOAD="$PWD/lib/libwarptrace.so $1" exec "$0" exits'
        done = self.execute(
            "sh", "-c", script, HABITS, WORKLOADS / "farewell.so", status=-signal.SIGKILL
        )
        self.assertEqual(done.stdout, "to stdout\nfarewell\n")

    def test_threads_and_a_main_thread_that_leaves_early(self):
        self.assertIn("flushed by the last thread", self.check("threads"))

    def test_fork_and_chdir(self):
        self.check("forks")

    def test_every_form_of_exec(self):
        self.check("execs")

    def test_a_crash_handler_of_its_own(self):
        for stack in "usual", "aside":
            command = (HABITS, "handles_a_crash", stack)
            done = self.execute(*command, env=self.preloaded(stack), status=signal.SIGSEGV)
            self.check_expectations(done.stdout, stack)

    def test_python_multiprocessing_beside_its_own_sqlite(self):
        for method in "fork", "spawn", "forkserver":
            program = (harness.SOURCE / "tests" / "workloads" / "python_workers.py", MARKER, method)
            done = self.execute(sys.executable, *program, env=self.preloaded(method))
            self.assertEqual((done.stderr, self.files("*.spool", method)), ("", []))
            self.check_expectations(done.stdout, method)
            (self.dir / "own.sqlite").unlink()

    def test_the_importer_is_unseen_and_descriptors_may_be_closed(self):
        self.check("watches_children")

    def test_descriptors_may_be_closed_and_reused_while_the_log_is_written(self):
        if ctypes.CDLL(None).syscall(SYS_CLOSE_RANGE, 1 << 30, 1 << 30, 0) != 0:
            self.skipTest("needs close_range, of Linux 5.9")
        self.check("reuses_descriptors")

    def test_the_unwinder_takes_no_descriptor_and_touches_no_file(self):
        self.check("keeps_descriptors")
        self.assertEqual((self.dir / "results").read_text(), "whole")

    def test_exit_from_a_signal_handler_at_any_moment(self):
        for microseconds in range(300, 9000, 220):
            command = (HABITS, "exits_in_a_handler", microseconds)
            self.execute(*command, env=self.preloaded(), status=signal.SIGALRM)

    def test_a_warning_stays_out_of_a_file_that_took_stderr_s_place(self):
        self.execute(HABITS, "reuses_stderr", env={**self.preloaded(), "WARPTRACE_SPOOL_DIR": "no"})
        self.assertEqual((self.dir / "results").read_text(), "")
        self.assertEqual(self.value("SELECT count(*) FROM notes"), "1")

    def test_no_file_may_be_written_at_all(self):
        script = 'ulimit -f 0; exec "$0" exits'
        self.execute("sh", "-c", script, HABITS, env=self.preloaded(), status=7)

    def test_a_signal_to_the_whole_group_arrives_once(self):
        command = [WARPTRACE, "record", HABITS, "counts_signals"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            command, cwd=self.dir, env=self.env, start_new_session=True, **pipes
        ) as process:
            process.stdout.readline()
            os.killpg(process.pid, signal.SIGUSR1)
            time.sleep(0.5)  # for a second one, which must not come
        self.assertEqual(process.returncode, 1)


class Record(harness.Case):
    def test_passes_on_the_exit_status(self):
        self.record("sh", "-c", "exit 42", status=42)
        self.record("sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)

    def test_names_a_program_that_is_missing(self):
        self.assertIn("cannot run ./absent", self.record("./absent", status=127).stderr)

    def test_a_program_that_records_nothing_leaves_no_file(self):
        done = self.record("sh", "-c", "echo hello")
        self.assertEqual(done.stdout, "hello\n")
        self.assertIn("nothing was recorded", done.stderr)
        self.assertEqual(self.files("*"), [])

    def test_refuses_bad_settings_before_the_program_runs(self):
        (self.dir / "file").touch()
        for flags, trace, words in ((), "file/x", "-o"), (("--run", "../up"), "run", "name"):
            done = self.record("touch", "ran", flags=flags, trace=trace, status=2)
            self.assertIn(words, done.stderr)
        self.assertFalse((self.dir / "ran").exists())

    def test_suggests_the_variable_that_was_meant(self):
        done = self.record("true", env={"WARPTRACE_OUTPT": "x"})
        self.assertIn("did you mean WARPTRACE_OUTPUT?", done.stderr)

    @needs("asan")
    def test_a_program_built_with_address_sanitizer_runs(self):
        self.assertRegex(self.record(harness.ANALYZER, "--version").stdout, r"warptrace \d+\.")

    def test_forwards_signals(self):
        script = "trap 'exit 9' USR1; echo ready; for i in $(seq 300); do sleep 0.1; done"
        command = [WARPTRACE, "record", "sh", "-c", script]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=self.dir, env=self.env, **pipes) as process:
            process.stdout.readline()
            process.send_signal(signal.SIGUSR1)
            self.assertEqual(process.wait(harness.TIMEOUT_S), 9)


class Preload(harness.Case):
    def test_depends_on_libc_alone(self):
        lines = self.execute("objdump", "-p", PRELOAD).stdout.splitlines()
        needed = {line.split()[1].split(".")[0] for line in lines if "NEEDED" in line}
        self.assertEqual(needed - {"libdl", "libpthread"}, {"libc"})

    def test_exports_only_what_it_must(self):
        lines = self.execute("nm", "-D", "--defined-only", PRELOAD).stdout.splitlines()
        names = {line.split()[2] for line in lines}
        mpi = {name for name in names if name.startswith("MPI_")}
        own = "before_close draft drafts_clear dropped emit listens name note pause place "
        own += "range_begins range_ends rank_is sampling_off sampling_on spawn stack "
        own += "trouble window"
        ends = "_exit _Exit execl execle execlp execv execve execvp execvpe fexecve quick_exit"
        signals = "sigaction sigaltstack signal sysv_signal __sysv_signal"
        loader = "__gmon_start__ dlclose dlsym"
        sandboxes = "prctl setns syscall unshare"
        listed = {*f"{ends} {signals} {loader} {sandboxes}".split()}
        listed |= {f"warptrace_{name}" for name in own.split()}
        if "cupti" in harness.FEATURES:
            listed |= {"cuptiSubscribe", "cuptiSubscribe_v2"}
        self.assertEqual(names, listed | mpi | {f"P{name}" for name in mpi})

    def test_a_weak_reference_still_finds_no_mpi(self):
        source = harness.SOURCE / "tests" / "workloads" / "weak_mpi.c"
        for flags in ("-fPIE", "-pie"), ("-fPIC", "-no-pie"), ("-Wl,-z,now",), ("-Wl,-z,norelro",):
            self.execute("cc", "-o", "weak", *flags, source)
            self.assertEqual(self.execute("./weak", env=self.preloaded()).stdout, "serial\n")


harness.main()
