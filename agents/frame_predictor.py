"""Answers ``predict_frame`` from the patch model or from the models that plan."""

from collections import defaultdict

from explorer.level import Level
from explorer.models.patches.config import PatchModelConfig
from explorer.models.patches.model import PatchModel
from explorer.protocols import Prediction
from explorer.transitions import Transition, TransitionKind
from frame_processor.percept import Percept
from game.types import Action


class FramePredictor:
    """Selects the prediction whose source has won their recent disagreements of the same type.

    The type is which of the two predict no change. The first query trains the patch model on the
    level's log, so it costs nothing in a play without queries.
    """

    def __init__(self, config: PatchModelConfig) -> None:
        self._config = config
        self._model: PatchModel | None = None
        self._advantages: dict[tuple[bool, bool], float] = defaultdict(float)
        """From -1 to 1; positive if the patch model has been right more often."""

    def select_prediction(
        self, level: Level, action: Action, planned: Prediction | None
    ) -> Prediction | None:
        """Return the patch model's outcome of ``action``, or ``planned``, that of the others."""
        if self._model is None:
            self._model = PatchModel(self._config)
            for transition in level.log:
                self._model.update(transition)
        patched = self._model.predict(level.percept, action)
        if not patched or not planned:
            return patched or planned
        advantage = self._advantages[_classify_predictions(level.percept, patched, planned)]
        return patched if advantage > 0 else planned

    def observe_transition(self, transition: Transition, planned: Prediction | None) -> None:
        """Train on the first test of an action, for which the others predicted ``planned``."""
        if self._model is None or transition.kind is not TransitionKind.STEP:
            return
        before, after = transition.before, transition.after
        patched = self._model.predict(before, transition.action)
        if patched and planned and (lead := patched.is_exact(after) - planned.is_exact(after)):
            key = _classify_predictions(before, patched, planned)
            self._advantages[key] += self._config.selection_rate * (lead - self._advantages[key])
        self._model.update(transition)


def _classify_predictions(
    state: Percept, patched: Prediction, planned: Prediction
) -> tuple[bool, bool]:
    return patched.is_exact(state), planned.is_exact(state)
