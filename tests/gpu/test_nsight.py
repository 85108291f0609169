"""Fresh exports of Nsight Systems give the first finding that our own recordings give."""

import pytest

import ladder
import pairs
from foreign.stored import top
from harness import SOLVER, WORKLOADS, mpirun, needs
from peers import find_nsys

pytestmark = needs("gpu", "cupti", "mpi")


def profile(shell, name, command, ranks):
    (shell.dir / name).mkdir()
    output = f"{name}/rank%q{{OMPI_COMM_WORLD_RANK}}" if ranks > 1 else f"{name}/only"
    words = [*(mpirun(ranks) if ranks > 1 else []), find_nsys(), "profile"]
    words += ["-t", "cuda,nvtx,mpi", "--export", "sqlite", "-o", output, *command]
    shell.execute(*words, status=0)


def test_the_first_gap_or_transfer_finding_is_the_same(shell):
    if not find_nsys():
        pytest.skip("needs nsys")
    programs = {
        name: (pairs.PROGRAMS[name].command(WORKLOADS, "slow"), 1)
        for name in ("host", "pageable", "rows")
    }
    programs["staged"] = [WORKLOADS / "mpi_gpu_problems", "staged", "slow"], 2
    programs["solver"] = [SOLVER, *ladder.arguments("cuda", "naive", 2)], 2
    for name, (command, ranks) in programs.items():
        shell.record(*(mpirun(ranks) if ranks > 1 else []), *command, trace=f"{name}-ours")
        profile(shell, name, command, ranks)
        ours, theirs = (shell.json("report", trace) for trace in (f"{name}-ours", name))
        assert top(ours) is not None
        assert top(theirs) == top(ours)
        for query in (
            "SELECT rank, name, count(*) FROM kernels GROUP BY 1, 2",
            "SELECT rank, direction, pageable, sum(bytes) FROM transfers GROUP BY 1, 2, 3",
            "SELECT rank, direction, peer, tag, count(*) FROM mpi_messages GROUP BY 1, 2, 3, 4",
        ):
            assert shell.sql(query, name) == shell.sql(query, f"{name}-ours")
        print(f"{name}: {top(ours)} from both")
    assert "nsys export" in shell.read("report", "host/only.nsys-rep", status=2).stderr
