# WT_MPI: the flags that mpicc would add, and the soname that the probe is good for.
AC_DEFUN([WT_MPI],
[WT_OPTION([mpi], [@<:@=DIR@:>@], [an MPI library, version 3 or later])
AC_ARG_VAR([MPICC], [the MPI compiler wrapper to take flags from])
AS_CASE([$with_mpi], [yes|no|check], [: ${MPICC:=mpicc}], [: ${MPICC:=$with_mpi/bin/mpicc}])
wt_found= MPI_CPPFLAGS= MPI_LIBS= wt_soname=
AS_IF([test "x$with_mpi" != xno],
  [AC_MSG_CHECKING([for MPI])
   for wt_flag in `$MPICC -show 2>/dev/null`; do
     AS_CASE([$wt_flag],
       [-I/usr/include], [],
       [-I*], [MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem ${wt_flag@%:@-I}"],
       [-L*|-l*|-Wl?*], [MPI_LIBS="$MPI_LIBS $wt_flag"])
   done
   wt_cppflags=$CPPFLAGS wt_libs=$LIBS
   CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS" LIBS="$MPI_LIBS $LIBS"
   AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]],
                                   [[MPI_Request r; return PMPI_Ibarrier(MPI_COMM_WORLD, &r);]])],
     [wt_soname=`$OBJDUMP -p conftest$EXEEXT | awk '$[]1 == "NEEDED" && $[]2 ~ /^libmpi/ { print $[]2; exit }'`])
   CPPFLAGS=$wt_cppflags LIBS=$wt_libs
   wt_found=${wt_soname:+$wt_soname from $MPICC}
   AC_MSG_RESULT([${wt_found:-no}])])
AS_IF([test -z "$wt_found"], [MPI_CPPFLAGS= MPI_LIBS=])
AC_SUBST([MPI_CPPFLAGS])
AC_SUBST([MPI_LIBS])
AC_DEFINE_UNQUOTED([MPI_SONAME], ["$wt_soname"], [The MPI library that the probe is built for.])
WT_CONCLUDE([mpi], [MPI], [MPI],
  [no mpicc with a shared library; install libopenmpi-dev, load an MPI module or set MPICC])])
