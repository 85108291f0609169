SCRIPT_TESTS += %D%/test_other_tools.py %D%/test_loading.py %D%/test_exit.py \
	%D%/test_sandboxes.py %D%/test_secrets.py %D%/test_tails.py
EXTRA_DIST += %D%/building.py %D%/programs
