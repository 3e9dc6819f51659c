"""Adds the agent's beliefs to ``Action.notes``, for recordings and reports."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from explorer.level import Level
from explorer.policy import Beliefs, Policy
from frame_processor.bitboards import mask_to_rectangles
from frame_processor.segmentation import Mask
from game.types import Action


def collect_beliefs(level: Level, policies: Iterable[Policy], max_goals: int) -> Beliefs:
    """Return the user's goals, the best ``max_goals`` inferred ones, and what ``policies`` add."""
    rules: list[str] = []
    goals = [str(goal) for goal in level.goals]
    for candidate in level.belief.rank_candidates(max_count=max_goals):
        goals.append(f"{candidate} (confirmed)" if candidate.is_confirmed else str(candidate))
    for policy in policies:
        beliefs = policy.describe_beliefs()
        rules += beliefs.rules
        goals += beliefs.goals
    return Beliefs(rules, list(dict.fromkeys(goals)))


class NoteWriter:
    """Notes the mask, the rules and the goals of one level whenever they have changed."""

    def __init__(self) -> None:
        self._mask: Mask | None = None
        self._lines: dict[str, list[str]] = {}

    def annotate_action(self, action: Action, mask: Mask, beliefs: Beliefs) -> Action:
        """Return ``action`` with the changed beliefs added to its notes."""
        notes: dict[str, Any] = {}
        if mask is not self._mask:
            self._mask, notes["mask"] = mask, mask_to_rectangles(mask)
        for key, lines in (("rules", list(beliefs.rules)), ("goals", list(beliefs.goals))):
            if lines != self._lines.get(key):
                self._lines[key] = notes[key] = lines
        return replace(action, notes={**(action.notes or {}), **notes}) if notes else action
