"""Locates Node.js and the npm package, and exchanges requests with ``server.js``."""

import json
import os
import shutil
import subprocess
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from game.types import GameError

PACKAGE_VERSION = "6.0.0-alpha.2"
CPU_TIMEOUT_SECONDS = 20.0
_INSTALL_COMMAND = f"npm install puzzlescript@{PACKAGE_VERSION}"
_HEAP_LIMIT_FLAG = "--max-old-space-size=1024"  # in MB; rule matches can grow exponentially
_SERVER_SCRIPT = Path(__file__).with_name("server.js")


class EngineError(GameError):
    """The PuzzleScript engine rejected a game, failed in it or timed out."""


def find_node() -> str:
    """Return the path of the Node.js executable, or raise GameError with what to install."""
    executable = shutil.which("node")
    if executable is None:
        raise GameError(
            "PuzzleScript games need Node.js: install it from nodejs.org, "
            f"then run `{_INSTALL_COMMAND}`"
        )
    return executable


def find_package(preferred_directory: Path | None = None) -> Path:
    """Return the directory of the npm package, or raise GameError with what to install.

    The search order is ``preferred_directory``, ``node_modules`` in the working directory and
    its parents, ``NODE_PATH``, and the target of ``npm install --global``.
    """
    node_directory = Path(find_node()).parent
    prefixes = [node_directory.parent, Path("/usr/local")]
    module_directories = [
        *(directory / "node_modules" for directory in (Path.cwd(), *Path.cwd().parents)),
        *(Path(entry) for entry in os.environ.get("NODE_PATH", "").split(os.pathsep) if entry),
        *(prefix / "lib" / "node_modules" for prefix in prefixes),
    ]
    candidates = [preferred_directory, *(path / "puzzlescript" for path in module_directories)]
    for directory in filter(None, candidates):
        if _read_package_version(directory) == PACKAGE_VERSION:
            return directory.resolve()
    raise GameError(
        f"PuzzleScript games need the npm package puzzlescript: run `{_INSTALL_COMMAND}` "
        "in the working directory, or set NODE_PATH to the node_modules that contains it"
    )


def _read_package_version(directory: Path) -> object:
    path = directory / "package.json"
    return json.loads(path.read_bytes()).get("version") if path.is_file() else None


class NodeProcess:
    """One Node.js process running ``server.js``. Not thread-safe.

    The process ends on ``close``, when this object is garbage-collected, when the Python process
    ends for any reason, and when a request takes more than ``CPU_TIMEOUT_SECONDS``.
    """

    def __init__(self, package_directory: Path) -> None:
        self._process = subprocess.Popen(
            [
                find_node(),
                _HEAP_LIMIT_FLAG,
                _SERVER_SCRIPT,
                package_directory,
                str(CPU_TIMEOUT_SECONDS),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for Python, which may finish the current action
        )
        self._owner_pid = os.getpid()
        self._finalizer = weakref.finalize(self, _stop_process, self._process, self._owner_pid)

    @property
    def is_usable(self) -> bool:
        """False after ``close``, and in a forked child, which must not share the pipes."""
        return self._finalizer.alive and self._owner_pid == os.getpid()

    def close(self) -> None:
        """End the process and wait for it."""
        self._finalizer()

    def send_request(self, command: str, *arguments: object) -> Any:
        """Return the result of ``command``. Raises EngineError if the engine fails."""
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        try:
            with suppress(BrokenPipeError):  # reported below, as a missing reply
                stdin.write(json.dumps([command, *arguments]).encode() + b"\n")
                stdin.flush()
            line = stdout.readline()
            if not line.endswith(b"\n"):
                raise EngineError(f"Node.js exited with status {self._process.wait()}")
        except BaseException:
            self.close()  # an unread reply would be taken for that of the next request
            raise
        reply = json.loads(line)
        if reply.get("fatal"):
            self.close()
        if "error" in reply:
            raise EngineError(reply["error"].strip().partition("\n")[0][:200])
        return reply["result"]


def _stop_process(process: subprocess.Popen[bytes], owner_pid: int) -> None:
    if os.getpid() == owner_pid:
        with suppress(BrokenPipeError), process:
            process.kill()
