"""Fixtures shared by all tests: an isolated environment, games, loopback servers and the CLI."""

import logging
import os
import signal
from contextlib import ExitStack
from dataclasses import dataclass
from unittest import mock

import pytest
from helpers import ANIMATED_GAME, CRASHING_GAME, KEY, MAZE, WALK, Proxy, run_server, write_game
from hypothesis import settings

from arc_explorer.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores SIGINT, which the processes that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Likewise for SIGHUP under nohup. A handler, unlike SIG_IGN, is not inherited.
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

CLEARED_VARIABLES = (
    "ARC_BASE_URL",
    "DEBUG",
    "ENVIRONMENTS_DIR",
    "HOST",
    "ONLY_RESET_LEVELS",
    "PORT",
    "RECORDINGS_DIR",
    "SCHEME",
)


@pytest.fixture(autouse=True)
def isolated_environment():
    """Hide the developer's key and server, and keep this project and the toolkit offline."""
    with mock.patch.dict(os.environ, ARC_API_KEY="", OPERATION_MODE="offline"):
        for name in CLEARED_VARIABLES:
            os.environ.pop(name, None)
        yield


@pytest.fixture(scope="session")
def engine():
    return pytest.importorskip("arcengine", reason="games directories need Python 3.12")


@pytest.fixture(scope="session")
def games_dir(tmp_path_factory, engine):
    """A games directory with four of the games in ``small_games.py``."""
    root = tmp_path_factory.mktemp("games")
    for game_id in (WALK, MAZE, ANIMATED_GAME, CRASHING_GAME):
        write_game(root, game_id, baseline_actions=[4, 4, 6])
    return root


@pytest.fixture(scope="session")
def toolkit():
    """The ``arc_agi`` module, with its logging disabled."""
    with mock.patch.dict(os.environ):  # importing the toolkit loads .env
        module = pytest.importorskip("arc_agi", reason="the toolkit needs Python 3.12")
    for name in ("werkzeug", "toolkit", "arc_agi.scorecard"):
        logging.getLogger(name).disabled = True
    return module


@pytest.fixture(scope="session")
def create_arcade(toolkit, tmp_path_factory):
    """A function that returns the toolkit's offline ``Arcade`` for a games directory."""
    recordings_dir = tmp_path_factory.mktemp("toolkit-recordings")

    def create_offline_arcade(directory):
        with mock.patch.dict(os.environ, OPERATION_MODE="offline"):
            return toolkit.Arcade(
                operation_mode=toolkit.OperationMode.OFFLINE,
                environments_dir=str(directory),
                recordings_dir=str(recordings_dir),
                logger=logging.getLogger("toolkit"),
            )

    return create_offline_arcade


@pytest.fixture
def toolkit_server(create_arcade, games_dir):
    """A function that starts the toolkit's server, offline on loopback, and returns its URL."""
    from arc_agi.server import create_app
    from werkzeug.serving import make_server

    with ExitStack() as servers:

        def start_server(*, competition=False, directory=games_dir):
            app, _ = create_app(create_arcade(directory), competition_mode=competition)
            server = make_server("127.0.0.1", 0, app, threaded=True)
            return servers.enter_context(run_server(server))

        yield start_server


@pytest.fixture
def stub_server():
    """A server that responds with its ``handle`` function. The CLI is configured to use it."""
    server = Proxy()
    with run_server(server):
        os.environ.update(ARC_API_KEY=KEY, ARC_BASE_URL=server.url, OPERATION_MODE="")
        yield server


@pytest.fixture
def proxy(toolkit_server, stub_server):
    """The stub server, forwarding to a toolkit server in normal mode."""
    stub_server.upstream = toolkit_server()
    return stub_server


@dataclass
class CommandResult:
    status: int
    out: str
    err: str

    def fails_with(self, *substrings):
        """Return whether the status is 1 and stderr is one line containing all ``substrings``."""
        is_one_line = len(self.err.splitlines()) == 1
        return self.status == 1 and is_one_line and all(text in self.err for text in substrings)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """A function that runs the CLI in this process, in an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        status = main([str(argument) for argument in arguments])
        return CommandResult(status, *capsys.readouterr())

    return run_command
