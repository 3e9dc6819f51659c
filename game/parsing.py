"""Parsers for the JSON shared by server responses and recordings. They raise ValueError."""

import json
import re
import reprlib
from typing import Any

import numpy as np

from game.types import CLICK, COLOUR_COUNT, RESET, SIZE, UNDO, Action, Frame, Observation, State

MAX_BYTES = 32 * 2**20
"""The size limit of a response or recording line, decompressed. The largest seen is 3.2 MB."""
MAX_FRAMES = 2000
"""The frame limit of one response. The longest animation seen has 372; the engine allows 1,000."""
MAX_SIDE = 256
MAX_LEVELS = 10_000
MAX_COUNT = 10**9

_COLOUR_BYTES = bytes(range(COLOUR_COUNT))
_SAFE_ID_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
_ACTION_ID_BY_NAME = {Action(action_id).name: action_id for action_id in range(RESET, UNDO + 1)}
_STATE_BY_NAME = {state.value: state for state in State} | {"NOT_STARTED": State.NOT_PLAYED}


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not JSON ({error})") from None


def parse_safe_id(value: Any, name: str = "game id") -> str:
    """Return ``value`` if it is safe as one component of a path or URL."""
    if not (isinstance(value, str) and _SAFE_ID_PATTERN.fullmatch(value)):
        raise ValueError(f"{name} {reprlib.repr(value)} is not letters, digits, '-' and '_'")
    return value


def parse_game_id(value: Any) -> str:
    """Return ``value`` if it is a printable, non-empty string. It may be unsafe in a path."""
    if not (isinstance(value, str) and value and value.isprintable()):
        raise ValueError(f"game_id must be a printable string, not {reprlib.repr(value)}")
    return value


def parse_count(value: Any, name: str, maximum: int = MAX_COUNT) -> int:
    """Return an integer from 0 to ``maximum``, also accepting the forms ``22.0`` and ``"22"``."""
    if type(value) in (float, str) and re.fullmatch(r"[0-9]{1,10}(\.0)?", str(value)):
        value = int(float(value))
    if type(value) is not int or not 0 <= value <= maximum:
        raise ValueError(f"{name} must be an integer, 0 to {maximum}, not {reprlib.repr(value)}")
    return value


def parse_counts(values: Any, name: str, maximum: int = MAX_COUNT) -> tuple[int, ...]:
    """Apply ``parse_count`` to each element of a list. None is an empty list."""
    item_name = f"each of {name}"
    return tuple([parse_count(value, item_name, maximum) for value in _parse_list(values, name)])


def parse_baselines(values: Any) -> tuple[int, ...]:
    """Parse ``baseline_actions`` as the toolkit does, which coerces strings, floats and booleans.

    The toolkit squares each baseline, so a negative one is equivalent to its absolute value.
    """
    baselines = []
    for value in _parse_list(values, "baseline_actions"):
        try:
            number = abs(float(value))
        except (TypeError, ValueError, OverflowError):
            number = None
        if number is None or not number.is_integer():
            raise ValueError(f"baseline_actions must contain integers, not {reprlib.repr(value)}")
        baselines.append(int(number))
    return tuple(baselines)


def _parse_list(value: Any, name: str) -> list[Any]:
    if not isinstance(value, list | None):
        raise ValueError(f"{name} must be a list, not {reprlib.repr(value)}")
    return value or []


def parse_object(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be a JSON object, not {reprlib.repr(value)}")
    return value


def parse_action(action_input: Any) -> Action:
    """Parse an ``action_input`` object, whose id is an integer or a name such as ``ACTION1``."""
    fields = parse_object(action_input, "action_input")
    raw_id = fields.get("id")
    if isinstance(raw_id, str):
        raw_id = _ACTION_ID_BY_NAME.get(raw_id.upper(), raw_id)
    action_id = parse_count(raw_id, "the action id", UNDO)
    x = y = 0
    if action_id == CLICK:
        data = parse_object(fields.get("data"), "a click's data")
        x, y = (parse_count(data.get(name), name, SIZE - 1) for name in "xy")
    reasoning = fields.get("reasoning")
    notes = dict(reasoning) if isinstance(reasoning, dict) else {"reason": reasoning or ""}
    reason = notes.pop("reason") if isinstance(notes.get("reason"), str) else ""
    return Action(action_id, x, y, reason, notes or None)


def parse_observation(data: dict[str, Any], frames: tuple[Frame, ...]) -> Observation:
    """Parse the API's Frame object, with current or 2025 field names, given its ``frames``."""
    state = data.get("state")
    if not (isinstance(state, str) and state in _STATE_BY_NAME):
        raise ValueError(f"unknown state {reprlib.repr(state)}")
    levels_completed = data.get("levels_completed", data.get("score"))
    win_levels = data.get("win_levels", data.get("win_score", 0))
    action_ids = parse_counts(data.get("available_actions"), "available_actions", UNDO)
    return Observation(
        frames,
        _STATE_BY_NAME[state],
        parse_count(levels_completed, "levels_completed", MAX_LEVELS),
        parse_count(win_levels, "win_levels", MAX_LEVELS),
        tuple(action_id for action_id in action_ids if action_id != RESET),
        gap=data.get("gap") is True,
        error=str(data.get("game_error") or ""),
    )


def parse_frames(grids: Any) -> tuple[Frame, ...]:
    """Parse a list of grids. A grid may also be a result of ``join_rows``."""
    if not isinstance(grids, list | None):
        raise ValueError("frame must be a list of grids")
    if grids and len(grids) > MAX_FRAMES:
        raise ValueError(f"{len(grids)} frames are over the limit of {MAX_FRAMES}")
    return tuple(map(_parse_grid, grids or ()))


def _parse_grid(rows: Any) -> Frame:
    if isinstance(rows, np.ndarray):
        return rows
    if not isinstance(rows, list) or not rows or set(map(type, rows)) != {list}:
        raise ValueError("a frame must be a list of rows")
    return join_rows(list(map(parse_row, rows)))


def parse_row(colours: list[Any]) -> bytes:
    """Return one row of a frame, with one byte per colour."""
    try:
        row = bytes(colours)
        if not row.translate(None, _COLOUR_BYTES):
            return row
    except (TypeError, ValueError):
        pass
    raise ValueError(f"a frame's colours must be integers, 0 to {COLOUR_COUNT - 1}")


def join_rows(rows: list[bytes]) -> Frame:
    """Return the read-only frame of one or more results of ``parse_row``."""
    height, width = len(rows), len(rows[0])
    if len(set(map(len, rows))) != 1 or not width:
        raise ValueError("a frame's rows must have equal, non-zero length")
    if max(height, width) > MAX_SIDE:
        raise ValueError(f"a frame is over the limit of {MAX_SIDE} by {MAX_SIDE}")
    return np.ndarray((height, width), np.uint8, b"".join(rows))


def get_action_data(action: Action) -> dict[str, int]:
    """Return the API's ``data`` object for ``action``: a click's coordinates, else empty."""
    return {"x": action.x, "y": action.y} if action.id == CLICK else {}
