TOOL_FILES += \
	%D%/document.c %D%/document.h \
	%D%/findings.c %D%/findings.h
