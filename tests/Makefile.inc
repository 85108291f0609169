# Every test prints TAP, so that each case is counted and each skip gives its reason.
TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh --comments
TEST_EXTENSIONS = .py
LOG_DRIVER = $(TAP_DRIVER)
# cmocka 1.1.5 prints a skip as a failure.
LOG_COMPILER = bash -o pipefail -c '"$$0" | $(SED) "/ \# SKIP /s/^not //"'
PY_LOG_DRIVER = $(TAP_DRIVER)
PY_LOG_COMPILER = $(PYTHON) -B
AM_TESTS_ENVIRONMENT = \
	export PYTHONPATH='$(abs_top_srcdir)/tests' TEST_TREE='$(abs_top_builddir)' \
		TEST_WORKLOADS='$(abs_top_builddir)/tests/workloads' TEST_FEATURES='$(FEATURES)' \
		TEST_ANALYZER='$(SANITIZED_ANALYZER)' G_SLICE=always-malloc;

# The slowest come first.
SCRIPT_TESTS = \
	%D%/launchers/test_slurm.py %D%/fuzz/test_fuzz.py %D%/analysis/test_stored_traces.py \
	%D%/solver/test_physics.py %D%/solver/test_agreement.py %D%/solver/test_scenes.py %D%/solver/test_outputs.py \
	%D%/analysis/test_ladder.py %D%/analysis/test_model.py %D%/gpu/test_solver.py \
	%D%/analysis/test_pairs.py %D%/analysis/test_changed_traces.py %D%/analysis/test_waits.py \
	%D%/e2e/test_clocks.py %D%/e2e/test_commands.py %D%/e2e/test_diagnosis.py \
	%D%/e2e/test_mpi_libraries.py %D%/e2e/test_probes.py %D%/e2e/test_program_first.py \
	%D%/e2e/test_hostile_names.py %D%/e2e/test_runs.py \
	%D%/e2e/test_sampling.py %D%/e2e/test_solver.py %D%/e2e/test_sqlite.py %D%/e2e/test_windows.py \
	%D%/faults/test_bad_traces.py %D%/faults/test_recording.py %D%/faults/test_storage.py \
	%D%/e2e/test_bad_moments.py %D%/faults/test_damaged_pieces.py \
	%D%/launchers/test_container.py %D%/launchers/test_many.py %D%/launchers/test_openmpi5.py \
	%D%/launchers/test_ranks.py \
	%D%/gpu/test_main_job.py %D%/gpu/test_memory_pass.py %D%/gpu/test_programs.py \
	%D%/gpu/test_coalescing.py %D%/gpu/test_timeline.py
SCRIPT_TESTS += %D%/analysis/test_hosts.py
SCRIPT_TESTS += %D%/faults/test_untrusted_databases.py %D%/faults/test_untrusted_paths.py
include %D%/recorder/Makefile.inc
include %D%/debug/Makefile.inc
include %D%/view/Makefile.inc
include %D%/compare/Makefile.inc
include %D%/terminal/Makefile.inc
include %D%/foreign/Makefile.inc
include %D%/scale/Makefile.inc
include %D%/portability/Makefile.inc
include %D%/manual/Makefile.inc
include %D%/compat/Makefile.inc
include %D%/course/Makefile.inc
TESTS = $(SCRIPT_TESTS)
EXTRA_DIST += $(SCRIPT_TESTS) %D%/altered.py %D%/expected.py %D%/harness.py %D%/peers.py %D%/traces \
	%D%/bench/overhead.py %D%/bench/run %D%/gpu/environment.sh %D%/gpu/run %D%/gpu/stage \
	%D%/bench/memory.py %D%/bench/timing.py %D%/patterns.py %D%/pairs.py %D%/bench/report.py %D%/bench/savings.py \
	%D%/bench/model.py %D%/bench/solver.py %D%/ladder.py %D%/mpi_standard.py \
	%D%/solver/agreement.py %D%/solver/running.py %D%/solver/scenes.py %D%/solver/theory.py \
	%D%/bench/messages.py %D%/faults/no_locks.c %D%/fuzz/spool.c %D%/launchers/container \
	%D%/launchers/namespaces.py %D%/launchers/slurm.py %D%/launchers/steered.c \
	%D%/launchers/steering.py %D%/launchers/waiting.py

# The tools once more with ASan and UBSan, for the unit tests and for all commands that only read.
if HAVE_ASAN
SANITIZED_ANALYZER = $(abs_top_builddir)/%D%/warptrace
check_LIBRARIES = %D%/libsanitized.a
tests_libsanitized_a_SOURCES = $(TOOL_FILES)
tests_libsanitized_a_CPPFLAGS = $(TOOL_INCLUDES) $(ASAN_CFLAGS)
tools/db/tests_libsanitized_a-schema.$(OBJEXT): tools/db/schema.sql

check_PROGRAMS += %D%/warptrace
tests_warptrace_SOURCES = $(bin_warptrace_SOURCES)
tests_warptrace_CPPFLAGS = $(TOOL_INCLUDES) $(ASAN_CFLAGS)
tests_warptrace_LDADD = %D%/libsanitized.a $(TOOL_LINKING) $(ASAN_CFLAGS)
endif

include %D%/unit/Makefile.inc
include %D%/symbols/Makefile.inc
include %D%/workloads/Makefile.inc
include %D%/install/Makefile.inc

.PHONY: print-features
print-features:
	@echo $(FEATURES)
