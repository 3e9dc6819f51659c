"""Discovery of official-format games: a ``metadata.json`` with a Python source file beside it."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from game import parsing
from game.paths import PathArgument, parse_path
from game.types import GameError, GameInfo

METADATA = "metadata.json"
_UNDATED = datetime.max.replace(tzinfo=UTC)
"""The toolkit dates a game without ``date_downloaded`` at load time, which makes it the latest."""
_OFFICIAL_ID_PATTERN = re.compile(r"([^-]+)-(?:[0-9a-f]{8}|[0-9a-f]{12})")
_MAX_TIMESTAMP_SECONDS = 2e10
"""The toolkit reads a larger Unix timestamp as milliseconds."""

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class GameFile:
    """A game found in a games directory.

    ``source`` is absolute. ``name`` is the lower-case id without its version, and is equal for all
    versions of one game. ``import_paths`` are the directories from which the source can import
    modules, nearest first.
    """

    info: GameInfo
    source: Path
    class_name: str
    name: str = ""
    download_time: datetime = _UNDATED
    import_paths: tuple[Path, ...] = ()


def find_games(games_dir: PathArgument) -> list[GameFile]:
    """Return every game below ``games_dir``, sorted by name and then by download time.

    Symbolic links are followed. A ``metadata.json`` that is invalid, has no source file or repeats
    an id is skipped with a warning. Raises GameError if no game remains.
    """
    root = parse_path(games_dir, "games_dir")
    if not root.is_dir():
        raise GameError(f"no such games directory: {root}")
    games, problems = [], []
    for directory in _find_metadata_directories(root):
        try:
            games.append(_read_game(directory, depth=len(directory.relative_to(root).parts)))
        except (OSError, ValueError) as error:
            problems.append(f"{directory / METADATA}: {error}")
    if not games:
        cause = problems[0] if problems else f"it has no {METADATA} at any depth"
        raise GameError(f"no games in {root}: {cause}")
    game_by_id: dict[str, GameFile] = {}
    for game in sorted(games, key=lambda game: game.download_time):
        if duplicate := game_by_id.get(game.info.game_id):
            problems.append(f"{duplicate.source}: {game.source} has the same game_id")
        game_by_id[game.info.game_id] = game
    for problem in problems:
        _logger.warning("warning: skipping %s", problem)
    return sorted(game_by_id.values(), key=lambda game: (game.name, game.download_time))


def _find_metadata_directories(root: Path) -> Iterator[Path]:
    visited = set()
    for parent, child_names, file_names in os.walk(root, followlinks=True):
        if (real_path := Path(parent).resolve()) in visited:
            child_names.clear()
            continue
        visited.add(real_path)
        child_names.sort()
        if METADATA in file_names:
            yield Path(parent)


def _read_game(directory: Path, depth: int) -> GameFile:
    game = parse_metadata(parsing.parse_json((directory / METADATA).read_bytes()), directory, depth)
    if not game.source.is_file():
        raise ValueError(f"the source file {game.source.name} of {game.info.game_id} is missing")
    return game


def parse_metadata(metadata: Any, directory: Path, depth: int = 0) -> GameFile:
    """Return the game that ``metadata`` describes, with the toolkit's defaults. Raises ValueError.

    ``directory`` contains the game, ``depth`` levels below the games directory.
    """
    fields = parsing.parse_object(metadata, "the metadata")
    game_id = parsing.parse_game_id(fields.get("game_id"))
    class_name = fields.get("class_name") or game_id[0].upper() + game_id[1:4]
    if not (isinstance(class_name, str) and class_name.isidentifier()):
        raise ValueError(f"class_name must be a Python identifier, not {class_name!r:.60}")
    # Through a symbolic link, a directory has two chains of parents.
    locations = (directory.resolve(), directory.absolute())
    sources = [locations[0] / f"{stem}.py" for stem in (class_name.lower(), class_name)]
    parents = (parent.resolve() for path in locations for parent in path.parents[:depth])
    download_time = _parse_download_time(fields.get("date_downloaded"))
    short_name = get_short_name(game_id)
    is_download = download_time is not _UNDATED and class_name.lower() == short_name
    return GameFile(
        GameInfo(game_id, parsing.parse_baselines(fields.get("baseline_actions"))),
        next(filter(Path.exists, sources), sources[0]),
        class_name,
        short_name if is_download else _remove_version(game_id.lower(), locations),
        download_time,
        tuple(dict.fromkeys((locations[0], *parents))),
    )


def get_short_name(game_id: str) -> str:
    """Return the lower-case part of ``game_id`` before its first hyphen, as the API does."""
    return game_id.partition("-")[0].lower()


def _remove_version(game_id: str, locations: tuple[Path, ...]) -> str:
    """Strip a version suffix: an official hash, or the last part of ``<name>/<version>/``."""
    for directory in locations:
        if game_id == f"{directory.parent.name}-{directory.name}".lower():
            return directory.parent.name.lower()
    match = _OFFICIAL_ID_PATTERN.fullmatch(game_id)
    return match[1] if match else game_id


def _parse_download_time(value: Any) -> datetime:
    if value is None or value == "":
        return _UNDATED
    try:
        if re.fullmatch(r"-?[0-9]+(\.[0-9]*)?", str(value)):
            seconds = float(value)
            is_milliseconds = abs(seconds) > _MAX_TIMESTAMP_SECONDS
            return datetime.fromtimestamp(seconds / 1000 if is_milliseconds else seconds, UTC)
        parsed = datetime.fromisoformat(str(value).upper())
    except (OSError, OverflowError, ValueError):
        message = f"date_downloaded must be ISO 8601, such as 2026-06-12T21:39, not {value!r:.60}"
        raise ValueError(message) from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
