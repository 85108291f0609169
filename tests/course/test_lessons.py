"""The lessons' texts against their stored traces."""

import contextlib
from pathlib import Path

from altered import stock_sqlite
from course.lessons import COURSE, ELISION, LESSONS, Quote, checks, quotes
from course.requote import requoted


class TestLessons:
    def test_what_they_quote_is_what_is_printed(self, shell):
        for lesson in LESSONS:
            shell.dir = lesson
            for quote in quotes(lesson):
                done = shell.read(*quote.arguments, status=None)
                assert done.returncode < 2, done.stderr
                assert quote.output.replace(ELISION, "").strip() != ""
                assert quote.is_in(done.stdout), f"see requote.py\n{done.stdout}"

    def test_each_check_fails_on_the_start_and_passes_on_the_solution(self, shell):
        assert len(LESSONS) == 13
        for lesson in LESSONS:
            shell.dir = lesson
            lines = checks(lesson)
            for arguments, passes in lines:
                shell.read(*arguments, status=0 if passes else 1)
            solved = [arguments for arguments, passes in lines if passes]
            assert solved
            for arguments in solved:
                twin = [word.replace("after", "before") for word in arguments]
                assert (twin, False) in lines

    def test_the_traces_are_small_and_all_used(self):
        traces = sorted(COURSE.glob("*/*.db"))
        assert sum(trace.stat().st_size for trace in traces) < 10e6
        for trace in traces:
            used = {word for quote in quotes(trace.parent) for word in quote.arguments}
            assert trace.name in used, trace

    def test_the_traces_are_of_the_sources_as_they_stand(self):
        query = """SELECT DISTINCT path.text, line, source.text FROM frame
            JOIN string path ON path.id = file JOIN string source ON source.id = source"""
        for trace in sorted(COURSE.glob("*/*.db")):
            with contextlib.closing(stock_sqlite(trace)) as db:
                rows = [row for row in db.execute(query) if "/course/" in row[0]]
            assert rows, trace
            for path, line, source in rows:
                lines = (COURSE / Path(path.split("/course/")[-1])).read_text().splitlines()
                assert source in lines[line - 1], f"record {trace} again"


class TestQuoting:
    def test_only_an_elision_may_hide_a_difference(self):
        quote = Quote("warptrace report", "[...]\ntook 12 ms\n[...]\nend\n")
        assert quote.is_in("title\ntook 12 ms\nend\n")
        assert not quote.is_in("title\ntook 13 ms\nend\n")
        assert not quote.is_in("it took 12 ms\nend\n")
        assert not quote.is_in("took 12 ms\nend\nmore\n")

    def test_a_passage_follows_the_new_output(self):
        printed = ["title", "it took 345 us", "a new line", "that is all", "footer"]
        assert (
            requoted("[...]\nit took 12 ms\nthat is all\n[...]\n", printed)
            == "[...]\nit took 345 us\na new line\nthat is all\n[...]\n"
        )
