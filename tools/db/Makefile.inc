TOOL_FILES += \
	%D%/budget.c %D%/budget.h \
	%D%/capabilities.c %D%/capabilities.h \
	%D%/connection.h \
	%D%/copy.c %D%/copy.h \
	%D%/db.c %D%/db.h \
	%D%/each_table.h \
	%D%/rows.c %D%/rows.h \
	%D%/schema.c %D%/schema.h \
	%D%/stacks.c %D%/stacks.h \
	%D%/tables.def %D%/tables.h

# These files are embedded, which the compiler's dependency tracking does not see.
EXTRA_DIST += %D%/views.sql
%D%/libtools_a-schema.$(OBJEXT): %D%/views.sql
