"""Explains the observed displacement of each object, and trains the motion rules on it."""

from explorer.models.objects.contexts import AUTONOMOUS_FACT, get_inactivity_facts, get_step_facts
from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.facts import (
    BLOCKED,
    CANCEL_MOVE,
    INACTIVE,
    NO_EFFECT,
    PUSH,
    SLIDE,
    Effect,
    EffectKind,
    Facts,
    Predicate,
)
from explorer.models.objects.motion import count_steps, is_step
from explorer.models.objects.rules import RuleLearner
from explorer.models.objects.state import ModelAction, ModelState, StepAttempt
from frame_processor.bitboards import Vector
from frame_processor.sprites import GameObject
from game.types import CLICK, INTERACT


class MotionExampleExtractor:
    """Trains on the motion in one transition from ``state`` under ``action`` to ``next_state``."""

    def __init__(
        self, dynamics: Dynamics, state: ModelState, action: ModelAction, next_state: ModelState
    ) -> None:
        self.training_cost = 0
        """It stays 0 unless a rule changes."""
        self.attempts: list[StepAttempt] = []
        self.objects = list(state.objects)
        """The objects with their old sprites, as far as their motion has been explained."""
        self._dynamics, self._rules, self._config = (
            dynamics,
            dynamics.rules,
            dynamics.knowledge.config,
        )
        self._state, self._action, self._next_state = state, action, next_state
        self._context = dynamics.contexts.get_context(state, action)
        self._tracks = {
            index: (old, new)
            for index, (old, new) in enumerate(zip(state.objects, next_state.objects, strict=False))
            if old and new
        }
        self._motions = [NO_EFFECT] * len(self.objects)
        self._pushed: set[int] = set()

    def train_rules(self) -> None:
        """Explain each displacement as an intended motion or a push, and then step by step."""
        dynamics, object_facts = self._dynamics, {}
        neighbours = dynamics.features.get_neighbour_facts(self.objects)
        for index, (old, _) in self._tracks.items():
            object_facts[index] = dynamics.contexts.get_object_facts(
                self._context, self._action, index, old, neighbours
            )
            self._motions[index] = dynamics.motion.predict_intended_motion(object_facts[index])
        if self._config.autonomous_objects and self._explain_cancellation():
            return
        self._pushed = {index for index in self._tracks if self._was_pushed(index)}
        for index in self._tracks.keys() - self._pushed:
            self._motions[index] = self._explain_motion(index, object_facts[index])
        for index in self._pushed:
            self._motions[index] = NO_EFFECT
        for index in self._tracks:
            if self._motions[index].kind is EffectKind.STEP:
                self._explain_steps(index, self._motions[index].vector)
            elif index not in self._pushed:
                self._move_to_end(index)
        for index in self._pushed:
            self._move_to_end(index)

    def _add_example(self, learner: RuleLearner, facts: Facts, effects: list[Effect]) -> None:
        self.training_cost += learner.add_example(facts, effects)

    def _has_moved(self, index: int) -> bool:
        old, new = self._tracks[index]
        return old.position != new.position

    def _move_to_end(self, index: int) -> None:
        old, new = self._tracks[index]
        self.objects[index] = GameObject(old.sprite, new.x, new.y)

    def _make_attempt(self, index: int, direction: Vector) -> StepAttempt:
        return self._dynamics.motion.make_attempt(
            self._state.background, self.objects, index, direction, self._motions
        )

    def _is_passable(self, index: int, direction: Vector) -> bool:
        """Return whether the next step of object ``index`` meets a passable obstacle."""
        obstacle = self._make_attempt(index, direction).obstacle
        return self._dynamics.obstacles.is_passable(index, obstacle)

    def _find_straight_path(self, start: GameObject, end: GameObject) -> tuple[Vector, int] | None:
        """Return the direction and step count from ``start`` to ``end``, if steps connect them."""
        step_size = self._dynamics.features.step_size
        dx, dy = end.x - start.x, end.y - start.y
        length = max(abs(dx), abs(dy))
        if not length or length % step_size or (dx and dy and not abs(dx) == abs(dy) == step_size):
            return None
        return (dx // length, dy // length), length // step_size

    def _was_pushed(self, index: int) -> bool:
        """Return whether object ``index`` moved, unintended, ahead of one that displaced it."""
        old, new = self._tracks[index]
        path = self._find_straight_path(old, new)
        return (
            path is not None
            and not is_step(self._motions[index], path[0])
            and any(
                (other_path := self._find_straight_path(other_old, other_new))
                and other_path[0] == path[0]
                and other_new.overlaps(old)
                for other, (other_old, other_new) in self._tracks.items()
                if other != index
            )
        )

    def _explain_cancellation(self) -> bool:
        """Train on whether one blocked object stopped all others. Return whether it did."""
        directions = {
            index: motion.vector
            for index, motion in enumerate(self._motions)
            if motion.kind is EffectKind.STEP
        }
        blocked = [
            index
            for index, direction in directions.items()
            if not self._has_moved(index) and not self._is_passable(index, direction)
        ]
        if len(blocked) != 1 or len({self._tracks[i][0].sprite.signature for i in directions}) < 2:
            return False
        index, is_cancelled = blocked[0], self._next_state.objects == self._state.objects
        facts = get_step_facts(self._context, self._make_attempt(index, directions[index]))
        effect = CANCEL_MOVE if is_cancelled else NO_EFFECT
        self._add_example(self._rules.move_cancelled, facts, [effect])
        if is_cancelled:
            self._explain_steps(index, directions[index])
        return is_cancelled

    def _explain_motion(self, index: int, facts: Facts) -> Effect:
        """Train on why object ``index`` moved or did not. Return the motion that it attempted."""
        rules, is_autonomous = self._rules, AUTONOMOUS_FACT in facts
        motion = NO_EFFECT if is_autonomous else rules.intended_motion.predict(facts)
        effects = self._list_motions(index, motion) if self._has_moved(index) else [NO_EFFECT]
        if effects[0].kind is EffectKind.STEP and self._update_autonomy(index, effects[0].vector):
            return NO_EFFECT
        if is_autonomous:
            return self._select_motion(rules.autonomous_motion, facts, effects)
        if self._has_moved(index):
            motion = self._select_motion(rules.intended_motion, facts, effects)
            self._add_example(rules.inactive, get_inactivity_facts(facts, motion), [NO_EFFECT])
            return motion
        if motion is NO_EFFECT:
            return motion
        is_key_step = motion.kind is EffectKind.STEP and self._action.id != CLICK
        if is_key_step and not self._is_passable(index, motion.vector):  # it may have been blocked
            return self._dynamics.motion.predict_intended_motion(facts)
        if self._action.id >= INTERACT:
            self._add_example(rules.intended_motion, facts, [NO_EFFECT])
        else:
            self._add_example(rules.inactive, get_inactivity_facts(facts, motion), [INACTIVE])
        return NO_EFFECT

    def _select_motion(self, learner: RuleLearner, facts: Facts, effects: list[Effect]) -> Effect:
        """Train ``learner`` on ``effects``, and return the one that it then predicts."""
        self._add_example(learner, facts, effects)
        predicted = learner.predict(facts)
        return predicted if predicted in effects else effects[0]

    def _update_autonomy(self, index: int, direction: Vector) -> bool:
        """Return whether this step changes the object's autonomy; if so, discard its examples."""
        if not self._config.autonomous_objects or self._action.id >= INTERACT:
            return False
        autonomous = self._dynamics.knowledge.autonomous_objects
        signature = self._tracks[index][0].sprite.signature
        is_only_type = all(not item or item.sprite.signature == signature for item in self.objects)
        if is_only_type and signature not in autonomous.signatures:
            return False
        object_id = (self._dynamics.features.level_index, index)
        if not autonomous.record_step(signature, object_id, direction, self._action.id):
            return False
        self._rules.discard_examples((Predicate.SIGNATURE, signature))
        self.training_cost += 1
        return True

    def _list_motions(self, index: int, predicted: Effect) -> list[Effect]:
        """Return the motions consistent with the displacement of object ``index``."""
        action, (old, new) = self._action, self._tracks[index]
        jumps = [
            Effect(EffectKind.MOVE_BY, (new.x - old.x, new.y - old.y)),
            Effect(EffectKind.MOVE_TO, new.position),
        ]
        if action.id == CLICK:
            if action.target < 0:
                jumps.append(Effect(EffectKind.MOVE_TO_CLICK, (new.x - action.x, new.y - action.y)))
            return jumps
        if path := self._find_straight_path(old, new):
            direction, step_count = path
            if step_count == 1 or predicted is NO_EFFECT or is_step(predicted, direction):
                return [Effect(EffectKind.STEP, direction)]
        # A predicted step stands: a post-move effect explains the rest of the displacement.
        return [predicted] if predicted.kind is EffectKind.STEP else jumps

    def _explain_steps(self, index: int, direction: Vector) -> None:
        """Train on each step of object ``index`` from its current position to its final one."""
        item, end = self.objects[index], self._tracks[index][1]
        assert item is not None
        attempt = self._make_attempt(index, direction)
        self.attempts.append(attempt)
        facts = get_step_facts(self._context, attempt)
        if item.position == end.position:
            self._explain_block(attempt, facts)
            return
        pushed = [other for other in attempt.hit_indices if other in self._pushed]
        self._dynamics.obstacles.record_entry(attempt.obstacle)
        self._add_example(self._rules.collision_response, facts, [PUSH] if pushed else [NO_EFFECT])
        for other in pushed:
            if other in self._pushed:  # a recursive call may have explained it already
                self._pushed.remove(other)
                self._explain_steps(other, direction)
        item = self.objects[index] = attempt.contact.moved
        path, learner = self._find_straight_path(item, end), self._rules.post_move_effect
        if item.position == end.position:
            may_be_blocked = not self._is_passable(index, direction)
            self._add_example(learner, facts, [NO_EFFECT, SLIDE] if may_be_blocked else [NO_EFFECT])
            if may_be_blocked and learner.predict(facts) is SLIDE:
                self._explain_steps(index, direction)
        elif path and path[0] == direction and self._can_slide(index, item, *path):
            self._add_example(learner, facts, [SLIDE, Effect(EffectKind.STEP, direction)])
            self._explain_steps(index, direction)
        else:
            effects = [Effect(EffectKind.STEP, path[0])] if path and path[1] == 1 else []
            effects.append(Effect(EffectKind.MOVE_TO, end.position))
            effects.append(Effect(EffectKind.MOVE_BY, (end.x - item.x, end.y - item.y)))
            self._add_example(learner, facts, effects)
            self._move_to_end(index)

    def _explain_block(self, attempt: StepAttempt, facts: Facts) -> None:
        """Train on a failed ``attempt``: it was blocked, or it pushed an object that was."""
        direction, learner = attempt.contact.direction, self._rules.collision_response
        self._dynamics.obstacles.record_block(attempt.obstacle)
        blocked = [
            other
            for other in attempt.hit_indices
            if other in self._tracks and not self._is_passable(other, direction)
        ]
        self._add_example(learner, facts, [BLOCKED, PUSH] if blocked else [BLOCKED])
        if learner.predict(facts) is PUSH:
            for other in blocked:
                old, new = self._tracks[other]
                if old == new and count_steps(self.attempts, other) < self._config.max_slide_steps:
                    self._explain_steps(other, direction)

    def _can_slide(self, index: int, item: GameObject, direction: Vector, step_count: int) -> bool:
        """Return whether ``step_count`` more steps are within the limit and meet no blocker."""
        features, obstacles = self._dynamics.features, self._dynamics.obstacles
        for _ in range(step_count):
            contact = features.get_contact(self._state.background, item, direction)
            obstacle = StepAttempt(index, contact).obstacle
            if obstacle in obstacles.blocking and not obstacles.is_passable(index, obstacle):
                return False
            item = contact.moved
        return count_steps(self.attempts, index) + step_count < self._config.max_slide_steps
