! One OpenACC construct in Fortran.
program doubling
  implicit none
  integer :: i, line, values(100)

  line = __LINE__ + 1
  !$acc parallel loop copyout(values)
  do i = 1, 100
    values(i) = 2 * i
  end do
  if (values(50) /= 100) error stop 'the result is wrong'
  print '(a, i0, a)', 'expect: 1|', line, " <- SELECT file LIKE '%/acc_fortran.F90', line " // &
    "FROM acc_events WHERE kind = 'compute_construct'"
end program
