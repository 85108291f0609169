TOOL_FILES += \
	%D%/analysis.c %D%/analysis.h \
	%D%/common/host_code.c %D%/common/host_code.h \
	%D%/common/path_table.c %D%/common/path_table.h \
	%D%/common/spread.c %D%/common/spread.h \
	%D%/common/tally.c %D%/common/tally.h \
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
	%D%/debug/process_reader.c %D%/debug/process_reader.h \
	%D%/gaps/gaps.c \
	%D%/gaps/stalls.c \
	%D%/gaps/strips.c \
	%D%/memory/advice.c %D%/memory/advice.h \
	%D%/memory/crowding.c \
	%D%/memory/faults.c \
	%D%/memory/instruction.h \
	%D%/memory/kernels.c %D%/memory/kernels.h \
	%D%/memory/layout.c %D%/memory/layout.h \
	%D%/memory/measured.c \
	%D%/memory/model.c %D%/memory/model.h \
	%D%/memory/occupancy.c %D%/memory/occupancy.h \
	%D%/memory/pattern.c %D%/memory/pattern.h \
	%D%/memory/sketch.c %D%/memory/sketch.h \
	%D%/memory/tables.c \
	%D%/memory/timed.c \
	%D%/model/anchor.c %D%/model/anchor.h \
	%D%/model/fit.c %D%/model/fit.h \
	%D%/model/laws.c \
	%D%/model/model.h \
	%D%/model/predict.c \
	%D%/model/step.c %D%/model/step.h \
	%D%/model/tell.c \
	%D%/mpi/balance.c %D%/mpi/balance.h \
	%D%/mpi/ranks.c \
	%D%/mpi/waits.c \
	%D%/registry.c \
	%D%/summary/overview.c \
	%D%/summary/summary.c \
	%D%/transfers/managed.c \
	%D%/transfers/problems.c %D%/transfers/problems.h \
	%D%/transfers/repeats.c \
	%D%/transfers/transfers.c
