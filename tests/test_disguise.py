"""The Disguise wrapper."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from game.disguise import Disguise
from game.m0r0 import M0r0
from game.types import CLICK, DOWN, LEFT, RIGHT, UP, Action, Observation, State

TRANSPOSED_KEYS = {UP: LEFT, LEFT: UP, DOWN: RIGHT, RIGHT: DOWN}
actions = st.builds(Action, st.integers(0, 7), st.integers(0, 63), st.integers(0, 63))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.lists(actions, max_size=25))
def test_disguise_transposes_and_recolours_every_frame(seed, script):
    level = "A=.#.\n==.=B\n.x..="
    original, disguised = M0r0(level), Disguise(M0r0(level), seed)
    palette = np.array(disguised.palette)
    assert sorted(palette) == list(range(16))
    assert all(palette != np.arange(16))
    pairs = [(original.start(), disguised.start())]
    for action in script:
        transposed = Action(TRANSPOSED_KEYS.get(action.id, action.id), action.y, action.x)
        pairs.append((original.step(action), disguised.step(transposed)))
    for expected, actual in pairs:
        assert (actual.state, actual.levels_completed) == (
            expected.state,
            expected.levels_completed,
        )
        for frame, actual_frame in zip(expected.frames, actual.frames, strict=True):
            assert np.array_equal(actual_frame, palette[frame].T)
            assert actual_frame.flags.c_contiguous


def test_disguise_transposes_available_actions():
    class HorizontalKeysGame:
        def start(self):
            return Observation((), State.NOT_FINISHED, 0, 1, (LEFT, RIGHT, CLICK))

    assert Disguise(HorizontalKeysGame()).start().available_actions == (UP, DOWN, CLICK)


def test_disguise_palette_depends_only_on_seed():
    first, same, other = (Disguise(M0r0(), seed).palette for seed in (1, 1, 2))
    assert first == same != other
