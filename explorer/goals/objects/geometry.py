"""Geometry for goal heuristics: relaxed distances, and the positions that a colour marks."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from explorer.goals.config import DistanceConfig
from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.state import OFF_SCREEN, Background
from frame_processor.bitboards import FRAME_SIZE, Bitboard, Point, bitboard_to_mask, shift_bitboard
from frame_processor.segmentation import segment
from frame_processor.sprites import GameObject, Sprite


class DistanceMap:
    """Shortest paths for ``item`` that ignore other objects and cross walls at a cost."""

    def __init__(
        self, config: DistanceConfig, dynamics: Dynamics, background: Background, item: GameObject
    ) -> None:
        self._config = config
        self._cell_size = size = max(2, dynamics.features.step_size)
        self._left, self._top = item.x % size, item.y % size
        xs, ys = range(self._left, FRAME_SIZE, size), range(self._top, FRAME_SIZE, size)
        self._column_count, self._row_count = len(xs), len(ys)
        closed, gates = (
            _find_closed_pixels(dynamics, background, item),
            dynamics.dynamic_regions.pixels,
        )
        footprints = (shift_bitboard(item.sprite.shape, x, y) for y in ys for x in xs)
        costs = np.array(
            [
                (config.gate_cost if pixels & gates else config.wall_cost) if pixels & closed else 1
                for pixels in footprints
            ]
        )
        cells = np.arange(len(costs)).reshape(len(ys), len(xs))
        firsts = np.concatenate([cells[:, :-1].ravel(), cells[:-1].ravel()])
        seconds = np.concatenate([cells[:, 1:].ravel(), cells[1:].ravel()])
        sources, targets = np.concatenate([firsts, seconds]), np.concatenate([seconds, firsts])
        weights = (costs[sources] + costs[targets]) / 2
        self._graph = csr_array((weights, (sources, targets)), shape=(len(costs),) * 2)
        self._distances: dict[int, list[float]] = {}
        self._off_path_cells: dict[tuple[int, int, int], list[tuple[float, int]]] = {}

    def get_cell(self, x: int, y: int) -> int:
        """Return the index of the cell nearest to (``x``, ``y``)."""
        column = min(max((x - self._left) // self._cell_size, 0), self._column_count - 1)
        row = min(max((y - self._top) // self._cell_size, 0), self._row_count - 1)
        return row * self._column_count + column

    def compute_path_cost(self, start: int, end: int, occupied: list[int]) -> float:
        """Return the distance between two cells, plus the cost of clearing ``occupied`` ones."""
        config, to_end, taken = self._config, self._get_distances(end), occupied[:]
        cost = length = to_end[start]
        for cell in occupied:
            if to_end[cell] < length and to_end[cell] + self._get_distances(cell)[start] <= length:
                options = self._find_off_path_cells(start, end, cell)
                step_count, destination = next(
                    (option for option in options if option[1] not in taken),
                    (config.max_clearing_steps, -1),
                )
                taken.append(destination)
                cost += config.obstruction_cost + config.clearing_step_cost * step_count
        return cost

    def _get_distances(self, cell: int) -> list[float]:
        if cell not in self._distances:
            self._distances[cell] = dijkstra(self._graph, indices=[cell])[0].tolist()
        return self._distances[cell]

    def _find_off_path_cells(self, start: int, end: int, cell: int) -> list[tuple[float, int]]:
        """Return (distance, index) of the cells nearest to ``cell`` that clear the path."""
        key = (start, end, cell)
        if key not in self._off_path_cells:
            from_start, from_end, from_cell = map(self._get_distances, key)
            self._off_path_cells[key] = sorted(
                (distance, other)
                for other, distance in enumerate(from_cell)
                if distance < self._config.max_clearing_steps
                and from_start[other] + from_end[other] > from_start[end]
                and distance < from_cell[start] + from_start[other]
                and distance < from_cell[end] + from_end[other]
            )[: self._config.max_off_path_cells]
        return self._off_path_cells[key]


def _find_closed_pixels(dynamics: Dynamics, background: Background, item: GameObject) -> Bitboard:
    """Return the pixels whose colour no object has entered, or that have blocked one as a gate."""
    layers, obstacles = background.layers, dynamics.obstacles
    open_colours = {colour for obstacle in obstacles.entry_counts for colour in obstacle.entered}
    open_colours.update(dynamics.features.get_surroundings(background, item).under)
    closed = sum(layer for colour, layer in enumerate(layers) if colour not in open_colours)
    blocking_colours = {
        obstacle.entered[0]
        for obstacle in obstacles.blocking
        if len(obstacle.entered) == 1 and not obstacle.hit_signatures
    } - {OFF_SCREEN}
    return closed | dynamics.dynamic_regions.pixels & sum(layers[c] for c in blocking_colours)


@lru_cache(maxsize=256)
def find_enclosed_positions(
    markers: Bitboard, width: int, height: int, max_margin: int, max_segments: int
) -> tuple[Point, ...]:
    """Return where one or two segments of ``markers`` symmetrically enclose a box of this size."""
    mask = bitboard_to_mask(markers)
    segments = segment(mask.view(np.uint8))
    labels = np.flatnonzero(segments.colour)
    if len(labels) > max_segments:
        return ()
    left, top = (np.minimum.outer(v[labels], v[labels]) for v in (segments.left, segments.top))
    right, bottom = (
        np.maximum.outer(v[labels], v[labels]) for v in (segments.right, segments.bottom)
    )
    excess = right - left - width
    is_centred = (excess == bottom - top - height) & (excess > 0) & (excess % 2 == 0)
    is_centred &= excess <= max_margin
    positions = set()
    for x, y, margin in np.array([left, top, excess // 2])[:, is_centred].T.tolist():
        border = mask[y : y + height + 2 * margin, x : x + width + 2 * margin].copy()
        border[margin:-margin, margin:-margin] = False
        if border.any() and (border == border[::-1, ::-1]).all() and (border == border[::-1]).all():
            positions.add((x + margin, y + margin))
    return tuple(sorted(positions))


@lru_cache(maxsize=256)
def find_contained_positions(markers: Bitboard, sprite: Sprite) -> tuple[Point, ...]:
    """Return where the shape of ``sprite`` lies within ``markers``."""
    return tuple(Sprite((sprite.shape,)).find_positions((markers,)))
