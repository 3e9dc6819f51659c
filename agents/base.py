"""The protocol that every agent implements."""

import random
from collections.abc import Callable
from numbers import Integral
from typing import Protocol, TypeAlias

from game.types import Action, Observation, require_type


class Agent(Protocol):
    """Plays one game once, from observations alone."""

    def act(self, observation: Observation) -> Action:
        """Return the next action, given ``observation``, the reply to the previous one.

        The first observation is the reply to the opening RESET. After GAME_OVER only RESET has an
        effect. The runner stops at WIN.
        """
        ...


AgentFactory: TypeAlias = Callable[[int], Agent]
"""Creates an agent from a seed, as an agent class does. Equal seeds give equal runs."""


def create_random(seed: int) -> random.Random:
    """Return a generator for ``seed``, or raise InvalidInputError if it is not an integer."""
    require_type(seed, "seed", Integral, "an integer")
    return random.Random(int(seed))
