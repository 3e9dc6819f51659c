"""The object model behind the ``TransitionModel`` protocol, for tests without an agent."""

import numpy as np

from explorer.models.objects.config import ObjectModelConfig
from explorer.models.objects.knowledge import GameKnowledge
from explorer.models.objects.level_model import LevelModel
from explorer.models.objects.view import LevelInputs, Perception
from explorer.protocols import Prediction, TransitionModel
from explorer.transitions import Transition, TransitionKind
from frame_processor.bitboards import FRAME_SIZE
from frame_processor.percept import Percept
from frame_processor.regions import find_region_pairs
from frame_processor.tiles import ClickGridEstimator
from game.types import CLICK, Action


class ObjectModel(TransitionModel):
    """Predicts the frames of one game. It supplies ``LevelModel`` with a log and a click grid."""

    def __init__(self, config: ObjectModelConfig) -> None:
        self.level_model: LevelModel | None = None
        """None before the first level, and in a level whose frames are not 64 by 64."""
        self._knowledge = GameKnowledge(config)
        self._level_index = -1
        self._initial: Percept | None = None
        self._log: list[Transition] = []
        self._click_grid_estimator = ClickGridEstimator()

    @property
    def accuracy(self) -> float:
        return self.level_model.statistics.accuracy if self.level_model else 0.0

    def start_level(self, initial: Percept) -> None:
        """Start a level, or relearn the current one if ``initial`` has the same frame."""
        if not (self._initial and np.array_equal(self._initial.frame, initial.frame)):
            self._level_index += 1
            if self.level_model:
                self.level_model.store_object_priors()
        self._initial, self._frame = initial, initial.frame
        self._log, self._click_grid_estimator, self.level_model = [], ClickGridEstimator(), None
        if initial.frame.shape == (FRAME_SIZE, FRAME_SIZE):
            level = LevelInputs(
                self._level_index,
                initial.frame,
                initial.tile_grid,
                find_region_pairs(initial.frame),
                find_region_pairs,
                self._log,
            )
            self.level_model = LevelModel(self._knowledge, level, initial.mask)

    def update(self, transition: Transition) -> None:
        if not self.level_model or not self._initial:
            return
        action, before, self._frame = transition.action, self._frame, transition.after.frame
        if action.id == CLICK and transition.kind is TransitionKind.STEP:
            self._click_grid_estimator.observe(before, self._frame, action.x, action.y)
        self._log.append(transition)
        perception = Perception(self._initial.mask, self._click_grid_estimator.tile_grid)
        self.level_model.observe_transition(transition, perception)

    def predict(self, state: Percept, action: Action) -> Prediction | None:
        """Return None for RESET and undo, whose outcomes depend on history."""
        model = self.level_model
        if not model or state.frame.shape != (FRAME_SIZE, FRAME_SIZE):
            return None
        image = model.view.convert_frame(state.frame)
        model_state = model.episode.state if image == model.episode.image else None
        model_state = model_state or model.estimator.detect_state(image)
        return model.predict_frame(model_state, state.frame, action)
