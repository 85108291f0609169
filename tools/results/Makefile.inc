TOOL_FILES += \
	%D%/document.c %D%/document.h \
	%D%/findings.c %D%/findings.def %D%/findings.h \
	%D%/strip_chart.h
