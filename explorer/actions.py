"""Interned actions: a graph holds millions of references to about 4,100 distinct values."""

from functools import cache

from game.types import CLICK, UNDO, Action

KEY_ACTIONS = tuple(Action(action_id) for action_id in range(UNDO + 1))
"""The action for each id, without coordinates."""


@cache
def get_click(x: int, y: int) -> Action:
    """Return the click at (``x``, ``y``)."""
    return Action(CLICK, x, y)


def intern_action(action: Action) -> Action:
    """Return ``action`` without its reason and notes, and without coordinates unless a click."""
    return get_click(action.x, action.y) if action.id == CLICK else KEY_ACTIONS[action.id]


def get_click_position(action: Action) -> tuple[int, int] | None:
    """Return the (x, y) of ``action`` if it is a click."""
    return (action.x, action.y) if action.id == CLICK else None


def attach_reason(action: Action, reason: str) -> Action:
    """Return a copy of ``action`` with ``reason``."""
    return Action(action.id, action.x, action.y, reason)
