TOOL_FILES += \
	%D%/critical_path.c %D%/critical_path.h \
	%D%/cycles.c %D%/cycles.h \
	%D%/dealing.c \
	%D%/discount.c %D%/discount.h \
	%D%/ends.c %D%/ends.h \
	%D%/gpus.c \
	%D%/graph.c %D%/graph.h \
	%D%/layout.c %D%/layout.h \
	%D%/links.c %D%/links.h \
	%D%/messages.c \
	%D%/order.c \
	%D%/phases.c %D%/phases.h \
	%D%/queues.c %D%/queues.h \
	%D%/receipts.c %D%/receipts.h \
	%D%/remedy.c %D%/remedy.h \
	%D%/replay.c %D%/replay.h \
	%D%/replay_pass.c %D%/replay_pass.h \
	%D%/rounds.c %D%/rounds.h \
	%D%/shards.c %D%/shards.h \
	%D%/streams.c \
	%D%/waits.c %D%/waits.h
