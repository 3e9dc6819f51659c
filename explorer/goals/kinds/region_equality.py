"""Region equality: cells that can change have the colours that a static reference prescribes."""

from collections.abc import Iterator
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from explorer.goals.frames.scene import FrameScene
from explorer.goals.objects.base import ConstraintGoal, GoalState
from explorer.goals.objects.context import GoalContext
from explorer.goals.relation import Kind, Relation, TokenClass
from explorer.models.objects.facts import EffectKind
from explorer.models.objects.state import Background
from frame_processor.bitboards import (
    FRAME_SIZE,
    UNKNOWN_COLOUR,
    Bitboard,
    bitboard_to_mask,
    frame_to_layers,
    get_bounds,
    layers_to_frame,
    make_box,
)
from frame_processor.regions import MAX_REGION_PAIRS

REGION_MATCH = Relation(Kind.REGIONS_EQUAL, None, TokenClass("region pair"))
"""Some pair of regions is equal."""
FRAME_RELATIONS = [
    REGION_MATCH._replace(target=TokenClass("region pair", index + 1))
    for index in range(MAX_REGION_PAIRS)
]
MIRROR_MATCH = REGION_MATCH._replace(target=TokenClass("mirrored region pair"))
ENCLOSURE_MATCH = REGION_MATCH._replace(target=TokenClass("each enclosure's content"))


def measure_frame(scene: FrameScene) -> NDArray[np.float64]:
    """Return the fraction of pixels that differ in each pair, and 0 for a missing pair."""
    distances = np.zeros(MAX_REGION_PAIRS)
    for index, pair in enumerate(scene.targets.region_pairs):
        distances[index] = pair.compute_mismatch_fraction(scene.frame)
    return distances


class _Pattern(NamedTuple):
    """(colour, pixels) pairs: the pixels must have that colour, or must not."""

    required: list[tuple[int, Bitboard]]
    forbidden: list[tuple[int, Bitboard]]

    def find_violations(self, background: Background) -> Bitboard:
        layers, violations = background.layers, 0
        for colour, pixels in self.required:
            violations |= pixels ^ pixels & layers[colour]
        for colour, pixels in self.forbidden:
            violations |= pixels & layers[colour]
        return violations


class PatternGoal(ConstraintGoal):
    """Holds when the background has a pattern that a static region, or the enclosures, show."""

    def __init__(self, context: GoalContext, relation: Relation) -> None:
        super().__init__(context, relation)
        read_patterns = _read_enclosures if relation == ENCLOSURE_MATCH else _read_region_pairs
        self._patterns = list(read_patterns(context, relation))
        self.is_applicable, self.is_on_tiles = bool(self._patterns), context.is_tile_puzzle
        self._distances: dict[Background, float] = {}
        self._sources: dict[Bitboard, list[tuple[int, Bitboard]]] = {}
        regions = context.dynamics.dynamic_regions.regions
        if any(rule.effect.kind is EffectKind.COPY_REGION for r in regions for rule in r.rules):
            self.key_colours = sorted({c for p in self._patterns for c, _ in chain(*p)})

    @classmethod
    def propose_relations(
        cls, context: GoalContext, is_won: bool
    ) -> Iterator[tuple[Relation, int]]:
        yield REGION_MATCH, 0
        yield MIRROR_MATCH if context.is_tile_puzzle else ENCLOSURE_MATCH, 0

    def find_violations(self, background: Background) -> list[Bitboard]:
        return [self._patterns[0].find_violations(background) & self.context.tile_clicks.tiles]

    def compute_distance(self, state: GoalState, /) -> float:
        if self.is_on_tiles:
            return super().compute_distance(state)
        if (background := state.outcome.state.background) not in self._distances:
            distances = [self._measure_pattern(pattern, background) for pattern in self._patterns]
            self._distances[background] = min(distances)
        return self._distances[background]

    def _measure_pattern(self, pattern: _Pattern, background: Background) -> float:
        """Count the copy effects that bring each missing colour, and rate the other violations."""
        violations, total, used = pattern.find_violations(background), 0, 0
        for colour, pixels in pattern.required if self.key_colours else ():
            unused = background.layers[colour] & ~used
            for distance, source in self._list_sources(pixels):
                if source & unused:
                    if distance or not violations & pixels:
                        total, used, violations = (
                            total + distance,
                            used | source,
                            violations & ~pixels,
                        )
                    break
        if not violations:
            return total
        area = sum(pixels.bit_count() for _, pixels in chain(*pattern))
        return total + self.context.config.mismatch_cost * (1 + violations.bit_count() / area)

    def _list_sources(self, pixels: Bitboard) -> list[tuple[int, Bitboard]]:
        """Return (copy effects to ``pixels``, pixels) per dynamic region, the nearest first."""
        if pixels not in self._sources:
            dynamic = self.context.dynamics.dynamic_regions
            sources = (region.pixels for region in dynamic.regions)
            self._sources[pixels] = sorted(
                zip(dynamic.compute_copy_distances(pixels), sources, strict=True)
            )
        return self._sources[pixels]


def _read_region_pairs(context: GoalContext, relation: Relation) -> Iterator[_Pattern]:
    """Yield the pattern of each pair with exactly one region that can change, largest first."""
    is_tile_puzzle, dynamics = context.is_tile_puzzle, context.dynamics
    changeable = context.paintable_tiles if is_tile_puzzle else dynamics.dynamic_regions.pixels
    is_changeable = bitboard_to_mask(changeable).take
    for pair in dynamics.region_matcher.pairs:
        canvas, reference = sorted(pair[:2], key=lambda indices: not is_changeable(indices).any())
        if is_tile_puzzle and pair.is_mirrored != (relation == MIRROR_MATCH):
            continue
        if is_changeable(canvas).any() and not is_changeable(reference).any():
            expected = np.full(FRAME_SIZE * FRAME_SIZE, UNKNOWN_COLOUR, dtype=np.uint8)
            expected[canvas] = layers_to_frame(context.state.background.layers).take(reference)
            layers = frame_to_layers(expected)
            if (blank := pair.background) is None:
                yield _Pattern([(c, pixels) for c, pixels in enumerate(layers) if pixels], [])
            else:
                yield _Pattern([(blank, layers[blank])], [(blank, sum(layers) - layers[blank])])


def _read_enclosures(context: GoalContext, relation: Relation) -> Iterator[_Pattern]:
    """Yield the pattern in which each enclosed dynamic region has its enclosure's colour."""
    dynamic = context.dynamics.dynamic_regions
    sizes = sorted({get_bounds(region.pixels)[2:] for region in dynamic.regions})
    colours = set(dynamic.get_colours(context.state.background)) & context.targets.keys()
    required = [
        (colour, box)
        for colour, size in product(sorted(colours), sizes)
        for x, y in context.find_enclosures(context.targets[colour] & ~dynamic.pixels, *size)
        if (box := make_box(x, y, *size)) & dynamic.pixels == box
    ]
    if required:
        yield _Pattern(required, [])
