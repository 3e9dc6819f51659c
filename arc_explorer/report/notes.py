"""Validates ``Action.notes``. ``docs/report.md`` specifies the standard keys."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from arc_explorer.palette import PALETTE

Rectangle: TypeAlias = Sequence[Any]
"""``[x, y, width, height]``, followed by a label or a colour in some notes."""

BELIEF_KEYS = ("goals", "rules", "rule_pictures")
"""Standard notes that stay in force after their action."""
MAX_RULE_PICTURES = 24
MAX_PICTURE_SIDE = 40
_MAX_COORDINATE = 2**16
_PICTURE_ROW = re.compile(rf"[0-9a-fA-F.]{{1,{MAX_PICTURE_SIDE}}}")


@dataclass(frozen=True, slots=True)
class Notes:
    """One action's notes.

    Attributes:
        standard: The valid values of standard keys.
        custom: The values of all other keys, and invalid values of standard keys.
        errors: The expected format of each standard key whose value is invalid.
    """

    standard: dict[str, Sequence[Any]] = field(default_factory=dict)
    custom: dict[str, Any] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)


def _is_rectangle(item: Any, length: int) -> bool:
    return (
        isinstance(item, list | tuple)
        and len(item) == length
        and type(item[0]) is type(item[1]) is type(item[2]) is type(item[3]) is int
        and -_MAX_COORDINATE < min(item[:2]) <= max(item[:4]) < _MAX_COORDINATE
        and min(item[2:4]) >= 0
    )


def _is_picture(rows: Any) -> bool:
    return (
        isinstance(rows, list | tuple)
        and 1 <= len(rows) <= MAX_PICTURE_SIDE
        and all(isinstance(row, str) and _PICTURE_ROW.fullmatch(row) for row in rows)
        and len(set(map(len, rows))) == 1
    )


def _is_rule_picture(item: Any) -> bool:
    return (
        isinstance(item, Mapping)
        and isinstance(item.get("label"), str)
        and _is_picture(item.get("before"))
        and _is_picture(item.get("after"))
    )


@dataclass(frozen=True, slots=True)
class _ListFormat:
    item_description: str
    is_valid_item: Callable[[Any], bool]
    max_length: float = float("inf")

    def is_valid(self, value: Any) -> bool:
        return (
            isinstance(value, list | tuple)
            and len(value) <= self.max_length
            and all(map(self.is_valid_item, value))
        )


_STRINGS = _ListFormat("strings", lambda item: isinstance(item, str))
_FORMATS = {
    "mask": _ListFormat("[x, y, width, height]", lambda item: _is_rectangle(item, 4)),
    "rules": _STRINGS,
    "goals": _STRINGS,
    "objects": _ListFormat(
        "[x, y, width, height, label]",
        lambda item: _is_rectangle(item, 5) and isinstance(item[4], str | int),
    ),
    "predicted": _ListFormat(
        "[x, y, width, height, colour from 0 to 15]",
        lambda item: (
            _is_rectangle(item, 5) and type(item[4]) is int and 0 <= item[4] < len(PALETTE)
        ),
    ),
    "rule_pictures": _ListFormat(
        f'at most {MAX_RULE_PICTURES} objects with a "label" string, and "before" and "after" '
        f'lists of equally long rows of hex digits or ".", at most {MAX_PICTURE_SIDE} by '
        f"{MAX_PICTURE_SIDE}",
        _is_rule_picture,
        MAX_RULE_PICTURES,
    ),
}


def parse_notes(raw_notes: Mapping[str, Any] | None) -> Notes:
    """Split ``raw_notes`` into standard and custom notes. A standard key set to null is absent."""
    notes = Notes()
    for key, value in (raw_notes or {}).items():
        list_format = _FORMATS.get(key)
        if list_format is None:
            notes.custom[key] = value
        elif list_format.is_valid(value):
            if key == "rule_pictures":
                value = [{k: item[k] for k in ("label", "before", "after")} for item in value]
            notes.standard[key] = value
        elif value is not None:
            notes.custom[key] = value
            notes.errors[key] = f"a list of {list_format.item_description}"
    return notes


def fill_rectangles(array: NDArray[Any], rectangles: Sequence[Rectangle]) -> NDArray[Any]:
    """Return a copy of ``array`` with each rectangle set to its fifth value, or else to True."""
    array = array.copy()
    for x, y, width, height, *value in rectangles:
        rows = slice(max(y, 0), max(y + height, 0))
        columns = slice(max(x, 0), max(x + width, 0))
        array[rows, columns] = value[0] if value else np.True_
    return array
