TOOL_FILES += \
	%D%/analysis.h \
	%D%/common/host_code.c %D%/common/host_code.h \
	%D%/common/totals.c %D%/common/totals.h \
	%D%/debug/calls.c %D%/debug/calls.h \
	%D%/debug/coverage.c \
	%D%/debug/cuda_errors.c %D%/debug/cuda_errors.h \
	%D%/debug/device_memory.c %D%/debug/device_memory.h \
	%D%/debug/exit_state.c %D%/debug/exit_state.h \
	%D%/debug/failed_calls.c \
	%D%/debug/fault.c %D%/debug/fault.h \
	%D%/debug/job/collectives.c \
	%D%/debug/job/deadlock.c \
	%D%/debug/job/first_death.c \
	%D%/debug/job/job.c %D%/debug/job/job.h \
	%D%/debug/job/outcome.c \
	%D%/debug/job/pending_messages.c \
	%D%/debug/job/phrases.c \
	%D%/debug/job/rank_outline.c \
	%D%/debug/job/rank_table.c \
	%D%/debug/job/threads.c \
	%D%/debug/job/unmatched.c \
	%D%/debug/job/wait_graph.c \
	%D%/debug/launches.c %D%/debug/launches.h \
	%D%/debug/leaks.c \
	%D%/debug/out_of_bounds.c \
	%D%/gaps/chart.c \
	%D%/gaps/findings.c \
	%D%/gaps/tables.c \
	%D%/memory/accesses.c \
	%D%/memory/advice.c \
	%D%/memory/diagram.c \
	%D%/memory/instruction.h \
	%D%/memory/kernels.c %D%/memory/kernels.h \
	%D%/memory/launches.c \
	%D%/memory/memory_pass.c \
	%D%/memory/model.c %D%/memory/model.h \
	%D%/memory/occupancy.c \
	%D%/memory/pattern.c \
	%D%/memory/tables.c \
	%D%/model/fit.c %D%/model/fit.h \
	%D%/model/marker.c \
	%D%/model/model.h \
	%D%/model/predict.c \
	%D%/model/report.c \
	%D%/model/step.c %D%/model/step.h \
	%D%/model/terms.c \
	%D%/mpi/imbalance.c \
	%D%/mpi/ranks.c \
	%D%/mpi/waits.c \
	%D%/registry.c \
	%D%/summary/overview.c \
	%D%/summary/summary.c \
	%D%/transfers/buffers.c \
	%D%/transfers/managed.c \
	%D%/transfers/problems.c %D%/transfers/problems.h \
	%D%/transfers/transfers.c
