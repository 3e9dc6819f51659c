"""Manifests: JSON lists that select the games, levels and action limits to import."""

import json
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from game.types import INTERACT, UP, GameError

_ID_PATTERN = re.compile(r"[A-Za-z0-9_]{1,64}")
_FIELDS = ("id", "file", "split", "author", "levels", "actions", "action_limits", "solutions")


@dataclass(frozen=True, slots=True)
class ManifestEntry:
    """One game to import. A field that is None takes its default from the game's source."""

    id: str
    file: str
    split: str | None = None
    levels: list[int] | None = None
    actions: list[int] | None = None
    action_limits: list[int] | None = None


def read_manifest(path: Path) -> list[ManifestEntry]:
    """Return the entries in ``path``. Raises GameError naming the entry and field at fault."""
    try:
        return parse_manifest(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise GameError(f"manifest {path}: {error}") from None


def parse_manifest(data: bytes) -> list[ManifestEntry]:
    """Return the entries of the JSON document ``data``. Raises ValueError if it is invalid."""
    try:
        items = json.loads(data, object_pairs_hook=_reject_duplicate_keys)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"invalid JSON: {error}") from None
    if not isinstance(items, list) or not items:
        raise ValueError("expected a JSON list with one object per game")
    entries = []
    for number, item in enumerate(items, start=1):
        try:
            entries.append(_parse_entry(item))
        except ValueError as error:
            raise ValueError(f"entry {number}: {error}") from None
    game_id, count = Counter(entry.id.lower() for entry in entries).most_common(1)[0]
    if count > 1:
        raise ValueError(f"id {game_id!r} is used by {count} entries")
    return entries


def normalise_split(name: str) -> str:
    """Return the split ``name`` without differences of case, width or surrounding punctuation."""
    return unicodedata.normalize("NFKC", name).strip(" \t.").casefold()


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"field {key!r} appears {count} times in one object")
    return dict(pairs)


def _parse_entry(item: Any) -> ManifestEntry:
    if not isinstance(item, dict):
        raise ValueError("expected an object with the fields id and file")
    if unknown := [key for key in item if key not in _FIELDS]:
        raise ValueError(f"unknown field {unknown[0]!r}; the fields are {', '.join(_FIELDS)}")
    game_id, file, split = item.get("id"), item.get("file"), item.get("split")
    if not isinstance(game_id, str) or not _ID_PATTERN.fullmatch(game_id):
        raise ValueError(f"id must be 1 to 64 letters, digits or underscores, not {game_id!r}")
    if not isinstance(file, str) or not _is_relative_file(file):
        raise ValueError(f"file must be a path inside the source directory, not {file!r}")
    if not isinstance(split, str | None):
        raise ValueError(f"split must be a string, not {split!r}")
    levels = _parse_integers(item, "levels", 0)
    actions = _parse_integers(item, "actions", UP)
    action_limits = _parse_integers(item, "action_limits", 1)
    if actions and max(actions) > INTERACT:
        raise ValueError(f"actions must be {UP} to {INTERACT}, not {max(actions)}")
    if action_limits and len(action_limits) != len(levels or ()):
        raise ValueError(
            f"action_limits has {len(action_limits)} values, but levels has {len(levels or ())}"
        )
    split = normalise_split(split) if split else None
    actions = sorted(set(actions)) if actions else None
    file = file.replace("\\", "/")
    return ManifestEntry(game_id, file, split, levels, actions, action_limits)


def _is_relative_file(file: str) -> bool:
    """Windows rules are the stricter ones: they include drives and both separators."""
    path = PureWindowsPath(file)
    is_encodable = not re.search("[\0\ud800-\udfff]", file)
    return is_encodable and bool(path.name) and not path.anchor and ".." not in path.parts


def _parse_integers(item: dict[str, Any], field: str, minimum: int) -> list[int] | None:
    values = item.get(field)
    if values is None:
        return None
    if not isinstance(values, list) or not values:
        raise ValueError(f"{field} must be a non-empty list of integers, not {values!r}")
    values = [int(v) if type(v) is float and v.is_integer() else v for v in values]
    for value in values:
        if type(value) is not int or value < minimum:
            raise ValueError(f"{field} must contain integers of at least {minimum}, not {value!r}")
    return values
