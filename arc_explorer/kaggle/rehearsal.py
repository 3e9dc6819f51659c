"""Runs a notebook's code against the official toolkit's server, in competition mode."""

import importlib.util
import json
import logging
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread
from typing import Any

from arc_explorer.kaggle.notebook import extract_script
from game import GameError, find_games, get_short_name
from game.directory import METADATA


def run_rehearsal(notebook: dict[str, Any], games_dir: Path, game_count: int) -> int:
    """Run ``notebook`` on ``game_count`` copies of the games in ``games_dir``, taken in rotation.

    Returns the notebook's exit status.
    """
    if importlib.util.find_spec("arc_agi") is None:
        raise GameError(
            "a rehearsal needs the arc-agi toolkit and Python 3.12: pip install arc-agi"
        )
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        _copy_games(games_dir, game_count, directory / "games")
        (directory / "notebook.py").write_text(extract_script(notebook), encoding="utf-8")
        with _run_gateway(directory) as url:
            variables = {"KAGGLE_IS_COMPETITION_RERUN": "1", "ARC_EXPLORER_GATEWAY": url}
            command = [sys.executable, "notebook.py"]
            return subprocess.run(command, cwd=directory, env=os.environ | variables).returncode


def _copy_games(games_dir: Path, game_count: int, output_directory: Path) -> None:
    for index, file in zip(range(game_count), cycle(find_games(games_dir))):
        directory = output_directory / str(index)
        shutil.copytree(file.source.parent, directory, copy_function=shutil.copyfile)
        metadata = {
            "game_id": f"{get_short_name(file.info.game_id)}c{index:03}-rehearsal",
            "class_name": file.class_name,
            "baseline_actions": file.info.baseline_actions,
        }
        (directory / METADATA).write_text(json.dumps(metadata), encoding="utf-8")


@contextmanager
def _run_gateway(directory: Path) -> Iterator[str]:
    """Serve ``directory / "games"`` from a child process, and yield its URL."""
    context = multiprocessing.get_context("spawn")
    connection, server_connection = context.Pipe()
    server = context.Process(target=_serve_games, args=(directory, server_connection), daemon=True)
    server.start()
    server_connection.close()
    try:
        try:
            port = connection.recv()
        except EOFError:
            raise GameError("the toolkit's server did not start") from None
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.join()


def _serve_games(directory: Path, connection: Connection) -> None:
    """Serve offline and on loopback only, unlike the toolkit's defaults, until the parent exits."""
    os.chdir(directory)  # the toolkit would read the user's .env
    os.environ.update(OPERATION_MODE="offline", ARC_API_KEY="", ONLY_RESET_LEVELS="")
    logging.disable(logging.WARNING)
    toolkit: Any = importlib.import_module("arc_agi")
    arcade = toolkit.Arcade(
        operation_mode=toolkit.OperationMode.OFFLINE, environments_dir=str(directory / "games")
    )
    app, _ = importlib.import_module("arc_agi.server").create_app(arcade, competition_mode=True)
    serving = importlib.import_module("werkzeug.serving")
    server = serving.make_server("127.0.0.1", 0, app, threaded=True)
    Thread(target=server.serve_forever, daemon=True).start()
    connection.send(server.port)
    connection.poll(None)
