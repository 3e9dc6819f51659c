"""Learns rules for background regions that change colour at a distance, such as gates and lamps.

A dynamic region is a set of pixels that have always shared one colour. Pixels that change
independently are split into separate regions, each with its own decision list.
"""

from typing import TypeAlias

from explorer.models.objects.config import ObjectModelConfig, RuleConfig
from explorer.models.objects.facts import (
    NO_EFFECT,
    NO_FACTS,
    Effect,
    EffectKind,
    Fact,
    Facts,
    Predicate,
)
from explorer.models.objects.rule_induction import ExampleIndex, ExampleSet
from explorer.models.objects.rules import DecisionList, find_tested_facts
from explorer.models.objects.state import Background
from frame_processor.bitboards import (
    COLOUR_COUNT,
    FRAME_SIZE,
    UNKNOWN_COLOUR,
    Bitboard,
    Layers,
    diff_layers,
    paint_pixels,
)

_COLOURS = range(UNKNOWN_COLOUR + 1)
_PREVIOUS_COLOUR_FACTS: list[Facts] = [
    frozenset({(Predicate.PREVIOUS_COLOUR, colour)}) for colour in _COLOURS
]
_ALL_PREVIOUS_COLOURS = NO_FACTS.union(*_PREVIOUS_COLOUR_FACTS)
_SET_COLOUR_EFFECTS = [Effect(EffectKind.SET_COLOUR, colour=colour) for colour in _COLOURS]


class DynamicRegion(DecisionList):
    """``before[c]`` and ``after[c]`` are the examples in which the region had colour c."""

    def __init__(
        self,
        config: RuleConfig,
        pixels: Bitboard,
        before: list[ExampleSet],
        after: list[ExampleSet],
    ) -> None:
        super().__init__(config)
        self.pixels, self.before, self.after = pixels, before, after
        self.first_pixel = pixels & -pixels
        self.y, self.x = divmod(self.first_pixel.bit_length() - 1, FRAME_SIZE)
        self.misprediction_count = 0


_Match: TypeAlias = tuple[int, DynamicRegion, Effect | None]
"""A region's index, the region, and its effect, or None if that may depend on its colour."""


class DynamicRegions:
    """The dynamic regions of one level. ``pixels`` is their union."""

    def __init__(self, config: ObjectModelConfig, initial_background: Background) -> None:
        self.regions: list[DynamicRegion] = []
        self.pixels: Bitboard = 0
        self._config, self._rule_config = config.dynamic_regions, config.rules
        self._cache_size = config.caches.max_backgrounds
        self._initial_background = initial_background
        self._has_seen_permutation = self._has_seen_swap = False
        self._examples = ExampleIndex(config.rules)
        self._transitions: set[tuple[Facts, Background, Background]] = set()
        self._colours: dict[Background, list[int]] = {}
        self._last_read: tuple[Layers, list[int]] = (), []
        self._copy_effects: list[Effect] = []
        self.tested_facts = NO_FACTS
        """The facts that the rules of any region test."""
        self._matches: dict[Facts, list[_Match]] = {}

    def get_colours(self, background: Background) -> list[int]:
        """Return the colour of each region in ``background``."""
        colours = self._colours.get(background)
        if colours is None:
            if len(self._colours) > self._cache_size:
                self._colours.clear()
            colours = self._colours[background] = self._read_colours(background.layers)
        return colours

    def _read_colours(self, layers: Layers) -> list[int]:
        """Return the colour of each region, reading only those that differ from the last call."""
        previous_layers, colours = self._last_read
        changed = diff_layers(previous_layers, layers) if colours else 0
        colours = colours[:]
        if changed:
            for index, region in enumerate(self.regions[: len(colours)]):
                if changed & region.first_pixel:
                    colours[index] = _get_first_colour(layers, region.first_pixel)
        for region in self.regions[len(colours) :]:
            colours.append(_get_first_colour(layers, region.first_pixel))
        self._last_read = layers, colours
        return colours

    def compute_copy_distances(self, target: Bitboard) -> list[int]:
        """Return, per region, the number of copy effects that move its colour to ``target``."""
        distances = [0 if region.pixels & target else -1 for region in self.regions]
        queue = [index for index, distance in enumerate(distances) if not distance]
        for index in queue:
            for _, effect in self.regions[index].rules:
                if effect.kind is EffectKind.COPY_REGION and distances[effect.source] < 0:
                    distances[effect.source] = distances[index] + 1
                    queue.append(effect.source)
        return [len(distances) if distance < 0 else distance for distance in distances]

    def fill_occluded(self, layers: Layers, occluded: Bitboard) -> Layers:
        """Return ``layers`` with each region's ``occluded`` pixels in its visible colour."""
        for region in self.regions:
            visible = region.pixels & ~occluded
            if visible and visible != region.pixels:
                colour = _get_first_colour(layers, visible)
                if colour < UNKNOWN_COLOUR and layers[colour] & visible == visible:
                    layers = paint_pixels(layers, region.pixels, colour)
        return layers

    def predict(self, background: Background, facts: Facts) -> Layers | None:
        """Return ``background`` after an action with ``facts``, or None if it is unchanged."""
        facts &= self.tested_facts
        matches = self._matches.get(facts)
        if matches is None:
            if len(self._matches) > self._cache_size:
                self._matches.clear()
            matches = self._matches[facts] = self._match_rules(facts)
        if not matches:
            return None
        colours, layers = self.get_colours(background), None
        facts_by_colour: dict[int, Facts] = {}
        for index, region, effect in matches:
            if (old := colours[index]) == UNKNOWN_COLOUR:
                continue
            if effect is None:
                if old not in facts_by_colour:
                    facts_by_colour[old] = facts | _PREVIOUS_COLOUR_FACTS[old]
                effect = region.predict(facts_by_colour[old])
            new = _apply_effect(effect, old, colours)
            if new != old and new < UNKNOWN_COLOUR:
                layers = layers or list(background.layers)
                pixels = region.pixels & layers[old]
                layers[old] ^= pixels
                layers[new] |= pixels
        return tuple(layers) if layers else None

    def _match_rules(self, facts: Facts) -> list[_Match]:
        """Return the regions that an action with ``facts`` may recolour, whatever their colours."""
        facts |= _ALL_PREVIOUS_COLOURS
        matches: list[_Match] = []
        for index, region in enumerate(self.regions):
            for condition, effect in region.rules:
                if condition <= facts:
                    if not condition.isdisjoint(_ALL_PREVIOUS_COLOURS):
                        matches.append((index, region, None))
                    elif effect is not NO_EFFECT:
                        matches.append((index, region, effect))
                    break
        return matches

    def add_example(
        self,
        before: Background,
        after: Background,
        facts: Facts,
        changed: Bitboard,
        occluded_before: Bitboard,
        occluded_after: Bitboard,
    ) -> int:
        """Train on the ``changed`` pixels. Return the cost, which is 0 if no rule changed."""
        key = (facts, before, after)
        if key in self._transitions or len(self._transitions) >= self._config.max_examples:
            return 0
        self._transitions.add(key)
        occluded = occluded_before | occluded_after
        cost = int(self._split_regions(before.layers, after.layers, changed, occluded))
        bit = self._examples.add_example(facts)
        old_colours, new_colours = self.get_colours(before), self.get_colours(after)
        is_permutation = self._detect_permutation(before, after)
        mispredicted = []
        for region, old, new in zip(self.regions, old_colours, new_colours, strict=True):
            region.before[old] |= bit
            if region.pixels & ~occluded_after:
                region.after[new] |= bit
                effect = region.predict(facts | _PREVIOUS_COLOUR_FACTS[old])
                if _apply_effect(effect, old, old_colours) != new:
                    mispredicted.append(region)
        if cost or mispredicted:
            cost += sum(self._revise_region(region, bit, is_permutation) for region in mispredicted)
            self.tested_facts = find_tested_facts(self.regions)
            self._matches.clear()
        return cost

    def _detect_permutation(self, before: Background, after: Background) -> bool:
        """Return whether many colours exchanged regions, and record any such exchange."""
        if [*map(int.bit_count, before.layers)] != [*map(int.bit_count, after.layers)]:
            return False
        old_colours, new_colours = self.get_colours(before), self.get_colours(after)
        moved = {old for old, new in zip(old_colours, new_colours, strict=True) if old != new}
        is_permutation = len(moved) >= self._config.min_permutation_colours or (
            self._has_seen_permutation and sorted(old_colours) == sorted(new_colours)
        )
        self._has_seen_swap |= bool(moved)
        self._has_seen_permutation |= is_permutation
        return is_permutation

    def _revise_region(self, region: DynamicRegion, bit: ExampleSet, is_permutation: bool) -> int:
        """Revise the rules of ``region`` for the example ``bit``. Return the training cost."""
        region.misprediction_count += 1
        if region.misprediction_count > self._config.max_mispredictions:
            region.rules = []
            return 0
        colour_facts: dict[Fact, ExampleSet] = {
            (Predicate.PREVIOUS_COLOUR, colour): examples
            for colour, examples in enumerate(region.before)
            if examples
        }
        examples_by_effect = self._index_effects(region, is_permutation)
        if not any(examples & bit for examples in examples_by_effect.values()):
            examples_by_effect = self._index_effects(region, copies_only=False)
        defaults = [NO_EFFECT]
        if not is_permutation:
            colour = _get_first_colour(self._initial_background.layers, region.first_pixel)
            defaults.append(_SET_COLOUR_EFFECTS[colour])
        return region.revise_rules(self._examples, examples_by_effect, bit, colour_facts, defaults)

    def _index_effects(self, region: DynamicRegion, copies_only: bool) -> dict[Effect, ExampleSet]:
        """Map each candidate effect to the examples of ``region`` that are consistent with it."""
        before, after = region.before, region.after
        observed = [colour for colour in _COLOURS if after[colour]]
        effects = {NO_EFFECT: sum(before[colour] & after[colour] for colour in observed)}
        if not (copies_only and self._has_seen_swap):
            for new in observed:
                effects[_SET_COLOUR_EFFECTS[new]] = after[new]
            for new in observed:
                for old in range(COLOUR_COUNT):
                    if new != old and before[old] & after[new]:
                        toggle = Effect(
                            EffectKind.TOGGLE_COLOURS, source=min(old, new), colour=max(old, new)
                        )
                        effects[toggle] = before[new] & after[old] | before[old] & after[new]
        if self._has_seen_swap:
            nearest = sorted(
                zip(self._copy_effects, self.regions, strict=True),
                key=lambda pair: abs(pair[1].x - region.x) + abs(pair[1].y - region.y),
            )
            for effect, other in nearest[1:]:
                effects[effect] = sum([other.before[colour] & after[colour] for colour in observed])
        return effects

    def _split_regions(
        self, before: Layers, after: Layers, changed: Bitboard, occluded: Bitboard
    ) -> bool:
        """Add and split regions until each changed uniformly. Return whether their count rose."""
        old_count = len(self.regions)
        all_examples = (1 << len(self._examples.fact_sets)) - 1
        for old_colour, old_layer in enumerate(before):
            if not old_layer & changed:
                continue
            for pixels in (old_layer & changed & new_layer for new_layer in after):
                if not pixels or len(self.regions) >= self._config.max_regions:
                    continue
                for region in self.regions[:]:
                    inside = region.pixels & pixels
                    if inside & ~occluded and region.pixels & ~inside & ~occluded:
                        self._split_region(region, inside)
                if new_pixels := pixels & ~self.pixels:
                    history = [all_examples * (colour == old_colour) for colour in _COLOURS]
                    self._add_region(new_pixels, history, history)
        if len(self.regions) > old_count:
            self._colours.clear()
        return len(self.regions) > old_count

    def _split_region(self, region: DynamicRegion, part: Bitboard) -> None:
        """Separate ``part`` from the rest. ``region`` keeps the half with its first pixel."""
        halves = sorted((part, region.pixels ^ part), key=lambda pixels: pixels & -pixels)
        region.pixels = halves[0]
        sibling = self._add_region(halves[1], region.before, region.after)
        sibling.rules, sibling.misprediction_count = region.rules[:], region.misprediction_count

    def _add_region(
        self, pixels: Bitboard, before: list[ExampleSet], after: list[ExampleSet]
    ) -> DynamicRegion:
        self._copy_effects.append(Effect(EffectKind.COPY_REGION, source=len(self.regions)))
        self.regions.append(DynamicRegion(self._rule_config, pixels, before[:], after[:]))
        self.pixels |= pixels
        return self.regions[-1]


def _get_first_colour(layers: Layers, pixels: Bitboard) -> int:
    """Return the lowest colour at ``pixels``, or ``UNKNOWN_COLOUR``."""
    for colour, layer in enumerate(layers):
        if layer & pixels:
            return colour
    return UNKNOWN_COLOUR


def _apply_effect(effect: Effect, old: int, region_colours: list[int]) -> int:
    """Return the colour that a region of colour ``old`` has after ``effect``."""
    if effect is NO_EFFECT:
        return old
    if effect.kind is EffectKind.TOGGLE_COLOURS:
        return effect.source + effect.colour - old if old in (effect.source, effect.colour) else old
    return effect.colour if effect.kind is EffectKind.SET_COLOUR else region_colours[effect.source]
