"""Consumes the transitions of one level in order: estimates each state and trains the rules."""

from collections import Counter
from dataclasses import dataclass, field, replace
from math import inf
from typing import Protocol

from explorer.models.objects.action_space import ActionSpace
from explorer.models.objects.detection import ObjectDetector, TrackedStep
from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.examples import train_on_step, train_on_termination
from explorer.models.objects.facts import DEATH, NO_EFFECT, RESTART
from explorer.models.objects.predictor import OutcomePredictor
from explorer.models.objects.state import DIRECTIONS, ModelAction, ModelState, Outcome
from explorer.models.objects.state_estimation import StateEstimator
from explorer.models.objects.view import FrameView
from explorer.transitions import Transition, TransitionKind
from frame_processor.bitboards import Bitboard, Layers, diff_layers
from frame_processor.tracking import get_occupied_pixels
from game.types import INTERACT, UNDO


class ModelListener(Protocol):
    """Receives every transition in the model's terms, whether it is live or replayed."""

    def reset_level(self, dynamics: Dynamics) -> None:
        """Discard all model states: the level's log is about to be replayed under ``dynamics``."""

    def record_transition(self, state: ModelState, action: ModelAction, outcome: Outcome) -> None:
        """Record the observed ``outcome`` of ``action`` in ``state``."""


@dataclass(slots=True)
class ModelStatistics:
    """The measurements of one level's model, which persist across replays."""

    accuracy: float
    """The moving average of how well new transitions were predicted, from 0 to 1."""
    rule_version: int = 0
    """Increases whenever predictions may have changed."""
    training_cost: int = 0


@dataclass(slots=True)
class Episode:
    """The current position in the level, and what the last transition did."""

    state: ModelState | None
    """None between a death and the next reset."""
    image: Layers
    reset_state: ModelState
    """The state after the last RESET, which may differ from the initial state."""
    visited: Bitboard = 0
    """The pixels that objects have occupied in this episode."""
    last_outcome: Outcome | None = None
    needs_retry: bool = False
    """Whether the last step failed, and should be repeated before the rules learn from it."""
    death_counts: Counter[tuple[ModelState, ModelAction, Bitboard]] = field(default_factory=Counter)
    """Deaths in the level by state, action and ``visited``; a ``visited`` of 0 counts them all."""


class Trainer:
    """Trains ``dynamics``. It is replaced when the objects, the step size or the view change."""

    def __init__(
        self,
        dynamics: Dynamics,
        detector: ObjectDetector,
        view: FrameView,
        statistics: ModelStatistics,
        listener: ModelListener | None,
    ) -> None:
        self.predictor = OutcomePredictor(dynamics)
        self.actions = ActionSpace(dynamics)
        self.estimator = StateEstimator(detector, dynamics, view.initial_image)
        self.episode = Episode(None, view.initial_image, dynamics.initial_state)
        self.has_new_objects = False
        """Whether objects were discovered that the states of ``dynamics`` do not contain."""
        self.cost_limit = inf
        """Once the training cost exceeds this, steps are tracked but not trained on."""
        self._dynamics, self._detector, self._view = dynamics, detector, view
        self._knowledge, self._statistics, self._listener = dynamics.knowledge, statistics, listener

    def consume_transition(self, transition: Transition, is_live: bool, may_discover: bool) -> None:
        """Advance ``episode`` by ``transition`` and train on it.

        Only a transition that ``is_live`` counts towards accuracy and step size. New objects are
        searched for only if ``may_discover`` is set.
        """
        episode, state = self.episode, self.episode.state
        image = self._view.convert_frame(transition.after.frame)
        self.actions.set_available_actions(transition.available_actions)
        episode.needs_retry, episode.last_outcome = False, None
        if state and transition.kind is TransitionKind.DEATH:
            self._consume_death(state, self.actions.encode_action(state, transition.action))
        elif state and transition.kind is TransitionKind.STEP:
            episode.state = self._consume_step(state, transition, image, is_live, may_discover)
        else:
            if transition.kind is TransitionKind.GAP:  # a later success is no successful retry
                self._knowledge.retry_policy.record_completion(None, has_moved=False)
            episode.state = self.estimator.detect_state(image)
            if image == self._view.initial_image:
                episode.visited = 0
        if episode.state:
            if transition.kind is TransitionKind.RESET:
                episode.reset_state = episode.state
            self.predictor.observed_backgrounds.add(episode.state.background)
            episode.visited |= get_occupied_pixels(episode.state.objects)
        episode.image = image

    def _consume_death(self, state: ModelState, action: ModelAction) -> None:
        _, cost = train_on_termination(self._dynamics, state, action, Outcome(state, DEATH))
        outcome = replace(self._dynamics.predict(state, action), termination=DEATH)
        self._record_outcome(state, action, outcome, cost)
        self.episode.death_counts.update(
            [(state, action, 0), (state, action, self.episode.visited)]
        )
        self.episode.state = None

    def _consume_step(
        self,
        state: ModelState,
        transition: Transition,
        image: Layers,
        is_live: bool,
        may_discover: bool,
    ) -> ModelState:
        """Train on a ``transition`` from ``state`` to ``image``. Return the next state."""
        dynamics, previous_image = self._dynamics, self.episode.image
        action = self.actions.encode_action(state, transition.action)
        predicted = self.predictor.predict(state, action)
        expected = predicted.state.objects
        if predicted.termination is not NO_EFFECT or not all(expected):
            context = dynamics.contexts.get_context(state, action)
            expected = tuple(dynamics.motion.move_objects(state, action, context)[0])
        after = self.estimator.track_state(state, action, expected, previous_image, image)
        if dynamics.get_tile_click_model(action):
            if is_live and not state == predicted.state == after:
                self._knowledge.record_tile_click(was_predicted=predicted.state == after)
        elif (
            may_discover
            and not self.has_new_objects
            and (
                after.background is not state.background or len(after.objects) > len(state.objects)
            )
        ):
            has_arrow_keys = len(self.actions.keys) >= len(DIRECTIONS)
            step = TrackedStep(state, after, previous_image, image, action.id)
            self.has_new_objects = self._detector.discover_objects(
                step, dynamics.initial_state.objects, has_arrow_keys
            )
        if action.id == UNDO:
            return after
        termination = NO_EFFECT
        if self.estimator.is_restart(state, expected, image, transition.is_animated):
            after, termination = self.estimator.track_restart(action, image), RESTART
        elif self._should_retry(state, action, predicted, after):
            self.episode.needs_retry = True
            return after
        observed = Outcome(after, termination, (), transition.refilled_counter)
        if self._statistics.training_cost <= self.cost_limit:
            self._train_on_outcome(state, action, predicted, observed, is_live)
        return after

    def _train_on_outcome(
        self,
        state: ModelState,
        action: ModelAction,
        predicted: Outcome,
        observed: Outcome,
        is_live: bool,
    ) -> None:
        after, is_restart = observed.state, observed.termination is RESTART
        is_repeated = (state, action) in self.predictor.observed
        is_saturated = len(self.predictor.observed) > self._knowledge.config.max_confirming_examples
        is_predicted = predicted.state == after and predicted.termination is not DEATH
        if is_predicted and (is_repeated or is_saturated):
            self._record_outcome(state, action, predicted, training_cost=0)
            if is_live and not is_repeated and after != state:
                self._update_accuracy(1)
            return
        train = train_on_termination if is_restart else train_on_step
        self._record_outcome(state, action, *train(self._dynamics, state, action, observed))
        self.actions.record_transition(state, action, after)
        if is_live and not state == predicted.state == after:
            self._update_accuracy(compute_agreement(state, predicted.state, after))
        if is_live and not is_restart:
            self._detector.record_displacements(state.objects, after.objects, action.id)

    def _should_retry(
        self, state: ModelState, action: ModelAction, predicted: Outcome, after: ModelState
    ) -> bool:
        """Report the step to the retry policy, and return whether to repeat it."""
        if not self._knowledge.config.retry.enabled:
            return False
        retry_policy, step = self._knowledge.retry_policy, (state.objects, action)
        has_moved = after.objects != state.objects
        was_motion_predicted = (
            predicted.state.objects != state.objects and predicted.attempts and action.id < INTERACT
        )
        if has_moved or len(state.objects) != 1 or not was_motion_predicted:
            retry_policy.record_completion(step, has_moved)
            return False
        is_passable = all(
            self._dynamics.obstacles.is_passable(attempt.mover, attempt.obstacle)
            for attempt in predicted.attempts
        )
        return retry_policy.record_failure(step, is_passable)

    def _update_accuracy(self, agreement: float) -> None:
        step_size = self._knowledge.config.accuracy_step_size
        self._statistics.accuracy += step_size * (agreement - self._statistics.accuracy)

    def _record_outcome(
        self, state: ModelState, action: ModelAction, outcome: Outcome, training_cost: int
    ) -> None:
        self.predictor.observed[state, action] = self.episode.last_outcome = outcome
        if self._listener:
            self._listener.record_transition(state, action, outcome)
        if training_cost:
            self._statistics.rule_version += 1
            self._statistics.training_cost += training_cost
            self.predictor.clear_caches()


def compute_agreement(before: ModelState, predicted: ModelState, observed: ModelState) -> float:
    """Score ``predicted`` from 0 to 1: by object positions or, if none moved, by changed pixels."""
    old_positions, predicted_positions, observed_positions = (
        [item and item.position for item in state.objects]
        for state in (before, predicted, observed)
    )
    errors = diff_layers(predicted.background.layers, observed.background.layers)
    if not old_positions == predicted_positions == observed_positions or not errors:
        return float(predicted_positions == observed_positions)
    changed = diff_layers(before.background.layers, observed.background.layers)
    return 1 - errors.bit_count() / (errors | changed).bit_count()
