"""Two ranks' traffic through mpi4py, which loads the MPI library late and locally."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank == 0:
    world.Send(array("i", [1, 2, 3]), dest=1, tag=1)
    world.send({"pickled": True}, dest=1, tag=2)
    query = "SELECT rank, direction, peer FROM mpi_messages WHERE tag = {} ORDER BY rank"
    for tag in 1, 2:
        print("expect: 0|send|1;1|recv|0 <-", query.format(tag))
    print("expect: 12;12 <- SELECT bytes FROM mpi_messages WHERE tag = 1")
else:
    values = array("i", [0] * 8)
    world.Recv(values, source=0, tag=1)
    assert values[2] == 3 and world.recv() == {"pickled": True}
