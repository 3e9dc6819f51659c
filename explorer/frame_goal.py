"""A goal that is given as a function of the frame."""

from collections.abc import Callable
from numbers import Real
from typing import TypeAlias

import numpy as np

from frame_processor.percept import Percept
from game.types import Frame, InvalidInputError

GoalFunction: TypeAlias = Callable[[Frame], bool | float]
"""Returns whether the goal holds in a frame, or a distance that is 0 exactly when it does."""


class FrameGoal:
    """The ``Goal[Percept]`` for a ``GoalFunction``. A predicate has the distances 0 and 1."""

    def __init__(self, function: GoalFunction) -> None:
        self._function = function

    def __str__(self) -> str:
        name = getattr(self._function, "__name__", "")
        return f"user goal {name}" if name.isidentifier() else "user goal"

    def compute_distance(self, state: Percept, /) -> float:
        value: object = self._function(state.frame)
        if isinstance(value, bool | np.bool_):
            return float(not value)
        if not isinstance(value, Real) or not float(value) >= 0:
            raise InvalidInputError(
                f"{self} must return a bool or a distance from 0 up, not {value!r}"
            )
        return float(value)
