# WT_TESTS: what the tests need.
AC_DEFUN([WT_TESTS],
[WT_OPTION([cmocka], [], [cmocka, for the unit tests])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [wt_found=cmocka], [wt_found=])
WT_CONCLUDE([cmocka], [CMOCKA], [unit tests], [install libcmocka-dev])

WT_OPTION([cuda-libraries], [], [cuBLAS, cuFFT and the driver's stub, for the GPU tests])
wt_found=${wt_cuda:+${wt_cupti_lib:+$wt_cuda_lib}}
for wt_file in libcublas.so libcufft.so stubs/libcuda.so; do
  test -f "$wt_cuda_lib/$wt_file" || wt_found=
done
AC_SUBST([CUDA_LIBRARIES], ["-L$wt_cupti_lib -L$wt_cuda_lib/stubs -lcublas -lcufft -lcupti -lcuda"])
WT_CONCLUDE([cuda-libraries], [CUDA_LIBRARIES], [CUDA libraries for tests], [needs a whole toolkit])

WT_OPTION([fortran], [], [gfortran, for a GPU test of OpenACC])
AC_CHECK_PROG([GFORTRAN], [gfortran], [gfortran])
wt_found=
AS_CASE([$OPENACC_CFLAGS], [*nvptx*], [wt_found=$GFORTRAN])
WT_CONCLUDE([fortran], [FORTRAN], [Fortran for tests], [needs gfortran and OpenACC offloading])

WT_OPTION([asan], [], [run the unit tests under AddressSanitizer and UBSan too])
AC_SUBST([ASAN_CFLAGS], ["-fsanitize=address,undefined -fno-sanitize-recover=all"])
AC_MSG_CHECKING([for AddressSanitizer and UBSan])
wt_cflags=$CFLAGS
CFLAGS="$CFLAGS $ASAN_CFLAGS"
AC_LINK_IFELSE([AC_LANG_PROGRAM()], [wt_found="$CC -fsanitize"], [wt_found=])
CFLAGS=$wt_cflags
AC_MSG_RESULT([${wt_found:-no}])
WT_CONCLUDE([asan], [ASAN], [ASan and UBSan for tests], [install libasan and libubsan])])
