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

RECORD_FILES = %D%/format/records.h %D%/format/records/cuda.h \
	%D%/format/records/kernels.h %D%/format/records/labels.h %D%/format/records/memory.h \
	%D%/format/records/mpi.h %D%/format/records/nvtx.h %D%/format/records/openacc.h \
	%D%/format/records/nccl.h %D%/format/records/process.h %D%/format/records/steps.h
FORMAT_FILES = $(RECORD_FILES) \
	%D%/format/calibration.h %D%/format/calibration_cache.c %D%/format/calibration_cache.h \
	%D%/format/recording_options.c %D%/format/recording_options.h %D%/format/identity.c %D%/format/identity.h \
	%D%/format/launcher.c %D%/format/launcher.h %D%/format/spool_files.c %D%/format/spool_files.h \
	%D%/format/libraries.c %D%/format/libraries.h %D%/format/notes.h %D%/format/passes.h \
	%D%/format/probes.c %D%/format/probes.h %D%/format/secrets.c %D%/format/secrets.h \
	%D%/format/settings.c %D%/format/settings.h %D%/format/signal_names.h %D%/format/spool.h \
	%D%/format/sanitizer_release.c %D%/format/sanitizer_release.h \
	%D%/format/utf8.h %D%/format/warp.h

lib_libwarptrace_so_SOURCES = $(FORMAT_FILES) \
	%D%/core/recorder.h \
	%D%/core/always_on/marker.c %D%/core/always_on/marker.h %D%/core/always_on/ring.c \
	%D%/core/always_on/ring.h %D%/core/always_on/steps.c %D%/core/always_on/steps.h \
	%D%/core/base/confinement.c %D%/core/base/confinement.h %D%/core/base/directories.h \
	%D%/core/base/forks.c %D%/core/base/forks.h %D%/core/base/threads.c %D%/core/base/threads.h \
	%D%/core/base/install.c %D%/core/base/install.h %D%/core/base/spawn.c \
	%D%/core/base/interpose.c %D%/core/base/interpose.h %D%/core/base/memcheck.h \
	%D%/core/base/objects.c %D%/core/base/objects.h %D%/core/base/other_tools.c \
	%D%/core/base/other_tools.h %D%/core/base/search_tree.h %D%/core/base/signal_masks.h \
	%D%/core/base/system_calls.h %D%/core/base/warnings.c %D%/core/base/warnings.h \
	%D%/core/import/importer.c %D%/core/import/importer.h %D%/core/import/supervision.c \
	%D%/core/import/supervision.h %D%/core/import/tool.c %D%/core/import/tool.h \
	%D%/core/session/command_line.c %D%/core/session/command_line.h %D%/core/session/sandbox.c \
	%D%/core/session/sandbox.h %D%/core/session/session.c %D%/core/session/session.h \
	%D%/core/session/watchdog.c %D%/core/session/watchdog.h \
	%D%/core/session/window.c %D%/core/session/window.h \
	%D%/core/signals/crash_record.c %D%/core/signals/crash_record.h %D%/core/signals/fatal.c \
	%D%/core/signals/fatal.h %D%/core/signals/latest_samples.c %D%/core/signals/latest_samples.h \
	%D%/core/signals/private_signal.c %D%/core/signals/private_signal.h \
	%D%/core/signals/sampler.c %D%/core/signals/sampler.h %D%/core/signals/signal_stack.c \
	%D%/core/signals/signal_stack.h %D%/core/signals/thread_states.c \
	%D%/core/signals/thread_states.h %D%/core/signals/waits.c %D%/core/signals/waits.h \
	%D%/core/spool/chunks.c %D%/core/spool/chunks.h %D%/core/spool/key_cache.c \
	%D%/core/spool/key_cache.h %D%/core/spool/live_records.c %D%/core/spool/live_records.h \
	%D%/core/spool/log.c %D%/core/spool/log.h %D%/core/spool/log_thread.c \
	%D%/core/spool/log_thread.h %D%/core/spool/notes.c %D%/core/spool/writer.c \
	%D%/core/spool/writer.h \
	%D%/core/stacks/interrupted.c %D%/core/stacks/interrupted.h %D%/core/stacks/modules.c \
	%D%/core/stacks/modules.h %D%/core/stacks/python.c %D%/core/stacks/python.h \
	%D%/core/stacks/python_api.c %D%/core/stacks/python_api.h \
	%D%/core/stacks/python_lines.c %D%/core/stacks/python_lines.h \
	%D%/core/stacks/python_layouts.h %D%/core/stacks/python_places.c \
	%D%/core/stacks/python_places.h %D%/core/stacks/stack_cache.c %D%/core/stacks/stack_cache.h \
	%D%/core/stacks/stacks.c %D%/core/stacks/stacks.h %D%/core/stacks/unloads.c \
	%D%/core/stacks/unloads.h \
	%D%/preload/bindings.c %D%/preload/bindings.h %D%/preload/exits.c %D%/preload/exits.h \
	%D%/preload/blocking_calls.c %D%/preload/blocking_calls.def %D%/preload/blocking_calls.h \
	%D%/preload/hooks.c %D%/preload/hooks.h %D%/preload/libunwind.c %D%/preload/libunwind.h \
	%D%/preload/nccl_plugins.c %D%/preload/nccl_plugins.h \
	%D%/preload/lookups.c %D%/preload/lookups.h %D%/preload/sandboxes.c %D%/preload/sanitizers.c \
	%D%/preload/sanitizers.h %D%/preload/start.c %D%/preload/start.h %D%/preload/unloading.c
lib_libwarptrace_so_CPPFLAGS = $(SHARED_CPPFLAGS)
lib_libwarptrace_so_CFLAGS = $(SHARED_CFLAGS)
lib_libwarptrace_so_LDFLAGS = $(SHARED_LINKING) -Wl,-soname,libwarptrace.so -Wl,-Bsymbolic-functions

probe_PROGRAMS += lib/warptrace/await-import
lib_warptrace_await_import_SOURCES = \
	%D%/core/import/await_import.c %D%/core/import/supervision.c \
	%D%/core/base/warnings.c \
	%D%/format/spool_files.c
lib_warptrace_await_import_CPPFLAGS = $(SHARED_CPPFLAGS)

if HAVE_CUPTI
lib_libwarptrace_so_SOURCES += %D%/probes/cuda/other_subscribers.c
probe_PROGRAMS += lib/warptrace/cuda.so
lib_warptrace_cuda_so_SOURCES = $(FORMAT_FILES) \
	%D%/probes/cuda/activity.c %D%/probes/cuda/arguments.c %D%/probes/cuda/buffers.c \
	%D%/probes/cuda/calls.c %D%/probes/cuda/device.c %D%/probes/cuda/device.h \
	%D%/probes/cuda/cubins.c %D%/probes/cuda/cubins.h \
	%D%/probes/cuda/pc_sampler.c %D%/probes/cuda/pc_sampling.c %D%/probes/cuda/pc_sampling.h \
	%D%/probes/cuda/functions.c %D%/probes/cuda/functions.h %D%/probes/cuda/graphs.c \
	%D%/probes/cuda/hashes.c %D%/probes/cuda/host_functions.c %D%/probes/cuda/managed.c \
	%D%/probes/cuda/pci.h %D%/probes/cuda/probe.c %D%/probes/cuda/streams.c \
	%D%/probes/cuda/probe.h %D%/probes/cuda/versions.h %D%/probes/cuda/window_history.c
lib_warptrace_cuda_so_CPPFLAGS = $(SHARED_CPPFLAGS) $(CUPTI_CPPFLAGS) $(CUDA_CPPFLAGS)
lib_warptrace_cuda_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_cuda_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_cuda_so_LDADD = lib/libwarptrace.so

probe_PROGRAMS += lib/warptrace/calibrate
lib_warptrace_calibrate_SOURCES = %D%/probes/cuda/calibrate.cu
lib_warptrace_calibrate_LINK = $(CCLD) $(AM_LDFLAGS) $(LDFLAGS) -pthread -o $@
lib_warptrace_calibrate_LDADD = $(CUDART_LIBS)
endif

PATCH_FILES = \
	%D%/format/warp.h \
	%D%/probes/memory/patch.cu %D%/probes/memory/blocks.h %D%/probes/memory/bounds.cu \
	%D%/probes/memory/bounds.h %D%/probes/memory/cost.h %D%/probes/memory/counters.h
EXTRA_DIST += $(PATCH_FILES)
if HAVE_SANITIZER
probe_PROGRAMS += lib/warptrace/memory.so
lib_warptrace_memory_so_SOURCES = $(FORMAT_FILES) \
	%D%/probes/cuda/cubins.c %D%/probes/cuda/device.c \
	%D%/probes/memory/arrays.c %D%/probes/memory/blocks.c \
	%D%/probes/memory/drain.c %D%/probes/memory/driver.c %D%/probes/memory/graphs.c \
	%D%/probes/memory/launches.c %D%/probes/memory/lock.c %D%/probes/memory/measure.c \
	%D%/probes/memory/out_of_bounds.c %D%/probes/memory/probe.c %D%/probes/memory/probe.h \
	%D%/probes/memory/sampling.c %D%/probes/memory/sampling.h \
	%D%/probes/memory/tables.c
lib_warptrace_memory_so_CPPFLAGS = $(SHARED_CPPFLAGS) $(SANITIZER_CPPFLAGS) $(CUDA_CPPFLAGS)
lib_warptrace_memory_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_memory_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_memory_so_LDADD = lib/libwarptrace.so

CLEANFILES += %D%/probes/memory/patch.fatbin
$(lib_warptrace_memory_so_OBJECTS): %D%/probes/memory/patch.fatbin
%D%/probes/memory/patch.fatbin: $(PATCH_FILES) $(RECORD_FILES)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC_COMPILE) $(NVCC_PATCH_GENCODE) $(SANITIZER_CPPFLAGS) \
		--compile-as-tools-patch --fatbin -o $@ $(srcdir)/%D%/probes/memory/patch.cu
endif

if HAVE_MPI
lib_libwarptrace_so_SOURCES += %D%/probes/mpi/calls.def %D%/probes/mpi/dispatch.h \
	%D%/probes/mpi/trampolines.c
probe_PROGRAMS += lib/warptrace/mpi.so
lib_warptrace_mpi_so_SOURCES = \
	%D%/probes/mpi/callbacks.c %D%/probes/mpi/calls.c %D%/probes/mpi/comms.c \
	%D%/probes/mpi/completion.c %D%/probes/mpi/fast_clock.c %D%/probes/mpi/fast_clock.h \
	%D%/probes/mpi/inactive.c \
	%D%/probes/mpi/lifetime.c %D%/probes/mpi/messages.c \
	%D%/probes/mpi/objects.c %D%/probes/mpi/overhead.c %D%/probes/mpi/probe.h \
	%D%/probes/mpi/steps.h %D%/probes/mpi/wrappers.c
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
lib_warptrace_nvtx_so_SOURCES = %D%/probes/nvtx/probe.c
lib_warptrace_nvtx_so_CPPFLAGS = $(SHARED_CPPFLAGS) $(NVTX_CPPFLAGS)
lib_warptrace_nvtx_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_nvtx_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_nvtx_so_LDADD = lib/libwarptrace.so
endif

if HAVE_OPENACC
probe_PROGRAMS += lib/warptrace/openacc.so
lib_warptrace_openacc_so_SOURCES = %D%/probes/openacc/probe.c
lib_warptrace_openacc_so_CPPFLAGS = $(SHARED_CPPFLAGS)
lib_warptrace_openacc_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_openacc_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_openacc_so_LDADD = lib/libwarptrace.so
endif

probe_PROGRAMS += lib/warptrace/kokkos.so
lib_warptrace_kokkos_so_SOURCES = %D%/probes/kokkos/probe.c
lib_warptrace_kokkos_so_CPPFLAGS = $(SHARED_CPPFLAGS)
lib_warptrace_kokkos_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_kokkos_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_kokkos_so_LDADD = lib/libwarptrace.so

probe_PROGRAMS += lib/warptrace/nccl.so
lib_warptrace_nccl_so_SOURCES = %D%/format/probes.c \
	%D%/probes/nccl/interface.h %D%/probes/nccl/operations.c %D%/probes/nccl/plugin.c \
	%D%/probes/nccl/probe.c %D%/probes/nccl/probe.h
lib_warptrace_nccl_so_CPPFLAGS = $(SHARED_CPPFLAGS)
lib_warptrace_nccl_so_CFLAGS = $(SHARED_CFLAGS)
lib_warptrace_nccl_so_LDFLAGS = $(PROBE_LINKING)
lib_warptrace_nccl_so_LDADD = lib/libwarptrace.so
