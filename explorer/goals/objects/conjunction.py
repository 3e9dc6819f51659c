"""A conjunction of goals, and the reductions of the search space that it allows."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeAlias

from explorer.goals.kinds.catalogue import OBJECT_GOALS
from explorer.goals.objects.base import ConstraintGoal, GoalState, ObjectGoal
from explorer.goals.objects.context import GoalContext
from explorer.goals.relation import Relation
from explorer.models.objects.state import ModelAction, ModelState
from explorer.protocols import Goal
from frame_processor.bitboards import Bitboard

StateKeyFunction: TypeAlias = Callable[[ModelState, Bitboard], Hashable]
"""Maps a state and the pixels visited to a key. Search treats equal keys as one state."""


class Conjunction(Goal[GoalState]):
    """Holds when all of its ``goals``, of which there is at least one, hold."""

    def __init__(self, goals: Sequence[Goal[GoalState]]) -> None:
        self.goals = goals
        self._tile_goals = [g for g in goals if isinstance(g, ConstraintGoal) and g.is_on_tiles]
        self.has_only_tile_goals = len(self._tile_goals) == len(goals)
        self.depends_on_steps = any(isinstance(g, ObjectGoal) and g.depends_on_steps for g in goals)
        self._tests = [
            goal.is_satisfied if isinstance(goal, ObjectGoal) else _make_test(goal)
            for goal in sorted(goals, key=lambda goal: not getattr(goal, "depends_on_steps", False))
        ]

    def compute_distance(self, state: GoalState, /) -> float:
        if len(self.goals) == 1:
            return self.goals[0].compute_distance(state)
        return sum([goal.compute_distance(state) for goal in self.goals])

    def is_satisfied(self, state: GoalState) -> bool:
        return all(test(state) for test in self._tests)

    def find_repair_clicks(self, state: ModelState) -> list[ModelAction]:
        """Return the clicks that may change the first tile of each set of violations."""
        first_tiles = 0
        for goal in self._tile_goals:
            for tiles in goal.find_violations(state.background):
                first_tiles |= tiles & -tiles
        return self._tile_goals[0].context.tile_clicks.find_clicks_affecting(first_tiles)

    def make_state_key_function(self) -> StateKeyFunction | None:
        """Return a key function if the goal depends on less, or on more, than the state."""
        goals = [goal for goal in self.goals if isinstance(goal, ObjectGoal)]
        if len(goals) == 1 and (colours := goals[0].key_colours):
            return lambda state, _: (state.objects, *[state.background.layers[c] for c in colours])
        if cells := sum({goal.trail_pixels for goal in goals}):
            return lambda state, visited: (state.objects, visited & cells)
        return None

    def __str__(self) -> str:
        return " and ".join(map(str, self.goals))


def _make_test(goal: Goal[GoalState]) -> Callable[[GoalState], bool]:
    return lambda state: not goal.compute_distance(state)


def bind_relations(context: GoalContext, relations: Iterable[Relation]) -> Conjunction | None:
    """Return the conjunction of those ``relations`` that apply in ``context``; None if none do."""
    goals = [
        goal for each in relations if (goal := OBJECT_GOALS[each.kind].bind_relation(context, each))
    ]
    return Conjunction(goals) if goals else None
