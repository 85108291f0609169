bin_PROGRAMS += bin/warptrace-fdtd
bin_warptrace_fdtd_SOURCES = \
	%D%/backend.h %D%/backend_cpu.c %D%/halo.c %D%/halo.h %D%/job.c %D%/job.h %D%/main.c \
	%D%/options.c %D%/options.h %D%/physics.c %D%/physics.h %D%/ranges.h %D%/results.c \
	%D%/results.h %D%/slab.c %D%/slab.h %D%/solver.c %D%/solver.h %D%/stage.h %D%/yee.h
bin_warptrace_fdtd_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS) $(NVTX_CPPFLAGS)
# Unfused arithmetic rounds alike on every processor.
bin_warptrace_fdtd_CFLAGS = $(AM_CFLAGS) -g -ffp-contract=off $(OPENACC_CFLAGS)
bin_warptrace_fdtd_LDADD = $(MPI_LIBS) $(CUDART_LIBS) -lm

if HAVE_OPENACC
bin_warptrace_fdtd_SOURCES += %D%/backend_openacc.c
endif
if HAVE_CUDA
bin_warptrace_fdtd_SOURCES += %D%/backend_cuda.cu
%D%/backend_cuda.o: %D%/backend.h %D%/job.h %D%/stage.h %D%/yee.h
endif
