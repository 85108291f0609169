"""The steps of programs that call MPI and use no GPU, on made-up timelines."""

import pytest

from made_up import Trace

MPI = 1  # enum domain
STEPS = 100


class Rank:
    def __init__(self, shell):
        self.shell = shell
        self.trace = Trace(shell)
        self.process = self.trace.process(gpus=0)
        self.process.facts.update(rank=0, world_size=1)

    def call(self, line, before=0, inside=1):
        """`before` is the host code before the call."""
        self.process.now += before
        self.process.call("MPI_Sendrecv", line, inside, MPI)

    def steps(self):
        return self.shell.json("report", self.trace.close())["steps"]


@pytest.fixture
def rank(shell):
    return Rank(shell)


def test_commands_that_are_read_around_the_loop_are_no_steps(rank):
    for _ in range(30):
        rank.call(5)
    for _ in range(STEPS):
        rank.call(10, before=1000)
    for _ in range(2):
        rank.call(5, before=3000)
    assert rank.steps() == STEPS


@pytest.mark.parametrize("is_before_the_work", [False, True])
def test_a_rare_call_does_not_own_the_work_beside_it(rank, is_before_the_work):
    for step in range(STEPS):
        rank.call(10, before=5)
        if step % 5 == 4:
            rank.call(20, before=0 if is_before_the_work else 1000, inside=400)
        rank.process.now += 1000 * (is_before_the_work or step % 5 != 4)
    assert rank.steps() == STEPS


def test_rare_work_between_its_own_calls_is_an_outer_loop(rank):
    for step in range(STEPS):
        rank.call(10, before=1000)
        if step % 10 == 9:
            rank.call(20, before=1000)
            rank.call(21, before=3000)
    assert rank.steps() == STEPS // 10


@pytest.mark.parametrize("faces", [2, 3, 6])
def test_one_line_may_exchange_several_faces_in_a_step(rank, faces):
    for step in range(STEPS):
        for _ in range(faces):
            rank.call(10, before=20)
            rank.call(11)
        rank.process.now += 3000
        if step % 10 == 9:
            rank.call(20, inside=300)
            rank.process.now += 100
    assert rank.steps() == STEPS


def test_uneven_steps_are_not_taken_for_faces(rank):
    for step in range(STEPS):
        rank.call(10, before=3000 if step * step % 7 < 2 else 20)
    assert rank.steps() == STEPS


def test_an_exchange_that_some_steps_lack_does_not_count_the_steps(rank):
    for step in range(STEPS):
        for _ in range(2):
            rank.call(10 if step % 20 else 11)
        rank.process.now += 1000
        for _ in range(2):
            rank.call(20)
        rank.process.now += 30
    assert rank.steps() == STEPS
