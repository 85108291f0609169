TOOL_FILES += \
	%D%/accesses.c \
	%D%/advice.c \
	%D%/diagram.c \
	%D%/fusion.c \
	%D%/instruction.h \
	%D%/kernels.c %D%/kernels.h \
	%D%/launches.c \
	%D%/limits.c \
	%D%/memory_pass.c \
	%D%/merge.c \
	%D%/model.c %D%/model.h \
	%D%/occupancy.c \
	%D%/pattern.c \
	%D%/serial.c \
	%D%/source_text.c %D%/source_text.h \
	%D%/tables.c
