SCRIPT_TESTS += %D%/test_page.py %D%/test_content.py
EXTRA_DIST += %D%/browser.py %D%/pages.py tests/bench/view.py
SCRIPT_TESTS += %D%/test_shares.py
