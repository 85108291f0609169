! Two ranks' traffic through the Fortran binding that BINDING picks: 1 mpif.h, 2 mpi, 3 mpi_f08.
program bindings
#if BINDING == 3
  use mpi_f08
#elif BINDING == 2
  use mpi
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
#if BINDING == 3
  type(MPI_Request) :: request
#else
  integer :: request
#endif
  integer :: rank, error, total, line, values(8)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  total = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (total /= 3) error stop 'MPI_IN_PLACE was taken for a buffer'
  values = rank + 5
  if (rank == 0) then
    line = __LINE__ + 1
    call MPI_Send(values, 3, MPI_INTEGER, 1, 9, MPI_COMM_WORLD, error)
    print '(a, i0, a)', 'expect: ', line, " <- SELECT line FROM mpi_calls WHERE name = 'MPI_Send'"
    print '(a)', 'expect: 0|send|1|12;1|recv|0|12 <- ' // &
      'SELECT rank, direction, peer, bytes FROM mpi_messages WHERE tag = 9 ORDER BY rank'
    print '(a)', 'expect: MPI_Init;MPI_Allreduce;MPI_Irecv;MPI_Wait;MPI_Finalize <- ' // &
      'SELECT name FROM mpi_calls WHERE rank = 1 ORDER BY start_ns'
  else
    call MPI_Irecv(values, 8, MPI_INTEGER, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    if (values(3) /= 5 .or. values(4) /= 6) error stop 'the message is wrong'
  end if
  call MPI_Finalize(error)
end program
