"""Small recordings for the report's tests."""

import numpy as np

from arc_explorer import CLICK, DOWN, LEFT, RESET, RIGHT, UP, Action, Observation, Recorder, State
from game import Step

MARKUP_TEXT = "</script><img src=x onerror=\"document.title='run'\"> $data ${x} \u2028 é"
RULE_PICTURE = {"label": MARKUP_TEXT, "before": ["9.", "0B"], "after": [".9", "0e"]}
STATE_HASH = 2**63 + 1


def make_frame(x, bar_length=0, background=0):
    """A blue 4 by 4 object at column ``x``, a red button, and a status bar in the last row."""
    frame = np.full((64, 64), background, np.uint8)
    frame[20:24, x : x + 4] = 9
    frame[40:44, 40:44] = 8
    frame[63, :] = 11
    frame[63, :bar_length] = 3
    return frame


def make_observation(*frames, state=State.NOT_FINISHED, level=0, available=(3, 4, 6), **fields):
    return Observation(frames, state, level, 2, available, **fields)


def write_recording(path, initial_observation, steps, game_id="tiny-1"):
    """Each item of ``steps`` holds the arguments of a Step."""
    with Recorder(path, game_id) as recorder:
        for arguments in [(Action(RESET), initial_observation), *steps]:
            recorder.write(Step(*arguments))
    return path


def write_notes_recording(path, notes_by_step):
    """One action without effect for each item of ``notes_by_step``."""
    observation = make_observation(make_frame(8))
    steps = [(Action(UP, notes=notes), observation) for notes in notes_by_step]
    return write_recording(path, observation, steps)


def write_two_level_recording(path):
    """Level 1: new state, revisit, no effect, death, reset, revisit, win. Level 2: no effect."""
    first_notes = {
        "rules": ["blue moves with the keys", MARKUP_TEXT],
        "goals": ["blue reaches red", "no red is left"],
        "objects": [[8, 20, 4, 4, MARKUP_TEXT]],
        "predicted": [[8, 20, 4, 4, 0], [12, 20, 4, 4, 9]],
        "rule_pictures": [RULE_PICTURE],
        "plan": MARKUP_TEXT,
    }
    click_notes = {"goals": ["red"], "search": {"hash": STATE_HASH}}
    animation = [make_frame(8, 2, background) for background in (1, 2, 14)]
    steps = [
        (Action(RIGHT, reason=MARKUP_TEXT, notes=first_notes), [make_frame(12, 1)], {}),
        (Action(LEFT, reason="back", notes={"predicted": []}), [make_frame(8, 2)], {}),
        (Action(CLICK, 41, 42, "button", click_notes), [*animation, make_frame(8, 3)], {}),
        (Action(LEFT), [make_frame(4, 4)], {"state": State.GAME_OVER}),
        (Action(RESET), [make_frame(8)], {}),
        (Action(RIGHT), [make_frame(12, 1)], {}),
        (Action(DOWN), [make_frame(16, 2), make_frame(8, background=5)], {"level": 1}),
        (Action(UP), [make_frame(8, 1, background=5)], {"level": 1}),
    ]
    return write_recording(
        path,
        make_observation(make_frame(8)),
        [(action, make_observation(*frames, **fields)) for action, frames, fields in steps],
    )
