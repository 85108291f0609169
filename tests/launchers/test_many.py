"""Simultaneous launches into one trace stay apart."""

from concurrent.futures import ThreadPoolExecutor

import harness
from harness import WARPTRACE, mpirun, needs, needs_programs
from launchers import steering

RECORD = (WARPTRACE, "record", "-o", "run", "--")
ALL = ("--run", "all")
LAUNCHES = 20


@needs("openacc")
class Programs(steering.Case):
    def check(self, *recorder, env=None):
        """Launch n runs n regions, and all are alive before the first one ends."""
        launches = [self.start(*recorder, self.program, env=env) for _ in range(LAUNCHES)]
        with ThreadPoolExecutor(LAUNCHES) as pool:
            list(pool.map(self.advance, launches, range(1, LAUNCHES + 1)))
            remarks = list(pool.map(self.finish, launches))
        self.assertEqual([file.suffix for file in self.files("*.*")], [".db"] * LAUNCHES)
        self.assertEqual(list(self.local.iterdir()), [])
        rows = self.sql(f"SELECT count(*) {steering.REGIONS} GROUP BY run ORDER BY 1", flags=ALL)
        self.assertEqual(rows, [[str(n)] for n in range(1, LAUNCHES + 1)])
        self.assertEqual(self.value("SELECT min(complete) FROM processes", flags=ALL), "1")
        return remarks

    def test_with_record(self):
        for remarks in self.check(*RECORD):
            self.assertIn("recorded 1 process ", remarks[0])

    def test_with_a_bare_preload(self):
        self.assertEqual(self.check(env=self.preloaded()), [[]] * LAUNCHES)


class Jobs(harness.Case):
    def check(self, compiler, launcher):
        """Two jobs in each of the three forms."""
        source = "#include <mpi.h>\nint main(void) { return MPI_Init(0, 0) || MPI_Finalize(); }\n"
        (self.dir / "ranks.c").write_text(source)
        self.execute(compiler, "-o", "ranks", "ranks.c")
        forms = [
            ((*RECORD, *launcher), {}),
            ((*launcher, *RECORD), {}),
            (launcher, self.preloaded()),
        ] * 2

        def launch(number):
            command, env = forms[number]
            # Open MPI's launchers race for the session directory that they would share.
            scratch = self.dir / f"tmp{number}"
            scratch.mkdir()
            self.execute(*command, "./ranks", env={**env, "TMPDIR": str(scratch)})

        with ThreadPoolExecutor(len(forms)) as pool:
            list(pool.map(launch, range(len(forms))))
        query = "SELECT count(*), count(DISTINCT rank), min(complete) FROM processes GROUP BY run"
        self.assertEqual(self.sql(query, flags=ALL), [["2", "2", "1"]] * len(forms))

    @needs("mpi")
    def test_mpirun(self):
        self.check("mpicc", mpirun(2))

    @needs("second-mpi")
    @needs_programs("mpicc.mpich", "mpirun.mpich")
    def test_mpich(self):
        self.check("mpicc.mpich", ("mpirun.mpich", "-np", 2))


harness.main()
