TOOL_FILES += \
	%D%/budget.c %D%/budget.h \
	%D%/caveats.c %D%/clock_fit.c %D%/clock_fit.h %D%/clocks.c %D%/clocks.h %D%/db.c %D%/db.h \
	%D%/merge.c %D%/merge.h %D%/runs.c %D%/runs.h %D%/schema.c %D%/schema.h \
	%D%/selection.c %D%/selection.h %D%/trace.c %D%/trace.h

# schema.c embeds this file, which the compiler's dependency tracking does not see.
EXTRA_DIST += %D%/schema.sql
%D%/libtools_a-schema.$(OBJEXT): %D%/schema.sql
