"""Mistakes in calls to the public API, and agents that misbehave in the runner."""

import copy
import math
import multiprocessing
import random

import numpy as np
import pytest
from helpers import KEY, WALK, WINNING_ACTIONS, ScriptedAgent, write_game

import arc_explorer
from arc_explorer import (
    Action,
    Client,
    GameController,
    GameError,
    GameInfo,
    InvalidInputError,
    M0r0,
    RandomAgent,
    Recorder,
    Recording,
    RemoteGame,
    Scorecard,
    Stop,
    compute_frame_difference,
    load_agent,
    local_games,
    open_game,
    play_all,
    play_game,
)
from arc_explorer.cli.setup import load_settings

AGENTS_SOURCE = """
import asyncio
import random
import sys

import numpy as np

from arc_explorer import Action


class GlobalRandomAgent:
    def __init__(self, seed):
        pass

    def act(self, observation):
        return Action(6, random.randrange(64), np.random.randint(64))


class CancelledAgent(GlobalRandomAgent):
    def act(self, observation):
        raise asyncio.CancelledError("no reply")


class StdoutClosingAgent(GlobalRandomAgent):
    def act(self, observation):
        with sys.stdout as output:
            print("thinking", file=output)
        sys.stdout.close()
        return Action(1)
"""


@pytest.fixture
def agents_path(tmp_path):
    path = tmp_path / "user_agents.py"
    path.write_text(AGENTS_SOURCE)
    return path


def create_unsent_scorecard():
    return Scorecard(Client("http://127.0.0.1"), "card")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: play_game(M0r0(), RandomAgent(0), stop=True), "stop"),
        (lambda: play_game(M0r0(), RandomAgent(0), progress=True), "progress"),
        (lambda: play_game(M0r0(), RandomAgent(0), max_actions=2.5), "max_actions"),
        (lambda: play_all(local_games()[0], RandomAgent), "games"),
        (lambda: play_all(local_games(), RandomAgent, seed="1"), "seed"),
        (lambda: play_all(local_games(), RandomAgent, recordings_dir=True), "recordings_dir"),
        (lambda: play_all(local_games(), RandomAgent, agent_name=None), "agent_name"),
        (lambda: play_all(local_games(), RandomAgent, stop=True), "stop"),
        (lambda: play_all(local_games(), RandomAgent, watch=True), "watch"),
        (lambda: load_agent("heuristicagent", ["depth=3"]), "options"),
        (lambda: GameController(recordings_dir=True), "recordings_dir"),
        (lambda: GameController(recordings_dir="out", player_name=None), "name"),
        (lambda: GameController(recordings_dir="out", time_limit="9"), "time_limit"),
        (lambda: GameController(recordings_dir="out", stop=True), "stop"),
        (lambda: GameController(M0r0), "Environment"),
        (lambda: GameController().run_agent(1, timeout="9"), "timeout"),
        (lambda: GameController().run_agent(1, cancel=True), "cancel"),
        (lambda: RemoteGame(create_unsent_scorecard(), GameInfo("ls20"), stop=True), "stop"),
        (lambda: compute_frame_difference(None, [[1]]), "before"),
        (lambda: compute_frame_difference([[1]], [[1, 2]]), "shape"),
    ],
)
def test_api_rejects_invalid_argument_and_writes_nothing(tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInputError, match=message):
        call()
    assert not list(tmp_path.iterdir())


def test_play_game_accepts_infinite_budget_and_process_event():
    stop = multiprocessing.Event()
    result = play_game(M0r0(), ScriptedAgent([1, 2]), max_actions=math.inf, stop=stop)
    assert (result.actions, result.stopped) == (2, Stop.AGENT_DONE)


def test_play_game_refuses_recorder_of_another_play(tmp_path):
    with Recorder(tmp_path / "play.gz", "m0r0") as recorder:
        play_game(M0r0(), RandomAgent(0), max_actions=3, recorder=recorder)
        with pytest.raises(InvalidInputError, match="already contains a play"):
            play_game(M0r0(), RandomAgent(0), max_actions=3, recorder=recorder)
    assert len(list(Recording(recorder.path))) == 4


def test_play_game_refuses_copy_with_completed_level(games_dir):
    game = open_game(WALK, games_dir)
    play_game(game, ScriptedAgent(WINNING_ACTIONS[:4]))
    with pytest.raises(GameError, match="already started"):
        play_game(copy.deepcopy(game), RandomAgent(0))


def test_gym_env_refuses_function_that_returns_no_new_play():
    gym_env = pytest.importorskip("arc_explorer.gym_env")
    game = M0r0()
    env = gym_env.GymEnv(lambda: game)
    env.reset()
    with pytest.raises(GameError, match="already started"):
        env.reset()
    with pytest.raises(InvalidInputError, match="must be an Environment"):
        gym_env.GymEnv(lambda: "m0r0").reset()


def test_play_all_repeats_play_command_for_agent_with_global_generators(cli, agents_path, tmp_path):
    name = f"{agents_path}:GlobalRandomAgent"
    assert cli("--agent", name, "--seed", 7, "--max-actions", 5).status == 0
    [expected_path] = (tmp_path / "recordings").iterdir()
    [result] = play_all(
        local_games(), load_agent(name), seed=7, max_actions=5, recordings_dir="library"
    )
    actions = [step.action for step in Recording(result.recording)]
    assert actions == [step.action for step in Recording(expected_path)]
    assert len(set(actions)) == 6


def test_play_all_restores_global_generators():
    def draw_numbers(callback):
        random.seed(1)
        np.random.seed(1)
        callback()
        return random.random(), np.random.random()

    def play_games():
        play_all(local_games(), lambda _: ScriptedAgent([Action(1)]))

    assert draw_numbers(play_games) == draw_numbers(lambda: None)


def test_runners_report_cancelled_error_as_agent_failure(cli, agents_path):
    name = f"{agents_path}:CancelledAgent"
    message = "the agent failed at action 1: CancelledError: no reply"
    assert cli("--agent", name).fails_with(message)
    assert message in play_all(local_games(), load_agent(name))[0].error


def test_play_prints_results_after_agent_closes_stdout(cli, agents_path):
    result = cli("--agent", f"{agents_path}:StdoutClosingAgent", "--max-actions", 2, "--jobs", 0)
    assert result.status == 0 and result.out.count("thinking") == 2
    assert "max_actions" in result.out


@pytest.mark.parametrize(
    "line",
    [
        "OPERATION_MODE: offline",
        "OPERATION_MODE:offline",
        "OPERATION_MODE offline",
        'OPERATION_MODE="offline',
        "operation_mode=offline",
        "set OPERATION_MODE=offline",
        '$env:ENVIRONMENTS_DIR="games"',
        "ARC_BASE_URL: http://127.0.0.1:8001",
        f"ARC_API_KEY {KEY}",
        "HOST: 127.0.0.1",
    ],
)
def test_play_refuses_malformed_dotenv_setting_before_any_request(cli, stub_server, tmp_path, line):
    (tmp_path / ".env").write_text(f"DEBUG=False\n\n{line}\n")
    result = cli("--agent", "random", "--retry-for", 0.1)
    assert result.fails_with(".env, line 3", "=value")
    assert KEY not in result.err and not stub_server.requests


def test_load_settings_refuses_setting_inside_unclosed_quote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text('NAME="first\nOPERATION_MODE=offline\nOTHER="second"\n')
    with pytest.raises(InvalidInputError, match="line 2: cannot read OPERATION_MODE"):
        load_settings()


def test_load_settings_ignores_lines_of_other_programs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [
        "# OPERATION_MODE: online",
        "theme: dark",
        "host=db",
        "HOST_NAME=db",
        'PROMPT="Reply with\nOPERATION_MODE only"',
        "export ENVIRONMENTS_DIR = games",
    ]
    (tmp_path / ".env").write_text("\n".join(lines))
    assert load_settings().environments_dir.name == "games"


def test_recording_names_coordinate_range_of_invalid_click(tmp_path):
    path = tmp_path / "actions.jsonl"
    path.write_text('{"data": {"action_input": {"id": 6, "data": {"x": -1, "y": 2}}}}\n')
    with pytest.raises(InvalidInputError, match="line 1: x must be an integer, 0 to 63"):
        Recording(path)


@pytest.mark.parametrize("command", [("play",), ("bench", "--seeds", 1)])
def test_json_flag_replaces_earlier_results_but_not_game_data(cli, engine, tmp_path, command):
    directory = write_game(tmp_path / "games")
    data_path = directory / "levels.json"
    data_path.write_text("[1, 2]")
    arguments = (*command, "--games-dir", "games", "-a", "random", "--max-actions", 1, "--json")
    assert cli(*arguments, data_path).fails_with("it is the input file")
    assert data_path.read_text() == "[1, 2]"
    for _ in range(2):
        assert cli(*arguments, directory / "results.json").status == 0


def test_report_names_games_dir_that_has_no_baselines(cli, engine, tmp_path):
    write_game(tmp_path / "games")
    [play] = play_all(local_games("games"), RandomAgent, max_actions=1, recordings_dir="plays")
    result = cli("report", play.recording, "--games-dir", "games", "--out", "play.json")
    assert f"no human baselines: games has none for {WALK}" in result.err


@pytest.mark.parametrize(
    "call",
    [
        lambda: arc_explorer.JustExplore(key="x"),
        lambda: arc_explorer.JustExplore(ranking="x"),
        lambda: arc_explorer.apply_overrides("x", {}),
        lambda: arc_explorer.apply_overrides(arc_explorer.AgentConfig(), "x"),
    ],
)
def test_agent_settings_of_the_wrong_type_raise_game_error(call):
    with pytest.raises(arc_explorer.GameError, match="must be"):
        call()
