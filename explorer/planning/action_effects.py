"""Records which actions other than moves have ever changed a state of the object model."""

from collections.abc import Hashable

from explorer.models.objects.state import ModelAction, ModelState
from game.types import INTERACT


class ActionEffects:
    """Lasts for a game. It covers the interact key and clicks on objects.

    Rules are learned from observed effects, so search can skip an action that never had one.
    """

    def __init__(self) -> None:
        self._has_effect: dict[Hashable, bool] = {}
        self._had_effect: dict[Hashable, bool] = {}
        """The same, as of the last win."""

    def reset_level(self) -> None:
        """Discard this level's records, whose transitions are about to be replayed."""
        self._has_effect = dict(self._had_effect)

    def record_transition(self, state: ModelState, action: ModelAction, has_effect: bool) -> None:
        if key := _get_action_class(state, action):
            self._has_effect[key] = has_effect or self._has_effect.get(key, False)

    def record_win(self) -> None:
        """Keep this level's records for the rest of the game."""
        self._had_effect = dict(self._has_effect)

    def is_inert(self, state: ModelState, action: ModelAction) -> bool:
        """Return whether actions like ``action`` were tried, and never had an effect."""
        return not self._has_effect.get(_get_action_class(state, action), True)

    def is_unnecessary(self, state: ModelState, action: ModelAction) -> bool:
        """Return whether ``action`` is inert, and already was when the last level was won."""
        key = _get_action_class(state, action)
        return key in self._had_effect and not self._has_effect[key]


def _get_action_class(state: ModelState, action: ModelAction) -> Hashable:
    if action.target >= 0 and (target := state.objects[action.target]):
        signatures = frozenset([item.sprite.signature for item in state.objects if item])
        return target.sprite.signature, signatures
    return INTERACT if action.id == INTERACT else None
