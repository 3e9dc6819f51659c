"""The command line against the toolkit server, and ``download`` against a stub server."""

import gzip
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from helpers import CRASHING_GAME, GAME_SOURCE, KEY, MAZE, WALK, Reply, lose_request, write_game

from arc_explorer.cli import setup
from game import Recording, find_games

MAIN = Path(__file__).parents[1] / "main.py"
PLAY = ("-a", "random", "--max-actions", "40", "--json", "out.json", "--retry-for", "0.01")
AGENT_SOURCE = """
from arc_explorer import Action

class RightAgent:
    def __init__(self, seed): ...
    def act(self, observation): return Action(0 if observation.state == "GAME_OVER" else 4)
"""


def read_game_results(path="out.json"):
    return {game["game_id"]: game for game in json.loads(Path(path).read_text())["games"]}


def read_saved_scorecard():
    [path] = Path("recordings").glob("scorecard-*.json")
    return json.loads(path.read_text())


@pytest.mark.parametrize("mode", [(), ("--competition",)])
def test_remote_run_equals_scorecard_and_replays(cli, proxy, games_dir, mode):
    Path("mine.py").write_text(AGENT_SOURCE)
    result = cli(*PLAY, "-a", "mine.py:RightAgent", "-g", "WALK, maze", "-t", "one,two", *mode)
    assert (result.status, result.err) == (0, "")
    assert proxy.url in result.out.splitlines()[0] and "40 actions" in result.out
    assert "server counted" not in result.out
    card = read_saved_scorecard()["scorecard"]
    assert f"{proxy.url}/scorecards/{card['card_id']}" in result.out
    assert card["tags"][:2] == ["one", "two"]
    server_entries = {entry["id"]: entry for entry in card["environments"]}
    local_results = {
        game_id: (game["actions"], game["score"]) for game_id, game in read_game_results().items()
    }
    assert local_results == {WALK: (12, 100), MAZE: (40, 50)}
    for game_id, game in read_game_results().items():
        assert game["actions"] == server_entries[game_id]["actions"]
        assert game["score"] == server_entries[game_id]["score"]
        guids = {step.guid for step in Recording(game["recording"])}
        assert guids == {server_entries[game_id]["runs"][0]["guid"]}
        assert cli("replay", game["recording"], "--games-dir", games_dir).status == 0


def test_failing_game_does_not_stop_other_games(cli, proxy):
    result = cli(*PLAY, "-g", "boom,maze")
    assert result.status == 1 and f"{CRASHING_GAME} crashed" in result.err.splitlines()[-1]
    assert (
        read_game_results()[CRASHING_GAME]["stopped"],
        read_game_results()[MAZE]["actions"],
    ) == ("error", 40)


def test_failed_close_keeps_local_counts(cli, proxy):
    proxy.handle = lambda r: (
        Reply(503, b"<b>down</b>") if "close" in r.path else r.forward_upstream()
    )
    result = cli(*PLAY, "-g", "maze")
    assert result.fails_with("closing the scorecard failed", "down", "scorecard-")
    assert (
        read_saved_scorecard()["games"][0]["actions"] == read_game_results()[MAZE]["actions"] == 40
    )


def test_server_count_overrides_unknown_command(cli, proxy):
    proxy.inject_faults({1: lose_request})
    result = cli(*PLAY, "-g", "maze", "--competition")
    assert "the server counted 39 actions, not our 40" in result.out
    assert read_game_results()[MAZE]["actions"] == 39


def test_key_is_redacted_even_if_server_echoes_it(cli, proxy, tmp_path):
    def echo_key(request):
        if len(proxy.commands) == 5 and request.command:
            request.headers["X-API-Key"] += "-changed"
        reply = request.forward_upstream()
        if "close" in request.path:
            reply.body = reply.parse_json() | {"api_key": KEY, "opaque": {"by": [KEY]}}
        return reply

    proxy.handle = echo_key
    os.environ["DEBUG"] = "True"
    result = cli(*PLAY, "-g", "maze")
    assert "does not match API key [key]" in result.err
    texts = [path.read_text() for path in tmp_path.rglob("*.json")]
    texts += [gzip.decompress(path.read_bytes()).decode() for path in tmp_path.rglob("*.gz")]
    assert len(texts) == 3
    assert KEY not in "".join([result.out, result.err, *texts])


def test_server_game_id_cannot_affect_paths(cli, proxy, tmp_path):
    listing = [{"game_id": "../../evil\x1b[2J"}, {"game_id": MAZE}]
    proxy.handle = lambda r: Reply(200, listing) if r.path == "/api/games" else r.forward_upstream()
    result = cli(*PLAY)
    assert result.fails_with("refusing") and "\x1b" not in result.out + result.err
    assert read_game_results()[MAZE]["actions"] == 40
    assert {path.parent for path in tmp_path.parent.rglob("*evil*")} <= {tmp_path / "recordings"}


def test_unknown_game_opens_no_scorecard(cli, proxy):
    assert cli(*PLAY, "-g", "walk,nope").fails_with("'nope'", WALK)
    assert [request.path for request in proxy.requests] == ["/api/games"]


def test_rejected_key_names_variable(cli, stub_server):
    stub_server.handle = lambda _: Reply(401, {"error": "unauthorized"})
    assert cli(*PLAY).fails_with("ARC_API_KEY", "unauthorized")


def test_unreachable_server_is_named(cli, stub_server):
    os.environ["ARC_BASE_URL"] = f"http://127.0.0.1:{stub_server.server_port}"
    stub_server.shutdown()
    stub_server.server_close()
    assert cli(*PLAY).fails_with("cannot reach", stub_server.url)


def test_local_source_flags_override_key(cli, stub_server, games_dir):
    assert "built-in" in cli(*PLAY, "--offline").out
    assert str(games_dir) in cli(*PLAY, "--games-dir", games_dir, "-g", "walk").out
    assert not stub_server.requests


def test_time_limit_interrupts_retry_wait(cli, proxy):
    proxy.inject_faults({3: lambda _: Reply(429, headers={"Retry-After": 1})})
    cli(*PLAY, "-g", "maze", "--max-actions", "9999", "--retry-for", "60", "--time-limit", "0.5")
    assert read_game_results()[MAZE]["stopped"] == "time_limit"
    assert "scorecard" in read_saved_scorecard()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_signal_closes_scorecard_and_keeps_results(proxy, tmp_path, monkeypatch, signal_name):
    monkeypatch.chdir(tmp_path)
    is_playing = threading.Event()
    proxy.inject_faults({5: lambda request: is_playing.set() or request.forward_upstream()})
    command = [sys.executable, MAIN, *PLAY, "-g", "maze", "--max-actions", "99999"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        is_playing.wait(60)
        process.send_signal(getattr(signal, signal_name))
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (130, b"")
    game = read_game_results()[MAZE]
    assert game["stopped"] == "interrupted"
    assert read_saved_scorecard()["scorecard"]["total_actions"] == game["actions"] >= 5
    assert len(list(Recording(game["recording"]))) > game["actions"]


SOURCE = GAME_SOURCE.encode()


@pytest.fixture
def download_routes(stub_server):
    """The hosted service's download routes, as a mutable mapping from path to reply."""
    routes = {"/api/games": Reply(200, [{"game_id": WALK}, {"game_id": MAZE}])}
    for game_id in (WALK, MAZE):
        routes[f"/api/games/{game_id[:4]}"] = Reply(200, {"game_id": game_id, "title": "T"})
        routes[f"/api/games/{game_id}/source"] = Reply(200, SOURCE)
    stub_server.handle = lambda request: routes.get(request.path, Reply(404))
    return routes


def test_download_saves_standard_layout_once(cli, download_routes):
    assert cli("download").status == 0
    game_files = find_games(Path("environment_files"))
    assert [game.source.relative_to(Path.cwd()).as_posix() for game in game_files] == [
        "environment_files/maze/0002/maze.py",
        "environment_files/walk/0001/walk.py",
    ]
    assert game_files[0].source.read_bytes() == SOURCE
    game_files[0].source.write_text("# edited")
    game_files[1].source.unlink()
    assert cli("download").out.count("already") == 1
    assert [game.source.read_bytes() for game in game_files] == [b"# edited", SOURCE]


def test_downloaded_game_is_playable(cli, download_routes, games_dir):
    cli("download", "-g", "maze", "--games-dir", "mine")
    assert cli(*PLAY, "--games-dir", "mine").status == 0
    assert read_game_results().keys() == {MAZE}


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        (f"{WALK}/source", Reply(200, SOURCE[:900], {"Content-Length": len(SOURCE)})),
        (f"{WALK}/source", Reply(200, b"<html>Sign in</html>")),
        (f"{WALK}/source", Reply(200, b"")),
        (f"{WALK}/source", Reply(403)),
        ("walk", Reply(200, {"game_id": "walk-../../evil"})),
        ("walk", Reply(200, {"game_id": WALK, "class_name": "../Evil"})),
        ("walk", Reply(200, [])),
    ],
)
def test_failed_download_leaves_no_files(cli, download_routes, tmp_path, path, reply):
    download_routes[f"/api/games/{path}"] = reply
    assert cli("download", "--games-dir", "a/b", "--retry-for", "0.01").fails_with(WALK)
    remaining_names = {path.name for path in tmp_path.rglob("*")}
    assert remaining_names == {"a", "b", "maze", "0002", "maze.py", "metadata.json"}


def test_download_requires_key(cli):
    assert cli("download").fails_with("ARC_API_KEY")


@pytest.mark.parametrize("command", [PLAY, ("download",)])
def test_server_is_named_before_first_request(cli, stub_server, capsys, command):
    outputs = []
    stub_server.handle = lambda _: outputs.append(capsys.readouterr().out) or Reply(401)
    cli(*command)
    assert stub_server.url in outputs[0]


def test_offline_mode_plays_environments_dir_without_requests(cli, stub_server, games_dir):
    os.environ.update(OPERATION_MODE="offline", ENVIRONMENTS_DIR=str(games_dir))
    assert cli(*PLAY, "-g", "maze").status == 0
    assert cli("download").fails_with("OPERATION_MODE")
    assert read_game_results().keys() == {MAZE} and not stub_server.requests


def test_competition_mode_opens_competition_scorecard(cli, proxy):
    os.environ["OPERATION_MODE"] = "competition"
    assert cli(*PLAY, "-g", "maze").status == 0
    assert proxy.requests[1].body["competition_mode"] is True


def test_normal_mode_downloads_games_and_plays_locally(cli, stub_server, download_routes, engine):
    os.environ.update(OPERATION_MODE="normal", ENVIRONMENTS_DIR="mine")
    write_game("mine", "film-1")
    assert cli(*PLAY, "-g", "maze,film").status == 0
    assert read_game_results().keys() == {MAZE, "film-1"}
    assert all(request.path.startswith("/api/games") for request in stub_server.requests)
    download_routes.clear()
    result = cli(*PLAY, "-g", "maze")
    assert result.status == 0 and "cannot list games" in result.err


def test_download_defaults_to_environments_dir(cli, download_routes):
    os.environ["ENVIRONMENTS_DIR"] = "mine"
    assert cli("download").status == 0 and len(find_games("mine")) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("is_ignored", [False, True])
def test_stop_on_signal_handles_sighup_unless_ignored(is_ignored):
    stop = threading.Event()
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN if is_ignored else lambda *_: None)
    try:
        with setup.stop_on_signal(stop):
            signal.raise_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, previous)
    assert stop.is_set() is not is_ignored
