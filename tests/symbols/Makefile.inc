EXTRA_DIST += %D%/shapes.cpp %D%/shapes.h %D%/other_unit.cpp %D%/shapes.f90 %D%/launches.cu

check_PROGRAMS += %D%/resolve
tests_symbols_resolve_CPPFLAGS = $(TOOL_INCLUDES)
tests_symbols_resolve_LDADD = tools/libtools.a $(TOOL_LINKING)
