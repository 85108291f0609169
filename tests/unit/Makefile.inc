UNIT_FILES = libtrace/probes/memory/blocks.c libtrace/probes/memory/sampling.c \
	libtrace/core/always_on/marker.c libtrace/probes/mpi/fast_clock.c %D%/test_marker.c \
	%D%/made_spool.c %D%/made_spool.h %D%/main.c %D%/test_analysis.c \
	%D%/test_clock_fit.c %D%/test_cost.c %D%/test_functions.c %D%/test_pattern.c \
	%D%/test_cubin.c %D%/test_idle.c %D%/test_import.c %D%/test_names.c \
	%D%/made_timeline.c %D%/made_timeline.h %D%/test_replay.c \
	%D%/test_addresses.c %D%/test_blame.c %D%/test_compare.c %D%/test_sampling.c \
	%D%/test_model.c %D%/test_output.c %D%/test_recorder.c %D%/test_rows.c %D%/test_spool.c \
	%D%/test_groups.c %D%/test_handoffs.c %D%/test_labels.c %D%/test_mappings.c %D%/test_trace.c %D%/unit.h

if HAVE_CMOCKA
check_PROGRAMS += %D%/plain
TESTS += %D%/plain
tests_unit_plain_SOURCES = $(UNIT_FILES)
tests_unit_plain_CPPFLAGS = $(TOOL_INCLUDES) $(CMOCKA_CFLAGS)
tests_unit_plain_LDADD = tools/libtools.a $(TOOL_LINKING) $(CMOCKA_LIBS)

if HAVE_ASAN
check_PROGRAMS += %D%/sanitized
TESTS += %D%/sanitized
tests_unit_sanitized_SOURCES = $(UNIT_FILES)
tests_unit_sanitized_CPPFLAGS = $(TOOL_INCLUDES) $(CMOCKA_CFLAGS) $(ASAN_CFLAGS)
tests_unit_sanitized_LDADD = tests/libsanitized.a $(TOOL_LINKING) $(CMOCKA_LIBS) $(ASAN_CFLAGS)
endif
endif
