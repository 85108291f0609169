"""`make installcheck`: the manual, the man pages and the completion are where users look.

TEST_DOCDIR, TEST_MAN1DIR and TEST_COMPLETIONS say where they were installed.
"""

import os
from pathlib import Path

import pytest

from manual.links import broken_links

DOCDIR, MAN1DIR, COMPLETIONS = (
    Path(os.environ[f"TEST_{name}"]).resolve() for name in ("DOCDIR", "MAN1DIR", "COMPLETIONS")
)


def test_the_manual_is_whole():
    assert broken_links([DOCDIR / "README.md", *DOCDIR.rglob("*.md")]) == []


def test_each_command_has_its_man_page(shell):
    commands = shell.commands()
    for name in ("warptrace", *(f"warptrace-{name}" for name in ("fdtd", *commands))):
        assert f".TH {name.upper()} 1" in (MAN1DIR / f"{name}.1").read_text()


@pytest.mark.parametrize("name", ["warptrace", "warptrace-fdtd"])
def test_each_program_has_its_completion(shell, name):
    shell.execute("bash", "-c", '. "$0" && complete -p "$1"', COMPLETIONS / name, name)
