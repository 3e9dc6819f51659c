"""Assembles the fact set that each prediction target sees, for training and prediction alike."""

from explorer.models.objects.autonomous import AutonomousObjects
from explorer.models.objects.dynamic_regions import DynamicRegions
from explorer.models.objects.facts import Effect, EffectKind, Fact, Facts, Predicate, select_facts
from explorer.models.objects.features import FeatureExtractor
from explorer.models.objects.region_matching import RegionMatcher
from explorer.models.objects.state import Background, ModelAction, ModelState, StepAttempt
from frame_processor.bitboards import Bitboard
from frame_processor.sprites import ColourSignature, GameObject
from frame_processor.tracking import get_occupied_pixels
from game.types import INTERACT, RESET, UNDO

AUTONOMOUS_FACT: Fact = (Predicate.AUTONOMOUS,)
_CLICKED_SELF: Facts = frozenset({(Predicate.CLICKED_SELF,)})
_NO_OBJECT_AHEAD: Facts = frozenset({(Predicate.NO_OBJECT_AHEAD,)})
_KEY_FACTS: Facts = frozenset((Predicate.KEY, key) for key in range(UNDO + 1))
_ARROW_KEY_FACTS: Facts = frozenset((Predicate.KEY, key) for key in range(RESET + 1, INTERACT))


class ContextBuilder:
    """Builds the fact sets of one level.

    A ``context`` argument is the result of ``get_context``, and ``neighbours`` that of
    ``FeatureExtractor.get_neighbour_facts``.
    """

    def __init__(
        self,
        features: FeatureExtractor,
        regions: DynamicRegions,
        matcher: RegionMatcher,
        autonomous_objects: AutonomousObjects,
    ) -> None:
        self._features, self._regions, self._matcher = features, regions, matcher
        self._autonomous_objects = autonomous_objects
        self.clear_cache()

    def clear_cache(self) -> None:
        """Discard the contexts. Call it after the rules or the dynamic regions change."""
        self.cache: dict[object, Facts] = {}
        # A search asks for all actions of one state in a row.
        self._last_state: ModelState | None = None
        self._last_tested_facts: Facts | None = None

    def get_context(
        self, state: ModelState, action: ModelAction, tested_facts: Facts | None = None
    ) -> Facts:
        """Return the facts that all objects share: those about ``action`` and the whole level.

        With ``tested_facts``, all others are left out, so that more states share a context.
        """
        if state is not self._last_state or tested_facts is not self._last_tested_facts:
            self._shared = self._get_shared_facts(state, tested_facts)
            self._last_state, self._last_tested_facts = state, tested_facts
        shared, action_facts = self._shared, self._features.get_action_facts(state, action)
        context = self.cache.get(key := (shared, action_facts, tested_facts))
        if context is None:
            context = self.cache[key] = shared | select_facts(action_facts, tested_facts)
        return context

    def _get_shared_facts(self, state: ModelState, tested_facts: Facts | None) -> Facts:
        signatures = tuple([item.sprite.signature if item else None for item in state.objects])
        shared = self.cache.get(key := (state.background, signatures, tested_facts))
        if shared is None:
            facts = self._get_background_facts(state.background)
            facts += [(Predicate.OBJECT_PRESENT, each) for each in signatures if each]
            facts += self._get_recolouring_facts(signatures)
            shared = self.cache[key] = select_facts(facts, tested_facts)
        return shared

    def get_object_facts(
        self,
        context: Facts,
        action: ModelAction,
        index: int,
        item: GameObject,
        neighbours: dict[int, Facts],
    ) -> Facts:
        """Return the facts for the motion of the object ``item`` with ``index``."""
        facts = context | self._features.get_identity_facts(index, item)
        if item.sprite.signature in self._autonomous_objects.signatures:
            facts = facts - _KEY_FACTS | {AUTONOMOUS_FACT, (Predicate.ORIENTATION, item.sprite)}
        if index in neighbours:
            facts |= neighbours[index]
        return facts | _CLICKED_SELF if index == action.target else facts

    def get_event_facts(
        self,
        context: Facts,
        background: Background,
        objects: list[GameObject | None],
        attempts: list[StepAttempt],
        neighbours: dict[int, Facts],
    ) -> Facts:
        """Return the facts about a whole action, given the ``objects`` after their motion."""
        get_surroundings = self._features.get_surroundings
        parts = [get_surroundings(background, item).facts for item in objects if item]
        for attempt in attempts:
            parts.append(attempt.contact.event_facts)
            for hit in attempt.hit_signatures:
                parts.append(frozenset({(Predicate.COLLISION, attempt.contact.signature, hit)}))
        return context.union(*parts, *neighbours.values())

    def get_appearance_facts(
        self,
        context: Facts,
        action: ModelAction,
        background: Background,
        index: int,
        item: GameObject,
        attempts: list[StepAttempt],
        neighbours: dict[int, Facts],
    ) -> Facts:
        """Return the facts for the appearance change of ``item`` after its motion."""
        facts = self.get_object_facts(context, action, index, item, neighbours)
        facts |= self._features.get_surroundings(background, item).facts
        for attempt in attempts:
            if attempt.mover == index:
                facts |= attempt.contact.own_facts
            elif index in attempt.hit_indices:
                facts |= {(Predicate.HIT_BY, attempt.contact.signature)}
        return facts

    def find_vacated_cells(
        self, context: Facts, state: ModelState, new_objects: list[GameObject | None]
    ) -> list[tuple[Facts, int, Bitboard]]:
        """Return (facts, colour, pixels) per background colour that ``new_objects`` uncover."""
        cells, background, level_index = [], state.background, self._features.level_index
        excluded = get_occupied_pixels(new_objects) | self._regions.pixels
        for old, new in zip(state.objects, new_objects, strict=False):
            if old and old != new and (vacated := old.footprint & ~excluded):
                excluded |= vacated
                for colour in self._features.get_surroundings(background, old).under:
                    if pixels := vacated & background.layers[colour]:
                        cell_facts: set[Fact] = {
                            (Predicate.SIGNATURE, old.sprite.signature),
                            (Predicate.PREVIOUS_COLOUR, colour),
                            (Predicate.SOURCE_POSITION, level_index, old.x, old.y),
                        }
                        cells.append((context | cell_facts, colour, pixels))
        return cells

    def _get_recolouring_facts(self, signatures: tuple[ColourSignature | None, ...]) -> list[Fact]:
        """Return which objects have new ``signatures``, since several may share the same one."""
        initial, level_index = self._features.initial_state.objects, self._features.level_index
        return [
            (Predicate.RECOLOURED, level_index, index, signature)
            for index, (item, signature) in enumerate(zip(initial, signatures, strict=False))
            if item and signature and signature != item.sprite.signature and len(initial) > 2
        ]

    def _get_background_facts(self, background: Background) -> list[Fact]:
        """Return the level index, and how ``background`` differs from the initial one."""
        initial, level_index = self._features.initial_state.background, self._features.level_index
        facts: list[Fact] = [(Predicate.LEVEL, level_index)]
        if background is initial:
            return facts
        layers = enumerate(zip(initial.layers, background.layers, strict=True))
        facts += [(Predicate.COLOUR_ABSENT, c) for c, (old, new) in layers if old and not new]
        if not self._matcher.compute_mismatch(background):
            facts.append((Predicate.REGIONS_MATCH,))
        get_colours = self._regions.get_colours
        colours = enumerate(zip(get_colours(initial), get_colours(background), strict=True))
        predicate = Predicate.REGION_COLOUR
        return facts + [(predicate, level_index, i, new) for i, (old, new) in colours if old != new]


def get_step_facts(context: Facts, attempt: StepAttempt) -> Facts:
    """Return the facts for the collision response to ``attempt``, which exclude the key."""
    facts = context - _KEY_FACTS | attempt.contact.own_facts
    if attempt.hit_signatures:
        return facts.union([(Predicate.OBJECT_AHEAD, hit) for hit in attempt.hit_signatures])
    return facts | _NO_OBJECT_AHEAD


def get_inactivity_facts(object_facts: Facts, motion: Effect) -> Facts:
    """Return the facts for whether an object ignores ``motion``: a direction replaces the key."""
    if motion.kind is not EffectKind.STEP:
        return object_facts
    return object_facts - _ARROW_KEY_FACTS | {(Predicate.DIRECTION, motion.vector)}
