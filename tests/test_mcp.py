"""The MCP server, end to end with the SDK's client, and its host with a fake clock."""

import asyncio
import base64
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from helpers import GAME_SOURCE, KEY, MAZE, WALK, Reply, write_game

from arc_explorer import Client, GameError, Recording, Scorecard, list_games, local_games
from arc_explorer.mcp_server.host import GameHost, HostOptions, RemoteSource

mcp = pytest.importorskip("mcp", reason="needs the mcp extra")

COMMAND = [sys.executable, str(Path(__file__).parents[1] / "main.py"), "mcp"]
COMMON_TOOLS = {"list_games", "start_game", "get_frame", "send_actions", "run_agent", "end_game"}
NOISY_SOURCE = f"""{GAME_SOURCE}
import atexit, os, sys
print("noise from print")
sys.__stdout__.write("noise from the original stream\\n")
os.write(1, b"noise from the descriptor\\n")
atexit.register(print, "noise at exit")
"""


async def call_tool(client, name, /, *, is_error=False, **arguments):
    """Return the text of a tool's result."""
    result = await client.call_tool(name, arguments)
    text = "\n".join(item.text for item in result.content if item.type == "text")
    assert result.is_error == is_error, text
    return text


def run_scenario(scenario, server):
    async def run_client():
        async with mcp.Client(server) as client:
            await scenario(client)

    asyncio.run(run_client())


def make_server_parameters(directory, *flags):
    arguments = [*COMMAND[1:], *map(str, flags)]
    return mcp.StdioServerParameters(
        command=COMMAND[0], args=arguments, env=dict(os.environ), cwd=directory
    )


def run_in_process(scenario, host):
    from arc_explorer.mcp_server.tools import create_server

    with ThreadPoolExecutor(1) as executor:
        run_scenario(scenario, create_server(host, executor.submit))


def start_raw_server(directory, *flags):
    """Return an initialised server process, for tests that control its pipes themselves."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen([*COMMAND, *flags], cwd=directory, text=True, **pipes)
    client_info = {"name": "test", "version": "1"}
    send_message(
        process, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client_info
    )
    assert "result" in json.loads(process.stdout.readline())
    print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=process.stdin)
    return process


def send_message(process, method, **parameters):
    message = {"jsonrpc": "2.0", "id": repr(parameters), "method": method, "params": parameters}
    print(json.dumps(message), file=process.stdin, flush=True)


def call_raw_tool(process, tool, **arguments):
    send_message(process, "tools/call", name=tool, arguments=arguments)
    return json.loads(process.stdout.readline())["result"]


@pytest.fixture
def remote_source(proxy):
    with closing(Client(proxy.url, KEY, rate_limit=0)) as client:
        yield RemoteSource(list_games(client), partial(Scorecard.open, client))


def test_server_plays_and_records_the_built_in_game(tmp_path):
    async def scenario(client):
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names == COMMON_TOOLS | {"save_snapshot", "restore_snapshot"}
        assert (await call_tool(client, "list_games")).startswith("m0r0")
        assert "call start_game" in await call_tool(client, "get_frame", is_error=True)
        _, grid, image = (await client.call_tool("start_game", {"game": "M0R0"})).content
        assert base64.b64decode(image.data).startswith(b"\x89PNG")
        text = await call_tool(client, "send_actions", actions="up sideways", is_error=True)
        assert "nothing was played" in text
        text = await call_tool(client, "send_actions", actions=["up"], reason="why not")
        assert text.startswith("1 up: 2 of 5x5 colour a moved")
        assert grid.text in await call_tool(client, "get_frame", step=0)
        text = await call_tool(
            client, "get_frame", views=["objects", "animation"], crop=[0, 0, 63, 60]
        )
        assert "2 of 5x5 colour a: click" in text and "frame 0: " in text
        text = await call_tool(client, "run_agent", max_actions=400, stop_on_level=True)
        assert "level 1 won" in text and "\nx     0000" in text
        assert "call end_game" in await call_tool(client, "start_game", game="m", is_error=True)
        assert "1 of 6 levels won" in await call_tool(client, "end_game")

    run_scenario(scenario, make_server_parameters(tmp_path, "--json", "results.json"))
    (result,) = json.loads((tmp_path / "results.json").read_text())["games"]
    steps = list(Recording(Path(result["recording"])))
    assert result["score"] > 0 and len(steps) == result["actions"] + 1
    assert steps[1].action.reason == "why not"


def test_server_plays_remotely_and_closes_the_scorecard_on_disconnect(proxy, tmp_path):
    async def scenario(client):
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names == COMMON_TOOLS | {"close_scorecard"}
        assert (await call_tool(client, "list_games")).split() == [MAZE, WALK]
        assert "expires after 15 minutes" in await call_tool(client, "start_game", game="walk")
        for count in (3, 4, 5):
            text = await call_tool(client, "send_actions", actions=f"right*{count}")
        assert "GAME WON" in text
        assert "3 of 3 levels won in 12" in await call_tool(client, "start_game", game="maze")
        assert "Agent actions: 4" in await call_tool(client, "run_agent", max_actions=4)

    flags = ["--game", "walk,maze", "--tags", "model", "--competition"]
    run_scenario(scenario, make_server_parameters(tmp_path, *flags))
    assert proxy.requests[1].body["competition_mode"]
    assert proxy.requests[-1].path == "/api/scorecard/close"
    (path,) = tmp_path.glob("recordings/scorecard-*.json")
    saved = json.loads(path.read_text())
    assert [game["stopped"] for game in saved["games"]] == ["win", "interrupted"]
    assert saved["games"][0]["score"] == 100 and "model" in saved["scorecard"]["tags"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("ending", ["sigterm", "closed pipes"])
def test_server_closes_the_scorecard_while_the_agent_plays(proxy, tmp_path, ending):
    with start_raw_server(tmp_path) as process:
        call_raw_tool(process, "start_game", game="maze")
        send_message(process, "tools/call", name="run_agent", arguments={"max_actions": 4000})
        if ending == "sigterm":
            process.send_signal(signal.SIGTERM)
        else:
            for stream in (process.stdout, process.stderr, process.stdin):
                stream.close()
        assert process.wait(timeout=120) == 0
    assert proxy.requests[-1].path == "/api/scorecard/close"


def test_server_keeps_a_games_output_off_stdout(engine, tmp_path):
    write_game(tmp_path / "games", source=NOISY_SOURCE)
    with start_raw_server(tmp_path, "--games-dir", "games") as process:
        assert not call_raw_tool(process, "start_game", game="walk")["isError"]
        stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stdout, stderr.count("noise")) == (0, "", 4)


def test_tools_hide_an_error_that_quotes_the_source(engine, tmp_path, caplog):
    async def scenario(client):
        text = await call_tool(client, "start_game", game="walk", is_error=True)
        assert "cannot be started" in text and "winning_move" not in text

    write_game(tmp_path, source="winning_move\n")
    run_in_process(scenario, GameHost(local_games(tmp_path), HostOptions(recordings_dir=tmp_path)))
    assert "winning_move" in caplog.text


def test_snapshot_tools_restore_a_state_and_remove_the_score(tmp_path):
    async def scenario(client):
        await call_tool(client, "start_game", game="m0r0")
        await call_tool(client, "save_snapshot", name="start")
        await call_tool(client, "send_actions", actions="up*2")
        assert "['start']" in await call_tool(client, "restore_snapshot", name="x", is_error=True)
        assert "Restored step 0" in await call_tool(client, "restore_snapshot", name="start")
        assert "2 actions, no score (unscored)" in await call_tool(client, "end_game")

    options = HostOptions(recordings_dir=tmp_path, record=False)
    run_in_process(scenario, GameHost(local_games(), options))
    assert not list(tmp_path.iterdir())


def test_tools_warn_before_an_idle_scorecard_expires(remote_source, tmp_path, caplog):
    minutes = 0
    host = GameHost(remote_source, HostOptions(recordings_dir=tmp_path), clock=lambda: 60 * minutes)

    async def scenario(client):
        nonlocal minutes
        await call_tool(client, "start_game", game="walk")
        minutes = 9
        assert "WARNING" not in await call_tool(client, "get_frame")
        minutes = 11
        assert "expires within 4 min" in await call_tool(client, "get_frame")
        host.log_idle_warning()
        host.log_idle_warning()
        assert "WARNING" not in await call_tool(client, "send_actions", actions="right")
        assert "is closed" in await call_tool(client, "close_scorecard")

    run_in_process(scenario, host)
    assert caplog.text.count("idle for 11 minutes") == 1


def test_host_allows_one_play_of_a_game_per_scorecard(remote_source, tmp_path):
    host = GameHost(remote_source, HostOptions(recordings_dir=tmp_path))
    host.start_game("walk")
    host.end_game()
    with pytest.raises(GameError, match="call close_scorecard first"):
        host.start_game("walk")
    host.close_scorecard()
    host.start_game("walk")
    host.close()
    assert len(list(tmp_path.glob("scorecard-*.json"))) == len(host.results) == 2


def test_host_keeps_its_counts_if_closing_the_scorecard_fails(remote_source, proxy, tmp_path):
    host = GameHost(remote_source, HostOptions(recordings_dir=tmp_path))
    host.start_game("walk")
    host.get_controller().send_actions("right*3")
    proxy.handle = lambda request: Reply(404)
    with pytest.raises(GameError, match="closing the scorecard failed"):
        host.close()
    (path,) = tmp_path.glob("scorecard-*.json")
    assert json.loads(path.read_text())["games"][0]["level_actions"] == [3]


def test_host_rejects_an_ambiguous_or_unknown_game(games_dir, tmp_path):
    host = GameHost(local_games(games_dir), HostOptions(recordings_dir=tmp_path))
    with pytest.raises(GameError, match="ambiguous"):
        host.start_game("")
    with pytest.raises(GameError, match="no game starts with 'chess'"):
        host.start_game("chess")


def test_command_names_the_missing_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert cli("mcp").fails_with("--extra mcp")
