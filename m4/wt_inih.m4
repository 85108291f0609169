# WT_INIH: the parser of the solver's scene files.
AC_DEFUN([WT_INIH],
[WT_OPTION([inih], [], [inih, with which the solver reads scenes])
wt_found=
AS_IF([test "x$with_inih" != xno], [PKG_CHECK_MODULES([INIH], [inih], [wt_found=inih], [:])])
WT_CONCLUDE([inih], [INIH], [scenes for the solver], [install libinih-dev (Debian, Ubuntu) or inih-devel (Fedora, RHEL)])])
