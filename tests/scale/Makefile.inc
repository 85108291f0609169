SCRIPT_TESTS += %D%/test_generated.py %D%/test_names.py %D%/test_ranks.py %D%/test_read_only.py
EXTRA_DIST += tests/bench/generate.py tests/bench/scale.py
