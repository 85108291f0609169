# WT_TRY_OPENACC(flags, action if they work)
AC_DEFUN([WT_TRY_OPENACC],
[wt_cflags=$CFLAGS
CFLAGS="$CFLAGS $1"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <acc_prof.h>]], [[float a[64];
  #pragma acc parallel loop copyout(a)
  for (int i = 0; i < 64; i++) a[i] = i;
  return a[3] + acc_get_num_devices(acc_device_host);]])], [$2])
CFLAGS=$wt_cflags])

# WT_OPENACC: GCC's OpenACC, and whether it can compile for NVIDIA GPUs.
AC_DEFUN([WT_OPENACC],
[WT_OPTION([openacc], [], [OpenACC: the probe, and the solver's back end])
WT_OPTION([openacc-offload], [], [compile the solver's OpenACC back end for NVIDIA GPUs])
wt_found= OPENACC_CFLAGS=
AS_IF([test "x$with_openacc" != xno],
  [AC_MSG_CHECKING([for OpenACC])
   WT_TRY_OPENACC([-fopenacc -foffload=disable],
     [wt_found="$CC -fopenacc" OPENACC_CFLAGS="-fopenacc -foffload=disable"])
   AC_MSG_RESULT([${wt_found:-no}])])
WT_CONCLUDE([openacc], [OPENACC], [OpenACC], [needs GCC 10 or later with libgomp])

wt_found=
AS_IF([test -n "$OPENACC_CFLAGS" && test "x$with_openacc_offload" != xno],
  [AC_MSG_CHECKING([for OpenACC offloading])
   # The oldest target that current CUDA still accepts. nvptx lacks the hardening that some
   # distributions switch on, and GCC 12 makes an offload table that is not position-independent.
   for wt_isa in sm_75 sm_80 sm_70 sm_35; do
     wt_flags="-fopenacc -no-pie -foffload=nvptx-none -foffload-options=nvptx-none=-misa=$wt_isa"
     wt_flags="$wt_flags -foffload-options=-fcf-protection=none -foffload-options=-fno-stack-protector"
     AS_IF([test -z "$wt_found"],
       [WT_TRY_OPENACC([$wt_flags], [wt_found="nvptx, $wt_isa and later" OPENACC_CFLAGS=$wt_flags])])
   done
   AC_MSG_RESULT([${wt_found:-no}])])
AC_SUBST([OPENACC_CFLAGS])
WT_CONCLUDE([openacc-offload], [OPENACC_OFFLOAD], [OpenACC offloading],
  [needs GCC 12 or later and its nvptx compiler (gcc-offload-nvptx)])])
