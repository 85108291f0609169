TOOL_FILES += \
	%D%/call_paths.c \
	%D%/distributed/launcher.c \
	%D%/distributed/serialize.c %D%/distributed/serialize.h \
	%D%/distributed/transport.h \
	%D%/distributed/workers.c %D%/distributed/workers.h \
	%D%/engine.c %D%/engine.h \
	%D%/internal.h \
	%D%/intervals.c %D%/intervals.h \
	%D%/path_table.c \
	%D%/ranking.c \
	%D%/savings.c \
	%D%/schedule.c \
	%D%/verdict.c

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
