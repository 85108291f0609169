TOOL_FILES += \
	%D%/budgets.c %D%/budgets.h \
	%D%/changes.c %D%/changes.h \
	%D%/facts.c %D%/facts.h \
	%D%/match.c %D%/match.h \
	%D%/outcome.c \
	%D%/series.c %D%/series.h \
	%D%/side.c %D%/side.h
