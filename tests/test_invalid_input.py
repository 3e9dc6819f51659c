"""Argument validation in the public API for games, recordings, scoring and the remote client."""

from pathlib import Path

import numpy as np
import pytest

from arc_explorer import (
    Action,
    Client,
    GameError,
    GameInfo,
    M0r0,
    Observation,
    Recorder,
    Recording,
    RemoteGame,
    Scorecard,
    State,
    list_games,
    local_games,
    open_game,
    score,
)
from game import Step

URL = "http://127.0.0.1"
"""Every call with this URL fails validation before it sends a request."""


def write_action(action):
    with Recorder("play.gz", "m0r0") as recorder:
        recorder.write(Step(action, M0r0().start()))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Action("ACTION1"), "action id"),
        (lambda: Action(None), "action id"),
        (lambda: Action(8), "action id"),
        (lambda: Action(6, "1", 2), "x must"),
        (lambda: Action(6, 1, 2.5), "y must"),
        (lambda: Action(6, float("nan"), 2), "x must"),
        (lambda: Action(6, (1, 2)), "x must"),
        (lambda: Action(6, 64, 0), "0 to 63"),
        (lambda: Action(1, reason={"a": 1}), "reason"),
        (lambda: Action(1, notes=[1]), "notes"),
        (lambda: Observation(([[1]],), State.WIN, 0, 0, ()), "frames"),
        (lambda: write_action(Action(1, notes={"a": {1}})), "JSON data"),
        (lambda: Recorder(None, "a"), "path"),
        (lambda: Recorder("", "a"), "path"),
        (lambda: Recorder("a.gz", GameInfo("a")), "game_id"),
        (lambda: Recording(3), "path"),
        (lambda: Recording("a\0b"), "path"),
        (lambda: M0r0(3), "levels"),
        (lambda: M0r0([3]), "item 1"),
        (lambda: M0r0(Path("maps.txt")), "map text"),
        (lambda: open_game(3), "name"),
        (lambda: open_game("absent"), "no game starts with"),
        (lambda: local_games(None, [3]), "prefixes"),
        (lambda: score(None, [1], 1), "level_actions"),
        (lambda: score([-1], [1], 1), "level_actions"),
        (lambda: score([1], ["1"], 1), "baseline_actions"),
        (lambda: Client(None), "base_url"),
        (lambda: Client(URL, None), "api_key"),
        (lambda: Client(URL, timeout=0), "timeout"),
        (lambda: Client(URL, retry_for="1"), "retry_for"),
        (lambda: Client(URL, rate_limit=-1), "rate_limit"),
        (lambda: list_games(URL), "client"),
        (lambda: Scorecard.open(Client(URL), [1]), "tags"),
        (lambda: RemoteGame(Scorecard(Client(URL), "a"), "ls20"), "info"),
        (lambda: RemoteGame(Client(URL), GameInfo("ls20")), "scorecard"),
    ],
)
def test_invalid_argument_raises_game_error_and_value_error(tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GameError, match=message) as caught:
        call()
    assert isinstance(caught.value, ValueError) and "\n" not in str(caught.value)


def test_action_converts_integral_numbers_to_int():
    action = Action(np.int64(6), np.float32(3), 4.0)
    assert [(value, type(value)) for value in (action.id, action.x, action.y)] == [
        (6, int),
        (3, int),
        (4, int),
    ]


def test_paths_may_be_strings_with_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with Recorder("~/new/play.jsonl.gz", "m0r0") as recorder:
        recorder.write(Step(Action(0), M0r0().start()))
    assert Recording("~/new/play.jsonl.gz").path == tmp_path / "new" / "play.jsonl.gz"


def test_recorder_reports_unusable_path_and_write_after_close(tmp_path):
    with Recorder(tmp_path / "file", "m0r0") as recorder:
        pass
    with pytest.raises(GameError, match="closed"):
        recorder.write(Step(Action(0), M0r0().start()))
    for path in (tmp_path / "file", tmp_path / "file" / "play.gz"):
        with pytest.raises(GameError, match="cannot create"):
            Recorder(path, "m0r0")
