"""One goal in one level, with the record of the attempts to reach it."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from math import inf

from explorer.goals.relation import Relations, format_relations
from explorer.goals.source import GoalSource
from frame_processor.percept import Percept


@dataclass(slots=True, eq=False)
class GoalCandidate:
    """A ``Goal[Percept]`` that ``source`` proposed. Only ``GoalBelief`` changes its fields."""

    source: GoalSource = field(repr=False)
    relations: Relations
    prior_cost: float = 0.0
    """Its description length in bits."""
    cost: float = 0.0
    """``prior_cost`` plus its demotion for failures in this level."""
    support: float = 0.0
    """About the number of wins at which it came true."""
    is_confirmed: bool = False
    """Whether its support is among the highest of its source."""
    suspended_until: int = 0
    """The level's action count from which it may be pursued again."""
    action_count: int = 0
    """The actions spent on it."""
    best_distance: float = inf
    """The lowest non-zero distance at the end of an attempt."""
    penalty: int = 0
    """Accumulates over attempts without progress."""
    refutation_count: int = 0
    search_failure_count: int = 0
    plan_failures: Counter[Hashable] = field(default_factory=Counter, repr=False)

    @property
    def confidence(self) -> float:
        """``support`` weighted by the reliability of ``source``; 0 unless it is confirmed."""
        return self.support * self.source.reliability if self.is_confirmed else 0.0

    def compute_distance(self, state: Percept, /) -> float:
        """Return 0 exactly if the goal holds in ``state``, and infinity if it does not apply."""
        return self.source.compute_distance(self.relations, state)

    def __str__(self) -> str:
        return format_relations(self.relations)
