"""The ``Environment`` contract, tested on the simulator, a game file and the API."""

import copy
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pytest
from helpers import KEY, WALK

from arc_explorer.sources import local_games
from game import (
    CLICK,
    DOWN,
    LEFT,
    RESET,
    RIGHT,
    UP,
    Action,
    Environment,
    GameError,
    GameInfo,
    State,
)
from game.disguise import Disguise
from game.m0r0 import M0r0
from game.remote import Client, RemoteGame, Scorecard


@dataclass
class GameUnderTest:
    """A game factory, the keys that complete each level, and keys that lose any level."""

    open: Callable[[], Environment]
    solutions: list[list[int]]
    losing_keys: list[int]


@pytest.fixture(params=["simulator", "disguised", "directory", "remote", "remote competition"])
def subject(request):
    maps = ["A...B", "A.....B", "A.......B"]
    walk = [[RIGHT] * steps for steps in (3, 4, 5)]
    if request.param == "simulator":
        yield GameUnderTest(lambda: M0r0(maps), [[RIGHT] * n for n in (2, 3, 4)], [LEFT] * 151)
    elif request.param == "disguised":
        yield GameUnderTest(
            lambda: Disguise(M0r0(maps)), [[DOWN] * n for n in (2, 3, 4)], [UP] * 151
        )
    elif request.param == "directory":
        (game,) = local_games(request.getfixturevalue("games_dir"), [WALK])
        yield GameUnderTest(game.open, walk, [DOWN])
    else:
        competition = request.param.endswith("competition")
        with closing(Client(request.getfixturevalue("toolkit_server")(), KEY)) as client:

            def open_play():
                return RemoteGame(Scorecard.open(client, competition=competition), GameInfo(WALK))

            yield GameUnderTest(open_play, walk, [DOWN])


@pytest.fixture
def game(subject):
    return subject.open()


def press_keys(game, *keys):
    return [game.step(Action(key)) for key in keys][-1]


def get_progress(observation):
    return observation.state, observation.levels_completed, observation.win_levels


def test_start_returns_first_level(game):
    observation = game.start()
    assert game.info.game_id
    assert get_progress(observation) == (State.NOT_FINISHED, 0, 3)
    assert isinstance(observation.available_actions, tuple)
    assert CLICK in observation.available_actions
    assert RESET not in observation.available_actions
    assert not observation.gap


def test_frames_are_read_only_and_unchanged_by_later_steps(game, subject):
    observations, copies = [game.start()], []
    for action in Action(CLICK, 63, 0), *map(Action, subject.solutions[0]), Action(RESET):
        copies.append(observations[-1].frame.copy())
        observations.append(game.step(action))
    for frame in (frame for observation in observations for frame in observation.frames):
        assert (frame.shape, frame.dtype, frame.flags.writeable) == ((64, 64), np.uint8, False)
        assert frame.max() <= 15
    assert all(map(np.array_equal, copies, (observation.frame for observation in observations)))


def test_plays_are_deterministic_and_independent(subject):
    first_game, second_game = subject.open(), subject.open()
    pairs = [(first_game.start(), second_game.start())]
    for action in *map(Action, subject.solutions[0]), Action(CLICK, 9, 40), Action(UP), Action(7):
        pairs.append((first_game.step(action), second_game.step(action)))
    for first, second in pairs:
        assert get_progress(first) == get_progress(second)
        assert np.array_equal(first.frames, second.frames)


def test_completed_level_frame_precedes_next_level(game, subject):
    game.start()
    observation = press_keys(game, *subject.solutions[0])
    assert get_progress(observation) == (State.NOT_FINISHED, 1, 3)
    assert not np.array_equal(observation.frames[0], observation.frame)


def test_reset_restarts_level_only(game, subject):
    first = game.start().frame
    assert np.array_equal(press_keys(game, RESET).frame, first)
    second = press_keys(game, *subject.solutions[0]).frame
    for keys in [RESET], [subject.solutions[1][0], RESET], [RESET, RESET]:
        observation = press_keys(game, *keys)
        assert get_progress(observation) == (State.NOT_FINISHED, 1, 3)
        assert np.array_equal(observation.frame, second)
    assert press_keys(game, *subject.solutions[1]).levels_completed == 2


def test_step_after_game_over_accepts_only_reset(game, subject):
    game.start()
    second = press_keys(game, *subject.solutions[0]).frame
    game_over = press_keys(game, *subject.losing_keys)
    assert get_progress(game_over) == (State.GAME_OVER, 1, 3)
    assert game_over.frames
    ignored = press_keys(game, RIGHT, CLICK)
    assert (get_progress(ignored), ignored.frames) == (get_progress(game_over), ())
    observation = press_keys(game, RESET)
    assert get_progress(observation) == (State.NOT_FINISHED, 1, 3)
    assert np.array_equal(observation.frame, second)


def test_step_after_win_accepts_only_reset_which_restarts_game(game, subject):
    first = game.start().frame
    win = press_keys(game, *(key for level in subject.solutions for key in level))
    assert get_progress(win) == (State.WIN, 3, 3)
    assert win.frames
    ignored = press_keys(game, RIGHT)
    assert (get_progress(ignored), ignored.frames) == (get_progress(win), ())
    observation = press_keys(game, RESET)
    assert get_progress(observation) == (State.NOT_FINISHED, 0, 3)
    assert np.array_equal(observation.frame, first)


@pytest.mark.parametrize("action", [4, "ACTION4", None])
def test_step_rejects_non_action(game, action):
    game.start()
    with pytest.raises(GameError, match="action must be an Action"):
        game.step(action)


def test_deepcopy_returns_independent_game_in_same_state(game, subject):
    game.start()
    first_key, *remaining_keys = subject.solutions[1]
    press_keys(game, *subject.solutions[0], first_key)
    if isinstance(game, RemoteGame):
        with pytest.raises(GameError, match="cannot be copied"):
            copy.deepcopy(game)
        return
    duplicate = copy.deepcopy(game)
    expected = press_keys(game, *remaining_keys)
    press_keys(game, *subject.losing_keys)
    actual = press_keys(duplicate, *remaining_keys)
    assert get_progress(actual) == get_progress(expected) == (State.NOT_FINISHED, 2, 3)
    assert np.array_equal(actual.frames, expected.frames)
    assert press_keys(game, RIGHT).state is State.GAME_OVER
