TOOL_FILES += \
	%D%/buffers.c \
	%D%/copy_groups.c %D%/copy_groups.h \
	%D%/findings.c \
	%D%/link.c \
	%D%/managed.c \
	%D%/problems.c %D%/problems.h \
	%D%/transfers.c
