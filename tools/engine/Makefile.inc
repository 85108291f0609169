TOOL_FILES += \
	%D%/call_paths.c \
	%D%/digest.c %D%/digest.h \
	%D%/engine.c %D%/engine.h \
	%D%/internal.h \
	%D%/intervals.c %D%/intervals.h \
	%D%/path_table.c \
	%D%/ranking.c \
	%D%/remote.c %D%/remote.h \
	%D%/savings.c \
	%D%/schedule.c \
	%D%/shares.c %D%/shares.h \
	%D%/verdict.c
