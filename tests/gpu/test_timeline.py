"""The CUDA and OpenACC timeline on a real GPU."""

import json
import signal
import sqlite3

import harness
from harness import PRELOAD, SOLVER, WARPTRACE, WORKLOADS, mpirun, needs
from peers import find_nsys


@needs("gpu", "cupti")
class Events(harness.Case):
    def test_cuda(self):
        done = self.execute(WORKLOADS / "cuda_events", env=self.preloaded())
        self.assertEqual(done.stderr, "")
        self.check_expectations(done.stdout)

    def test_cuda_that_starts_in_a_library_s_constructor(self):
        env = {**self.preloaded(), "LD_PRELOAD": f"{PRELOAD} {WORKLOADS / 'cuda_early.so'}"}
        done = self.execute(WORKLOADS / "cuda_events", env=env)
        self.assertEqual(done.stderr, "")
        self.check_expectations(done.stdout)

    def test_the_gpu_is_free_during_the_import(self):
        look = "for pid in $$ $PPID; do cat /proc/$pid/maps; ls -l /proc/$pid/fd; done >held"
        env = self.with_importer(f'{look}; exec "{WARPTRACE}" "$@"')
        self.check_expectations(self.execute(WORKLOADS / "cuda_events", env=env).stdout)
        held = (self.dir / "held").read_text()
        self.assertIn("await-import", held)
        self.assertNotIn("/dev/nvidia", held)

    def test_a_kill_keeps_the_kernels_that_finished_before_one_hung(self):
        done = self.record(WORKLOADS / "cuda_killed", "kill", status=-signal.SIGKILL)
        self.check_expectations(done.stdout)

    def test_a_kernel_that_takes_long_is_recorded_once_like_its_neighbours(self):
        self.check_expectations(self.record(WORKLOADS / "cuda_killed", "wait").stdout)

    def test_leaving_through__exit_loses_no_kernel(self):
        self.check_expectations(self.record(WORKLOADS / "cuda_killed", "_exit").stdout)

    @needs("openacc-offload")
    def test_openacc(self):
        done = self.execute(WORKLOADS / "acc_events", env=self.preloaded())
        self.assertIn("FROM kernels", done.stdout)
        self.check_expectations(done.stdout)

    @needs("sanitizer", "openacc-offload", "mpi")
    def test_doctor_finds_that_everything_works(self):
        checks = json.loads(self.execute(WARPTRACE, "doctor", "--format", "json").stdout)["checks"]
        self.assertEqual([check for check in checks if not check["works"]], [])


@needs("gpu", "cupti", "mpi", "openacc-offload")
class AgainstNsys(harness.Case):
    """Kernel counts, and copy and memset counts and bytes, equal those of Nsight Systems."""

    OURS = (
        "SELECT grid_x * grid_y * grid_z, registers, count(*) FROM kernels GROUP BY 1, 2",
        "SELECT direction, count(*), sum(bytes) FROM transfers GROUP BY 1",
        "SELECT count(*), total(bytes) FROM memsets",
    )
    THEIRS = (
        "SELECT gridX * gridY * gridZ, registersPerThread, count(*) "
        "FROM CUPTI_ACTIVITY_KIND_KERNEL GROUP BY 1, 2",
        "SELECT CASE copyKind WHEN 1 THEN 'HtoD' WHEN 2 THEN 'DtoH' WHEN 8 THEN 'DtoD' END, "
        "count(*), sum(bytes) FROM CUPTI_ACTIVITY_KIND_MEMCPY GROUP BY 1",
        "SELECT count(*), total(bytes) FROM CUPTI_ACTIVITY_KIND_MEMSET",
    )

    def compare(self, *command):
        nsys = find_nsys()
        if not nsys:
            self.skipTest("needs nsys")
        self.execute(nsys, "profile", "-t", "cuda", "-s", "none", "-o", "peer", *command)
        self.execute(nsys, "export", "-t", "sqlite", "-o", "peer.sqlite", "peer.nsys-rep")
        self.record(*command)
        self.read("merge", "-o", "ours.db", "run")
        ours, theirs = (sqlite3.connect(self.dir / name) for name in ("ours.db", "peer.sqlite"))
        theirs.execute("CREATE TABLE IF NOT EXISTS CUPTI_ACTIVITY_KIND_MEMSET (bytes)")
        for our_query, their_query in zip(self.OURS, self.THEIRS):
            rows = ours.execute(our_query).fetchall()
            self.assertTrue(rows)
            self.assertEqual(rows, theirs.execute(their_query).fetchall())
            print("# equal in both:", rows)

    def test_every_kind_of_event(self):
        self.compare(WORKLOADS / "cuda_events")

    def test_the_cuda_solver(self):
        self.compare(*mpirun(2), SOLVER, "--backend", "cuda", "--size", 64, "--steps", 2000)

    def test_the_openacc_solver(self):
        self.compare(*mpirun(2), SOLVER, "--backend", "openacc", "--stage", "naive", "--size", 64)


harness.main()
