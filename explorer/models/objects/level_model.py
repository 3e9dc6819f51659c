"""The object model of one level. It replays the level's log when its representation changes."""

from dataclasses import replace

import numpy as np

from explorer.models.objects.detection import ObjectDetector
from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.facts import DEATH, NO_EFFECT, Predicate
from explorer.models.objects.features import FeatureExtractor
from explorer.models.objects.knowledge import GameKnowledge
from explorer.models.objects.motion_examples import MotionExampleExtractor
from explorer.models.objects.state import ModelState, Outcome
from explorer.models.objects.trainer import ModelListener, ModelStatistics, Trainer
from explorer.models.objects.view import FrameView, LevelInputs, Perception
from explorer.protocols import Prediction
from explorer.transitions import Transition, TransitionKind
from frame_processor.bitboards import UNKNOWN_COLOUR, layers_to_frame
from frame_processor.segmentation import Mask
from frame_processor.tile_grid import TileGrid
from game.types import RESET, UNDO, Action, Frame


class LevelModel:
    """Learns ``level`` from its log, and adds to the game's ``knowledge``.

    A replay replaces ``dynamics``, ``predictor``, ``actions`` and ``episode``, and increments
    ``replay_count``. Model states from before a replay are invalid after it.
    """

    def __init__(
        self,
        knowledge: GameKnowledge,
        level: LevelInputs,
        mask: Mask,
        listener: ModelListener | None = None,
    ) -> None:
        self.knowledge, self.level, self._listener = knowledge, level, listener
        knowledge.start_level()
        self.statistics = ModelStatistics(knowledge.config.initial_accuracy)
        self.view = FrameView(level, mask, None)
        self.replay_count = 0
        self._detector = ObjectDetector(knowledge, level.initial_frame, level.tile_grid)
        self._replayed_transition_count = 0
        self._is_log_complete, self._is_replay_costly = True, False
        self._reported_grid: TileGrid | None = None
        self._accepted_grid: TileGrid | None = None
        self.replay_log()

    def observe_transition(self, transition: Transition, perception: Perception) -> None:
        """Train on the newest ``transition``, then replay the log if the representation changed."""
        if self._is_log_complete and not perception.is_log_complete:
            self._is_log_complete = False
            late_cost = self.knowledge.config.max_late_cost
            self._trainer.cost_limit = self.statistics.training_cost + late_cost
        state = self.episode.state
        is_object_click = state and self.actions.encode_action(state, transition.action).target >= 0
        self._trainer.consume_transition(transition, is_live=True, may_discover=self._can_replay())
        if perception.click_grid != self._reported_grid:
            self._reported_grid = perception.click_grid
            if not is_object_click:  # selecting an object also recolours a tile
                self._accepted_grid = perception.click_grid
        click_grid = self._accepted_grid if self.knowledge.tile_click_score >= 0 else None
        has_new_grid = self.view.click_grid != click_grid
        has_new_view = has_new_grid or self.view.mask is not perception.mask
        has_new_step_size = self._detector.step_size != self.dynamics.features.step_size
        is_stale = has_new_view or has_new_step_size or self._trainer.has_new_objects
        if not is_stale or not self._can_replay():
            return
        if has_new_view:
            self.view = FrameView(self.level, perception.mask, click_grid)
        if has_new_grid:  # recoloured tiles may have been registered as objects
            self.statistics.accuracy = self.knowledge.config.initial_accuracy
            self._detector = ObjectDetector(
                self.knowledge, self.view.initial_frame, self.view.tile_grid
            )
        self.replay_log()

    def replay_log(self) -> None:
        """Discard this level's examples, and train again with the current sprites and view."""
        knowledge, view, detector, log = self.knowledge, self.view, self._detector, self.level.log
        knowledge.rules.discard_examples((Predicate.LEVEL, self.level.level_index))
        objects = detector.detect_objects(view.initial_image)
        features = FeatureExtractor(
            knowledge.config,
            self.level.level_index,
            detector.estimate_background(view.initial_image, objects),
            objects,
            detector.step_size,
            view.tile_grid,
        )
        self.dynamics = Dynamics(knowledge, features, view.region_pairs, view.click_grid)
        self._trainer = trainer = Trainer(
            self.dynamics, detector, view, self.statistics, self._listener
        )
        self.predictor, self.actions = trainer.predictor, trainer.actions
        self.episode, self.estimator = trainer.episode, trainer.estimator
        if not log or log[0].kind is TransitionKind.STEP:  # no transition to the first frame
            self.episode.state = features.initial_state
        if self._listener:
            self._listener.reset_level(self.dynamics)
        self.statistics.rule_version += 1
        self.replay_count += 1
        latest_start = len(log) - knowledge.config.min_replay_length
        resets = (i for i in range(latest_start, 0, -1) if log[i].kind is TransitionKind.RESET)
        transitions = log[next(resets, 0) :]
        self._replayed_transition_count += len(transitions)
        cost_limit = self.statistics.training_cost + knowledge.config.max_replay_cost
        for transition in transitions:
            self._is_replay_costly = self.statistics.training_cost > cost_limit
            if self._is_replay_costly:
                self.episode.state = None  # the state is detected in the latest frame instead
                trainer.consume_transition(transitions[-1], is_live=False, may_discover=False)
                break
            trainer.consume_transition(transition, is_live=False, may_discover=self._can_replay())

    def predict_frame(self, state: ModelState, frame: Frame, action: Action) -> Prediction | None:
        """Return the outcome of ``action`` in ``state``, which ``frame`` shows, without caching it.

        The result is None for RESET and undo, whose outcomes depend on history.
        """
        if action.id in (RESET, UNDO):
            return None
        key = (state, self.actions.encode_action(state, action))
        outcome = self.predictor.observed.get(key) or self.dynamics.predict(*key)
        return Prediction(self.render_frame(outcome.state, frame), outcome.termination is DEATH)

    def render_frame(self, state: ModelState, default: Frame) -> Frame:
        """Return ``state`` as a frame, with the pixels that it lacks taken from ``default``."""
        frame = layers_to_frame(state.render(self.view.visible_pixels))
        return np.where(frame == UNKNOWN_COLOUR, default, frame)

    def store_object_priors(self) -> None:
        """Make this level's sprites and step size the priors of the next level."""
        objects = self.dynamics.initial_state.objects
        self.knowledge.previous_sprites = [item.sprite for item in objects if item]
        self.knowledge.previous_step_size = self.dynamics.features.step_size

    def infer_winning_outcomes(self, action: Action, solved_frame: Frame | None) -> list[Outcome]:
        """Return the predicted outcome of the winning ``action``, and that in ``solved_frame``.

        If that frame shows a single object, the motion rules are trained on it.
        """
        state = self.episode.state
        if state is None:
            return []
        model_action = self.actions.encode_action(state, action)
        predicted = self.dynamics.predict(state, model_action)
        outcomes = [replace(predicted, termination=NO_EFFECT)]
        if solved_frame is not None and solved_frame.shape == self.level.initial_frame.shape:
            image, attempts = self.view.convert_frame(solved_frame), predicted.attempts
            after = self.estimator.track_state(
                state, model_action, predicted.state.objects, self.episode.image, image
            )
            if len(after.objects) == 1:  # several objects may have merged, and be mistracked
                extractor = MotionExampleExtractor(self.dynamics, state, model_action, after)
                extractor.train_rules()
                attempts = tuple(extractor.attempts)
            outcomes.append(Outcome(after, NO_EFFECT, attempts))
        return outcomes

    def _can_replay(self) -> bool:
        limit = len(self.level.log) + self.knowledge.config.replay_allowance
        is_affordable = self._replayed_transition_count <= limit and not self._is_replay_costly
        return self._is_log_complete and is_affordable
