TOOL_FILES += \
	%D%/budget.c %D%/budget.h \
	%D%/db.c %D%/db.h \
	%D%/schema.c %D%/schema.h

# schema.c embeds this file, which the compiler's dependency tracking does not see.
EXTRA_DIST += %D%/schema.sql
%D%/libtools_a-schema.$(OBJEXT): %D%/schema.sql
