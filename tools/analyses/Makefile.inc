TOOL_FILES += \
	%D%/analysis.h \
	%D%/common/host_code.c %D%/common/host_code.h \
	%D%/common/host_tasks.c %D%/common/host_tasks.h \
	%D%/common/totals.c %D%/common/totals.h \
	%D%/gaps/chart.c \
	%D%/gaps/findings.c \
	%D%/gaps/groups.c %D%/gaps/groups.h \
	%D%/gaps/tables.c \
	%D%/model/fit.c %D%/model/fit.h \
	%D%/model/marker.c \
	%D%/model/model.h \
	%D%/model/predict.c \
	%D%/model/report.c \
	%D%/model/step.c %D%/model/step.h \
	%D%/model/terms.c \
	%D%/mpi/causes.c %D%/mpi/causes.h \
	%D%/mpi/imbalance.c \
	%D%/mpi/loads.c %D%/mpi/loads.h \
	%D%/mpi/ranks.c \
	%D%/mpi/waits.c \
	%D%/nccl/lateness.c %D%/nccl/lateness.h \
	%D%/nccl/small.c \
	%D%/nccl/stragglers.c \
	%D%/nccl/traffic.c \
	%D%/registry.c \
	%D%/summary/kernel_names.c %D%/summary/kernel_names.h \
	%D%/summary/overview.c \
	%D%/summary/phases.c %D%/summary/phases.h \
	%D%/summary/slowdown.c %D%/summary/slowdown.h %D%/summary/step_times.c \
	%D%/summary/summary.c \
	%D%/summary/tables.c %D%/summary/tables.h

include %D%/debug/Makefile.inc
include %D%/kernels/Makefile.inc
include %D%/memory/Makefile.inc
include %D%/transfers/Makefile.inc
