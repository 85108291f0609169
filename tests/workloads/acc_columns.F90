! A column-major array, whose vector loop runs over the wrong index.
program columns
  implicit none
  integer, parameter :: n = 2048
  real, allocatable :: a(:, :)
  integer :: i, j, round
  allocate (a(n, n))
  a = 1
  !$acc data copy(a)
  do round = 1, 5
    !$acc parallel loop gang present(a)
    do i = 1, n
      !$acc loop vector
      do j = 1, n
        a(i, j) = a(i, j) + 1
      end do
    end do
  end do
  !$acc end data
  if (any(a /= 6)) stop 1
end program columns
