"""A translation-invariant model of how a click recolours its tile and the eight around it."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import TypeAlias

from explorer.models.objects.config import FeatureConfig
from explorer.models.objects.facts import NO_EFFECT, Effect, EffectKind, Facts, Predicate
from explorer.models.objects.features import FeatureExtractor
from explorer.models.objects.rules import RuleLearner
from explorer.models.objects.state import DIRECTIONS, Background, ModelAction, ModelState
from frame_processor.bitboards import (
    FRAME_SIZE,
    Bitboard,
    Layers,
    Point,
    Vector,
    iterate_points,
    make_box,
)
from frame_processor.tile_grid import TileGrid
from game.types import CLICK

TileSet: TypeAlias = Bitboard
"""A set of tiles, as the top left pixel of each."""

_NEIGHBOURHOOD = [(dx, dy) for dx in (0, -1, 1) for dy in (0, -1, 1)]
_TileCase: TypeAlias = tuple[Vector, int, int, int]
"""A tile's offset from the click, its colour, the clicked colour and the clicked segment."""


def get_tile_origin(grid: TileGrid, x: int, y: int) -> Point:
    """Return the top left pixel of the tile of ``grid`` that contains (``x``, ``y``)."""
    return x - (x - grid.x) % grid.tile_size, y - (y - grid.y) % grid.tile_size


class TileClickModel:
    """Applies the game's tile click ``learner`` to the ``grid`` of one level."""

    def __init__(
        self,
        config: FeatureConfig,
        learner: RuleLearner,
        features: FeatureExtractor,
        grid: TileGrid,
    ) -> None:
        self._learner, self._features, self._grid = learner, features, grid
        self._initial_background = features.initial_state.background
        self.tile_size = size = grid.tile_size
        xs, ys = (range(origin, FRAME_SIZE - size + 1, size) for origin in (grid.x, grid.y))
        self.tiles: TileSet = sum(make_box(x, y, 1, 1) for x in xs for y in ys)
        self.tiles &= sum(self._initial_background.layers)
        tiles_by_segment: Counter[int] = Counter()
        for x, y in iterate_points(self.tiles):
            tiles_by_segment[features.get_segment_label(x, y)] |= make_box(x, y, 1, 1)
        self._segments = sorted(tiles_by_segment.values(), key=int.bit_count, reverse=True)
        self.sample_clicks = list(self._sample_clicks(config))
        """One click in each of the largest segments of each colour."""
        self._effects: dict[_TileCase, Effect] = {}
        self.clear_caches()

    def clear_caches(self) -> None:
        """Discard everything derived from the rules. Call it after they change."""
        self._effects.clear()
        self._paintable_tiles: TileSet | None = None
        offsets_per_rule = [
            [fact[-1] for fact in rule.condition if fact[0] is Predicate.TILE_OFFSET]
            for rule in self._learner.rules
        ]
        self._affected_offsets = [
            offset
            for offset in _NEIGHBOURHOOD
            if any(not offsets or offset in offsets for offsets in offsets_per_rule)
        ]

    def make_click(self, x: int, y: int) -> ModelAction:
        """Return the click at the centre of the tile that contains (``x``, ``y``)."""
        x, y = get_tile_origin(self._grid, x, y)
        half, last = self.tile_size // 2, FRAME_SIZE - 1
        return ModelAction(CLICK, -1, min(max(x + half, 0), last), min(max(y + half, 0), last))

    def find_clicks_affecting(self, tiles: TileSet) -> list[ModelAction]:
        """Return the clicks that the rules allow to change any of ``tiles``."""
        origins = dict.fromkeys(
            (x - dx * self.tile_size, y - dy * self.tile_size)
            for x, y in iterate_points(tiles)
            for dx, dy in self._affected_offsets
        )
        return [self.make_click(x, y) for x, y in origins if self.tiles & make_box(x, y, 1, 1)]

    def find_clicks_near_objects(self, state: ModelState) -> list[ModelAction]:
        """Return the clicks that may change a tile adjacent to an object of ``state``."""
        tiles, size = 0, self.tile_size
        for item, (dx, dy) in product(filter(None, state.objects), DIRECTIONS):
            x, y = get_tile_origin(self._grid, item.x + dx * size, item.y + dy * size)
            tiles |= make_box(x, y, 1, 1)
        return self.find_clicks_affecting(tiles)

    def get_paintable_tiles(self) -> TileSet:
        """Return the tiles that a click on them is predicted to recolour in the initial state."""
        if self._paintable_tiles is None:
            self._paintable_tiles = 0
            for tiles in self._segments:
                click = self.make_click(*next(iterate_points(tiles)))
                changes = self._predict_changes(self._initial_background, click)
                if any(pixels & tiles & -tiles for pixels, _, _ in changes):
                    self._paintable_tiles |= tiles
        return self._paintable_tiles

    def predict(self, background: Background, click: ModelAction) -> Layers:
        """Return ``background`` after ``click``."""
        layers = list(background.layers)
        for pixels, old, new in self._predict_changes(background, click):
            layers[new] |= layers[old] & pixels
            layers[old] &= ~pixels
        return tuple(layers)

    def add_examples(
        self, before: Background, click: ModelAction, after: Background, occluded: Bitboard
    ) -> int:
        """Train on the tiles near ``click`` that are not ``occluded``. Return the cost."""
        cost = 0
        for pixels, case in self._iterate_cases(before, click, _NEIGHBOURHOOD):
            if not pixels & occluded and len(colours := after.get_colours(pixels)) == 1:
                is_unchanged = colours[0] == case[1]
                effect = (
                    NO_EFFECT if is_unchanged else Effect(EffectKind.PAINT_TILE, colour=colours[0])
                )
                cost += self._learner.add_example(self._make_facts(*case), [effect])
        return cost

    def _predict_changes(
        self, background: Background, click: ModelAction
    ) -> Iterator[tuple[Bitboard, int, int]]:
        """Yield (pixels, old colour, new colour) for each tile that ``click`` recolours."""
        for pixels, case in self._iterate_cases(background, click, self._affected_offsets):
            if case not in self._effects:
                self._effects[case] = self._learner.predict(self._make_facts(*case))
            effect, old = self._effects[case], case[1]
            if effect is not NO_EFFECT and effect.colour != old:
                yield pixels, old, effect.colour

    def _iterate_cases(
        self, background: Background, click: ModelAction, offsets: list[Vector]
    ) -> Iterator[tuple[Bitboard, _TileCase]]:
        """Yield the pixels and the case of each tile at one of ``offsets`` from ``click``."""
        size, (left, top) = self.tile_size, get_tile_origin(self._grid, click.x, click.y)
        label = self._features.get_segment_label(click.x, click.y)
        for clicked_colour in background.get_colours(self.tiles & make_box(left, top, 1, 1)):
            for dx, dy in offsets:
                x, y = left + dx * size, top + dy * size
                for colour in background.get_colours(self.tiles & make_box(x, y, 1, 1)):
                    yield make_box(x, y, size, size), ((dx, dy), colour, clicked_colour, label)

    def _make_facts(self, offset: Vector, colour: int, clicked_colour: int, label: int) -> Facts:
        level_index = self._features.level_index
        return frozenset(
            {
                (Predicate.TILE_OFFSET, offset),
                (Predicate.PREVIOUS_COLOUR, colour),
                (Predicate.CLICKED_COLOUR, (clicked_colour,)),
                (Predicate.CLICKED_SEGMENT, level_index, label),
                (Predicate.LEVEL, level_index),
            }
        )

    def _sample_clicks(self, config: FeatureConfig) -> Iterator[ModelAction]:
        counts: Counter[tuple[int, ...]] = Counter()
        for origins in ([*iterate_points(tiles)] for tiles in self._segments):
            x, y = origins[len(origins) * 3 // 5]  # an inner tile that is off the symmetry axes
            colours = self._initial_background.get_colours(make_box(x, y, 1, 1))
            if (
                counts[colours] < config.tile_samples_per_colour
                and counts.total() < config.max_tile_samples
            ):
                counts[colours] += 1
                yield self.make_click(x, y)
