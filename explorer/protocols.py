"""The contracts of transition models and goals."""

from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

from explorer.transitions import Transition
from frame_processor.percept import Percept
from game.types import Action, Frame

State_contra = TypeVar("State_contra", contravariant=True)


class Prediction(NamedTuple):
    """The predicted outcome of one action. Masked pixels of ``frame`` are ignored."""

    frame: Frame
    is_death: bool = False

    def is_exact(self, after: Percept) -> bool:
        """Return whether this predicts survival, and every unmasked pixel of ``after``."""
        if self.is_death or self.frame.shape != after.frame.shape:
            return False
        return bool(((self.frame == after.frame) | after.mask).all())


class TransitionModel(Protocol):
    """Learns what actions do. It needs no agent: feed it transitions, and query it."""

    @property
    def accuracy(self) -> float:
        """How well recent transitions were predicted before training on them, from 0 to 1."""
        ...

    def start_level(self, initial: Percept) -> None:
        """Prepare for the level that starts at ``initial``.

        It is called again for the same level before a replay of its log, so it must discard
        whatever is specific to the level or to the version of perception.
        """
        ...

    def update(self, transition: Transition) -> None:
        """Train on ``transition``. Only the kinds STEP and DEATH show what an action does."""
        ...

    def predict(self, state: Percept, action: Action) -> Prediction | None:
        """Return the outcome of ``action`` in ``state``, or None if unknown. No side effects."""
        ...


@runtime_checkable
class Goal(Protocol[State_contra]):
    """A condition that may win the level. ``str(goal)`` describes it.

    A ``Goal[Percept]`` guides graph search and every planner. A model may also define goals
    over its own states.
    """

    def compute_distance(self, state: State_contra, /) -> float:
        """Return an estimate of the actions left, which is 0 exactly when the goal holds."""
        ...
