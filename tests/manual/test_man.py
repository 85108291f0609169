"""The man pages: each says what --help says, and renders without a warning."""

import re

import pytest

import harness
from harness import SOLVER, SOURCE, TREE, WARPTRACE

pytestmark = harness.needs_programs("groff")


def words(text):
    return re.sub(r"[`\\]", "", text).split()


@pytest.fixture
def programs(shell):
    """Writes the pages. Returns the command of each, by the page's name."""
    shell.execute(SOURCE / "docs/man/generate", TREE / "bin", "pages")
    programs = {"warptrace": [WARPTRACE], "warptrace-fdtd": [SOLVER]}
    for command in shell.commands():
        programs[f"warptrace-{command}"] = [WARPTRACE, command]
    return programs


def rendered(shell, page):
    done = shell.execute("groff", "-man", "-ww", "-Tutf8", "-P-cbou", f"pages/{page}.1")
    assert done.stderr == "", page
    return done.stdout


def test_there_is_a_page_for_each_program_and_command(shell, programs):
    assert "warptrace-report" in programs
    assert {path.stem for path in shell.files("*", "pages")} == set(programs)


def test_a_page_has_every_word_of_the_help_in_order(shell, programs):
    for page, program in programs.items():
        text = shell.execute(*program, "--help").stdout.replace("Usage:", "SYNOPSIS")
        text = re.sub(r"^(\w+):$", lambda heading: heading[1].upper(), text, flags=re.M)
        shown = rendered(shell, page).replace("DESCRIPTION", "")
        assert " ".join(words(text)) in " ".join(words(shown))


def test_each_flag_is_an_item_of_its_own(shell, programs):
    for page, program in programs.items():
        flags = re.findall(r"^  ... (--[\w-]+)", shell.execute(*program, "-h").stdout, re.M)
        source = (shell.dir / "pages" / f"{page}.1").read_text().replace("\\-", "-")
        assert re.findall(r"^\.TP\n\\fB\\&(?:-., )?(--[\w-]+)", source, re.M) == flags


def test_a_page_refers_only_to_pages_that_exist(shell, programs):
    for page in programs:
        named = set(re.findall(r"\b(warptrace[a-z-]*)\(1\)", rendered(shell, page)))
        assert named
        assert named <= set(programs), page
