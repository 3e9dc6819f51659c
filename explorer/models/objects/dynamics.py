"""Predicts the next state by evaluating each prediction target in a fixed order."""

from collections import defaultdict

from explorer.models.objects.contexts import ContextBuilder
from explorer.models.objects.dynamic_regions import DynamicRegions
from explorer.models.objects.facts import (
    DISAPPEAR,
    NO_EFFECT,
    NO_FACTS,
    REFILL,
    RESTART,
    Effect,
    Facts,
    Predicate,
)
from explorer.models.objects.features import FeatureExtractor
from explorer.models.objects.knowledge import GameKnowledge
from explorer.models.objects.motion import MotionModel, ObstacleStatistics
from explorer.models.objects.region_matching import RegionMatcher
from explorer.models.objects.rules import find_tested_facts
from explorer.models.objects.state import (
    Background,
    ModelAction,
    ModelState,
    Outcome,
    StepAttempt,
)
from explorer.models.objects.tile_clicks import TileClickModel
from frame_processor.regions import RegionPair
from frame_processor.sprites import GameObject
from frame_processor.tile_grid import TileGrid
from frame_processor.tracking import Objects
from game.types import CLICK

_NEIGHBOUR_PREDICATES = (Predicate.NEIGHBOUR_DISTANCE, Predicate.NEIGHBOUR_OFFSET)
_CONTEXT_PREDICATES = {
    Predicate.KEY,
    Predicate.LEVEL,
    Predicate.CLICK_POSITION,
    Predicate.CLICKED_TARGET,
    Predicate.CLICKED_COLOUR,
    Predicate.CLICKED_OBJECT,
    Predicate.OBJECT_PRESENT,
    Predicate.REGION_COLOUR,
    Predicate.PREVIOUS_COLOUR,
}
"""Rules that test only these do not need the facts about contacts and surroundings."""


class Dynamics:
    """The rules of a game applied to one level. Clicks paint the tiles of ``click_grid``."""

    def __init__(
        self,
        knowledge: GameKnowledge,
        features: FeatureExtractor,
        region_pairs: list[RegionPair],
        click_grid: TileGrid | None,
    ) -> None:
        config = knowledge.config
        self.knowledge, self.rules, self.features = knowledge, knowledge.rules, features
        self.initial_state = features.initial_state
        self.tile_clicks = click_grid and TileClickModel(
            config.features, self.rules.tile_click, features, click_grid
        )
        self.dynamic_regions = regions = DynamicRegions(config, self.initial_state.background)
        self.region_matcher = RegionMatcher(region_pairs, regions, config.caches.max_backgrounds)
        self.obstacles = ObstacleStatistics(features, config.passable_entry_count)
        self.contexts = ContextBuilder(
            features, regions, self.region_matcher, knowledge.autonomous_objects
        )
        self.motion = MotionModel(config, self.rules, features, self.contexts)
        self._max_contexts = config.caches.max_contexts
        self._appearances: dict[object, dict[object, GameObject | None]] = defaultdict(dict)
        self._neighbours: dict[Objects, dict[int, Facts]] = {}
        self._rule_version = -1
        """The version of ``rules`` that the caches and the next three attributes are for."""
        self._tested_facts, self._neighbour_facts, self._tests_events = NO_FACTS, NO_FACTS, False

    def clear_caches(self) -> None:
        """Discard everything derived from the rules. Call it after they change."""
        self.contexts.clear_cache()
        self.motion.clear_caches()
        self._appearances.clear()
        self._neighbours.clear()
        self._rule_version = -1
        if self.tile_clicks:
            self.tile_clicks.clear_caches()

    def get_tile_click_model(self, action: ModelAction) -> TileClickModel | None:
        """Return the tile click model if there is one and ``action`` clicks the background."""
        return self.tile_clicks if action.id == CLICK and action.target < 0 else None

    def predict(self, state: ModelState, action: ModelAction) -> Outcome:
        """Return the outcome of ``action`` in ``state`` according to the rules alone."""
        rules, contexts, background = self.rules, self.contexts, state.background
        if rules.version != self._rule_version or len(contexts.cache) > self._max_contexts:
            self._renew_caches()
        context = contexts.get_context(state, action, self._tested_facts)
        neighbours = self._get_neighbour_facts(state.objects)
        objects, attempts = self.motion.move_objects(state, action, context, neighbours)
        if self._neighbour_facts:
            neighbours = self._get_neighbour_facts(tuple(objects))
        events = context
        if self._tests_events:
            events = contexts.get_event_facts(context, background, objects, attempts, neighbours)
        termination = rules.termination.predict(events)
        if termination is RESTART:
            return Outcome(self.initial_state, termination, tuple(attempts))
        if rules.appearance_change.rules:
            self._change_appearances(context, action, background, objects, attempts, neighbours)
        layers = None
        if tile_clicks := self.get_tile_click_model(action):
            layers = tile_clicks.predict(background, action)
        elif self.dynamic_regions.regions:
            layers = self.dynamic_regions.predict(background, events)
        if rules.vacated_cell_colour.rules and attempts:
            for facts, colour, pixels in contexts.find_vacated_cells(context, state, objects):
                effect = rules.vacated_cell_colour.predict(facts)
                if effect is not NO_EFFECT:
                    painted = list(layers or background.layers)
                    painted[colour] ^= pixels
                    painted[effect.colour] |= pixels
                    layers = tuple(painted)
        if layers:
            background = self.features.intern_background(layers)
        refills_budget = rules.budget_refill.predict(events) is REFILL
        next_state = ModelState(background, tuple(objects))
        return Outcome(next_state, termination, tuple(attempts), refills_budget)

    def _renew_caches(self) -> None:
        self.clear_caches()
        self._rule_version = self.rules.version
        tested = find_tested_facts(self.rules.learners.values()) | self.dynamic_regions.tested_facts
        self._tested_facts = tested
        self._neighbour_facts = frozenset(f for f in tested if f[0] in _NEIGHBOUR_PREDICATES)
        events = find_tested_facts([self.rules.termination, self.rules.budget_refill])
        events |= self.dynamic_regions.tested_facts
        self._tests_events = any(fact[0] not in _CONTEXT_PREDICATES for fact in events)

    def _get_neighbour_facts(self, objects: Objects) -> dict[int, Facts]:
        """Return the facts about neighbours among ``objects`` that some rule tests."""
        if not self._neighbour_facts:
            return {}
        facts = self._neighbours.get(objects)
        if facts is None:
            if len(self._neighbours) > self._max_contexts:
                self._neighbours.clear()
            facts = self.features.get_neighbour_facts(objects, self._neighbour_facts)
            self._neighbours[objects] = facts
        return facts

    def _change_appearances(
        self,
        context: Facts,
        action: ModelAction,
        background: Background,
        objects: list[GameObject | None],
        attempts: list[StepAttempt],
        neighbours: dict[int, Facts],
    ) -> None:
        """Apply the appearance rules to ``objects`` in place."""
        cached = self._appearances[context, action.target]
        get_surroundings = self.features.get_surroundings
        involvements: dict[int, tuple[object, ...]] = {}
        for attempt in attempts:
            mover, contact = attempt.mover, attempt.contact
            involvements[mover] = (*involvements.get(mover, ()), contact.own_facts)
            for index in attempt.hit_indices:
                involvements[index] = (*involvements.get(index, ()), contact.signature)
        for index, item in enumerate(objects):
            if item:
                under = get_surroundings(background, item).under
                key = (index, item, under, neighbours.get(index), involvements.get(index))
                try:
                    objects[index] = cached[key]
                except KeyError:
                    facts = self.contexts.get_appearance_facts(
                        context, action, background, index, item, attempts, neighbours
                    )
                    effect = self.rules.appearance_change.predict(facts)
                    objects[index] = cached[key] = self._apply_appearance_change(item, effect)

    def _apply_appearance_change(self, item: GameObject, effect: Effect) -> GameObject | None:
        if effect is NO_EFFECT:
            return item
        if effect is DISAPPEAR:
            return None
        if effect.sprite:
            has_equal_area = effect.sprite.area == item.sprite.area
            return GameObject(effect.sprite, item.x, item.y) if has_equal_area else item
        if effect.source not in item.sprite.signature:
            return item
        layers = list(item.sprite.layers)
        layers[effect.colour] |= layers[effect.source]
        layers[effect.source] = 0
        return GameObject(self.knowledge.registry.intern_sprite(tuple(layers)), item.x, item.y)
