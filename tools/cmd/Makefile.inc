TOOL_FILES += \
	%D%/arguments.c \
	%D%/check.c \
	%D%/child.c %D%/child.h \
	%D%/coalescing.c \
	%D%/command.h \
	%D%/commands.c \
	%D%/complete.c \
	%D%/counts.c %D%/counts.h \
	%D%/debug.c \
	%D%/diff.c \
	%D%/doctor.c \
	%D%/empty.c %D%/empty.h \
	%D%/explain.c \
	%D%/export.c \
	%D%/gaps.c \
	%D%/help.c \
	%D%/import.c \
	%D%/launch.c %D%/launch.h \
	%D%/merge.c \
	%D%/model.c \
	%D%/mpi.c \
	%D%/options.c %D%/options.h \
	%D%/quantities.c %D%/quantities.h \
	%D%/reading.c \
	%D%/record.c \
	%D%/report.c \
	%D%/sides.c %D%/sides.h \
	%D%/spelling.c %D%/spelling.h \
	%D%/sql.c \
	%D%/summary.c \
	%D%/transfers.c \
	%D%/trial.c %D%/trial.h \
	%D%/view.c

# bash-completion looks for a file with the program's name.
completionsdir = $(datadir)/bash-completion/completions
completions_DATA = completions/warptrace completions/warptrace-fdtd
CLEANFILES += $(completions_DATA)
EXTRA_DIST += %D%/completion.bash
$(completions_DATA): %D%/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $(srcdir)/%D%/completion.bash >$@
