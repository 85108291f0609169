"""A program that confines itself gives the same results, and is recorded as far as it allows."""

import harness
from harness import needs, no_core
from recorder import building

BEFORE, AFTER = ["before", "10"], ["after", "50000"]


@needs("nvtx")
class Sandboxes(building.Case):
    def confine(self, way, before):
        """Returns the trace."""
        trace = f"{way}-{before}"
        program = self.build("confines.c")
        if self.execute(program, way, before, status=None).returncode:
            self.skipTest("needs seccomp filters")
        self.same_as_untraced(program, way, before, trace=trace, preexec_fn=no_core)
        return trace

    def check(self, trace, ranges):
        query = "SELECT name, count(end_ns) FROM nvtx_ranges GROUP BY 1 ORDER BY 1 DESC"
        self.assertEqual(self.sql(query, trace), ranges)
        self.assertEqual(self.sql("SELECT complete, dropped FROM processes", trace), [["1", "0"]])

    def test_a_filter_against_new_programs_or_threads_loses_nothing(self):
        for way in "no_exec", "no_clone":
            self.check(self.confine(way, 10), [BEFORE, AFTER])
            self.check(self.confine(way, 0), [AFTER])

    def test_a_strict_filter_ends_the_recording_with_a_note(self):
        trace = self.confine("only_output", 10)
        self.check(trace, [BEFORE])
        self.assertEqual(self.value("SELECT probe FROM notes", trace), "sandbox")

    def test_no_probe_is_loaded_under_a_strict_filter(self):
        self.assertEqual(self.files("*", self.confine("only_output", 0)), [])

    def test_new_namespaces(self):
        if self.execute("unshare", "--user", "true", status=None).returncode:
            self.skipTest("needs user namespaces")
        for way in "user_namespace", "pid_namespace":
            self.check(self.confine(way, 10), [BEFORE, AFTER])


harness.main()
