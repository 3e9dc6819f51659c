"""A minimal agent: a constructor that takes a seed, and ``act``.

Run it with ``main.py --agent examples/minimal_agent.py:Wanderer``.
"""

import random

from arc_explorer import CLICK, RESET, Action, Observation, State, segment


class Wanderer:
    """Presses keys at random, and clicks on random segments."""

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)

    def act(self, observation: Observation) -> Action:
        if observation.state is not State.NOT_FINISHED or not observation.available_actions:
            return Action(RESET, reason="restart the level")
        action_id = self._random.choice(observation.available_actions)
        if action_id != CLICK:
            return Action(action_id, reason="random key")
        xs, ys = segment(observation.frame).click_points()
        target = self._random.randrange(len(xs))
        return Action(CLICK, int(xs[target]), int(ys[target]), reason=f"segment {target}")
