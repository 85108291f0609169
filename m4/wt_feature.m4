# WT_OPTION(name, argument, help)
# Declares --with-name. Unless it is given, the feature is used if it is found.
AC_DEFUN([WT_OPTION],
[AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1$2], [$3])], [], [AS_TR_SH([with_$1])=check])])

# WT_CONCLUDE(name, SYMBOL, label, remedy)
# Reads $wt_found, which describes what was found or is empty. Defines HAVE_SYMBOL for C and for
# Automake, adds to FEATURES and to the summary, and fails if
# the feature was asked for and is missing.
AC_DEFUN([WT_CONCLUDE],
[AS_CASE(["$AS_TR_SH([with_$1]):$wt_found"],
   [no:*], [wt_found=; wt_verdict="no (switched off)"],
   [check:], [wt_verdict="no: $4"],
   [*:], [AC_MSG_ERROR([--with-$1 was given, but it cannot be used: $4])],
   [wt_verdict="yes: $wt_found"])
AS_IF([test -n "$wt_found"], [wt_have_$2=1 FEATURES="$FEATURES $1"], [wt_have_$2=0])
AC_DEFINE_UNQUOTED([HAVE_$2], [$wt_have_$2], [1 if this build has: $3.])
AC_SUBST([FEATURES])
AM_CONDITIONAL([HAVE_$2], [test $wt_have_$2 = 1])
wt_summary=`printf '%s\n  %-28s %s' "$wt_summary" "$3" "$wt_verdict"`])

# WT_FIND(variable, file, directories)
# Sets the variable to the first of the directories that holds the file, or to nothing.
AC_DEFUN([WT_FIND],
[AC_MSG_CHECKING([for $2])
$1=
for wt_dir in $3; do
  AS_IF([test -z "$$1" && test -r "$wt_dir/$2"], [$1=`cd "$wt_dir" && pwd`])
done
AC_MSG_RESULT([${$1:-no}])])

# WT_ROOTS(name, default roots, subdirectories)
# Sets $wt_dirs to the subdirectories of the root that --with-name gave, or of the default roots.
AC_DEFUN([WT_ROOTS],
[AS_CASE([$AS_TR_SH([with_$1])], [no], [wt_roots=], [yes|check], [wt_roots="$2"],
   [wt_roots=$AS_TR_SH([with_$1])])
wt_dirs=
for wt_root in $wt_roots; do
  for wt_dir in $3; do wt_dirs="$wt_dirs $wt_root/$wt_dir"; done
done])

# WT_INCLUDE(variable, directory)
# A flag for a vendor's headers. Naming /usr/include this way would break #include_next.
AC_DEFUN([WT_INCLUDE],
[AS_CASE([$2], [''|/usr/include], [$1=], [$1="-isystem $2"])
AC_SUBST([$1])])

# WT_REQUIRE(PREFIX, pkg-config modules, Debian package, Fedora package)
AC_DEFUN([WT_REQUIRE],
[PKG_CHECK_MODULES([$1], [$2], [],
   [AC_MSG_ERROR([$2 is missing; install $3 (Debian, Ubuntu) or $4 (Fedora, RHEL), or load its module])])
$1_CFLAGS=`echo " $$1_CFLAGS" | $SED 's/ -I/ -isystem /g'`])

# WT_RELATIVE_PATH(SYMBOL, from, to)
# Defines SYMBOL as the path from one installation directory to another.
AC_DEFUN([WT_RELATIVE_PATH],
[wt_path=`test "x$prefix" = xNONE && prefix=$ac_default_prefix
  test "x$exec_prefix" = xNONE && exec_prefix=$prefix
  eval "wt_from=\"$$2\" wt_to=\"$$3\""
  eval "realpath -ms --relative-to=\"$wt_from\" \"$wt_to\""`
AC_DEFINE_UNQUOTED([$1], ["$wt_path"], [The path from $2 to $3.])])
