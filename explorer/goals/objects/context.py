"""The analysis of one state that all kinds of goal share."""

from functools import cached_property, lru_cache

from explorer.goals.config import ObjectGoalConfig
from explorer.goals.objects.geometry import (
    DistanceMap,
    find_contained_positions,
    find_enclosed_positions,
)
from explorer.goals.relation import ObjectClass, TokenClass
from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.state import Background, ModelState
from explorer.models.objects.tile_clicks import TileClickModel
from frame_processor.bitboards import ALL_PIXELS, FRAME_SIZE, INTERIOR, Bitboard, Point, make_box
from frame_processor.motion import fill_holes
from frame_processor.sprites import GameObject

UNREACHABLE_DISTANCE = FRAME_SIZE
"""The distance assigned where an object or a colour that a goal needs is absent."""
_SEARCH_RADII = (1, 2, 3, 5, 8)


class GoalContext:
    """The objects and target colours of ``state``, under the rules that ``dynamics`` has now."""

    def __init__(self, config: ObjectGoalConfig, dynamics: Dynamics, state: ModelState) -> None:
        self.config, self.dynamics, self.state = config, dynamics, state
        self.step_size = dynamics.features.step_size
        self.initial_layers = dynamics.initial_state.background.layers
        self._get_family = dynamics.knowledge.registry.get_family
        self.families = list(
            dict.fromkeys(self._get_family(item.sprite.signature) for item in state.objects if item)
        )
        self.is_tile_puzzle = dynamics.tile_clicks is not None and not self.families
        """Whether clicks paint tiles and there is no object."""
        self.sample_pixels, self.samples_per_cell = self._find_sample_pixels()
        self.targets = {
            colour: layer
            for colour, layer in enumerate(state.background.layers)
            if self._is_target(colour, layer)
        }
        """The pixels of each colour that may mark a goal."""
        self._distance_maps: dict[tuple[int, Background], DistanceMap] = {}
        self._target_positions: dict[tuple[int, int], tuple[Point, ...]] = {}

    @property
    def tile_clicks(self) -> TileClickModel:
        assert self.dynamics.tile_clicks is not None
        return self.dynamics.tile_clicks

    @cached_property
    def paintable_tiles(self) -> Bitboard:
        """The top left pixel of each tile that clicks recolour."""
        tile_clicks = self.dynamics.tile_clicks
        return tile_clicks.get_paintable_tiles() if tile_clicks else 0

    def find_members(self, family: ObjectClass) -> list[int]:
        """Return the indices of the objects in ``family``, or of all objects for None."""
        assert not isinstance(family, int | TokenClass)
        get_family = self._get_family
        return [
            index
            for index, item in enumerate(self.state.objects)
            if item and (family is None or get_family(item.sprite.signature) == get_family(family))
        ]

    def get_object(self, index: int) -> GameObject:
        item = self.state.objects[index]
        assert item is not None
        return item

    def find_enclosures(self, markers: Bitboard, width: int, height: int) -> tuple[Point, ...]:
        """Return the positions at which ``markers`` enclose a ``width`` by ``height`` box."""
        config = self.config
        return find_enclosed_positions(
            markers, width, height, config.max_enclosure_margin, config.max_enclosure_segments
        )

    def find_target_positions(self, index: int, colour: int) -> tuple[Point, ...]:
        """Return the positions, whole steps from object ``index``, that ``colour`` marks for it."""
        if (index, colour) not in self._target_positions:
            item, markers = self.get_object(index), self.targets[colour]
            sprite, left, top = item.sprite, item.x, item.y
            enclosures = self.find_enclosures(markers, sprite.width, sprite.height)
            # An object that has an outline of its own size does not belong in a larger one.
            area = markers if enclosures else fill_holes(markers)
            positions = {*enclosures, *find_contained_positions(area, sprite)}
            step = self.step_size
            aligned = ((x, y) for x, y in positions if (x - left) % step == (y - top) % step == 0)
            self._target_positions[index, colour] = tuple(sorted(aligned))
        return self._target_positions[index, colour]

    def compute_path_cost(
        self, state: ModelState, index: int, destination: Point, ignored_index: int = -1
    ) -> float:
        """Return the relaxed distance of object ``index`` to ``destination`` in ``state``.

        Objects on the path add to it, except the one with ``ignored_index``.
        """
        item = state.objects[index] if index < len(state.objects) else None
        if not item:
            return UNREACHABLE_DISTANCE
        maps, config, background = self._distance_maps, self.config.distance, state.background
        if (index, background) not in maps and len(maps) >= config.max_distance_maps:
            background = self.state.background
        distance_map = maps.get((index, background))
        if distance_map is None:
            distance_map = DistanceMap(config, self.dynamics, background, self.get_object(index))
            maps[index, background] = distance_map
        get_cell = distance_map.get_cell
        occupied = [
            get_cell(other.x, other.y)
            for other_index, other in enumerate(state.objects)
            if other and other_index != index and other_index != ignored_index
        ]
        return distance_map.compute_path_cost(
            get_cell(item.x, item.y), get_cell(*destination), occupied
        )

    def estimate_steps(self, pixels: Bitboard, objects: list[GameObject]) -> int:
        """Return the rough distance of ``objects`` to ``pixels``, kept below ``subgoal_cost``."""
        limit = self.config.subgoal_cost - 1
        for step_count in _SEARCH_RADII:
            radius = step_count * self.step_size
            for item in objects:
                if pixels & _get_expanded_box(item, radius):
                    return min(step_count, limit)
        return limit

    def _find_sample_pixels(self) -> tuple[Bitboard, int]:
        """Return the pixels that goals count, and how many of them each cell has.

        On a grid these are a few per cell, which excludes status icons and click markers.
        """
        features, step = self.dynamics.features, self.step_size
        if grid := features.button_grid:
            size = grid.tile_size
            xs, ys = (range(origin + size - 2, FRAME_SIZE, size) for origin in (grid.x, grid.y))
            return sum(make_box(x, y, 1, 1) for x in xs for y in ys), 1
        item = self.state.objects[0] if self.state.objects else None
        if not item or features.get_contact_pixels(item) == item.footprint:
            return ALL_PIXELS, step**2
        xs, ys = (range(origin % step, FRAME_SIZE - step + 1, step) for origin in item.position)
        cells = (GameObject(item.sprite, x, y) for x in xs for y in ys)
        return sum(map(features.get_contact_pixels, cells)), (2 + step % 2) ** 2

    def _is_target(self, colour: int, layer: Bitboard) -> bool:
        config, area = self.config, layer.bit_count()
        if not layer & self.sample_pixels:
            return False
        if not layer & INTERIOR and area < max(config.min_border_target_area, self.step_size**2):
            return False
        return (
            self.dynamics.features.button_grid is not None
            or area <= config.max_target_area
            or 0 < self.initial_layers[colour].bit_count() <= config.max_target_area
        )


@lru_cache(maxsize=4096)
def _get_expanded_box(item: GameObject, radius: int) -> Bitboard:
    width, height = item.sprite.width + 2 * radius, item.sprite.height + 2 * radius
    return make_box(item.x - radius, item.y - radius, width, height)
