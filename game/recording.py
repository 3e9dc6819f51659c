"""A streaming reader for recordings of this project and of other tools, plain or gzipped."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from game import parsing
from game.paths import PathArgument, parse_path
from game.row_cache import RowCache
from game.steps import LostCommand, Step
from game.types import GameError, InvalidInputError, State

MAX_SKIPPED_LINES = 10_000
"""The limit of consecutive lines without an action, of which a gzip file could contain 10⁹."""
_MAX_COMPACT_LENGTH = 2**22
_GZIP_MAGIC = b"\x1f\x8b"


class Recording:
    """A recording on disk. Each iteration streams its steps from the start.

    Lines without an action are skipped. A file whose last line is incomplete yields its complete
    lines and sets ``truncated``. Any other corruption raises GameError with the line number.
    """

    def __init__(self, path: PathArgument) -> None:
        self.path = parse_path(path, "path")
        self.truncated = False
        self.game_id = ""
        """From the first step that has one, else from the file name, else empty."""
        if next(iter(self), None) is None:
            raise InvalidInputError(f"{self.path} holds no actions")
        if not self.game_id:
            with suppress(ValueError):
                self.game_id = parsing.parse_safe_id(self.path.name.partition(".")[0])

    def __iter__(self) -> Iterator[Step]:
        return (step for _, step in self.read_entries() if step)

    @property
    def is_compressed(self) -> bool:
        """Whether the file is gzipped, whatever its name. Raises OSError if it is unreadable."""
        with self.path.open("rb") as file:
            return file.read(2) == _GZIP_MAGIC

    def read_entries(self) -> Iterator[tuple[str, Step | None]]:
        """Yield the text of each complete line, and its step or None if it has no action."""
        skipped_count = skipped_size = 0
        for line_number, line in enumerate(self._read_lines(), start=1):
            try:
                step = self._parse_line(line)
            except ValueError as error:
                raise InvalidInputError(f"{self.path}, line {line_number}: {error}") from None
            if step or not self.truncated or line.endswith("\n"):
                yield line, step
            if step:
                skipped_count = skipped_size = 0
                continue
            skipped_count, skipped_size = skipped_count + 1, skipped_size + len(line)
            if skipped_count > MAX_SKIPPED_LINES or skipped_size > parsing.MAX_BYTES:
                raise InvalidInputError(
                    f"{self.path}, line {line_number}: over the limit of text with no action"
                )

    def _read_lines(self) -> Iterator[str]:
        try:
            open_file = gzip.open if self.is_compressed else open
            with open_file(self.path, "rt", encoding="utf-8-sig", errors="replace") as text:
                while line := text.readline(parsing.MAX_BYTES + 1):
                    yield line
        except EOFError:
            self.truncated = True
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InvalidInputError(f"{self.path} is a damaged gzip file: {error}") from None
        except OSError as error:
            raise GameError(f"cannot read {self.path}: {error.strerror}") from None

    def _parse_line(self, line: str) -> Step | None:
        if len(line) > parsing.MAX_BYTES:
            raise ValueError(f"over the limit of {parsing.MAX_BYTES >> 20} MB for a line")
        if line.isspace():
            return None
        try:
            entry = _parse_compact_line(line) or parsing.parse_json(line)
        except ValueError as error:
            if line.endswith("\n") or not line.startswith("{"):
                raise ValueError(f"{error}; a recording has one UTF-8 JSON object a line") from None
            self.truncated = True
            return None
        data = entry.get("data") if isinstance(entry, dict) else None
        if not isinstance(data, dict) or data.get("action_input") is None:
            return None
        return self._parse_step(data)

    def _parse_step(self, data: dict[str, Any]) -> Step | None:
        action = parsing.parse_action(data["action_input"])
        observation = None
        if "state" in data:
            observation = parsing.parse_observation(data, parsing.parse_frames(data.get("frame")))
            if observation.state is State.NOT_PLAYED and not observation.frames:
                return None  # the 2025 harness logged a rejected command this way
        if not self.game_id:
            action_data = data["action_input"].get("data")
            requested_id = isinstance(action_data, dict) and action_data.get("game_id")
            if game_id := data.get("game_id") or requested_id:
                self.game_id = parsing.parse_game_id(game_id)
        lost = LostCommand(data["lost"]) if "lost" in data else None
        guid = str(data.get("guid") or "")
        return Step(action, observation, lost, guid, unscored=data.get("unscored") is True)


def _parse_compact_line(line: str) -> dict[str, Any] | None:
    """Parse a line in the Recorder's layout, with each grid as a Frame. Return None for others.

    Rows repeat, so a cache lookup per row is several times faster than parsing each number.
    """
    prefix, separator, grids = line.partition(',"frame":[[[')
    grids, suffix = grids[:-6], grids[-6:]
    if not separator or suffix != "]]]}}\n" or len(grids) > _MAX_COMPACT_LENGTH:
        return None
    try:
        entry: dict[str, Any] = parsing.parse_json(prefix + ',"frame":"placeholder"}}')
        if list(entry) != ["timestamp", "data"] or entry["data"]["frame"] != "placeholder":
            return None
        entry["data"]["frame"] = [
            parsing.join_rows(list(map(_ROW_CACHE.__getitem__, grid.split("],["))))
            for grid in grids.split("]],[[")
        ]
    except (KeyError, TypeError, ValueError):
        return None
    return entry


def _parse_row(text: str) -> bytes:
    if len(text) > 3 * parsing.MAX_SIDE:
        raise ValueError("the row is too long to cache")
    return parsing.parse_row(parsing.parse_json(f"[{text}]"))


_ROW_CACHE = RowCache(_parse_row)
