TOOL_FILES += \
	%D%/critical_path.c %D%/critical_path.h \
	%D%/ends.c %D%/ends.h \
	%D%/gpus.c \
	%D%/graph.c %D%/graph.h \
	%D%/links.c %D%/links.h \
	%D%/messages.c \
	%D%/order.c \
	%D%/queues.c %D%/queues.h \
	%D%/remedy.c %D%/remedy.h \
	%D%/replay.c %D%/replay.h \
	%D%/streams.c
