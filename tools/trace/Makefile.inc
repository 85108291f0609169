TOOL_FILES += \
	%D%/calibration.c %D%/calibration.h \
	%D%/callees.c %D%/callees.h \
	%D%/channels.c %D%/channels.h \
	%D%/clock_fit.c %D%/clock_fit.h \
	%D%/clocks.c %D%/clocks.h \
	%D%/distributed/launcher.c \
	%D%/distributed/mail.c %D%/distributed/mail.h \
	%D%/distributed/team.c %D%/distributed/team.h \
	%D%/distributed/transport.h \
	%D%/distributed/wire.c %D%/distributed/wire.h \
	%D%/distributed/workers.c %D%/distributed/workers.h \
	%D%/filter.c %D%/filter.h \
	%D%/filter_names.c %D%/filter_names.h \
	%D%/frameworks.c %D%/frameworks.h \
	%D%/lookup.c %D%/lookup.h \
	%D%/memory_changes.c %D%/memory_changes.h \
	%D%/merge.c %D%/merge.h \
	%D%/process_filter.c %D%/process_filter.h \
	%D%/runs.c %D%/runs.h %D%/sampled_steps.c %D%/sampled_steps.h \
	%D%/selection.c %D%/selection.h \
	%D%/shape.c %D%/shape.h \
	%D%/site.c %D%/site.h \
	%D%/source_search.c %D%/source_search.h \
	%D%/trace.c %D%/trace.h \
	%D%/warnings.c

if HAVE_MPI
probe_PROGRAMS += lib/warptrace/transport.so
lib_warptrace_transport_so_SOURCES = %D%/distributed/transport.c
lib_warptrace_transport_so_CPPFLAGS = $(SHARED_CPPFLAGS) $(MPI_CPPFLAGS)
lib_warptrace_transport_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_transport_so_LDFLAGS = $(SHARED_LINKING)
lib_warptrace_transport_so_LDADD = $(MPI_LIBS)
endif

if HAVE_SECOND_MPI
probe_PROGRAMS += lib/warptrace/transport-second.so
lib_warptrace_transport_second_so_SOURCES = %D%/distributed/transport.c
lib_warptrace_transport_second_so_CPPFLAGS = $(SHARED_CPPFLAGS) $(SECOND_MPI_CPPFLAGS)
lib_warptrace_transport_second_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_transport_second_so_LDFLAGS = $(SHARED_LINKING)
lib_warptrace_transport_second_so_LDADD = $(SECOND_MPI_LIBS)
endif
