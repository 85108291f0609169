# WT_TESTS: what the unit tests need.
AC_DEFUN([WT_TESTS],
[WT_OPTION([cmocka], [], [cmocka, for the unit tests])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [wt_found=cmocka], [wt_found=])
WT_CONCLUDE([cmocka], [CMOCKA], [unit tests], [install libcmocka-dev])

WT_OPTION([asan], [], [run the unit tests under AddressSanitizer and UBSan too])
AC_SUBST([ASAN_CFLAGS], ["-fsanitize=address,undefined -fno-sanitize-recover=all"])
AC_MSG_CHECKING([for AddressSanitizer and UBSan])
wt_cflags=$CFLAGS
CFLAGS="$CFLAGS $ASAN_CFLAGS"
AC_LINK_IFELSE([AC_LANG_PROGRAM()], [wt_found="$CC -fsanitize"], [wt_found=])
CFLAGS=$wt_cflags
AC_MSG_RESULT([${wt_found:-no}])
WT_CONCLUDE([asan], [ASAN], [ASan and UBSan for tests], [install libasan and libubsan])])
