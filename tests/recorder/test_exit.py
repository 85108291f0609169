"""A program ends when and how it would untraced, whatever becomes of the import."""

import resource
import shutil
import signal
import subprocess

import harness
from harness import PRELOAD, WARPTRACE, needs, no_core
from launchers.waiting import until
from recorder import building

STATUS = 5
DRAFT = 'touch "${2%.spool}.db.draft-abcdef"'


@needs("nvtx")
class Exits(building.Case):
    def setUp(self):
        super().setUp()
        self.program = self.build("exits.c", "-Wl,-z,now")

    def check_whole(self, trace="run"):
        self.assertEqual(self.value("SELECT count(end_ns) FROM nvtx_ranges", trace), "1000")
        self.assertEqual(self.sql("SELECT complete, dropped FROM processes", trace), [["1", "0"]])
        self.assertEqual(self.value("SELECT status FROM endings", trace), str(STATUS))
        self.assertEqual(self.sql("SELECT text FROM notes", trace), [])

    def suffixes(self, trace="run"):
        return [path.suffix for path in self.files("*.*", trace) + list(self.local.iterdir())]

    def test_no_code_of_the_program_runs_during_the_import(self):
        env = self.with_importer(f'sleep 0.6; exec "{WARPTRACE}" "$@"')
        for way in "with_a_thread", "with_a_timer", "with_a_fatal_timer":
            for function in "exit", "_exit", "quick_exit":
                with self.subTest(way=way, function=function):
                    done = self.execute(self.program, way, function, env=env, status=STATUS)
                    self.assertEqual((done.stderr, self.suffixes()), ("", [".db"]))
                    self.assertFalse((self.dir / "late").exists())
                    self.check_whole()
                    shutil.rmtree(self.dir / "run")

    def test_the_program_s_descriptors_are_closed_before_the_import(self):
        env = self.with_importer(f'flock -w 10 lock true && exec "{WARPTRACE}" "$@"')
        self.execute(self.program, "with_a_lock", "exit", env=env, status=STATUS)
        self.assertEqual(self.suffixes(), [".db"])

    def test_what_the_program_leaves_behind_does_not_disturb_the_import(self):
        def few_descriptors():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

        for way in "with_a_pending_signal", "without_descriptors", "without_environment":
            with self.subTest(way):
                command = (self.program, way, "exit")
                self.same_as_untraced(*command, trace=way, preexec_fn=few_descriptors)
                self.assertEqual(self.suffixes(way), [".db"])
                self.check_whole(way)

    def test_a_library_that_hooks_libc_does_not_disturb_the_import(self):
        program = self.build("exits.c", "-Wl,--no-as-needed", self.library("hooks_libc.c"))
        self.same_as_untraced(program, "with_a_lock", "exit", preexec_fn=no_core)
        self.assertEqual(self.suffixes(), [".db"])

    @needs("mpi", "second-mpi")
    @harness.needs_programs("mpicc.mpich", "mpirun.mpich")
    def test_the_ranks_of_either_mpi_import_themselves(self):
        for suffix in "", ".mpich":
            program = self.build("requests.c", compiler=f"mpicc{suffix}")
            variables = [f"{name}={value}" for name, value in self.preloaded().items()]
            done = self.execute(f"mpirun{suffix}", "-np", 2, "env", *variables, program)
            self.assertEqual((done.stderr, self.suffixes()), ("", [".db", ".db"]))
            shutil.rmtree(self.dir / "run")

    @needs("second-mpi")
    @harness.needs_programs("mpicc.mpich", "mpirun.mpich")
    def test_a_launcher_reports_the_status_of_a_rank_that_leaves_early(self):
        program = self.build("leaves_early.c", compiler="mpicc.mpich")
        for flags in (), ("-pmi-port",):
            command = ("mpirun.mpich", *flags, "-np", 1, program)
            self.execute(*command, status=STATUS)
            self.execute(*command, env=self.preloaded(), status=STATUS)

    def test_every_exit_handler_runs(self):
        library = self.library("last_handler.c")
        for flags in (), ("-pg",):
            program = self.build("exits.c", *flags, "-Wl,--no-as-needed", library, target="linked")
            done = self.same_as_untraced(program, "with_a_lock", "exit")
            self.assertEqual(done.stdout, f"last handler: {STATUS}\n")

    def test_a_probe_in_a_process_that_lacks_the_preload(self):
        program = self.build("exits.c", "-Wl,--no-as-needed", self.library("last_handler.c"))
        env = {"NVTX_INJECTION64_PATH": str(PRELOAD.parent / "warptrace" / "nvtx.so")}
        env["WARPTRACE_OUTPUT"] = "run"
        done = self.execute(program, "with_a_lock", "exit", env=env, status=STATUS)
        self.assertEqual(done.stdout, f"last handler: {STATUS}\n")
        self.check_whole()

    def test_an_importer_that_dies_changes_no_status_and_leaves_no_draft(self):
        env = self.with_importer(f"{DRAFT}; kill -KILL $$")
        done = self.execute(self.program, "with_a_lock", "exit", env=env, status=STATUS)
        self.assertIn("could not import", done.stderr)
        self.assertEqual(self.suffixes(), [".spool"])
        self.check_whole()

    def test_a_signal_during_the_import_ends_only_the_import(self):
        env = {**self.env, **self.with_importer(f"{DRAFT}; exec sleep 100")}
        command = [self.program, "with_a_lock", "exit"]
        with subprocess.Popen(command, cwd=self.dir, env=env, stderr=subprocess.DEVNULL) as process:
            until(lambda: self.files("*.draft-*"), "the import")
            process.terminate()
            self.assertEqual(process.wait(harness.TIMEOUT_S), STATUS)
        self.assertEqual(self.suffixes(), [".spool"])
        self.check_whole()

    def test_record_returns_the_status_though_its_own_import_dies(self):
        killer = self.library("dies_at_fsync.c")
        command = ("env", f"LD_PRELOAD={PRELOAD}", harness.WORKLOADS / "host_habits")
        script = f'"$@" dies {int(signal.SIGKILL)}; exit 4'
        done = self.record(
            "sh", "-c", script, "sh", *command, env={"LD_PRELOAD": str(killer)}, status=4
        )
        self.assertIn("the import was cut short", done.stderr)
        self.assertEqual(self.suffixes(), [".spool", ".tail"])
        self.check_expectations(done.stdout)

    def test_an_abort_on_a_small_signal_stack(self):
        for moment in "exit", "unrecorded":
            command = (self.program, "on_a_small_signal_stack", moment)
            self.same_as_untraced(*command, trace=moment, preexec_fn=no_core)
            self.assertIn("signal stack", self.value("SELECT text FROM notes", moment))


harness.main()
