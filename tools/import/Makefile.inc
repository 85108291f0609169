TOOL_FILES += %D%/tails.c %D%/tails.h
TOOL_FILES += \
	%D%/debug_data.c %D%/debug_data.h %D%/modules.c %D%/modules.h %D%/ranges.c %D%/ranges.h \
	%D%/scopes.c %D%/scopes.h %D%/sections.h \
	%D%/ending.c %D%/fortran.c %D%/fortran.h %D%/launches.c \
	%D%/acc.c %D%/cubin.c %D%/cubin.h %D%/cuda.c %D%/demangle.c %D%/demangle.h %D%/frames.c \
	%D%/frames.h %D%/import.c %D%/import.h %D%/importer.h %D%/memory.c %D%/mpi.c %D%/nvtx.c \
	%D%/process.c %D%/requests.c %D%/requests.h %D%/shapes.c %D%/source.c %D%/source.h \
	%D%/spool_reader.c %D%/spool_reader.h %D%/stacks.c %D%/strings.c %D%/symbols.c %D%/symbols.h \
	%D%/members.c %D%/members.h %D%/steps.c %D%/steps.h \
	%D%/windows.c
