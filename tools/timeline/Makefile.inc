TOOL_FILES += \
	%D%/calls.c \
	%D%/classify.c \
	%D%/dispatch.c %D%/dispatch.h \
	%D%/filter_marks.c \
	%D%/host_functions.c \
	%D%/idle.c %D%/idle.h \
	%D%/marker.c \
	%D%/matching.c %D%/matching.h \
	%D%/nccl.c \
	%D%/ordering.c \
	%D%/outer_loop.c \
	%D%/reader.c %D%/reader.h \
	%D%/samples.c \
	%D%/sharing.c %D%/sharing.h \
	%D%/steady.c \
	%D%/steps.c %D%/steps.h \
	%D%/threads.c \
	%D%/timeline.c %D%/timeline.h \
	%D%/unseen.c \
	%D%/work.c
