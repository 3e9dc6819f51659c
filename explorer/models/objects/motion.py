"""Predicts object motion: intended motion, collisions, pushing, sliding and jumps."""

from collections import defaultdict

from explorer.models.objects.config import ObjectModelConfig
from explorer.models.objects.contexts import (
    AUTONOMOUS_FACT,
    ContextBuilder,
    get_inactivity_facts,
    get_step_facts,
)
from explorer.models.objects.facts import (
    BLOCKED,
    CANCEL_MOVE,
    NO_EFFECT,
    PUSH,
    SLIDE,
    Effect,
    EffectKind,
    Facts,
)
from explorer.models.objects.features import FeatureExtractor
from explorer.models.objects.rules import RuleSets
from explorer.models.objects.state import (
    Background,
    ModelAction,
    ModelState,
    Obstacle,
    StepAttempt,
)
from frame_processor.bitboards import FRAME_SIZE, Vector
from frame_processor.sprites import GameObject

_STEP = EffectKind.STEP  # a global is read faster than an enum member


class ObstacleStatistics:
    """Records which obstacles of one level have admitted or blocked objects."""

    def __init__(self, features: FeatureExtractor, passable_entry_count: int) -> None:
        background, objects = features.initial_state
        self.floor_colours = [
            {*features.get_surroundings(background, item).under} for item in objects if item
        ]
        """The colours under each object of the initial state."""
        self.entry_counts: dict[Obstacle, int] = {}
        """How often each obstacle that has never blocked an object was entered."""
        self.blocking: set[Obstacle] = set()
        """The obstacles that have blocked an object at least once."""
        self._passable_entry_count = passable_entry_count

    def record_entry(self, obstacle: Obstacle) -> None:
        if not obstacle.hit_signatures and obstacle not in self.blocking:
            self.entry_counts[obstacle] = self.entry_counts.get(obstacle, 0) + 1

    def record_block(self, obstacle: Obstacle) -> None:
        self.blocking.add(obstacle)
        self.entry_counts.pop(obstacle, None)

    def is_passable(self, index: int, obstacle: Obstacle) -> bool:
        """Return whether ``obstacle`` is the floor of object ``index``, or reliably admits it."""
        return (
            not obstacle.hit_signatures
            and index < len(self.floor_colours)
            and self.floor_colours[index].issuperset(obstacle.entered + obstacle.crossed)
        ) or self.entry_counts.get(obstacle, 0) >= self._passable_entry_count


class MotionModel:
    """Applies the motion rules of a game to the states of one level."""

    def __init__(
        self,
        config: ObjectModelConfig,
        rules: RuleSets,
        features: FeatureExtractor,
        contexts: ContextBuilder,
    ) -> None:
        self._rules, self._features, self._contexts = rules, features, contexts
        self._max_steps, self._cache_size = config.max_slide_steps, config.caches.max_predictions
        self._motions: dict[object, dict[object, Effect]] = defaultdict(dict)
        self._responses: dict[object, tuple[Effect, Effect]] = {}

    def clear_caches(self) -> None:
        """Discard everything derived from the rules."""
        self._motions.clear()
        self._responses.clear()

    def predict_intended_motion(self, object_facts: Facts) -> Effect:
        """Return the motion that an object with ``object_facts`` attempts without being pushed."""
        if AUTONOMOUS_FACT in object_facts:
            return self._rules.autonomous_motion.predict(object_facts)
        motion = self._rules.intended_motion.predict(object_facts)
        if motion is NO_EFFECT:
            return motion
        inactivity = self._rules.inactive.predict(get_inactivity_facts(object_facts, motion))
        return motion if inactivity is NO_EFFECT else NO_EFFECT

    def make_attempt(
        self,
        background: Background,
        objects: list[GameObject | None],
        index: int,
        direction: Vector,
        motions: list[Effect],
    ) -> StepAttempt:
        """Return what object ``index`` meets on a step in ``direction``.

        A later object whose entry in ``motions`` is the same step does not obstruct it.
        """
        item = objects[index]
        assert item is not None
        contact = self._features.get_contact(background, item, direction)
        attempt, moved = StepAttempt(index, contact), contact.moved
        left, right = moved.x, moved.right
        for other_index, other in enumerate(objects):
            if (
                other
                and other.x < right  # this rejects most objects without a call
                and left < other.right
                and other_index != index
                and moved.overlaps(other)
                and (other_index < index or not is_step(motions[other_index], direction))
            ):
                attempt.hit_indices += (other_index,)
                attempt.hit_signatures += (other.sprite.signature,)
        return attempt

    def move_objects(
        self,
        state: ModelState,
        action: ModelAction,
        context: Facts,
        neighbours: dict[int, Facts] | None = None,
    ) -> tuple[list[GameObject | None], list[StepAttempt]]:
        """Return the objects of ``state`` after ``action``, and the steps that they attempt.

        ``neighbours`` may give the neighbour facts of ``state`` that the rules test.
        """
        objects, motions, movers = list(state.objects), [], []
        if neighbours is None:
            neighbours = self._features.get_neighbour_facts(objects)
        cached = self._motions[context, action.target]
        for index, item in enumerate(objects):
            motion = NO_EFFECT
            if item:
                key = (index, item, neighbours[index]) if index in neighbours else (index, item)
                try:
                    motion = cached[key]
                except KeyError:
                    facts = self._contexts.get_object_facts(
                        context, action, index, item, neighbours
                    )
                    motion = cached[key] = self.predict_intended_motion(facts)
                if motion is not NO_EFFECT:
                    movers.append(index)
            motions.append(motion)
        attempts: list[StepAttempt] = []
        for index in movers:
            if (motion := motions[index]).kind is _STEP:
                self._move_object(
                    state.background, context, objects, index, motion.vector, motions, attempts
                )
            elif item := objects[index]:
                objects[index] = _apply_jump(item, motion, action.x, action.y)
        cancellation = self._rules.move_cancelled
        if cancellation.rules:
            for attempt in attempts:
                is_blocked = objects[attempt.mover] == state.objects[attempt.mover]
                if (
                    is_blocked
                    and cancellation.predict(get_step_facts(context, attempt)) is CANCEL_MOVE
                ):
                    return list(state.objects), [attempt]
        return objects, attempts

    def _move_object(
        self,
        background: Background,
        context: Facts,
        objects: list[GameObject | None],
        index: int,
        direction: Vector,
        motions: list[Effect],
        attempts: list[StepAttempt],
    ) -> bool:
        """Step object ``index`` until it stops, updating ``objects`` and ``attempts`` in place.

        Return whether it moved.
        """
        has_moved = False
        while len(attempts) < self._max_steps or count_steps(attempts, index) < self._max_steps:
            attempt = self.make_attempt(background, objects, index, direction, motions)
            attempts.append(attempt)
            response, effect = self._predict_responses(context, attempt)
            if response is BLOCKED:
                break
            if response is PUSH:
                for j in attempt.hit_indices:
                    if not self._move_object(
                        background, context, objects, j, direction, motions, attempts
                    ):
                        return has_moved
            item = attempt.contact.moved
            if not item.footprint:
                break
            objects[index], has_moved = item, True
            if effect is NO_EFFECT:
                break
            if effect.kind is _STEP:
                direction = effect.vector
            elif effect is not SLIDE:
                objects[index] = _apply_jump(item, effect)
                break
        return has_moved

    def _predict_responses(self, context: Facts, attempt: StepAttempt) -> tuple[Effect, Effect]:
        """Return the collision response to ``attempt``, and its effect if the object moves."""
        key = (context, attempt.contact.own_facts, attempt.hit_signatures)
        responses = self._responses.get(key)
        if responses is None:
            if len(self._responses) > self._cache_size:
                self._responses.clear()
            rules, facts = self._rules, get_step_facts(context, attempt)
            responses = (
                rules.collision_response.predict(facts),
                rules.post_move_effect.predict(facts),
            )
            self._responses[key] = responses
        return responses


def count_steps(attempts: list[StepAttempt], index: int) -> int:
    """Return how many of ``attempts`` object ``index`` made."""
    return [attempt.mover for attempt in attempts].count(index)


def is_step(motion: Effect, direction: Vector) -> bool:
    """Return whether ``motion`` is a step in ``direction``."""
    return motion.vector == direction and motion.kind is _STEP


def _apply_jump(item: GameObject, jump: Effect, click_x: int = 0, click_y: int = 0) -> GameObject:
    """Return ``item`` after ``jump``, without collisions. A jump out of the frame is ignored."""
    x, y = jump.vector
    if jump.kind is EffectKind.MOVE_BY:
        x, y = item.x + x, item.y + y
    elif jump.kind is EffectKind.MOVE_TO_CLICK:
        x, y = click_x + x, click_y + y
    is_visible = -item.sprite.width < x < FRAME_SIZE and -item.sprite.height < y < FRAME_SIZE
    return GameObject(item.sprite, x, y) if is_visible else item
