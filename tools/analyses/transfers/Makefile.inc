TOOL_FILES += \
	%D%/buffers.c \
	%D%/managed.c \
	%D%/problems.c %D%/problems.h \
	%D%/transfers.c
