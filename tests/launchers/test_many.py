"""Simultaneous launches into one trace stay apart."""

from concurrent.futures import ThreadPoolExecutor

from harness import WARPTRACE, mpirun, needs, needs_programs, numbers_in
from launchers import steering

RECORD = (WARPTRACE, "record", "-o", "run", "--")
ALL = ("--run", "all")
LAUNCHES = 20


def launch_programs(shell, *recorder, env=None):
    """Launch n runs n regions, and all are alive before the first one ends."""
    steering.build(shell)
    launches = [
        steering.start(shell, *recorder, steering.PROGRAM, env=env) for _ in range(LAUNCHES)
    ]
    with ThreadPoolExecutor(LAUNCHES) as pool:
        list(pool.map(steering.advance, launches, range(1, LAUNCHES + 1)))
        remarks = list(pool.map(steering.finish, launches))
    assert [file.suffix for file in shell.files("*.*")] == [".db"] * LAUNCHES
    assert list(shell.local.iterdir()) == []
    rows = shell.sql(f"SELECT count(*) {steering.REGIONS} GROUP BY run ORDER BY 1", flags=ALL)
    assert rows == [[str(n)] for n in range(1, LAUNCHES + 1)]
    assert shell.value("SELECT min(complete) FROM processes", flags=ALL) == "1"
    return remarks


@needs("openacc")
class TestPrograms:
    def test_with_record(self, shell):
        for remarks in launch_programs(shell, *RECORD):
            assert numbers_in(remarks[0])[0] == 1

    def test_with_a_bare_preload(self, shell):
        assert launch_programs(shell, env=shell.preloaded()) == [[]] * LAUNCHES


def launch_jobs(shell, compiler, launcher):
    """Two jobs in each of the three forms."""
    source = "#include <mpi.h>\nint main(void) { return MPI_Init(0, 0) || MPI_Finalize(); }\n"
    (shell.dir / "ranks.c").write_text(source)
    shell.execute(compiler, "-o", "ranks", "ranks.c")
    forms = [
        ((*RECORD, *launcher), {}),
        ((*launcher, *RECORD), {}),
        (launcher, shell.preloaded()),
    ] * 2

    def launch(number):
        command, env = forms[number]
        # Open MPI's launchers race for the session directory that they would share.
        scratch = shell.dir / f"tmp{number}"
        scratch.mkdir()
        shell.execute(*command, "./ranks", env={**env, "TMPDIR": str(scratch)})

    with ThreadPoolExecutor(len(forms)) as pool:
        list(pool.map(launch, range(len(forms))))
    query = "SELECT count(*), count(DISTINCT rank), min(complete) FROM processes GROUP BY run"
    assert shell.sql(query, flags=ALL) == [["2", "2", "1"]] * len(forms)


class TestJobs:
    @needs("mpi")
    def test_mpirun(self, shell):
        launch_jobs(shell, "mpicc", mpirun(2))

    @needs("second-mpi")
    @needs_programs("mpicc.mpich", "mpirun.mpich")
    def test_mpich(self, shell):
        launch_jobs(shell, "mpicc.mpich", ("mpirun.mpich", "-np", 2))
