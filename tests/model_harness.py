"""Trains the object model on frames, with no agent."""

import numpy as np
from object_model_adapter import ObjectModel
from pictures import compose_frame, parse_pixels

from explorer.models.objects.config import ObjectModelConfig
from explorer.transitions import Transition, TransitionKind
from frame_processor.percept import Percept
from frame_processor.tile_grid import find_tile_grid
from game.types import RESET, Action

UP, DOWN, LEFT, RIGHT = ARROW_KEYS = (1, 2, 3, 4)
CELL_SIZE = 4
NO_MASK = np.zeros((64, 64), dtype=bool)


def make_frame(rows):
    """Return a frame with the cells ``rows`` at (8, 8), surrounded by colour 5."""
    return compose_frame((8, 8, parse_pixels(rows, CELL_SIZE)), colour=5)


def make_percept(frame):
    return Percept(frame, NO_MASK, find_tile_grid(frame))


class ModelHarness:
    """Feeds transitions to ``model``, starting at ``frame``."""

    def __init__(self, frame, config=None, available_actions=ARROW_KEYS):
        self.model = ObjectModel(config or ObjectModelConfig())
        self.available_actions = available_actions
        self.start_level(frame)

    @property
    def level_model(self):
        return self.model.level_model

    def start_level(self, frame):
        self.frame = frame
        self.model.start_level(make_percept(frame))
        self.train_transition(RESET, frame, TransitionKind.RESET)

    def train_transition(self, action, frame, kind=TransitionKind.STEP):
        action = Action(action) if isinstance(action, int) else action
        before, after = make_percept(self.frame), make_percept(frame)
        self.model.update(Transition(before, action, after, kind, self.available_actions))
        self.frame = frame

    def train_keys(self, *steps):
        """Train on (key, rows of the next frame) ``steps``."""
        for key, rows in steps:
            self.train_transition(key, make_frame(rows))

    def predict_frame(self, key, rows=None):
        frame = self.frame if rows is None else make_frame(rows)
        return self.model.predict(make_percept(frame), Action(key)).frame
