import pytest

from analysis.made_program import Program


@pytest.fixture
def program(shell):
    return Program(shell.dir / "made-up")
