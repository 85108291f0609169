TOOL_FILES += \
	%D%/analysis.c %D%/analysis.h %D%/critical_path.c %D%/critical_path.h %D%/episodes.c \
	%D%/episodes.h %D%/gaps/gaps.c %D%/gaps/stalls.c %D%/gaps/strips.c \
	%D%/groups.c %D%/groups.h %D%/host_code.c %D%/host_code.h %D%/memory/advice.c \
	%D%/memory/advice.h %D%/memory/crowding.c %D%/memory/faults.c %D%/memory/instruction.h \
	%D%/memory/kernels.c %D%/memory/kernels.h %D%/memory/layout.c %D%/memory/layout.h \
	%D%/memory/measured.c %D%/memory/model.c %D%/memory/model.h %D%/memory/occupancy.c \
	%D%/memory/occupancy.h %D%/memory/pattern.c %D%/memory/pattern.h %D%/memory/sketch.c \
	%D%/memory/sketch.h %D%/memory/tables.c %D%/memory/timed.c %D%/model/anchor.c \
	%D%/model/anchor.h %D%/model/fit.c %D%/model/fit.h %D%/model/laws.c %D%/model/model.h \
	%D%/model/predict.c %D%/model/step.c %D%/model/step.h %D%/model/tell.c %D%/mpi/balance.c \
	%D%/mpi/balance.h %D%/mpi/pairing.c %D%/mpi/pairing.h %D%/mpi/ranks.c %D%/mpi/waits.c \
	%D%/overview.c %D%/overview.h %D%/replay/channels.c %D%/replay/channels.h %D%/replay/gpus.c \
	%D%/replay/graph.c %D%/replay/graph.h %D%/replay/links.c %D%/replay/links.h \
	%D%/replay/messages.c %D%/replay/order.c %D%/replay/remedy.c %D%/replay/remedy.h \
	%D%/replay/replay.c %D%/replay/replay.h %D%/replay/streams.c %D%/shape.c %D%/shape.h \
	%D%/site.c %D%/site.h %D%/source_search.c %D%/source_search.h \
	%D%/spans.c %D%/spans.h %D%/spread.c %D%/spread.h %D%/summary.c \
	%D%/tally.c %D%/tally.h %D%/timeline/calls.c %D%/timeline/classify.c %D%/timeline/idle.c \
	%D%/timeline/idle.h %D%/timeline/reader.c %D%/timeline/reader.h %D%/timeline/sharing.c \
	%D%/timeline/sharing.h %D%/timeline/threads.c %D%/timeline/timeline.c %D%/timeline/timeline.h \
	%D%/timeline/validity.h %D%/timeline/work.c %D%/transfers/managed.c %D%/transfers/problems.c \
	%D%/transfers/problems.h %D%/transfers/repeats.c %D%/transfers/transfers.c %D%/verdict.c
