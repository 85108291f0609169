TOOL_FILES += \
	%D%/clock_fit.c %D%/clock_fit.h \
	%D%/clocks.c %D%/clocks.h \
	%D%/filter.c %D%/filter.h \
	%D%/filter_names.c %D%/filter_names.h \
	%D%/filter_rows.c \
	%D%/merge.c %D%/merge.h \
	%D%/runs.c %D%/runs.h \
	%D%/selection.c %D%/selection.h \
	%D%/shape.c %D%/shape.h \
	%D%/site.c %D%/site.h \
	%D%/source_search.c %D%/source_search.h \
	%D%/trace.c %D%/trace.h \
	%D%/warnings.c
