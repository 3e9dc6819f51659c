"""Count-based novelty of transitions in the object model.

A transition belongs to several classes, such as one object type contacting one colour. The first
transition of a class scores most. Its variations, such as another position, score less, divided
by the count of the class, so that a wall is not tested along its whole length.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from enum import IntEnum, StrEnum, auto
from typing import NamedTuple, TypeAlias

from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.facts import NO_EFFECT
from explorer.models.objects.state import (
    DIRECTIONS,
    OFF_SCREEN,
    Background,
    ModelAction,
    ModelState,
    Outcome,
    StepAttempt,
)
from explorer.planning.action_effects import ActionEffects
from explorer.planning.config import NoveltyConfig
from frame_processor.bitboards import make_box
from frame_processor.sprites import ColourSignature, GameObject
from game.types import CLICK, INTERACT


class ExperimentKind(IntEnum):
    """What an experiment tests. ``DESCRIPTIONS`` explains each member."""

    KEY = auto()
    MOTION = auto()
    CLICK = auto()
    INTERACTION = auto()
    INTERACTION_ON = auto()
    INTERACTION_BESIDE = auto()
    CONTACT = auto()
    CONTACT_VARIANT = auto()
    STATE = auto()
    HOLD = auto()


DESCRIPTIONS = {
    ExperimentKind.KEY: "test a key with these object types",
    ExperimentKind.MOTION: "test whether a key moves an object",
    ExperimentKind.CLICK: "test a click with these object types",
    ExperimentKind.INTERACTION: "test a key at this position",
    ExperimentKind.INTERACTION_ON: "test a key on an untested colour",
    ExperimentKind.INTERACTION_BESIDE: "test a key beside an untested colour",
    ExperimentKind.CONTACT: "test contact with a colour or object",
    ExperimentKind.CONTACT_VARIANT: "test a variation of a known contact",
    ExperimentKind.STATE: "reach an unvisited state",
    ExperimentKind.HOLD: "hold a key at this position",
}


class _Qualifier(StrEnum):
    """Distinguishes keys that would otherwise have equal elements."""

    DYNAMIC_REGION = auto()
    SEGMENT_SIZE = auto()


NoveltyKey: TypeAlias = tuple[ExperimentKind, *tuple[Hashable, ...]]
"""Identifies a class of transitions, or a variation."""
_Variation: TypeAlias = tuple[NoveltyKey, float]
_Classification: TypeAlias = tuple[NoveltyKey | None, list[_Variation]]
"""A class and its variations with their values. Variations with the class None stand alone."""


class NoveltyScore(NamedTuple):
    """The novelty ``value`` of a transition, from 0 to 1, and the ``key`` that has it."""

    value: float = 0.0
    key: NoveltyKey = (ExperimentKind.STATE,)


_ZERO_SCORE = NoveltyScore()


class NoveltyEstimator:
    """Counts transitions per level, and remembers the classes of earlier levels of the game."""

    def __init__(self, config: NoveltyConfig, hold_keys: bool = True) -> None:
        self._config, self._hold_keys = config, hold_keys
        self.action_effects = ActionEffects()
        self.locked_colours: set[int] = set()
        """The colours that an object reached to win a level, but only while two regions matched."""
        self._familiar_classes: set[NoveltyKey] = set()
        self._class_counts: Counter[NoveltyKey] = Counter()
        self._class_values: dict[ExperimentKind, tuple[float, ...]] = {
            kind: tuple(
                getattr(config, f"{age}_{kind.name.lower()}") for age in ("new", "familiar")
            )
            for kind in ExperimentKind
            if kind not in (ExperimentKind.STATE, ExperimentKind.HOLD)
        }

    def reset_level(self, dynamics: Dynamics) -> None:
        """Start counting from zero for the level of ``dynamics``."""
        self._dynamics, self._features = dynamics, dynamics.features
        initial = dynamics.initial_state
        self.action_effects.reset_level()
        self._observed: set[NoveltyKey] = {
            (ExperimentKind.STATE, initial),
            (ExperimentKind.STATE, initial.background),
        }
        self._class_counts = Counter()
        self._attempt_counts: Counter[NoveltyKey] = Counter()
        self._common_colours = {
            colour
            for colour, layer in enumerate(initial.background.layers)
            if layer.bit_count() > self._config.max_salient_area
        }

    def store_familiar_classes(self) -> None:
        """Make the classes counted in this level familiar in later ones."""
        self._familiar_classes.update(self._class_counts)
        self.action_effects.record_win()

    def record_transition(self, state: ModelState, action: ModelAction, outcome: Outcome) -> None:
        """Count an observed transition."""
        has_effect = outcome.state != state or outcome.termination is not NO_EFFECT
        self.action_effects.record_transition(state, action, has_effect)
        get_colours = self._dynamics.dynamic_regions.get_colours
        colours = get_colours(outcome.state.background)
        colours_key: NoveltyKey = (ExperimentKind.STATE, *colours)
        has_new_colours = colours_key not in self._observed and colours != get_colours(
            state.background
        )
        self._observed.add(colours_key)
        for class_key, variations in self._classify_transition(state, action, outcome):
            if has_new_colours and class_key and class_key[0] is ExperimentKind.CONTACT_VARIANT:
                self._class_counts[class_key] = 0  # a switch with new effects stays novel
            new_keys = [
                key
                for key, _ in variations
                if key not in self._observed and key[0] is not ExperimentKind.HOLD
            ]
            self._observed.update(new_keys)
            if class_key:
                self._class_counts[class_key] += bool(new_keys) or not self._class_counts[class_key]

    def record_attempt(self, key: NoveltyKey) -> None:
        """Count a plan for ``key``. After ``max_attempts``, or one hold, it counts as observed."""
        self._attempt_counts[key] += 1
        if self._attempt_counts[key] >= self._config.max_attempts or key[0] is ExperimentKind.HOLD:
            self._observed.add(key)
            self._class_counts[key] += 1

    def score_transition(
        self, state: ModelState, action: ModelAction, outcome: Outcome
    ) -> NoveltyScore:
        """Return the highest novelty among the classes and variations of a transition."""
        config, best, is_safe = self._config, _ZERO_SCORE, outcome.termination is NO_EFFECT
        for class_key, variations in self._classify_transition(state, action, outcome):
            count = self._class_counts.get(class_key, 0) if class_key else 1
            if class_key and not count:
                value = self._class_values[class_key[0]][class_key in self._familiar_classes]
                value *= 1 if is_safe else config.fatal_class_factor
                if value > best.value:
                    best = NoveltyScore(value, class_key)
                continue
            count *= 1 if is_safe else config.fatal_count_factor * count
            for key, value in variations:
                if value > best.value * count and key not in self._observed:
                    best = NoveltyScore(value / count, key)
        if best.value and self.action_effects.is_unnecessary(state, action):
            return NoveltyScore(best.value * config.unnecessary_factor, best.key)
        return best

    def _classify_transition(
        self, state: ModelState, action: ModelAction, outcome: Outcome
    ) -> Iterator[_Classification]:
        config = self._config
        signatures = frozenset([item.sprite.signature for item in state.objects if item])
        if action.id == CLICK:
            yield from self._classify_click(state, action, signatures)
        else:
            key = (ExperimentKind.KEY, action.id, signatures)
            is_fatal = outcome.termination is not NO_EFFECT  # the key may not be the cause
            yield key, [((*key, state.objects), config.retest_variation)] if is_fatal else []
            if outcome.attempts:
                yield (ExperimentKind.MOTION, action.id, outcome.attempts[0].contact.signature), []
            else:
                for index, item in enumerate(state.objects):
                    if item:
                        yield from self._classify_interaction(
                            state.background, action.id, index, item
                        )
        for attempt in outcome.attempts:
            yield from self._classify_contact(state.background, attempt)
        if (after := outcome.state) != state and not self._dynamics.get_tile_click_model(action):
            kind, value = ExperimentKind.STATE, config.position_variation
            variations: list[_Variation] = [
                ((kind, after.background), config.minor_variation),
                ((kind, after), config.state_variation),
                *[((kind, index, item), value) for index, item in enumerate(after.objects) if item],
            ]
            yield None, variations

    def _classify_click(
        self, state: ModelState, click: ModelAction, signatures: frozenset[ColourSignature]
    ) -> Iterator[_Classification]:
        config, background = self._config, state.background
        key: NoveltyKey
        if click.target >= 0 and (target := state.objects[click.target]):
            key = (ExperimentKind.CLICK, target.sprite.signature, signatures)
            yield key, [((*key, click.target), config.instance_variation)]
        elif self._dynamics.tile_clicks:
            colours = background.get_colours(make_box(click.x, click.y, 1, 1))
            key = (ExperimentKind.CLICK, colours, signatures)
            label = self._features.get_segment_label(click.x, click.y)
            yield key, [((*key, label), config.retest_variation)]
        else:
            key = (ExperimentKind.CLICK, click, signatures)
            yield key, [((*key, background), config.combined_variation)]
            for item in filter(None, state.objects):
                under = self._features.get_surroundings(background, item).under
                yield None, [((*key, under), config.context_variation)]

    def _classify_interaction(
        self, background: Background, action_id: int, index: int, item: GameObject
    ) -> Iterator[_Classification]:
        """Classify a key that is predicted to move nothing, for the object ``item``."""
        config, signature = self._config, item.sprite.signature
        for direction in DIRECTIONS:
            attempt = StepAttempt(index, self._features.get_contact(background, item, direction))
            if self._dynamics.obstacles.is_passable(index, attempt.obstacle):
                yield (ExperimentKind.MOTION, action_id, signature, direction), []
        surroundings = self._features.get_surroundings(background, item)
        under, around = surroundings.under, surroundings.around
        beside = tuple([colour for colour in around if colour not in self._common_colours])
        is_on_salient_colour = not self._common_colours.issuperset(under)
        key = (ExperimentKind.INTERACTION, action_id, signature, under, beside)
        variations: list[_Variation]
        if action_id < INTERACT:
            yield None, [(key, config.minor_variation)]
        elif is_on_salient_colour or beside:
            for colour in under:
                yield (ExperimentKind.INTERACTION_ON, action_id, signature, colour), []
            for colour in beside:
                yield (ExperimentKind.INTERACTION_BESIDE, action_id, signature, colour), []
            variations = [
                ((*key, item), config.instance_variation),
                ((*key, item, background), config.combined_variation),
            ]
            yield key, variations
            if is_on_salient_colour and self._hold_keys:
                yield None, [((ExperimentKind.HOLD, action_id, under), config.minor_variation)]
        else:
            variations = [
                ((*key, around), config.minor_variation),
                ((*key, background), config.position_variation),
            ]
            yield key, variations

    def _classify_contact(
        self, background: Background, attempt: StepAttempt
    ) -> Iterator[_Classification]:
        config, dynamics = self._config, self._dynamics
        mover, contact, hits = attempt.mover, attempt.contact, attempt.hit_signatures
        signature, entered, (x, y) = contact.signature, contact.entered, contact.moved.position
        for colour_or_signature in (*entered, *contact.crossed, *hits):
            yield (ExperimentKind.CONTACT, signature, colour_or_signature), []
        if dynamics.dynamic_regions.pixels & make_box(x + 1, y + 1, 1, 1):
            yield (ExperimentKind.CONTACT, signature, entered, _Qualifier.DYNAMIC_REGION), []
        key = (ExperimentKind.CONTACT_VARIANT, signature, entered, contact.crossed, hits)
        size_key = (*key, _Qualifier.SEGMENT_SIZE, contact.segment_size)
        if OFF_SCREEN in entered and not hits:
            yield key, []
            return
        if not hits and self._common_colours.issuperset(entered):
            is_passable = dynamics.obstacles.is_passable(mover, attempt.obstacle)
            yield key, [] if is_passable else [(size_key, config.obstacle_variation)]
            return
        position_key = (*key, x, y)
        has_blocked = attempt.obstacle in dynamics.obstacles.blocking
        is_wall = has_blocked and (hits or contact.segment_size > config.max_gate_cells)
        is_gate = has_blocked and not is_wall
        variations: list[_Variation] = [
            (size_key, config.obstacle_variation),
            (position_key, config.position_variation if is_wall else config.instance_variation),
            (
                (*key, background),
                config.obstacle_variation if is_gate else config.context_variation,
            ),
            (
                (*position_key, background),
                config.state_variation if is_wall else config.combined_variation,
            ),
            ((*key, contact.direction), config.minor_variation),
        ]
        yield key, variations
        is_locked = not self.locked_colours.isdisjoint(entered)
        if is_locked and not dynamics.region_matcher.compute_mismatch(background):
            colours = dynamics.dynamic_regions.get_colours(background)
            yield None, [((*size_key, tuple(colours)), config.new_contact)]
