"""Counts how the agent spends its actions, and how well it predicts them."""

from collections.abc import Mapping

from agents.arbiter import Decision
from explorer.level import Level
from explorer.protocols import Prediction
from explorer.transitions import Transition, TransitionKind
from game.types import Action

_METRIC_NAMES = (
    "novel_changing_transitions",
    "exact_predictions",
    "new_state_actions",
    "no_change_actions",
    "known_state_actions",
    "failed_goal_actions",
)
_MAX_TRANSITIONS = 200_000
"""The sets of known states and transitions are cleared at this size, which bounds memory."""


class MetricsCollector:
    """The cumulative counts of one game."""

    def __init__(self) -> None:
        self._counts = dict.fromkeys(_METRIC_NAMES, 0)
        self._states: set[int] = set()
        self._transitions: set[tuple[int, Action]] = set()
        self._revision = self._plan_action_count = 0

    def get_counts(self) -> Mapping[str, int]:
        return dict(self._counts)

    def start_level(self, level: Level) -> None:
        self._states, self._transitions, self._revision = set(), set(), level.revision
        self._add_transition(level.log[0])

    def is_untried(self, level: Level, action: Action) -> bool:
        """Return whether ``action`` was never played in the current state of ``level``."""
        return (level.percept.state_key, action) not in self._transitions

    def record_decision(self, decision: Decision | None) -> None:
        """Account for a played action. ``decision`` is None if another player chose it."""
        is_goal_directed = decision is not None and decision.is_goal_directed
        if not is_goal_directed or (decision and decision.starts_plan):
            self._counts["failed_goal_actions"] += self._plan_action_count
            self._plan_action_count = 0
        self._plan_action_count += is_goal_directed

    def record_transition(
        self, level: Level, transition: Transition, prediction: Prediction | None
    ) -> None:
        """Count ``transition``. ``prediction`` was made before any model trained on it."""
        counts, before, after = self._counts, transition.before, transition.after
        if transition.kind is TransitionKind.LEVEL_WON:
            counts["new_state_actions"] += 1
            self._plan_action_count = 0
            return
        if level.revision != self._revision:
            self.start_level(level)
            for _, earlier in zip(range(len(level.log) - 1), level.log, strict=False):
                self._add_transition(earlier)
        if after.state_key == before.state_key:
            counts["no_change_actions"] += 1
        else:
            is_known = after.state_key in self._states
            counts["known_state_actions" if is_known else "new_state_actions"] += 1
            is_novel = (before.state_key, transition.action) not in self._transitions
            if is_novel and transition.kind is TransitionKind.STEP:
                counts["novel_changing_transitions"] += 1
                counts["exact_predictions"] += bool(prediction and prediction.is_exact(after))
        if len(self._transitions) + len(self._states) >= _MAX_TRANSITIONS:
            self._states, self._transitions = set(), set()
        self._add_transition(transition)

    def _add_transition(self, transition: Transition) -> None:
        self._states.add(transition.after.state_key)
        if transition.kind in (TransitionKind.STEP, TransitionKind.DEATH):
            self._transitions.add((transition.before.state_key, transition.action))
