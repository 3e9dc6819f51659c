"""Runs and times the command line, and serves games on loopback for its remote play."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arc_explorer import GameError

MAIN_SCRIPT = Path(__file__).parents[1] / "main.py"
_SERVER_SOURCE = """
import sys
from arc_agi import Arcade, OperationMode
arcade = Arcade(operation_mode=OperationMode.OFFLINE, environments_dir=sys.argv[1])
arcade.listen_and_serve(host="127.0.0.1", port=int(sys.argv[2]))
"""
_SERVER_VARIABLES = {
    "OPERATION_MODE": "offline",
    "ONLY_RESET_LEVELS": "true",
    "PYTHONPATH": str(MAIN_SCRIPT.parent),  # imported PuzzleScript games need arc_explorer
}
_SERVER_START_TIMEOUT_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Timing:
    """A command's wall time and CPU time, in seconds.

    ``cpu`` omits worker processes, whose parent is a fork server: it needs ``play --jobs=0``.
    """

    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s"


def get_children_cpu_time() -> float:
    """Return the CPU seconds of all child processes that have ended."""
    times = os.times()
    return times.children_user + times.children_system


@dataclass(frozen=True, slots=True)
class CommandRunner:
    """Runs ``main.py`` in ``working_directory``, without the user's API key and recordings."""

    working_directory: Path

    def get_environment(self) -> dict[str, str]:
        """Return the environment variables of a command."""
        return {**os.environ, "ARC_API_KEY": "", "RECORDINGS_DIR": "recordings"}

    def time_command(self, *arguments: object, **variables: str) -> Timing:
        """Run ``main.py`` with extra environment ``variables``. Raises GameError if it fails."""
        start_cpu, start_wall = get_children_cpu_time(), time.perf_counter()
        process = subprocess.run(
            [sys.executable, MAIN_SCRIPT, *map(str, arguments)],
            cwd=self.working_directory,
            env=self.get_environment() | variables,
            capture_output=True,
            text=True,
        )
        if process.returncode:
            command = " ".join(map(str, arguments))
            raise GameError(f"main.py {command} failed: {process.stderr or process.stdout}")
        return Timing(time.perf_counter() - start_wall, get_children_cpu_time() - start_cpu)

    def time_play(self, *arguments: object, **variables: str) -> tuple[Timing, list[Any]]:
        """Run ``play``, and return its timing and each game's result."""
        timing = self.time_command(*arguments, "--json=play.json", **variables)
        return timing, self.read_json("play.json")["games"]

    def read_json(self, relative_path: str) -> Any:
        return json.loads((self.working_directory / relative_path).read_bytes())

    def get_file_size(self, relative_path: str) -> int:
        return (self.working_directory / relative_path).stat().st_size

    @contextmanager
    def run_toolkit_server(self, games_dir: Path) -> Iterator[str]:
        """Yield the URL of an ``arc-agi`` toolkit server, offline and on loopback."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        with subprocess.Popen(
            [sys.executable, "-c", _SERVER_SOURCE, games_dir, str(port)],
            cwd=self.working_directory,
            env=os.environ | _SERVER_VARIABLES,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as server:
            try:
                _wait_until_listening(server, port)
                yield f"http://127.0.0.1:{port}"
            finally:
                server.kill()


def _wait_until_listening(server: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + _SERVER_START_TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise GameError("the arc-agi toolkit's server did not start; it needs Python 3.12")
