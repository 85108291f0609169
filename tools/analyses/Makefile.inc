TOOL_FILES += \
	%D%/analysis.c %D%/analysis.h \
	%D%/common/host_code.c %D%/common/host_code.h \
	%D%/common/path_table.c %D%/common/path_table.h \
	%D%/common/spread.c %D%/common/spread.h \
	%D%/common/tally.c %D%/common/tally.h \
	%D%/debug/blocking.c %D%/debug/blocking.h \
	%D%/debug/callers.c \
	%D%/debug/collectives.c %D%/debug/collectives.h \
	%D%/debug/cuda_errors.c %D%/debug/cuda_errors.h \
	%D%/debug/deadlock.c \
	%D%/debug/deaths.c \
	%D%/debug/exhaustion.c \
	%D%/debug/failures.c \
	%D%/debug/faults.c \
	%D%/debug/holdings.c %D%/debug/holdings.h \
	%D%/debug/job.c %D%/debug/job.h \
	%D%/debug/launches.c \
	%D%/debug/leaks.c \
	%D%/debug/leftovers.c \
	%D%/debug/obstacles.c \
	%D%/debug/out_of_bounds.c \
	%D%/debug/parts.h \
	%D%/debug/pending_messages.c %D%/debug/pending_messages.h \
	%D%/debug/reading.c \
	%D%/debug/roll_call.c \
	%D%/debug/standings_table.c \
	%D%/debug/story.c %D%/debug/story.h \
	%D%/debug/threads.c \
	%D%/debug/wording.c \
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
