SCRIPT_TESTS += %D%/test_completion.py %D%/test_examples.py %D%/test_explain.py \
	%D%/test_man.py %D%/test_pages.py
EXTRA_DIST += %D%/links.py %D%/scaffold.h %D%/test_installed_manual.py

.PHONY: installcheck-manual
installcheck-local: installcheck-manual
installcheck-manual:
	$(AM_TESTS_ENVIRONMENT) TEST_DOCDIR='$(DESTDIR)$(docdir)' TEST_MAN1DIR='$(DESTDIR)$(man1dir)' \
		TEST_ANALYZER='$(DESTDIR)$(bindir)/warptrace' \
		TEST_COMPLETIONS='$(DESTDIR)$(completionsdir)' $(PYTHON) -B $(srcdir)/%D%/test_installed_manual.py
