TOOL_FILES += \
	%D%/buffers.c \
	%D%/copy_groups.c %D%/copy_groups.h \
	%D%/findings.c \
	%D%/link.c \
	%D%/managed.c \
	%D%/migrations.c %D%/migrations.h \
	%D%/problems.c %D%/problems.h \
	%D%/transfers.c
