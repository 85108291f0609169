SCRIPT_TESTS += %D%/test_mpi.py %D%/test_signals.py %D%/test_stored.py tests/gpu/test_debug.py
SCRIPT_TESTS += %D%/test_deaths.py
EXTRA_DIST += tests/gpu_faults.py
