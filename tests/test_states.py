from pathlib import Path

import pytest

from cohorte.domain import states
from cohorte.domain.states import AttemptState, FeatureState, IllegalMove, Move, RunState, TaskState

MOVES = [value for value in vars(states).values() if isinstance(value, Move)]
AFRESH = (
    states.REOPEN_FEATURE,
    states.RESET_TASK,
    states.REOPEN_RUN,
    states.REDEEM_FEATURE,
)  # only a person makes these


@pytest.mark.parametrize(
    ("first", "final"),
    [
        (RunState.RUNNING, states.FINISHED_RUN),
        (FeatureState.PENDING, states.FINISHED_FEATURE),
        (TaskState.PENDING, set(TaskState) - states.OPEN_TASK),
        (AttemptState.WORKING, set(AttemptState) - states.OPEN_ATTEMPT),
    ],
)
def test_every_state_is_reached_and_only_finished_ones_are_dead_ends(first, final):
    moves = [move for move in MOVES if type(move.target) is type(first)]
    reached = {first}
    for _ in moves:
        reached |= {move.target for move in moves if move.sources & reached}
    assert reached == set(type(first))
    assert reached - {source for move in moves if move not in AFRESH for source in move.sources} == final


def test_a_move_that_the_table_lacks_is_refused():
    with pytest.raises(IllegalMove):
        states.MERGE_TASK.after(TaskState.MERGED)


def test_every_move_is_in_the_reference():
    reference = (Path(__file__).parents[1] / "docs/events.md").read_text(encoding="utf-8")
    assert not [move.event for move in MOVES if f"`{move.event}`" not in reference]
