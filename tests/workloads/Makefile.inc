# The workloads know their lines, so no call may lose its frame by becoming a jump.
WORKLOAD_FLAGS = $(AM_CFLAGS) -g -fno-optimize-sibling-calls
WORKLOADS =
EXTRA_DIST += %D%/acc_columns.F90 %D%/kernel_runs.h %D%/expect.h $(CUDA_WORKLOADS:=.cu)
# The tests compile or run these themselves, with the tools that they find.
EXTRA_DIST += %D%/acc_fortran.F90 %D%/gpu_python.py %D%/mpi_threads.cpp
EXTRA_DIST += %D%/python_host.c %D%/python_loader.c \
	%D%/python_workers.py %D%/mpi_corners.c %D%/mpi_hangs.c
EXTRA_DIST += %D%/mpi_callbacks.c %D%/mpi_callbacks.F90 %D%/mpi_late.c %D%/mpi_version4.c
EXTRA_DIST += %D%/mpi_bindings.F90 %D%/mpi_python.py %D%/weak_mpi.c %D%/mpi_aligned.c
CUDA_WORKLOADS = %D%/cuda_accesses %D%/cuda_awkward %D%/cuda_events \
	%D%/bench_kernels %D%/bench_launches %D%/cuda_kernels %D%/cuda_killed %D%/cuda_problems \
	%D%/cuda_applied %D%/cuda_causes %D%/cuda_patterns %D%/cuda_styles \
	%D%/cuda_transfers %D%/cuda_faults %D%/cuda_bounds %D%/cuda_streams
MPI_CUDA_WORKLOADS = %D%/mpi_gpu_problems
EXTRA_DIST += %D%/mpi_gpu_faults.cu %D%/mpi_faults.F90 %D%/faults.h
EXTRA_DIST += %D%/mpi_gpu_problems.cu %D%/pairs.h %D%/relax.h
EXTRA_DIST += %D%/host_tasks.F90 %D%/python_tasks.py
EXTRA_DIST += %D%/numba_kernels.py %D%/triton_kernels.py %D%/script_kernels.ptx
EXTRA_DIST += %D%/spin.h %D%/cuda_unseen.cu

if HAVE_MPI
WORKLOADS += %D%/bench_messages %D%/mpi_events
tests_workloads_bench_messages_CFLAGS = $(WORKLOAD_FLAGS) $(MPI_CPPFLAGS)
tests_workloads_bench_messages_LDADD = $(MPI_LIBS)
tests_workloads_mpi_events_CFLAGS = $(WORKLOAD_FLAGS) $(MPI_CPPFLAGS)
tests_workloads_mpi_events_LDADD = $(MPI_LIBS)
WORKLOADS += %D%/mpi_blocked
tests_workloads_mpi_blocked_CFLAGS = $(WORKLOAD_FLAGS) $(MPI_CPPFLAGS)
tests_workloads_mpi_blocked_LDADD = $(MPI_LIBS)
WORKLOADS += %D%/mpi_problems %D%/mpi_sampled %D%/mpi_waits
tests_workloads_mpi_problems_CFLAGS = $(WORKLOAD_FLAGS) $(MPI_CPPFLAGS)
tests_workloads_mpi_problems_LDADD = $(MPI_LIBS)
tests_workloads_mpi_sampled_CFLAGS = $(WORKLOAD_FLAGS) $(MPI_CPPFLAGS)
tests_workloads_mpi_sampled_LDADD = $(MPI_LIBS)
tests_workloads_mpi_waits_CFLAGS = $(WORKLOAD_FLAGS) $(MPI_CPPFLAGS)
tests_workloads_mpi_waits_LDADD = $(MPI_LIBS)
WORKLOADS += %D%/mpi_long
tests_workloads_mpi_long_CFLAGS = $(WORKLOAD_FLAGS) $(MPI_CPPFLAGS)
tests_workloads_mpi_long_LDADD = $(MPI_LIBS)
WORKLOADS += %D%/mpi_faults
tests_workloads_mpi_faults_CFLAGS = $(WORKLOAD_FLAGS) $(MPI_CPPFLAGS)
tests_workloads_mpi_faults_LDADD = $(MPI_LIBS)
endif

if HAVE_NVTX
WORKLOADS += %D%/nvtx_events %D%/host_habits
tests_workloads_nvtx_events_CFLAGS = $(WORKLOAD_FLAGS) $(NVTX_CPPFLAGS)
WORKLOADS += %D%/nvtx_payloads %D%/signal_habits
tests_workloads_nvtx_payloads_CFLAGS = $(WORKLOAD_FLAGS) $(NVTX_CPPFLAGS)
tests_workloads_signal_habits_CFLAGS = $(WORKLOAD_FLAGS) $(NVTX_CPPFLAGS)
tests_workloads_host_habits_CFLAGS = $(WORKLOAD_FLAGS) $(NVTX_CPPFLAGS)
WORKLOADS += %D%/marks
tests_workloads_marks_CFLAGS = $(WORKLOAD_FLAGS) $(NVTX_CPPFLAGS)
WORKLOADS += %D%/marker.so
tests_workloads_marker_so_SOURCES = %D%/marker.c
tests_workloads_marker_so_CFLAGS = $(WORKLOAD_FLAGS) $(NVTX_CPPFLAGS) -fPIC
tests_workloads_marker_so_LDFLAGS = -shared
WORKLOADS += %D%/farewell.so
tests_workloads_farewell_so_SOURCES = %D%/farewell.c
tests_workloads_farewell_so_CFLAGS = $(WORKLOAD_FLAGS) -fPIC
tests_workloads_farewell_so_LDFLAGS = -shared
if HAVE_MPI
WORKLOADS += %D%/mpi_steps
tests_workloads_mpi_steps_CFLAGS = $(WORKLOAD_FLAGS) $(NVTX_CPPFLAGS) $(MPI_CPPFLAGS)
tests_workloads_mpi_steps_LDADD = $(MPI_LIBS)
WORKLOADS += %D%/timely_habits
tests_workloads_timely_habits_CFLAGS = $(WORKLOAD_FLAGS) $(NVTX_CPPFLAGS) $(MPI_CPPFLAGS)
tests_workloads_timely_habits_LDFLAGS = $(AM_LDFLAGS) -rdynamic
tests_workloads_timely_habits_LDADD = $(MPI_LIBS)
endif
endif

if HAVE_OPENACC
WORKLOADS += %D%/acc_events %D%/acc_runtime %D%/acc_problems
WORKLOADS += %D%/acc_causes %D%/acc_faults
tests_workloads_acc_causes_CFLAGS = $(WORKLOAD_FLAGS) $(OPENACC_CFLAGS)
tests_workloads_acc_faults_CFLAGS = $(WORKLOAD_FLAGS) $(OPENACC_CFLAGS)
tests_workloads_acc_problems_CFLAGS = $(WORKLOAD_FLAGS) $(OPENACC_CFLAGS)
tests_workloads_acc_runtime_CFLAGS = $(WORKLOAD_FLAGS)
tests_workloads_acc_events_CFLAGS = $(WORKLOAD_FLAGS) $(OPENACC_CFLAGS)
endif

if HAVE_SANITIZER
WORKLOADS += %D%/driver_locks
tests_workloads_driver_locks_CFLAGS = $(WORKLOAD_FLAGS) $(SANITIZER_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_workloads_driver_locks_LDFLAGS = $(AM_LDFLAGS) -rdynamic -Wl,-soname,libsanitizer-public.so
endif

if HAVE_CUDA_LIBRARIES
WORKLOADS += %D%/cuda_libraries %D%/cuda_churn
WORKLOADS += %D%/no_counters.so
tests_workloads_no_counters_so_SOURCES = %D%/no_counters.c
tests_workloads_no_counters_so_CFLAGS = $(WORKLOAD_FLAGS) $(CUPTI_CPPFLAGS) $(CUDA_CPPFLAGS) -fPIC
CUPTI_ONLY = $(filter -L% -lcupti,$(CUDA_LIBRARIES))
tests_workloads_no_counters_so_LDFLAGS = -shared -Wl,--no-as-needed $(CUPTI_ONLY)
tests_workloads_cuda_churn_CFLAGS = $(WORKLOAD_FLAGS) $(CUDA_CPPFLAGS)
tests_workloads_cuda_churn_LDADD = $(CUDA_LIBRARIES)
tests_workloads_cuda_libraries_CFLAGS = $(WORKLOAD_FLAGS) $(CUPTI_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_workloads_cuda_libraries_LDADD = $(CUDART_SHARED_LIBS) $(CUDA_LIBRARIES)
endif

if HAVE_CUDA
WORKLOADS += %D%/cuda_early.so
tests_workloads_cuda_early_so_SOURCES = %D%/cuda_early.c
tests_workloads_cuda_early_so_CFLAGS = $(WORKLOAD_FLAGS) -fPIC
tests_workloads_cuda_early_so_LDFLAGS = -shared
if HAVE_MPI
WORKLOADS += %D%/mpi_device
tests_workloads_mpi_device_CFLAGS = $(WORKLOAD_FLAGS) $(MPI_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_workloads_mpi_device_LDADD = $(MPI_LIBS) $(CUDART_LIBS)
endif
endif

EXTRA_DIST += %D%/nccl_spin.cu
if HAVE_NCCL
if HAVE_MPI
NCCL_WORKLOAD_FLAGS = $(WORKLOAD_FLAGS) $(MPI_CPPFLAGS) $(CUDA_CPPFLAGS) $(NCCL_CPPFLAGS) -pthread
WORKLOADS += %D%/nccl_twins %D%/libnccl_stand_in.so %D%/nccl_twins_stand_in
tests_workloads_nccl_twins_SOURCES = %D%/nccl_twins.c %D%/nccl_spin.h
tests_workloads_nccl_twins_CFLAGS = $(NCCL_WORKLOAD_FLAGS)
tests_workloads_nccl_twins_LDADD = %D%/nccl_spin.o $(MPI_LIBS) $(NCCL_LIBS) $(CUDART_LIBS)
tests_workloads_libnccl_stand_in_so_SOURCES = tests/nccl/stand_in.h tests/nccl/stand_in_cuda.c \
	tests/nccl/stand_in_nccl.c
tests_workloads_libnccl_stand_in_so_CFLAGS = $(NCCL_WORKLOAD_FLAGS) -fPIC
tests_workloads_libnccl_stand_in_so_LDFLAGS = -shared -Wl,-soname,libnccl_stand_in.so
tests_workloads_nccl_twins_stand_in_SOURCES = %D%/nccl_twins.c
tests_workloads_nccl_twins_stand_in_CFLAGS = $(NCCL_WORKLOAD_FLAGS)
tests_workloads_nccl_twins_stand_in_LDFLAGS = $(AM_LDFLAGS) -Wl,-rpath,'$$ORIGIN'
tests_workloads_nccl_twins_stand_in_LDADD = %D%/libnccl_stand_in.so $(MPI_LIBS)
endif
endif

check_PROGRAMS += $(WORKLOADS)

check_DATA =

if HAVE_FORTRAN
check_DATA += %D%/acc_columns
CLEANFILES += %D%/acc_columns
%D%/acc_columns: %D%/acc_columns.F90
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(GFORTRAN) -O2 -g $(OPENACC_CFLAGS) $(AM_LDFLAGS) -o $@ $<
endif

if HAVE_CUDA
check_DATA += $(CUDA_WORKLOADS) %D%/cuda_styles_shared %D%/cuda_accesses.cubin %D%/cuda_unseen \
	%D%/script_kernels.cubin
CUDA_OBJECTS = $(CUDA_WORKLOADS:=.o) %D%/cuda_styles_shared.o %D%/nccl_spin.o
CLEANFILES += $(check_DATA) $(CUDA_OBJECTS)
$(CUDA_OBJECTS): %D%/expect.h %D%/kernel_runs.h %D%/pairs.h \
	%D%/relax.h %D%/faults.h %D%/spin.h
if HAVE_MPI
if HAVE_NVTX
MPI_CUDA_WORKLOADS += %D%/mpi_gpu_faults
endif
check_DATA += $(MPI_CUDA_WORKLOADS)
MPI_CUDA_OBJECTS = $(MPI_CUDA_WORKLOADS:=.o)
CUDA_OBJECTS += $(MPI_CUDA_OBJECTS)
$(MPI_CUDA_OBJECTS): %.o: %.cu
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC_OBJECT) $(MPI_CPPFLAGS) $(NVTX_CPPFLAGS) -o $@ $<
$(MPI_CUDA_WORKLOADS): %: %.o
	$(AM_V_CCLD)$(CC) $(AM_LDFLAGS) $(LDFLAGS) -pthread -o $@ $< $(MPI_LIBS) $(CUDART_LIBS) $(LIBS)
endif
$(CUDA_WORKLOADS): %: %.o
	$(AM_V_CCLD)$(CC) $(AM_LDFLAGS) $(LDFLAGS) -pthread -o $@ $< $(CUDART_LIBS) $(LIBS)
%D%/cuda_kernels.o: NVCC_FMAD =
%D%/cuda_causes.o: override NVCCFLAGS += --extended-lambda
%D%/cuda_styles_shared.o: %D%/cuda_styles.cu
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC_OBJECT) --default-stream per-thread -o $@ $<
%D%/cuda_styles_shared: %D%/cuda_styles_shared.o
	$(AM_V_CCLD)$(CC) $(AM_LDFLAGS) $(LDFLAGS) -pthread -o $@ $< $(CUDART_SHARED_LIBS) $(LIBS)
# Launches from the device need nvcc's linker.
%D%/cuda_unseen: %D%/cuda_unseen.cu %D%/expect.h %D%/spin.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC_COMPILE) $(NVCC_GENCODE) -g -rdc=true -o $@ $< \
		$(filter -L%,$(CUDART_LIBS))
%D%/cuda_accesses.cubin: %D%/cuda_accesses.cu
%D%/script_kernels.cubin: %D%/script_kernels.ptx
%D%/cuda_accesses.cubin %D%/script_kernels.cubin:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) -I$(top_srcdir) $(NVCCFLAGS) -lineinfo -cubin -o $@ \
		$(filter %.cu %.ptx,$^)
endif

# For tests/gpu/stage
.PHONY: workloads
workloads: $(WORKLOADS) $(check_DATA)
