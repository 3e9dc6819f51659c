"""PlaySession, play_game and play_all."""

import threading
import time

import pytest
from helpers import WALK, WINNING_ACTIONS, ScriptedAgent

from arc_explorer import (
    RESET,
    Action,
    GameError,
    M0r0,
    RandomAgent,
    Recorder,
    Recording,
    Stop,
    load_agent,
    local_games,
    mean_score,
    play_all,
    play_game,
    threads,
)
from arc_explorer.results import ScoreStatus
from arc_explorer.session import PlaySession


@pytest.fixture
def walk(games_dir):
    return local_games(games_dir, [WALK])[0].open()


def test_play_game_counts_resets_and_failed_attempts_but_not_refused_actions(walk):
    result = play_game(walk, ScriptedAgent([RESET, 2, 4, 4, RESET, *WINNING_ACTIONS]))
    assert (result.actions, result.level_actions, result.stopped) == (15, (6, 4, 5), Stop.WIN)


def test_play_game_reports_a_win_on_the_last_action(walk):
    assert play_game(walk, ScriptedAgent(WINNING_ACTIONS), max_actions=12).stopped is Stop.WIN


def test_play_game_reports_progress_after_each_command_until_stopped():
    stop, action_counts = threading.Event(), []

    def record_progress(result):
        action_counts.append(result.actions)
        if result.actions == 3:
            stop.set()

    result = play_game(M0r0(), RandomAgent(0), stop=stop, progress=record_progress)
    assert (action_counts, result.stopped) == ([0, 1, 2, 3], Stop.INTERRUPTED)


def test_play_game_stops_at_the_time_limit():
    assert play_game(M0r0(), RandomAgent(0), time_limit=0).stopped is Stop.TIME_LIMIT


def test_play_game_measures_only_the_agents_cpu_time(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "thread_time", lambda: clock[0])

    class SlowAgent:
        def act(self, observation):
            clock[0] += 1
            return Action(1)

    def advance_clock(_):
        clock[0] += 100

    result = play_game(M0r0(), SlowAgent(), max_actions=5, progress=advance_clock)
    assert result.think_seconds == 5


@pytest.mark.parametrize("action_count", [0, 1, 5, 12])
def test_play_game_refuses_a_game_that_was_already_played(walk, action_count):
    for game in walk, M0r0():
        play_game(game, ScriptedAgent(WINNING_ACTIONS[:action_count]))
        with pytest.raises(GameError, match="start"):
            play_game(game, ScriptedAgent(WINNING_ACTIONS))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: play_game("m0r0", RandomAgent(0)), "must be an Environment"),
        (lambda: play_game(local_games()[0], RandomAgent(0)), "must be an Environment"),
        (lambda: play_game(M0r0(), RandomAgent), "must be an instance"),
        (lambda: play_game(M0r0(), "random"), "act\\(observation\\)"),
        (lambda: play_game(M0r0(), RandomAgent(0), max_actions="9"), "max_actions"),
        (lambda: play_game(M0r0(), RandomAgent(0), max_actions=-1), "max_actions"),
        (lambda: play_game(M0r0(), RandomAgent(0), time_limit=float("nan")), "time_limit"),
        (lambda: play_all([M0r0()], RandomAgent), "Game objects"),
        (lambda: play_all(local_games(), RandomAgent(0)), "takes a seed"),
        (lambda: play_game(M0r0(), RandomAgent(0), recorder="play.gz"), "a Recorder"),
        (lambda: mean_score([1]), "a PlayResult"),
        (lambda: load_agent(RandomAgent), "must be a string"),
    ],
)
def test_api_raises_game_error_for_bad_arguments(call, message):
    with pytest.raises(GameError, match=message):
        call()


def test_session_restores_a_snapshot_and_becomes_unscored(walk):
    session = PlaySession(walk)
    session.start()
    snapshot = session.create_snapshot()
    for _ in range(3):
        session.play_action(Action(4))
    assert session.get_result().score > 0
    assert session.restore_snapshot(snapshot).levels_completed == 0
    session.run_agent(ScriptedAgent(WINNING_ACTIONS))
    result = session.get_result()
    assert (result.actions, result.levels_completed) == (15, 3)
    assert (result.score, result.score_status) == (0, ScoreStatus.UNSCORED)


def test_session_counts_an_action_that_cannot_be_recorded(tmp_path):
    results = []
    with Recorder(tmp_path / "play.gz", "m0r0") as recorder:
        session = PlaySession(M0r0(), recorder=recorder, progress=results.append)
        session.start()
        with pytest.raises((GameError, TypeError)):
            session.play_action(Action(1, notes={"not JSON": object()}))
    assert results[-1].actions == 1


def test_play_all_plays_games_concurrently_and_records_them(tmp_path):
    barrier = threading.Barrier(3, timeout=30)

    class SynchronisedAgent(RandomAgent):
        def act(self, observation):
            barrier.wait()
            return super().act(observation)

    games = local_games() * 3
    results = play_all(games, SynchronisedAgent, max_actions=4, recordings_dir=str(tmp_path))
    assert [result.stopped for result in results] == [Stop.MAX_ACTIONS] * 3
    assert [len(list(Recording(result.recording))) for result in results] == [5] * 3


def test_play_all_abandons_a_blocked_play_and_keeps_its_counts(monkeypatch):
    monkeypatch.setattr(threads, "GRACE_SECONDS", 0.01)
    stop, release = threading.Event(), threading.Event()

    def generate_actions():
        yield from (1, 1)
        stop.set()
        release.wait(30)

    [result] = play_all(local_games(), lambda _: ScriptedAgent(generate_actions()), stop=stop)
    release.set()
    assert (result.actions, result.stopped) == (2, Stop.INTERRUPTED)
    assert "still running" in result.error
