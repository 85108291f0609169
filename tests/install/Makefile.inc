installcheck-local:
	$(TEST_ENVIRONMENT) TEST_ANALYZER='$(DESTDIR)$(bindir)/warptrace' \
		TEST_BINDIR='$(DESTDIR)$(bindir)' TEST_LIBDIR='$(DESTDIR)$(libdir)' \
		TEST_EXAMPLES='$(DESTDIR)$(examplesdir)' TEST_DOCDIR='$(DESTDIR)$(docdir)' \
		TEST_MAN1DIR='$(DESTDIR)$(man1dir)' TEST_COMPLETIONS='$(DESTDIR)$(completionsdir)' \
		$(srcdir)/tests/run -q $(srcdir)/%D%
