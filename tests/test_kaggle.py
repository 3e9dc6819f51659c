"""The notebook, run as Kaggle would run it, against the toolkit's server in competition mode."""

import json
import math
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from helpers import ANIMATED_GAME, CRASHING_GAME, MAZE, WALK, Reply

from arc_explorer import Client, GameError
from arc_explorer.kaggle import gateway as gateway_module
from arc_explorer.kaggle.notebook import WHEELS_DIRECTORY, extract_script

USER_AGENTS = """
import os, time
from pathlib import Path
from arc_explorer import Action
from user_settings import KEY

class ConstantAgent:
    def __init__(self, seed, key=KEY):
        self.key = key
        self.delay = float(Path(__file__).with_name("delay.txt").read_text())

    def act(self, observation):
        time.sleep(self.delay)
        return Action(self.key if observation.state == "NOT_FINISHED" else 0)

class HangingAgent(ConstantAgent):
    def act(self, observation):
        sum(range(10**15))  # holds the interpreter lock

class ExitingAgent(ConstantAgent):
    def act(self, observation):
        return super().act(observation) if observation.levels_completed < 1 else os._exit(9)
"""
# Packages that Kaggle's image is not known to have are importable only from the bundle.
SITE_CUSTOMIZE = """
import sys
from importlib.machinery import PathFinder

ABSENT = "agents arc_agi arc_explorer arcengine dotenv explorer frame_processor game networkx rich"

class BundleOnlyFinder:
    def find_spec(name, path=None, target=None):
        if name in ABSENT.split():
            directories = [entry for entry in sys.path if entry.endswith(("/code", "/libraries"))]
            if spec := PathFinder.find_spec(name, directories):
                return spec
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, BundleOnlyFinder)
"""
STUB_PANDAS = """
import json, pathlib

class DataFrame(dict):
    def to_parquet(self, path, index):
        pathlib.Path(path).write_text(json.dumps(self))
"""


def read_script():
    return extract_script(json.loads(Path("submission.ipynb").read_text()))


@pytest.fixture
def build_script(cli):
    """Builds a notebook and returns its code, after deleting the user's files."""

    def build_script(*arguments):
        files = {"mine.py": USER_AGENTS, "user_settings.py": "KEY = 4", "delay.txt": "0"}
        for name, text in files.items():
            Path(name).write_text(text)
        assert cli("kaggle", "--include=delay.txt", "--jobs=2", *arguments).status == 0
        for name in files:
            Path(name).unlink()
            sys.modules.pop(Path(name).stem, None)
        return read_script()

    return build_script


@pytest.fixture
def gateway(toolkit_server, stub_server):
    stub_server.upstream = toolkit_server(competition=True)
    stub_server.closed_scorecards = []

    def handle_request(request):
        response = request.forward_upstream()
        if request.path.endswith("/close"):
            stub_server.closed_scorecards.append(response.parse_json())
        return response

    stub_server.handle = handle_request
    return stub_server


@pytest.fixture
def kaggle_variables(tmp_path):
    """Environment variables that restrict Python to the packages of Kaggle's image."""
    site_directory = tmp_path / "site"
    site_directory.mkdir()
    (site_directory / "sitecustomize.py").write_text(SITE_CUSTOMIZE)
    (site_directory / "pandas.py").write_text(STUB_PANDAS)
    return {"PYTHONPATH": str(site_directory)}


def start_script(code, variables, gateway=None):
    Path("cells.py").write_text(code)
    if gateway:
        variables |= {"KAGGLE_IS_COMPETITION_RERUN": "1", "ARC_EXPLORER_GATEWAY": gateway.url}
    return subprocess.Popen(
        [sys.executable, "cells.py"],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def wait_for_output(process, expected_status=0):
    with process:
        output, _ = process.communicate(timeout=180)
    assert process.returncode == expected_status, output
    return output


def get_scored_games(gateway):
    (scorecard,) = gateway.closed_scorecards
    return {game["id"]: game for game in scorecard["environments"]}


def test_notebook_plays_every_game_with_only_kaggle_packages(
    build_script, gateway, kaggle_variables
):
    code = build_script("--max-actions=8")
    output = wait_for_output(start_script(code, kaggle_variables, gateway))
    games = get_scored_games(gateway)
    assert [games[name]["actions"] for name in (WALK, MAZE, ANIMATED_GAME)] == [8, 8, 8], output
    assert CRASHING_GAME in output
    assert "4 games" in output
    assert not Path("submission.parquet").exists()


def test_notebook_plays_user_agent_after_gateway_starts(build_script, gateway, kaggle_variables):
    handle_request = gateway.handle
    gateway.handle = lambda request: (
        Reply(404) if len(gateway.requests) < 2 else handle_request(request)
    )
    code = build_script("--agent=mine.py:ConstantAgent", "--max-actions=20")
    wait_for_output(start_script(code, kaggle_variables, gateway))
    games = get_scored_games(gateway)
    assert (games[WALK]["levels_completed"], games[WALK]["actions"]) == (3, 12)
    assert (games[MAZE]["levels_completed"], games[MAZE]["actions"]) == (2, 20)


def test_notebook_passes_agent_options(build_script, gateway, kaggle_variables):
    code = build_script("--agent=mine.py:ConstantAgent", "--agent-option=key=3", "--max-actions=2")
    wait_for_output(start_script(code, kaggle_variables, gateway))
    assert set(gateway.commands) == {"ACTION3"}


@pytest.mark.parametrize(
    ("agent", "time_limit", "expected_levels"), [("HangingAgent", 12, 0), ("ExitingAgent", 99, 1)]
)
def test_notebook_closes_scorecard_after_agent_failure(
    build_script, gateway, agent, time_limit, expected_levels
):
    code = build_script(f"--agent=mine.py:{agent}", f"--time-limit={time_limit}")
    output = wait_for_output(start_script(code, {}, gateway))
    levels = [game["levels_completed"] for game in get_scored_games(gateway).values()]
    assert max(levels, default=0) == expected_levels
    assert "Scorecard closed" in output


def test_notebook_closes_scorecard_on_interrupt(build_script, gateway):
    is_playing, handle_request = threading.Event(), gateway.handle
    gateway.handle = lambda request: (
        (request.command and is_playing.set()) or handle_request(request)
    )
    process = start_script(build_script("--agent=mine:ConstantAgent"), {}, gateway)
    assert is_playing.wait(60)
    process.send_signal(signal.SIGINT)
    assert "Scorecard closed" in wait_for_output(process)
    assert get_scored_games(gateway)


def test_saving_tests_agent_and_writes_placeholder_despite_failed_pip(
    build_script, kaggle_variables
):
    Path("wheels").mkdir()
    Path(kaggle_variables["PYTHONPATH"], "pip.py").write_text("raise SystemExit(1)")
    code = build_script().replace(WHEELS_DIRECTORY, "wheels")
    output = wait_for_output(start_script(code, kaggle_variables))
    assert "pip could not install" in output
    assert "100 actions" in output
    columns = json.loads(Path("submission.parquet").read_text())
    assert list(columns) == ["row_id", "game_id", "end_of_game", "score"]


def test_saving_fails_on_missing_dependency(cli, kaggle_variables):
    Path("it's {mine}.py").write_text("import networkx\nfrom arc_explorer import RandomAgent")
    outcome = cli("kaggle", "--agent", "it's {mine}.py:RandomAgent")
    assert "networkx is not packed, as it exceeds" in outcome.err
    process = start_script(read_script(), kaggle_variables)
    assert "ModuleNotFoundError: networkx" in wait_for_output(process, expected_status=1)
    assert not Path("submission.parquet").exists()


def test_rehearsal_serves_copies_of_games(games_dir, tmp_path, monkeypatch):
    pytest.importorskip("arc_agi")
    monkeypatch.chdir(tmp_path)
    command = [sys.executable, Path(__file__).parents[1] / "main.py", "kaggle"]
    arguments = ["--rehearse", games_dir / "maze", "--games=5", "--max-actions=10", "--jobs=1"]
    output = subprocess.check_output([*command, *arguments], text=True)
    assert len(re.findall(r"mazec\d+-rehearsal: .* 10 actions", output)) == 5, output
    assert re.search(r"Scorecard closed: .* 5 games, .* peak memory 0\.\d+ GB", output)
    assert list(tmp_path.iterdir()) == []


def test_wait_for_games_retries_any_response(stub_server, monkeypatch):
    monkeypatch.setattr(gateway_module, "POLL_INTERVAL_SECONDS", 0.001)
    responses = [Reply(status) for status in (302, 400, 401, 403, 404, 429, 500, 503)]
    responses += [None, Reply(200, b"<html>"), Reply(200, {"status": "starting"}), Reply(200, [])]
    responses.append(Reply(200, [{"game_id": WALK}]))
    stub_server.handle = lambda request: responses.pop(0)
    games = gateway_module.wait_for_games(Client(stub_server.url), math.inf, threading.Event())
    assert [game.game_id for game in games] == [WALK]


@pytest.mark.parametrize("is_stopped", [False, True])
def test_wait_for_games_reports_last_failure_at_deadline_or_stop(stub_server, is_stopped):
    stub_server.handle = lambda request: Reply(404)
    stop = threading.Event()
    if is_stopped:
        stop.set()
    with pytest.raises(GameError, match=r"did not become ready.*404"):
        gateway_module.wait_for_games(Client(stub_server.url), math.inf if is_stopped else 0, stop)
