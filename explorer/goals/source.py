"""The contract between the goal belief and whatever divides frames into classes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from explorer.goals.relation import Relations
from explorer.transitions import Transition
from frame_processor.percept import Percept
from frame_processor.regions import RegionPair

if TYPE_CHECKING:
    from explorer.goals.belief import GoalBelief

Evidence: TypeAlias = Mapping[Relations, float]
"""What one win shows: 1 if a goal came true, 0 if not, and between if it nearly did.

A goal that is missing did not apply to the level.
"""


class Hypothesis(NamedTuple):
    """A proposed goal."""

    cost: float
    """Its prior, as a description length in bits."""
    relations: Relations
    supported_by: Relations | None = None
    """The goal whose support it shares, if it is an instance of one that lasts across levels."""


class Win(NamedTuple):
    """A won level, as one source has to learn from it."""

    level_index: int
    initial: Percept
    region_pairs: list[RegionPair]
    transition: Transition
    """The winning transition."""
    missed_transitions: Sequence[Transition]
    """The latest ones before it that the source's model has not seen. The first may be a GAP."""
    is_started: bool = False
    """Whether the source was added in that level. Otherwise its model must start it first."""


class GoalSource(Protocol):
    """Proposes and measures goals over its own classes. It keeps no opinion about them."""

    @property
    def reliability(self) -> float:
        """How well its classes describe the game, from 0 to 1."""
        ...

    @property
    def version(self) -> object:
        """Changes whenever distances computed earlier in the level are outdated."""
        ...

    def propose_goals(self, belief: "GoalBelief") -> Sequence[Hypothesis]:
        """Return the goals that apply now; the same object as last time if they are unchanged."""
        ...

    def compute_distance(self, relations: Relations, state: Percept) -> float:
        """Return 0 exactly if ``relations`` hold, and infinity if they do not apply."""
        ...

    def find_satisfied(self, goals: Sequence[Relations], needs_submit: bool) -> Iterable[Relations]:
        """Return those of ``goals`` that held in a state observed since the last call.

        With ``needs_submit``, only the states in which the interact key was pressed count.
        """
        ...

    def evaluate_win(self, win: Win, belief: "GoalBelief") -> Evidence:
        """Return which goals ``win`` satisfied."""
        ...
