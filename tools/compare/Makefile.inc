TOOL_FILES += \
	%D%/budgets.c %D%/budgets.h \
	%D%/diff.c %D%/diff.h \
	%D%/diff_findings.c \
	%D%/evidence.c \
	%D%/match.c \
	%D%/profile.c %D%/profile.h \
	%D%/series.c %D%/series.h
