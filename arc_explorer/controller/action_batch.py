"""Parses and formats batches of actions, such as ``up*3 left click 12 30``."""

import re
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import TypeAlias

import numpy as np

from game import CLICK, SIZE, Action, InvalidInputError

ActionBatch: TypeAlias = str | int | Action | Iterable[str | int | Action]

ACTION_NAMES = ("reset", "up", "down", "left", "right", "interact", "click", "undo")
"""Indexed by action id."""
MAX_BATCH_LENGTH = 200
SYNTAX = f"the actions are {', '.join(ACTION_NAMES)}, as in 'up*3 left click 12 30'"

_ACTION_IDS = {name: action_id for action_id, name in enumerate(ACTION_NAMES)} | {
    f"action{action_id}": action_id for action_id in range(1, len(ACTION_NAMES))
}
# Quotes and brackets separate too, so a JSON list or a code span that is sent as text parses.
_SEPARATORS = r"""[\s,;\[\]"'`\u2018\u2019\u201c\u201d\ufeff\u200b]*"""
_ACTION = re.compile(
    rf"""
    (?P<name>[a-z]+[0-9]?)\b
    (?: \s*(?P<open>\()?\s* (?:x\s*=\s*)? (?P<x>-?[0-9]{{1,9}}) (?:\s*,\s*|\s+)
        (?:y\s*=\s*)? (?P<y>-?[0-9]{{1,9}}) (?(open)\s*\)) )?
    (?: (?:\s*[*\u00d7]\s*|\s+x) (?P<count>[0-9]{{1,9}}) )?
    (?![\w.]) {_SEPARATORS}
    """,
    re.VERBOSE,
)


def parse_action_batch(batch: ActionBatch) -> list[Action]:
    """Return the actions of a text, an ``Action``, an action id, or an iterable of those.

    Raises InvalidInputError unless the whole batch is valid and has 1 to ``MAX_BATCH_LENGTH``.
    """
    if isinstance(batch, np.ndarray):
        batch = batch.tolist()
    is_single = isinstance(batch, str | bytes | dict | set) or not isinstance(batch, Iterable)
    items: Iterable[object] = [batch] if is_single else batch  # type: ignore[assignment]
    actions: list[Action] = []
    for item in items:
        for action, count in _parse_item(item):
            if len(actions) + count > MAX_BATCH_LENGTH:
                raise InvalidInputError(f"a batch has at most {MAX_BATCH_LENGTH} actions")
            actions += [action] * count
    if not actions:
        raise InvalidInputError(f"the batch is empty: {SYNTAX}")
    return actions


def format_action(action: Action) -> str:
    """Return the text that ``parse_action_batch`` reads as ``action``."""
    name = ACTION_NAMES[action.id]
    return f"{name} {action.x} {action.y}" if action.id == CLICK else name


def format_action_names(action_ids: Iterable[int]) -> str:
    return ", ".join(ACTION_NAMES[action_id] for action_id in action_ids)


def _parse_item(item: object) -> Iterable[tuple[Action, int]]:
    if isinstance(item, Action):
        return [(item, 1)]
    if isinstance(item, str):
        return _parse_text(item)
    if isinstance(item, bool) or not isinstance(item, Integral):
        raise InvalidInputError(
            f"an action is a string, an Action or an action id, not {type(item).__name__}"
        )
    if not 0 <= int(item) < len(ACTION_NAMES):
        raise InvalidInputError(f"an action id must be 0 to {len(ACTION_NAMES) - 1}, not {item}")
    return _parse_text(ACTION_NAMES[int(item)])


def _parse_text(text: str) -> Iterator[tuple[Action, int]]:
    text = re.sub(f"^{_SEPARATORS}", "", " ".join(text.lower().split()))
    position = 0
    while position < len(text):
        match = _ACTION.match(text, position)
        if not match or match["name"] not in _ACTION_IDS:
            raise InvalidInputError(f"cannot parse {text[position : position + 24]!r}: {SYNTAX}")
        yield _build_action(match)
        position = match.end()


def _build_action(match: re.Match[str]) -> tuple[Action, int]:
    name, count = match["name"], int(match["count"] or 1)
    action_id = _ACTION_IDS[name]
    if count == 0:
        raise InvalidInputError(f"the repeat count of {name} must be at least 1")
    if action_id != CLICK:
        if match["x"]:
            raise InvalidInputError(f"{name} takes no coordinates")
        return Action(action_id), count
    if not match["x"]:
        raise InvalidInputError(f"{name} needs two whole numbers, as in 'click 12 30'")
    x, y = int(match["x"]), int(match["y"])
    if not (0 <= x < SIZE and 0 <= y < SIZE):
        raise InvalidInputError(f"click x and y must be 0 to {SIZE - 1}, not ({x}, {y})")
    return Action(CLICK, x, y), count
