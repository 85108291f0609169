! A receive that is completed while MPI_Finalize deletes an attribute. Needs two ranks.
module cleanup
  use mpi
  implicit none
  integer :: request
contains
  subroutine end_exchange(comm, key, value, state, error)
    integer :: comm, key, error
    integer(kind=MPI_ADDRESS_KIND) :: value, state
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end subroutine
end module

program callbacks
  use cleanup
  implicit none
  integer :: rank, key, error
  integer, save :: received
  integer(kind=MPI_ADDRESS_KIND) :: nothing = 0
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_exchange, key, nothing, error)
  call MPI_Comm_set_attr(MPI_COMM_SELF, key, nothing, error)
  call MPI_Irecv(received, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request, error)
  call MPI_Send(rank, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
  print '(a)', "expect: 0|1;1|0 <- SELECT rank, peer FROM mpi_messages WHERE direction = 'recv' ORDER BY 1"
end program
