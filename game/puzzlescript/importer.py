"""Converts one PuzzleScript source file into a game of the official format."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from game.directory import METADATA
from game.puzzlescript.colours import map_colours, select_bar_colour
from game.puzzlescript.definition import (
    DEFINITION_FILE,
    GameDefinition,
    LevelDefinition,
    encode_definition,
)
from game.puzzlescript.manifest import ManifestEntry
from game.puzzlescript.node import EngineError, NodeProcess
from game.puzzlescript.rendering import CELL_SIZE, MAX_CELLS_PER_SIDE, TRANSPARENT
from game.types import DOWN, INTERACT, LEFT, RIGHT, UP, GameError

DEFAULT_ACTION_LIMIT = 256
SOURCE_SUFFIXES = (".txt", ".pzl", ".ps", ".puzzlescript")
_CLASS_NAME = "ImportedGame"
_MODULE_FILE = f"{_CLASS_NAME.lower()}.py"
_MODULE_TEMPLATE = f'''"""Written by import-puzzlescript. The game is in {DEFINITION_FILE}."""

from pathlib import Path

from arc_explorer.puzzlescript import PuzzleScriptGame


class {_CLASS_NAME}(PuzzleScriptGame):
    # The arc-agi toolkit runs this file without __file__.
    directory = Path(globals().get("__file__", {{module_path!a}})).parent
'''


class RejectedGameError(GameError):
    """A game cannot be imported. The message starts with the category of the reason."""


@dataclass(frozen=True, slots=True)
class ImportedGame:
    """The id of an imported game, and how many levels were kept and omitted as too large."""

    game_id: str
    level_count: int
    oversized_level_count: int


def list_source_entries(source_directory: Path) -> list[ManifestEntry]:
    """Return an entry per source file in ``source_directory``, with an id from its file name."""
    entries: dict[str, ManifestEntry] = {}
    for path in sorted(source_directory.iterdir()):
        if path.suffix.lower() in SOURCE_SUFFIXES and path.is_file() and path.name[0] != ".":
            name = "_".join(re.findall(r"[a-z0-9]+", path.stem.lower()))[:48] or "game"
            if name in entries:
                name += "_" + _compute_digest(ascii(path.name))
            entries[name] = ManifestEntry(name, path.name)
    return list(entries.values())


@dataclass(frozen=True, slots=True)
class Importer:
    """Imports games from ``source_directory``. ``palette`` has one RGB row per frame colour."""

    source_directory: Path
    output_directory: Path
    package_directory: Path
    palette: NDArray[np.uint8]

    def import_game(self, entry: ManifestEntry) -> ImportedGame:
        """Write ``entry`` to its own subdirectory. Raises RejectedGameError with the reason."""
        game_directory = self.output_directory / entry.id
        if game_directory.exists() and not (game_directory / DEFINITION_FILE).is_file():
            raise RejectedGameError(f"name conflict: {game_directory} is not an imported game")
        source = self._read_source(entry.file)
        with closing(NodeProcess(self.package_directory)) as process:
            with _reject_on_engine_error("does not parse"):
                syntax_tree = process.send_request("parse", source)
                process.send_request("load", source, syntax_tree)
                description = process.send_request("describe", syntax_tree)
            with _reject_on_engine_error("does not run"):
                definition = self._build_definition(
                    entry, source, syntax_tree, description, process
                )
        game_id = f"{entry.id}-{_compute_digest(encode_definition(definition))}"
        metadata = {
            "game_id": game_id,
            "title": description["title"],
            "author": description["author"],
            "class_name": _CLASS_NAME,
            "tags": ["keyboard"],
        }
        module_path = str(game_directory.resolve() / _MODULE_FILE)
        files = {
            DEFINITION_FILE: encode_definition(definition, self.package_directory),
            _MODULE_FILE: _MODULE_TEMPLATE.format(module_path=module_path),
            METADATA: json.dumps(metadata, indent=2) + "\n",
        }
        _write_files(game_directory, files)
        level_count = len(definition.levels)
        total_count = len(entry.levels or [*filter(None, description["level_shapes"])])
        return ImportedGame(game_id, level_count, total_count - level_count)

    def _read_source(self, file: str) -> str:
        path = self.source_directory / file
        try:
            text = path.read_text(encoding="utf-8-sig")
        except OSError as error:
            raise RejectedGameError(f"unreadable: {error.strerror}") from None
        except UnicodeError:
            raise RejectedGameError("does not parse: the file is not UTF-8 text") from None
        if not text.strip():
            raise RejectedGameError("does not parse: the file is empty")
        return text.replace("\N{NO-BREAK SPACE}", " ") + "\n"  # as in text from a web page

    def _build_definition(
        self,
        entry: ManifestEntry,
        source: str,
        syntax_tree: str,
        description: dict[str, Any],
        process: NodeProcess,
    ) -> GameDefinition:
        if description["real_time"]:
            raise RejectedGameError("real-time: it sets realtime_interval")
        if description["random"]:
            raise RejectedGameError("random: a rule uses random or randomdir")
        shapes, sprites = description["level_shapes"], description["sprites"]
        indices = _select_levels(entry, shapes)
        if any([len(row) for row in sprite] != [CELL_SIZE] * CELL_SIZE for sprite in sprites):
            raise RejectedGameError(f"sprite size: a sprite is not {CELL_SIZE} by {CELL_SIZE}")
        colours = sorted({*np.ravel(sprites).tolist(), description["background"]} - {TRANSPARENT})
        if len(colours) > len(self.palette):
            raise RejectedGameError(
                f"too many colours: {len(colours)}, and the maximum is {len(self.palette)}"
            )
        mapping = map_colours(colours, self.palette)
        background_colour = mapping[description["background"]]
        action_key = [INTERACT] if description["has_action_key"] else []
        actions = entry.actions or [UP, DOWN, LEFT, RIGHT, *action_key]
        limits = entry.action_limits or [DEFAULT_ACTION_LIMIT] * len(indices)
        levels = [
            LevelDefinition(index, shapes[index][1], limit, process.send_request("start", index))
            for index, limit in zip(indices, limits, strict=True)
        ]
        for level in levels:  # finds rules that fail or loop forever on a level's first action
            for action_id in actions:
                process.send_request("step", level.index, level.initial_board, action_id)
        return GameDefinition(
            source,
            syntax_tree,
            actions,
            levels,
            np.vectorize({**mapping, TRANSPARENT: TRANSPARENT}.get)(sprites).tolist(),
            background_colour,
            select_bar_colour(mapping.values(), background_colour, self.palette),
        )


def _select_levels(entry: ManifestEntry, shapes: list[list[int] | None]) -> list[int]:
    """Return ``entry.levels`` or else every level that fits. A message has the shape None."""
    sizes = {index: max(shape) for index, shape in enumerate(shapes) if shape}
    fitting = [index for index, size in sizes.items() if size <= MAX_CELLS_PER_SIDE]
    limit = f"{MAX_CELLS_PER_SIDE} by {MAX_CELLS_PER_SIDE} cells"
    if not sizes:
        raise RejectedGameError("no levels: the LEVELS section has no map")
    for index in entry.levels or ():
        if index not in sizes:
            raise RejectedGameError(f"no such level: {index} is not among the maps {[*sizes]}")
        if index not in fitting:
            raise RejectedGameError(f"too large: level {index} exceeds {limit}")
    if not fitting:
        raise RejectedGameError(f"too large: every level exceeds {limit}")
    return entry.levels or fitting


@contextmanager
def _reject_on_engine_error(category: str) -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        raise RejectedGameError(f"{category}: {error}") from None


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _write_files(directory: Path, files: dict[str, str]) -> None:
    """Write all of ``files`` before replacing any, so that a full disk damages no game."""
    with tempfile.TemporaryDirectory(dir=directory.parent, prefix=".import-") as staging:
        for index, text in enumerate(files.values()):
            Path(staging, str(index)).write_text(text, encoding="utf-8")
        directory.mkdir(exist_ok=True)
        for index, name in enumerate(files):
            Path(staging, str(index)).replace(directory / name)
