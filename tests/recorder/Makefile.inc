SCRIPT_TESTS += %D%/test_loading.py
EXTRA_DIST += %D%/building.py %D%/programs
