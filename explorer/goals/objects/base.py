"""The base class of relations that are bound to a state of the object model."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from explorer.goals.objects.context import GoalContext
from explorer.goals.relation import Relation
from explorer.models.objects.state import Background, Outcome
from explorer.protocols import Goal
from frame_processor.bitboards import Bitboard


@dataclass(slots=True)
class GoalState:
    """The ``outcome`` of an action, and the pixels ``visited`` by objects in the episode."""

    outcome: Outcome
    visited: Bitboard = 0


class ObjectGoal(Goal[GoalState]):
    """A ``relation`` bound to the state of ``context``."""

    is_applicable = True
    """Whether the level contains what the relation refers to."""
    depends_on_steps = False
    """Whether the steps of an outcome matter, and not only its state."""
    trail_pixels: Bitboard = 0
    """The pixels for which it matters whether they were visited."""
    key_colours: Sequence[int] = ()
    """If any, states that agree in their objects and in these colours are equivalent."""

    def __init__(self, context: GoalContext, relation: Relation) -> None:
        self.context, self.relation = context, relation

    @classmethod
    def propose_relations(
        cls, context: GoalContext, is_won: bool
    ) -> Iterator[tuple[Relation, int]]:
        """Yield candidates with their ranks before any win, from 0 (most likely) to 4.

        With ``is_won``, include those that are too unlikely to search for.
        """
        return iter(())

    @classmethod
    def bind_relation(cls, context: GoalContext, relation: Relation) -> "ObjectGoal | None":
        """Return the goal for ``relation``, or None if ``context`` lacks what it refers to."""
        goal = cls(context, relation)
        return goal if goal.is_applicable else None

    @abstractmethod
    def compute_distance(self, state: GoalState, /) -> float:
        """Return an estimate of the actions left, which is 0 exactly when the goal holds."""

    def is_satisfied(self, state: GoalState) -> bool:
        """Return whether the distance is 0. A kind overrides this if it has a cheaper test."""
        return not self.compute_distance(state)

    def __str__(self) -> str:
        return str(self.relation)


class ConstraintGoal(ObjectGoal):
    """Holds when no cell violates its constraint.

    If the cells are tiles that clicks paint, it ``is_on_tiles``. Every solution then changes the
    first violating tile, so search tries only the clicks that affect it.
    """

    is_on_tiles = True

    @classmethod
    def bind_relation(cls, context: GoalContext, relation: Relation) -> ObjectGoal | None:
        goal = cls(context, relation)
        if goal.is_applicable and goal.is_on_tiles:
            state, limit = GoalState(Outcome(context.state)), context.config.max_tile_violations
            return (
                goal
                if context.dynamics.tile_clicks and goal.compute_distance(state) <= limit
                else None
            )
        return goal if goal.is_applicable else None

    @abstractmethod
    def find_violations(self, background: Background) -> list[Bitboard]:
        """Return sets of violating tiles. A tile is in one set per constraint that it violates."""

    def compute_distance(self, state: GoalState, /) -> float:
        return sum(map(int.bit_count, self.find_violations(state.outcome.state.background)))
