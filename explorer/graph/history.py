"""Resolves state aliasing: finds the feature of recent history that predicts an outcome."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

from explorer.graph.config import HistoryConfig
from game.types import Action

HistoryFeature: TypeAlias = Callable[[Hashable, Action, bool], Hashable]
"""Maps (its previous value, the action, whether the frame changed) to its next value.

The value is None at the start of an episode.
"""

Trajectory: TypeAlias = Sequence[tuple[Action | None, int]]
"""(action, state key after it) pairs. The action is None where an episode starts."""


def ignore_history(value: Hashable, action: Action, has_changed: bool) -> Hashable:
    return None


def _create_phase_feature(period: int, counts_all_actions: bool) -> HistoryFeature:
    """Return the count of all actions, or of frame-changing ones, modulo ``period``."""

    def advance_phase(value: Hashable, action: Action, has_changed: bool) -> Hashable:
        if not (has_changed or counts_all_actions):
            return value
        return ((value if isinstance(value, int) else 0) + 1) % period or None

    return advance_phase


_FEATURES: list[HistoryFeature] = [
    *(
        _create_phase_feature(period, counts_all_actions)
        for period in (2, 3, 4, 5)
        for counts_all_actions in (True, False)
    ),
    lambda value, action, has_changed: action.id if has_changed else value,
    lambda value, action, has_changed: action.id,
]
"""Simplest first."""


def select_history_feature(trajectory: Trajectory, config: HistoryConfig) -> HistoryFeature:
    """Return the feature that makes ``trajectory`` much more deterministic, if there is one."""
    hits, misses = _count_repeated_outcomes(trajectory, ignore_history)
    best: HistoryFeature = ignore_history
    max_error_rate = config.max_error_ratio * misses / max(1, hits + misses)
    for feature in _FEATURES:
        hits, misses = _count_repeated_outcomes(trajectory, feature)
        error_rate = (misses + 0.5) / (hits + misses + 1)
        if error_rate < max_error_rate:
            best, max_error_rate = feature, config.complexity_discount * error_rate
    return best


def _count_repeated_outcomes(trajectory: Trajectory, feature: HistoryFeature) -> tuple[int, int]:
    """Return how often a repeated action had its previous outcome, and how often another."""
    outcomes: dict[tuple[int, Hashable, Action], int] = {}
    hits = misses = source = 0
    value: Hashable = None
    for action, target in trajectory:
        if action is None:
            value = None
        else:
            expected = outcomes.get((source, value, action))
            hits += expected == target
            misses += expected not in (target, None)
            outcomes[source, value, action] = target
            value = feature(value, action, target != source)
        source = target
    return hits, misses
