"""An environment wrapper that tests whether an agent depends on colours or orientation."""

import random
from dataclasses import replace

import numpy as np

from game.types import (
    COLOUR_COUNT,
    DOWN,
    LEFT,
    RIGHT,
    UP,
    Action,
    Environment,
    GameInfo,
    Observation,
    close_environment,
    require_action,
)

_TRANSPOSED_KEYS = {UP: LEFT, LEFT: UP, DOWN: RIGHT, RIGHT: DOWN}


class Disguise:
    """Transposes the frames of ``environment`` and applies a derangement of its colours.

    Keys and click coordinates are transposed too, so UP still moves up in the transformed frame.
    ``palette[colour]`` is the displayed value of the game's ``colour``, and depends on ``seed``.
    """

    def __init__(self, environment: Environment, seed: int = 0) -> None:
        self._environment = environment
        rng = random.Random(f"disguise {seed}")
        palette = list(range(COLOUR_COUNT))
        while any(displayed == original for original, displayed in enumerate(palette)):
            rng.shuffle(palette)
        self.palette = tuple(palette)
        self._lookup_table = np.array([*palette, *range(COLOUR_COUNT, 256)], np.uint8)

    @property
    def info(self) -> GameInfo:
        return self._environment.info

    def start(self) -> Observation:
        return self._transform_observation(self._environment.start())

    def step(self, action: Action) -> Observation:
        require_action(action)
        action_id = _TRANSPOSED_KEYS.get(action.id, action.id)
        transposed_action = replace(action, id=action_id, x=action.y, y=action.x)
        return self._transform_observation(self._environment.step(transposed_action))

    def close(self) -> None:
        close_environment(self._environment)

    def _transform_observation(self, observation: Observation) -> Observation:
        action_ids = sorted(_TRANSPOSED_KEYS.get(key, key) for key in observation.available_actions)
        frames = tuple(self._lookup_table.take(frame.T) for frame in observation.frames)
        return replace(observation, frames=frames, available_actions=tuple(action_ids))
