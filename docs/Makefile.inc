# The manual. Its first page is the README, with its links made to fit.

doc_DATA = manual/README.md %D%/view.png \
	%D%/architecture.md %D%/benchmarks.md %D%/building.md %D%/installing.md %D%/comparing.md %D%/contributing.md \
	%D%/always-on.md %D%/clusters.md %D%/getting-started.md %D%/glossary.md %D%/recorder.md %D%/troubleshooting.md \
	%D%/debugging.md %D%/findings.md %D%/kernels.md %D%/nccl.md %D%/steps.md \
	%D%/accuracy.md %D%/accuracy-programs.md %D%/memory.md %D%/model.md %D%/nsight.md \
	%D%/frameworks.md %D%/other-tools.md %D%/python.md %D%/pytorch-profiler.md \
	%D%/recording.md %D%/savings.md %D%/scale.md %D%/scenes.md \
	%D%/schema.md %D%/solver.md %D%/terminal.md %D%/untested.md %D%/untrusted.md %D%/view.md
CLEANFILES += manual/README.md
manual/README.md: README.md
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) 's|](docs/|](|g' $(srcdir)/README.md >$@

# The man pages are made from what the programs print. A cross build cannot run those, so it takes
# the pages that come with the tarball.

MAN_INPUTS = %D%/man/generate %D%/man/from-help.awk %D%/man/command.roff %D%/man/warptrace.roff \
	%D%/man/warptrace-fdtd.roff
man1dir = $(mandir)/man1
noinst_DATA = man1/stamp
CLEANFILES += man1/stamp man1/*.1
man1/stamp: bin/warptrace$(EXEEXT) bin/warptrace-fdtd$(EXEEXT) $(MAN_INPUTS)
	$(AM_V_GEN)$(MKDIR_P) man1 && rm -f man1/*.1 && \
	if { bin/warptrace --help && bin/warptrace-fdtd --help; } >/dev/null 2>&1; then \
		AWK='$(AWK)' $(srcdir)/%D%/man/generate bin man1; \
	elif test -d $(srcdir)/%D%/man/made; then \
		cp $(srcdir)/%D%/man/made/*.1 man1; \
	else \
		echo "No man pages: the programs do not run here. A build from the tarball has them."; \
	fi && touch $@

.PHONY: install-pages uninstall-pages dist-pages
install-data-local: install-pages
install-pages: man1/stamp
	test ! -f man1/warptrace.1 || { $(MKDIR_P) "$(DESTDIR)$(man1dir)" && \
		$(INSTALL_DATA) man1/*.1 "$(DESTDIR)$(man1dir)"; }
uninstall-local: uninstall-pages
uninstall-pages: man1/stamp
	for page in man1/*.1; do rm -f "$(DESTDIR)$(mandir)/$$page"; done
dist-hook: dist-pages
dist-pages: man1/stamp
	chmod u+w $(distdir)/%D%/man && rm -rf $(distdir)/%D%/man/made
	$(MKDIR_P) $(distdir)/%D%/man/made && cp man1/*.1 $(distdir)/%D%/man/made

# The course, without the programs that were built in it.

COURSE_FILES = (cd $(srcdir)/%D%/course && ls -d Makefile README.md lesson.mk *.h */Makefile \
	*/*.md */*.[ch] */*.cu */*.py */*.f90 */*.db)
.PHONY: install-course uninstall-course dist-course
install-data-local: install-course
install-course:
	for file in $$( $(COURSE_FILES) ); do \
		$(MKDIR_P) "$(DESTDIR)$(docdir)/course/$$(dirname $$file)" && \
		$(INSTALL_DATA) $(srcdir)/%D%/course/$$file "$(DESTDIR)$(docdir)/course/$$file" || exit; done
	$(INSTALL_SCRIPT) $(srcdir)/%D%/course/record "$(DESTDIR)$(docdir)/course"
uninstall-local: uninstall-course
uninstall-course:
	for file in record $$( $(COURSE_FILES) ); do rm -f "$(DESTDIR)$(docdir)/course/$$file"; done
dist-hook: dist-course
dist-course:
	chmod -R u+w $(distdir)/%D%/course && $(MAKE) -s -C $(distdir)/%D%/course clean
