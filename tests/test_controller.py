"""GameController: batches, budgets, recording, the agent's turns and snapshots."""

from threading import Event

import numpy as np
import pytest
from helpers import CRASHING_GAME, KEY, WALK, ScriptedAgent, lose_reply

from arc_explorer import (
    LEFT,
    Client,
    GameController,
    GameError,
    HeuristicAgent,
    InvalidInputError,
    M0r0,
    Recorder,
    Recording,
    RemoteGame,
    Scorecard,
    Stop,
    list_games,
    open_game,
    play_game,
)


def make_corridor_game():
    """Two levels, which ``right*2`` and ``right*3`` win."""
    return M0r0(["baseline: 2\nA...B", "baseline: 3\nA.....B"])


@pytest.fixture
def remote_game(proxy):
    client = Client(proxy.url, KEY, rate_limit=0)
    client.backoff = 0
    info = next(info for info in list_games(client) if info.game_id == WALK)
    yield RemoteGame(Scorecard.open(client), info)
    client.close()


def test_batch_reports_changes_with_the_status_bar_apart_and_seen_states():
    game = GameController()
    game.send_actions("up down up down up down up down")
    lines = str(game.send_actions("up down up down")).splitlines()
    assert lines[0].startswith("9 up: 2 of 5x5 colour a moved (")
    assert [line.rpartition(" | ")[2] for line in lines[:2]] == ["seen at step 1", "seen at step 0"]
    assert any("| status bar: 2 px 5 -> 0 |" in line for line in lines)
    assert not any("1x1" in line.partition("|")[0] for line in lines)
    assert lines[-1].startswith("Level 1 of 6, 12 of 4000 actions used. Available: up, down")
    assert str(game.steps[1]).endswith("new state")


def test_batch_stops_at_a_level_win():
    game = GameController(make_corridor_game())
    report = game.send_actions("right*5")
    assert (len(report.steps), len(report.skipped)) == (2, 3)
    assert "LEVEL 1 WON" in str(report) and "actions not played: 3" in str(report)
    assert "GAME WON" in str(game.send_actions("right*3"))
    with pytest.raises(GameError, match=r"the play has ended \(win\)"):
        game.send_actions("reset")
    assert (game.close().stopped, game.close().score) == (Stop.WIN, 100)


def test_batch_stops_at_game_over_and_then_requires_reset(games_dir):
    game = GameController("walk", games_dir)
    report = game.send_actions("right down right")
    assert len(report.skipped) == 1 and "send reset" in report.status
    with pytest.raises(InvalidInputError, match="first action must be reset"):
        game.send_actions("right")
    assert [step.seen_at for step in game.send_actions("reset right").steps] == [0, 1]


@pytest.mark.parametrize("batch", ["up up sideways", "up click 70 1", "up undo"])
def test_invalid_batch_plays_nothing(batch):
    game = GameController()
    with pytest.raises(InvalidInputError, match="nothing was played"):
        game.send_actions(batch)
    assert (game.get_result().actions, len(game.steps)) == (0, 1)


def test_budget_is_shared_by_batches_and_the_agent():
    game = GameController(max_actions=5)
    game.send_actions("up*3")
    digest = game.run_agent(10)
    assert (len(digest.steps), digest.stopped) == (2, "play_ended")
    assert game.close().stopped is Stop.MAX_ACTIONS
    assert len(GameController(max_actions=2).send_actions("up*3").skipped) == 1


def test_result_and_recording_equal_those_of_play_game(games_dir, tmp_path):
    with GameController("walk", games_dir, recordings_dir=tmp_path) as game:
        for batch in ("right down", "reset right*3", "up right*4"):
            game.send_actions(batch, reason="a test")
    result, actions = game.get_result(), [step.action for step in game.steps[1:]]
    expected = play_game(open_game("walk", games_dir), ScriptedAgent(actions))
    assert result.level_actions == expected.level_actions == (6, 5)
    assert (result.score, result.stopped) == (expected.score, expected.stopped)
    recorded = [step.action for step in Recording(result.recording)][1:]
    assert recorded == actions and {action.reason for action in recorded} == {"a test"}
    with pytest.raises(GameError, match="closed"):
        game.send_actions("up")


def test_views_show_earlier_steps_and_animation_frames(games_dir):
    game = GameController("walk", games_dir)
    first_grid = game.render_grid()
    assert "animation of 3 frames" in str(game.send_actions("up right"))
    assert game.render_grid(0) == first_grid != game.render_grid()
    assert game.render_grid(1, frame_index=0) != game.render_grid(1)
    assert "frame 0: 8x8 colour c moved (0,16) -> (0,8)" in game.describe_animation(1)
    assert "8x8 colour c: click (11,19)" in game.describe_objects()
    with pytest.raises(InvalidInputError, match="step must be an integer, -3 to 2, not 3"):
        game.render_png(3)
    with pytest.raises(InvalidInputError, match="frame_index"):
        game.get_frame(1, 3)


def test_game_crash_is_reported_without_its_message(games_dir):
    text = str(GameController(CRASHING_GAME, games_dir).send_actions("left*4"))
    assert "GAME OVER (the game crashed)" in text and "broke" not in text


def test_run_agent_in_parts_plays_as_the_agent_does_alone():
    game = GameController(seed=1)
    for count in (15, 0, 25):
        digest = game.run_agent(count)
    alone = GameController()
    agent = HeuristicAgent(1)
    for _ in range(40):
        alone.send_actions(agent.act(alone.observation))
    assert [step.action for step in game.steps] == [step.action for step in alone.steps]
    assert str(digest).startswith("Agent actions: 25 (steps 16-40). Stopped: max_actions.\nTried: ")


def test_agent_learns_from_the_callers_moves():
    game = GameController()
    assert not game.run_agent(0).rules
    game.send_actions("up up down left right up")
    digest = game.run_agent(0)
    assert digest.rules and f"- {digest.rules[0]}" in str(digest)


def test_run_agent_resumes_observing_after_a_timeout():
    game = GameController()
    game.send_actions("up up down left right up")
    digest = game.run_agent(5, timeout=0)
    assert (digest.stopped, digest.steps, digest.rules) == ("timeout", (), ())
    assert sum(iter(game.observe_next_step, False)) == 6


def test_run_agent_stops_on_a_level_a_timeout_or_cancellation():
    game, cancel = GameController(make_corridor_game()), Event()
    cancel.set()
    assert game.run_agent(100, cancel=cancel).stopped == "cancelled"
    assert game.run_agent(100, timeout=0).stopped == "timeout"
    digest = game.run_agent(100, stop_on_level=True)
    assert digest.stopped == "level_won" and "level 1 won at step" in str(digest)


def measure_top_row(frame):
    return int(np.nonzero(frame == 10)[0].min())


@pytest.mark.parametrize(
    "goal",
    [lambda frame: measure_top_row(frame) <= 24, lambda frame: max(0, measure_top_row(frame) - 24)],
)
def test_run_agent_returns_when_the_callers_goal_holds(goal):
    game = GameController()
    digest = game.run_agent(150, goal)
    assert digest.stopped == "goal_reached" and digest.steps
    assert measure_top_row(game.get_frame()) <= 24 < measure_top_row(game.get_frame(-2))


@pytest.mark.parametrize("goal", ["up", lambda frame: None, lambda frame: -1])
def test_run_agent_rejects_an_invalid_goal_before_playing(goal):
    game = GameController()
    with pytest.raises(InvalidInputError, match="goal must"):
        game.run_agent(5, goal)
    assert game.get_result().actions == 0


@pytest.mark.parametrize("is_built_in", [True, False])
def test_snapshot_restores_the_game_and_leaves_the_play_unscored(is_built_in, games_dir, tmp_path):
    environment = make_corridor_game() if is_built_in else open_game("walk", games_dir)
    with GameController(environment, recordings_dir=tmp_path) as game:
        game.send_actions("right")
        snapshot, grid = game.create_snapshot(), game.render_grid()
        for _ in range(2):
            assert game.send_actions("right*2").steps[-1].is_level_won
            game.run_agent(1)
            game.restore_snapshot(snapshot)
            assert (game.render_grid(), len(game.steps)) == (grid, 2)
            assert game.get_result().levels_completed == 0
        game.send_actions("right*2")
    result = game.get_result()
    assert (result.levels_completed, result.score, result.score_status) == (1, 0, "unscored")
    recorded = list(Recording(result.recording))
    assert result.actions == len(recorded) - 1 and recorded[-1].unscored


def test_snapshot_of_another_controller_is_rejected():
    with pytest.raises(InvalidInputError, match="this controller"):
        GameController().restore_snapshot(GameController().create_snapshot())


def test_remote_game_plays_and_refuses_snapshots(remote_game):
    game = GameController(remote_game)
    with pytest.raises(GameError, match="local game"):
        game.create_snapshot()
    assert "LEVEL 1 WON" in str(game.send_actions("right*3"))
    assert len(game.run_agent(3).steps) == 3
    assert game.close().score_status != "unscored"


def test_batch_stops_after_a_lost_command(proxy, remote_game):
    game = GameController(remote_game)
    proxy.inject_faults({1: lose_reply})
    report = game.send_actions("right right")
    assert len(report.skipped) == 1 and "a command was lost" in str(report)


@pytest.mark.parametrize(
    "arguments", [{"game": 3}, {"game": "none"}, {"max_actions": 0}, {"seed": "1"}]
)
def test_constructor_rejects_invalid_arguments(arguments):
    with pytest.raises(InvalidInputError):
        GameController(**arguments)


def test_failure_within_a_batch_keeps_the_steps_that_were_played(tmp_path, monkeypatch):
    def write_step(recorder, step):
        if step.action.id == LEFT:
            raise GameError("the disk is full")

    monkeypatch.setattr(Recorder, "write", write_step)
    game = GameController(recordings_dir=tmp_path)
    with pytest.raises(GameError, match=r"disk is full \(actions played before: 2\)"):
        game.send_actions("up up left up")
    result = game.close()
    assert (result.actions, len(game.steps), result.stopped) == (3, 4, Stop.ERROR)
