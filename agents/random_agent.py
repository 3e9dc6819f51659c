"""The uniform random baseline."""

from agents.base import create_random
from game.types import CLICK, RESET, SIZE, Action, Observation, State


class RandomAgent:
    """Samples an available action uniformly, and the position of a click uniformly."""

    def __init__(self, seed: int = 0) -> None:
        self._random = create_random(seed)

    def act(self, observation: Observation) -> Action:
        if observation.state is not State.NOT_FINISHED or not observation.available_actions:
            return Action(RESET, reason="no other action is available")
        action_id = self._random.choice(observation.available_actions)
        if action_id != CLICK:
            return Action(action_id, reason="random")
        x, y = self._random.randrange(SIZE), self._random.randrange(SIZE)
        return Action(CLICK, x, y, reason="random")
