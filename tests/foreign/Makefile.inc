SCRIPT_TESTS += %D%/test_agreement.py %D%/test_bad_exports.py %D%/test_conversion.py \
	%D%/test_commands.py %D%/test_export.py tests/gpu/test_nsight.py
SCRIPT_TESTS += %D%/test_odd_exports.py
EXTRA_DIST += %D%/exports %D%/stored.py %D%/trim.py
