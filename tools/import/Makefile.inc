TOOL_FILES += \
	%D%/containers.h \
	%D%/foreign/functions.c %D%/foreign/functions.h \
	%D%/foreign/places.c %D%/foreign/places.h \
	%D%/format1/convert.c \
	%D%/format1/format1.h \
	%D%/format1/notes.c \
	%D%/forward_lines.c %D%/forward_lines.h \
	%D%/handoffs.c %D%/handoffs.h \
	%D%/joiner.h \
	%D%/queued_work.c \
	%D%/kineto/events.c \
	%D%/kineto/gpu.c \
	%D%/kineto/json.c %D%/kineto/json.h \
	%D%/kineto/nccl.c %D%/kineto/places.c \
	%D%/kineto/process.c \
	%D%/kineto/python.c \
	%D%/kineto/recording.h \
	%D%/kineto/source.c %D%/kineto/source.h \
	%D%/kineto/waits.c \
	%D%/nsys/callchains.c \
	%D%/nsys/convert.c \
	%D%/nsys/converter.h \
	%D%/nsys/cuda_calls.c \
	%D%/nsys/gcc_directives.c \
	%D%/nsys/gpu.c \
	%D%/nsys/jobs.c \
	%D%/nsys/mpi.c \
	%D%/nsys/nvtx.c \
	%D%/nsys/openacc.c %D%/nsys/openacc.h \
	%D%/nsys/places.c \
	%D%/nsys/process.c \
	%D%/nsys/samples.c \
	%D%/nsys/source.c \
	%D%/nsys/stand_ins.c \
	%D%/nsys/survey.c %D%/nsys/survey.h \
	%D%/nsys/tables.c %D%/nsys/tables.h \
	%D%/sources.c %D%/sources.h \
	%D%/spool/acc.c \
	%D%/spool/calls.c \
	%D%/spool/cuda.c \
	%D%/spool/device_code.c \
	%D%/spool/devices.c \
	%D%/spool/ending.c \
	%D%/spool/host_functions.c \
	%D%/spool/import.c %D%/spool/import.h \
	%D%/spool/importer.c %D%/spool/importer.h \
	%D%/spool/labels.c %D%/spool/mappings.c \
	%D%/spool/members.c %D%/spool/members.h \
	%D%/spool/memory.c \
	%D%/spool/mpi.c \
	%D%/spool/nccl.c %D%/spool/nccl_kernels.c %D%/spool/nccl_kernels.h \
	%D%/spool/nccl_graphs.c %D%/spool/nccl_graphs.h \
	%D%/spool/names.c \
	%D%/spool/nvtx.c \
	%D%/spool/pc_samples.c \
	%D%/spool/process.c \
	%D%/spool/requests.c %D%/spool/requests.h \
	%D%/spool/source.c \
	%D%/spool/spool_reader.c %D%/spool/spool_reader.h \
	%D%/spool/stacks.c \
	%D%/spool/steps.c %D%/spool/steps.h \
	%D%/spool/tails.c %D%/spool/tails.h \
	%D%/spool/waits.c \
	%D%/spool/always_on.c %D%/spool/ring_reader.c %D%/spool/ring_reader.h %D%/spool/windows.c \
	%D%/symbols/cubin.c %D%/symbols/cubin.h \
	%D%/symbols/debug_data.c %D%/symbols/debug_data.h \
	%D%/symbols/demangle.c %D%/symbols/demangle.h \
	%D%/symbols/fortran.c %D%/symbols/fortran.h \
	%D%/symbols/frames.c %D%/symbols/frames.h \
	%D%/symbols/labels.c %D%/symbols/labels.h \
	%D%/symbols/modules.c %D%/symbols/modules.h \
	%D%/symbols/python.c %D%/symbols/python.h \
	%D%/symbols/ranges.c %D%/symbols/ranges.h \
	%D%/symbols/scopes.c %D%/symbols/scopes.h \
	%D%/symbols/sections.h \
	%D%/symbols/source_lines.c %D%/symbols/source_lines.h \
	%D%/symbols/symbols.c %D%/symbols/symbols.h \
	%D%/writer.c %D%/writer.h

# convert.c embeds these files, which the compiler's dependency tracking does not see.
FORMAT1_SQL = %D%/format1/processes.sql %D%/format1/tables.sql %D%/format1/upgrade.sql
EXTRA_DIST += $(FORMAT1_SQL)
%D%/format1/libtools_a-convert.$(OBJEXT): $(FORMAT1_SQL)
if HAVE_ASAN
%D%/format1/tests_libsanitized_a-convert.$(OBJEXT): $(FORMAT1_SQL)
endif
EXTRA_DIST += %D%/nsys/.clang-format
