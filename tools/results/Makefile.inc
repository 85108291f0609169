TOOL_FILES += \
	%D%/cells.c %D%/cells.h \
	%D%/document.c %D%/document.h \
	%D%/findings.c %D%/findings.def %D%/findings.h \
	%D%/framework_fixes.c %D%/framework_fixes.h \
	%D%/gap_chart.h
