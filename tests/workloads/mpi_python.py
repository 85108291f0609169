"""Two ranks' traffic through mpi4py, which loads the MPI library late and locally."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank == 0:
    world.Send(array("i", [1, 2, 3]), dest=1, tag=1)
    world.send({"pickled": True}, dest=1, tag=2)
    print(
        "expect: 1|0|12|1;2|0|1|1 <- SELECT tag, sum(peer - 1 + rank), "
        "CASE tag WHEN 1 THEN max(bytes) ELSE min(bytes) = max(bytes) END, count(*) = 2 "
        "FROM mpi_messages GROUP BY tag"
    )
else:
    values = array("i", [0] * 8)
    world.Recv(values, source=0, tag=1)
    assert values[2] == 3 and world.recv() == {"pickled": True}
