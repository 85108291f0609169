# All but the commands, which the unit tests link too.
TOOL_FILES = $(FORMAT_FILES) libtrace/memory/warp.h \
	%D%/analysis/analysis.c %D%/analysis/analysis.h %D%/analysis/critical_path.c \
	%D%/analysis/critical_path.h %D%/analysis/gaps/gaps.c %D%/analysis/gaps/stalls.c \
	%D%/analysis/groups.c %D%/analysis/groups.h %D%/analysis/host_code.c \
	%D%/analysis/host_code.h %D%/analysis/memory/advice.c %D%/analysis/memory/advice.h \
	%D%/analysis/memory/crowding.c %D%/analysis/memory/faults.c \
	%D%/analysis/memory/instruction.h %D%/analysis/memory/kernels.c \
	%D%/analysis/memory/kernels.h %D%/analysis/memory/layout.c %D%/analysis/memory/layout.h \
	%D%/analysis/memory/measured.c %D%/analysis/memory/model.c %D%/analysis/memory/model.h \
	%D%/analysis/memory/occupancy.c %D%/analysis/memory/occupancy.h \
	%D%/analysis/memory/pattern.c %D%/analysis/memory/pattern.h %D%/analysis/memory/sketch.c \
	%D%/analysis/memory/sketch.h %D%/analysis/memory/tables.c %D%/analysis/memory/timed.c \
	%D%/analysis/model/anchor.c %D%/analysis/model/anchor.h \
	%D%/analysis/model/fit.c %D%/analysis/model/fit.h %D%/analysis/model/laws.c \
	%D%/analysis/model/model.h %D%/analysis/model/predict.c %D%/analysis/model/step.c \
	%D%/analysis/model/step.h %D%/analysis/model/tell.c \
	%D%/analysis/mpi/balance.c %D%/analysis/mpi/balance.h %D%/analysis/mpi/ranks.c \
	%D%/analysis/mpi/waits.c %D%/analysis/overview.c %D%/analysis/overview.h \
	%D%/analysis/replay/gpus.c %D%/analysis/replay/graph.c %D%/analysis/replay/graph.h \
	%D%/analysis/replay/links.c %D%/analysis/replay/links.h %D%/analysis/replay/messages.c \
	%D%/analysis/replay/remedy.c %D%/analysis/replay/remedy.h %D%/analysis/replay/streams.c \
	%D%/analysis/shape.c %D%/analysis/shape.h %D%/analysis/site.c %D%/analysis/site.h \
	%D%/analysis/spans.c %D%/analysis/spans.h %D%/analysis/summary.c %D%/analysis/tally.c \
	%D%/analysis/tally.h %D%/analysis/timeline/calls.c %D%/analysis/timeline/classify.c \
	%D%/analysis/timeline/idle.c %D%/analysis/timeline/idle.h %D%/analysis/timeline/reader.h \
	%D%/analysis/timeline/sharing.c %D%/analysis/timeline/sharing.h \
	%D%/analysis/timeline/threads.c %D%/analysis/timeline/timeline.c \
	%D%/analysis/timeline/timeline.h %D%/analysis/timeline/validity.h \
	%D%/analysis/timeline/work.c \
	%D%/analysis/transfers/managed.c %D%/analysis/transfers/problems.c \
	%D%/analysis/transfers/problems.h %D%/analysis/transfers/repeats.c \
	%D%/analysis/transfers/transfers.c %D%/analysis/verdict.c %D%/arrays.c %D%/arrays.h \
	%D%/db/caveats.c %D%/db/clock_fit.c %D%/db/clock_fit.h %D%/db/clocks.c %D%/db/clocks.h \
	%D%/db/db.c %D%/db/db.h %D%/db/merge.c %D%/db/merge.h %D%/db/runs.c %D%/db/runs.h \
	%D%/db/schema.c %D%/db/schema.h %D%/db/selection.c %D%/db/selection.h %D%/db/trace.c \
	%D%/db/trace.h %D%/errors.c %D%/errors.h %D%/import/acc.c %D%/import/cubin.c \
	%D%/import/cubin.h %D%/import/cuda.c %D%/import/demangle.c %D%/import/demangle.h \
	%D%/import/frames.c %D%/import/frames.h %D%/import/import.c %D%/import/import.h \
	%D%/import/importer.h %D%/import/memory.c %D%/import/mpi.c %D%/import/nvtx.c \
	%D%/import/process.c %D%/import/requests.c %D%/import/requests.h %D%/import/shapes.c \
	%D%/import/source.c %D%/import/source.h %D%/import/spool_reader.c %D%/import/spool_reader.h \
	%D%/import/stacks.c %D%/import/strings.c %D%/import/symbols.c %D%/import/symbols.h \
	%D%/import/windows.c %D%/output/csv.c %D%/output/document.c %D%/output/document.h \
	%D%/output/json.c %D%/output/print.h %D%/output/results.c %D%/output/terminal.c \
	%D%/output/terminal.h %D%/output/text.c %D%/output/text_table.c %D%/output/units.c \
	%D%/output/units.h %D%/task.h
TOOL_INCLUDES = $(AM_CPPFLAGS) -Wa,-I$(top_srcdir) $(GLIB_CFLAGS) $(SQLITE_CFLAGS) $(JANSSON_CFLAGS) \
	$(LIBDW_CFLAGS)
TOOL_LINKING = $(GLIB_LIBS) $(SQLITE_LIBS) $(JANSSON_LIBS) $(LIBDW_LIBS) -lstdc++ -lm

noinst_LIBRARIES = %D%/libtools.a
tools_libtools_a_SOURCES = $(TOOL_FILES)
tools_libtools_a_CPPFLAGS = $(TOOL_INCLUDES)

# schema.c embeds this file, which the compiler's dependency tracking does not see.
EXTRA_DIST += %D%/db/schema.sql
%D%/db/libtools_a-schema.$(OBJEXT): %D%/db/schema.sql

bin_PROGRAMS += bin/warptrace
bin_warptrace_SOURCES = %D%/main.c \
	%D%/cmd/arguments.c %D%/cmd/child.c %D%/cmd/child.h %D%/cmd/coalescing.c %D%/cmd/command.h \
	%D%/cmd/doctor.c %D%/cmd/empty.c %D%/cmd/empty.h %D%/cmd/gaps.c %D%/cmd/import.c \
	%D%/cmd/launch.c %D%/cmd/launch.h %D%/cmd/merge.c %D%/cmd/model.c %D%/cmd/mpi.c %D%/cmd/quantities.c \
	%D%/cmd/quantities.h %D%/cmd/reading.c \
	%D%/cmd/record.c %D%/cmd/report.c %D%/cmd/sql.c %D%/cmd/summary.c %D%/cmd/transfers.c \
	%D%/cmd/trial.c %D%/cmd/trial.h
bin_warptrace_CPPFLAGS = $(TOOL_INCLUDES)
bin_warptrace_LDADD = %D%/libtools.a $(TOOL_LINKING)
