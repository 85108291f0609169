! Calls mark() from each kind of Fortran procedure. shapes.h explains the comments.
module marks
  implicit none
  interface
    subroutine mark() bind(c)
      !$acc routine
    end subroutine
  end interface
end module

module solver
  use marks
  implicit none
  private
  public :: step, shared, exchange
  interface
    module subroutine exchange()
    end subroutine
  end interface
contains
  subroutine hidden()
    call mark() ! in solver::hidden
  end subroutine

  subroutine shared()
    !$acc routine
    call mark() ! in solver::shared
  end subroutine

  subroutine step()
    call hidden() ! in solver::step
    call contained() ! in solver::step
    !$omp parallel num_threads(1)
    !$acc parallel
    call shared() ! in solver::step
    !$acc end parallel
    !$omp end parallel
  contains
    subroutine contained()
      call shared() ! in contained
    end subroutine
  end subroutine
end module

submodule (solver) halo
contains
  module subroutine exchange()
    call mark() ! in solver::exchange
    call pack_faces() ! in solver::exchange
  end subroutine

  subroutine pack_faces()
    call mark() ! in solver.halo::pack_faces
  end subroutine
end submodule

program shapes
  use solver
  implicit none
  call step()
  call exchange()
end program
