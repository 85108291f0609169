TOOL_FILES += \
	%D%/chains.c %D%/convert.c %D%/converter.h %D%/cuda_calls.c %D%/files.c %D%/gcc_directives.c \
	%D%/gpu.c %D%/jobs.c %D%/lacks.c %D%/lacks.h %D%/mpi.c %D%/nsys.h %D%/nvtx.c %D%/openacc.c \
	%D%/openacc.h %D%/places.c %D%/process.c %D%/samples.c %D%/stand_ins.c %D%/survey.c \
	%D%/survey.h %D%/tables.c %D%/tables.h
