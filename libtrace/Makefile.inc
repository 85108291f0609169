# The preload and its probes are linked as programs with -shared. Nothing links against them, so
# libtool would add only wrappers and run paths that tie the tree to one place.
preloaddir = $(libdir)
probedir = $(libdir)/warptrace
preload_PROGRAMS = lib/libwarptrace.so
probe_PROGRAMS =

SHARED_CPPFLAGS = $(AM_CPPFLAGS) -include config.h
SHARED_CFLAGS = $(AM_CFLAGS) -fPIC -fvisibility=hidden -fasynchronous-unwind-tables
# The CUDA driver says nothing when a probe fails to load, so every symbol is checked here.
# Binding a symbol at its first call would take kilobytes of a small signal stack.
SHARED_LINKING = $(AM_LDFLAGS) -shared -Wl,-z,defs -Wl,-z,nodelete -Wl,-z,now
# The loader reads past the end of a shorter run path, which valgrind reports.
PROBE_LINKING = $(SHARED_LINKING) -Wl,-rpath,'$$ORIGIN/../warptrace/..'

RECORD_FILES = %D%/format/records.h %D%/format/records/cuda.h %D%/format/records/memory.h \
	%D%/format/records/mpi.h %D%/format/records/nvtx.h %D%/format/records/openacc.h \
	%D%/format/records/process.h
FORMAT_FILES = $(RECORD_FILES) \
	%D%/format/choices.c %D%/format/choices.h \
	%D%/format/identity.c %D%/format/identity.h %D%/format/libraries.c %D%/format/libraries.h \
	%D%/format/leftovers.c %D%/format/leftovers.h %D%/format/secrets.c %D%/format/secrets.h \
	%D%/format/launcher.c %D%/format/launcher.h %D%/format/settings.c %D%/format/settings.h \
	%D%/format/passes.h %D%/format/probes.c %D%/format/probes.h \
	%D%/format/notes.h %D%/format/signal_names.h %D%/format/spool.h

lib_libwarptrace_so_SOURCES = $(FORMAT_FILES) %D%/preload/start.c %D%/preload/endings.c \
	%D%/preload/bindings.c %D%/preload/bindings.h %D%/preload/lookups.c %D%/preload/lookups.h \
	%D%/preload/endings.h %D%/preload/hooks.c %D%/preload/hooks.h %D%/preload/sandboxes.c %D%/preload/start.h \
	%D%/preload/sanitizers.c %D%/preload/sanitizers.h %D%/preload/libunwind.c %D%/preload/libunwind.h \
	%D%/preload/unloading.c %D%/core/objects.c %D%/core/objects.h \
	%D%/core/unloads.c %D%/core/unloads.h %D%/core/memcheck.h \
	%D%/core/chunks.c %D%/core/chunks.h %D%/core/drafts.c %D%/core/drafts.h %D%/core/fatal.c \
	%D%/core/fatal.h %D%/core/forks.c %D%/core/forks.h %D%/core/handover.c %D%/core/handover.h \
	%D%/core/command_line.c %D%/core/command_line.h %D%/core/directories.h \
	%D%/core/sandbox.c %D%/core/sandbox.h \
	%D%/core/confinement.c %D%/core/confinement.h %D%/core/notes.c %D%/core/other_tools.c \
	%D%/core/other_tools.h %D%/core/supervision.c %D%/core/supervision.h %D%/core/system_calls.h \
	%D%/core/install.c %D%/core/install.h %D%/core/interpose.c %D%/core/interpose.h \
	%D%/core/interrupted.c %D%/core/interrupted.h %D%/core/last_words.c %D%/core/last_words.h \
	%D%/core/log.c %D%/core/log.h %D%/core/mirror.c %D%/core/mirror.h %D%/core/modules.c \
	%D%/core/modules.h %D%/core/names.c %D%/core/names.h %D%/core/private_signal.c \
	%D%/core/private_signal.h %D%/core/recorder.h %D%/core/routes.c %D%/core/routes.h \
	%D%/core/sampler.c %D%/core/sampler.h %D%/core/session.c %D%/core/session.h \
	%D%/core/sightings.c %D%/core/sightings.h %D%/core/signal_stack.c %D%/core/signal_stack.h \
	%D%/core/signals.h %D%/core/stacks.c %D%/core/stacks.h %D%/core/trouble.c %D%/core/trouble.h \
	%D%/core/window.c %D%/core/window.h %D%/core/writer.c %D%/core/writer.h %D%/core/keys.h
lib_libwarptrace_so_CPPFLAGS = $(SHARED_CPPFLAGS)
lib_libwarptrace_so_CFLAGS = $(SHARED_CFLAGS)
lib_libwarptrace_so_LDFLAGS = $(SHARED_LINKING) -Wl,-soname,libwarptrace.so -Wl,-Bsymbolic-functions

probe_PROGRAMS += lib/warptrace/await-import
lib_warptrace_await_import_SOURCES = %D%/waiter/main.c %D%/core/supervision.c %D%/core/trouble.c \
	%D%/format/leftovers.c
lib_warptrace_await_import_CPPFLAGS = $(SHARED_CPPFLAGS)

if HAVE_CUPTI
lib_libwarptrace_so_SOURCES += %D%/cuda/rivals.c
probe_PROGRAMS += lib/warptrace/cuda.so
lib_warptrace_cuda_so_SOURCES = $(FORMAT_FILES) \
	%D%/cuda/activity.c %D%/cuda/arguments.c %D%/cuda/buffers.c %D%/cuda/calls.c \
	%D%/cuda/device.c %D%/cuda/device.h %D%/cuda/gate.c %D%/cuda/hashes.c %D%/cuda/managed.c \
	%D%/cuda/probe.c %D%/cuda/probe.h %D%/cuda/versions.h
lib_warptrace_cuda_so_CPPFLAGS = $(SHARED_CPPFLAGS) $(CUPTI_CPPFLAGS) $(CUDA_CPPFLAGS)
lib_warptrace_cuda_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_cuda_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_cuda_so_LDADD = lib/libwarptrace.so
endif

PATCH_FILES = %D%/memory/patch.cu %D%/memory/blocks.h %D%/memory/bounds.cu %D%/memory/bounds.h \
	%D%/memory/cost.h %D%/memory/counters.h %D%/memory/warp.h
EXTRA_DIST += $(PATCH_FILES)
if HAVE_SANITIZER
probe_PROGRAMS += lib/warptrace/memory.so
lib_warptrace_memory_so_SOURCES = $(FORMAT_FILES) %D%/cuda/device.c \
	%D%/memory/arrays.c %D%/memory/blocks.c %D%/memory/cubins.c %D%/memory/drain.c \
	%D%/memory/driver.c %D%/memory/graphs.c %D%/memory/launches.c \
	%D%/memory/measure.c %D%/memory/probe.c %D%/memory/probe.h %D%/memory/release.c %D%/memory/sampling.c \
	%D%/memory/sampling.h %D%/memory/strays.c %D%/memory/tables.c %D%/memory/turns.c
lib_warptrace_memory_so_CPPFLAGS = $(SHARED_CPPFLAGS) $(SANITIZER_CPPFLAGS) $(CUDA_CPPFLAGS)
lib_warptrace_memory_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_memory_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_memory_so_LDADD = lib/libwarptrace.so

CLEANFILES += %D%/memory/patch.fatbin
$(lib_warptrace_memory_so_OBJECTS): %D%/memory/patch.fatbin
%D%/memory/patch.fatbin: $(PATCH_FILES) $(RECORD_FILES)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC_COMPILE) $(NVCC_PATCH_GENCODE) $(SANITIZER_CPPFLAGS) \
		--compile-as-tools-patch --fatbin -o $@ $(srcdir)/%D%/memory/patch.cu
endif

if HAVE_MPI
lib_libwarptrace_so_SOURCES += %D%/mpi/calls.def %D%/mpi/dispatch.h %D%/mpi/trampolines.c
probe_PROGRAMS += lib/warptrace/mpi.so
lib_warptrace_mpi_so_SOURCES = \
	%D%/mpi/calls.c %D%/mpi/comms.c %D%/mpi/completion.c %D%/mpi/messages.c %D%/mpi/probe.h \
	%D%/mpi/callbacks.c %D%/mpi/lifetime.c %D%/mpi/steps.h %D%/mpi/wrappers.c
lib_warptrace_mpi_so_CPPFLAGS = $(SHARED_CPPFLAGS) $(MPI_CPPFLAGS)
lib_warptrace_mpi_so_CFLAGS = $(SHARED_CFLAGS) -fexceptions
lib_warptrace_mpi_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_mpi_so_LDADD = lib/libwarptrace.so $(MPI_LIBS)
endif

if HAVE_SECOND_MPI
probe_PROGRAMS += lib/warptrace/mpi-second.so
lib_warptrace_mpi_second_so_SOURCES = $(lib_warptrace_mpi_so_SOURCES)
lib_warptrace_mpi_second_so_CPPFLAGS = $(SHARED_CPPFLAGS) $(SECOND_MPI_CPPFLAGS)
lib_warptrace_mpi_second_so_CFLAGS = $(lib_warptrace_mpi_so_CFLAGS)
lib_warptrace_mpi_second_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_mpi_second_so_LDADD = lib/libwarptrace.so $(SECOND_MPI_LIBS)
endif

if HAVE_NVTX
probe_PROGRAMS += lib/warptrace/nvtx.so
lib_warptrace_nvtx_so_SOURCES = %D%/nvtx/probe.c
lib_warptrace_nvtx_so_CPPFLAGS = $(SHARED_CPPFLAGS) $(NVTX_CPPFLAGS)
lib_warptrace_nvtx_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_nvtx_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_nvtx_so_LDADD = lib/libwarptrace.so
endif

if HAVE_OPENACC
probe_PROGRAMS += lib/warptrace/openacc.so
lib_warptrace_openacc_so_SOURCES = %D%/openacc/probe.c
lib_warptrace_openacc_so_CPPFLAGS = $(SHARED_CPPFLAGS)
lib_warptrace_openacc_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_openacc_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_openacc_so_LDADD = lib/libwarptrace.so
endif
