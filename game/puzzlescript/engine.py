"""A game's transition function, computed by Node.js and memoised."""

import threading
import weakref
from collections import OrderedDict
from pathlib import Path
from typing import Any, NamedTuple, Self

from game.puzzlescript.definition import decode_definition
from game.puzzlescript.node import NodeProcess, find_package
from game.puzzlescript.rendering import Renderer

MAX_ANIMATION_FRAMES = 20
MAX_CACHED_TURNS = 50_000


class Turn(NamedTuple):
    """The result of one action. ``boards`` is its animation, ending on the final board."""

    boards: tuple[str, ...]
    won: bool
    restarted: bool
    checkpoint: str | None


class Engine:
    """What all concurrent plays of one game share: definition, renderer, process and cache.

    It holds no state of a play, so a deep copy of a play refers to the same instance. The
    process starts at the first turn and ends when the last play is garbage-collected.
    """

    def __init__(self, definition_text: bytes) -> None:
        definition, preferred_directory = decode_definition(definition_text)
        self.definition = definition
        self.renderer = Renderer(
            definition.sprites, definition.background_colour, definition.bar_colour
        )
        self._package_directory = find_package(preferred_directory)
        self._process: NodeProcess | None = None
        self._turns: OrderedDict[tuple[int, str, int], Turn] = OrderedDict()
        self._lock = threading.Lock()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def play_turn(self, level_index: int, board: str, action_id: int) -> Turn:
        """Return the result of ``action_id`` on ``board``, in the source's ``level_index``."""
        key = (level_index, board, action_id)
        with self._lock:
            if key in self._turns:
                self._turns.move_to_end(key)
                return self._turns[key]
            reply = self._ensure_process().send_request("step", *key)
            *animation, final_board = reply.pop("boards")
            turn = Turn((*animation[: MAX_ANIMATION_FRAMES - 1], final_board), **reply)
            self._turns[key] = turn
            if len(self._turns) > MAX_CACHED_TURNS:
                self._turns.popitem(last=False)
            return turn

    def _ensure_process(self) -> NodeProcess:
        if self._process is None or not self._process.is_usable:
            process = NodeProcess(self._package_directory)
            process.send_request("load", self.definition.source, self.definition.syntax_tree)
            self._process = process
        return self._process


_engines: weakref.WeakValueDictionary[bytes, Engine] = weakref.WeakValueDictionary()


def load_engine(definition_path: Path) -> Engine:
    """Return the engine for the game in ``definition_path``, shared with its other open plays."""
    text = definition_path.read_bytes()
    return _engines.get(text) or _engines.setdefault(text, Engine(text))
