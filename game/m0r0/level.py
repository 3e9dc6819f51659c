"""Level maps and their text format.

A map is a rectangle of symbols. Blank lines separate maps, and settings go above their map::

    colours: 11 12
    baseline: 9
    .A.#.B.
    .x.=...

``#`` is a wall, ``.`` floor, ``x`` a trap and ``=`` a block. Twin ``A`` follows left and right,
and twin ``B`` mirrors them. ``G``, ``O`` and ``P`` are green, orange and purple gates, which the
buttons ``g``, ``o`` and ``p`` open. ``colours`` sets the wall colours of the frame's left and
right halves, and ``baseline`` is the action count that scores 100.
"""

import re
from dataclasses import dataclass
from typing import Any

from game.types import COLOUR_COUNT, SIZE, GameError, InvalidInputError, require_type

WALL, FLOOR, TRAP, BLOCK = "#", ".", "x", "="
TWINS, GATES, BUTTONS = "AB", "GOP", "gop"
SYMBOLS = WALL + FLOOR + TRAP + BLOCK + TWINS + GATES + BUTTONS
MAX_SIDE = SIZE // 3  # a block needs three pixels: its interior and a border on each side

_SETTING_FORMATS = {
    "colours": (re.compile(r"([0-9]{1,2})[\s,]+([0-9]{1,2})"), "two colours, such as 11 12"),
    "baseline": (re.compile(r"[0-9]{1,9}"), "a number of actions, such as 30"),
}


@dataclass(frozen=True, slots=True)
class Level:
    """A validated map. ``baseline`` is 0 if unknown. ``str(level)`` returns its text format."""

    rows: tuple[str, ...]
    colours: tuple[int, int] = (11, 12)
    baseline: int = 0

    def __post_init__(self) -> None:
        for number, row in enumerate(self.rows, start=1):
            if invalid_symbols := [symbol for symbol in row if symbol not in SYMBOLS]:
                raise InvalidInputError(
                    f"row {number} has {invalid_symbols[0]!r}; use only {' '.join(SYMBOLS)}"
                )
            if len(row) != self.width:
                raise InvalidInputError(
                    f"row {number} has {len(row)} cells, but row 1 has {self.width}"
                )
        for twin in TWINS:
            if (count := "".join(self.rows).count(twin)) != 1:
                raise InvalidInputError(f"a map needs exactly one twin {twin}, not {count}")
        if max(self.width, self.height) > MAX_SIDE:
            raise InvalidInputError(
                f"a map is at most {MAX_SIDE} by {MAX_SIDE}, not {self.width} by {self.height}"
            )
        if not all(0 <= colour < COLOUR_COUNT for colour in self.colours):
            raise InvalidInputError(f"colours must be 0 to 15, not {self.colours}")

    def __str__(self) -> str:
        baseline = [f"baseline: {self.baseline}"] if self.baseline else []
        return "\n".join([f"colours: {self.colours[0]} {self.colours[1]}", *baseline, *self.rows])

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @property
    def height(self) -> int:
        return len(self.rows)

    def find_cells(self, symbols: str) -> tuple[int, ...]:
        """Return the cells that contain any of ``symbols``, each as ``row * width + column``."""
        return tuple(cell for cell, symbol in enumerate("".join(self.rows)) if symbol in symbols)


def parse_levels(text: str) -> tuple[Level, ...]:
    """Parse one or more maps. An invalid map raises InvalidInputError with its line number."""
    require_type(text, "a map", str, "a string")
    levels: list[Level] = []
    rows: list[str] = []
    settings: dict[str, Any] = {}
    lines = [line.strip() for line in text.removeprefix("\ufeff").splitlines()]
    for number, line in enumerate([*lines, ""], start=1):
        if rows and (not line or ":" in line):
            try:
                levels.append(Level(tuple(rows), **settings))
            except GameError as error:
                location = f"level {len(levels) + 1}, from line {number - len(rows)}"
                raise InvalidInputError(f"{location}: {error}") from None
            rows, settings = [], {}
        if ":" in line:
            name, value = _parse_setting(line, number)
            if name in settings:
                raise InvalidInputError(f"line {number}: {name} is set twice for one map")
            settings[name] = value
        elif line:
            rows.append(line)
    if settings:
        raise InvalidInputError(
            f"no map follows the last {' and '.join(settings)}; settings go above it"
        )
    if not levels:
        raise InvalidInputError("the text contains no level map")
    return tuple(levels)


def _parse_setting(line: str, number: int) -> tuple[str, int | tuple[int, ...]]:
    name, value = (part.strip() for part in line.lower().split(":", 1))
    name = "colours" if name == "colors" else name
    if name not in _SETTING_FORMATS:
        raise InvalidInputError(
            f"line {number}: unknown setting {name[:40]!r}; use colours or baseline"
        )
    pattern, expected_format = _SETTING_FORMATS[name]
    if not (match := pattern.fullmatch(value)):
        raise InvalidInputError(
            f"line {number}: {name} takes {expected_format}, not {value[:40]!r}"
        )
    return name, tuple(map(int, match.groups())) or int(value)
