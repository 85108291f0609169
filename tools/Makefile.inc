# All but main.c, which the unit tests link too.
TOOL_FILES = $(FORMAT_FILES) libtrace/memory/warp.h \
	%D%/arrays.c %D%/arrays.h %D%/errors.c %D%/errors.h %D%/files.c %D%/files.h \
	%D%/installed.c %D%/installed.h \
	%D%/progress.c %D%/progress.h %D%/task.c %D%/task.h %D%/texts.c %D%/texts.h
TOOL_INCLUDES = $(AM_CPPFLAGS) -Wa,-I$(top_srcdir) $(GLIB_CFLAGS) $(SQLITE_CFLAGS) $(JANSSON_CFLAGS) \
	$(LIBDW_CFLAGS)
TOOL_LINKING = $(GLIB_LIBS) $(SQLITE_LIBS) $(JANSSON_LIBS) $(LIBDW_LIBS) -lstdc++ -lm

noinst_LIBRARIES = %D%/libtools.a
tools_libtools_a_SOURCES = $(TOOL_FILES)
tools_libtools_a_CPPFLAGS = $(TOOL_INCLUDES)

bin_PROGRAMS += bin/warptrace
bin_warptrace_SOURCES = %D%/main.c
bin_warptrace_CPPFLAGS = $(TOOL_INCLUDES)
bin_warptrace_LDADD = %D%/libtools.a $(TOOL_LINKING)

include %D%/analysis/Makefile.inc
include %D%/cmd/Makefile.inc
include %D%/db/Makefile.inc
include %D%/import/Makefile.inc
include %D%/output/Makefile.inc
include %D%/view/Makefile.inc
include %D%/explain/Makefile.inc
include %D%/export/Makefile.inc
include %D%/compare/Makefile.inc
include %D%/filter/Makefile.inc
include %D%/nsys/Makefile.inc
include %D%/analysis/debug/Makefile.inc
include %D%/store/Makefile.inc
include %D%/team/Makefile.inc
