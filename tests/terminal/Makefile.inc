SCRIPT_TESTS += %D%/test_filters.py %D%/test_text.py
SCRIPT_TESTS += %D%/test_odd_uses.py
