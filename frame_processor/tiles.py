"""Finds a grid of uniform tiles that clicks recolour, and quantises frames to such a grid."""

from collections import Counter
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from frame_processor.config import TileConfig
from frame_processor.segmentation import COLOUR_COUNT, Ints, Mask, Pixels, segment
from frame_processor.tile_grid import TileGrid

_FULL_TILE_WEIGHT = 4
"""The weight of a colour that fills some tile completely, which a click marker's never does."""
_BORDER_WIDTH = 3
"""Status displays may lie within this many pixels of the frame's edge."""
_MIN_COVERED_FRACTION = 0.4
"""A tile is masked if this fraction of it is masked or under a status display."""


class ClickGridEstimator:
    """Each click that recolours whole tiles near it votes for their ``tile_grid``."""

    def __init__(self, config: TileConfig | None = None) -> None:
        self.tile_grid: TileGrid | None = None
        self._config = config or TileConfig()
        self._votes: Counter[TileGrid] = Counter()
        self._sample_count = 0

    def observe(self, before: Pixels, after: Pixels, x: int, y: int) -> None:
        """Learn from a click at (``x``, ``y``) that turned ``before`` into ``after``."""
        is_inside = y < after.shape[0] and x < after.shape[1]
        if self._sample_count >= self._config.max_click_samples or not is_inside:
            return
        changed = before != after
        if not changed[y, x]:
            return
        self._sample_count += 1
        for mask in (changed, _remove_thin_lines(changed)):
            if mask[y, x] and (grid := _fit_grid(mask, before, after, x, y, self._config)):
                self._votes[grid] += grid.tile_size
                self.tile_grid = self._votes.most_common(1)[0][0]


def flatten_tiles(frame: Pixels, tile_grid: TileGrid) -> Pixels:
    """Return ``frame`` with each tile in its dominant colour, without markers or thin displays."""
    tile_indices = _get_tile_indices(tile_grid, frame.shape)
    counts = np.bincount(
        (tile_indices * COLOUR_COUNT + frame).ravel(),
        minlength=(tile_indices[-1, -1] + 1) * COLOUR_COUNT,
    ).reshape(-1, COLOUR_COUNT)
    fills_tile = counts.max(axis=0) == tile_grid.tile_size**2
    weights = np.where(fills_tile, min(_FULL_TILE_WEIGHT, tile_grid.tile_size - 1), 1)
    colours: Pixels = (counts * weights).argmax(axis=1).astype(np.uint8).take(tile_indices)
    return colours


def get_tile_aligned_mask(first_frame: Pixels, mask: Mask, tile_grid: TileGrid) -> Mask:
    """Return the pixels of the tiles that are neither under ``mask`` nor under a border display."""
    covered = first_frame != flatten_tiles(first_frame, tile_grid)
    covered[_BORDER_WIDTH:-_BORDER_WIDTH, _BORDER_WIDTH:-_BORDER_WIDTH] = False
    tile_indices = _get_tile_indices(tile_grid, first_frame.shape)
    areas = np.bincount(tile_indices.ravel()).clip(1)
    covered_fraction = np.bincount(tile_indices.ravel(), (covered | mask).ravel()) / areas
    return (covered_fraction < _MIN_COVERED_FRACTION).take(tile_indices)


@lru_cache(maxsize=16)
def _get_tile_indices(tile_grid: TileGrid, shape: tuple[int, ...]) -> Ints:
    """Return the index of each pixel's tile, in an array of ``shape``."""
    tile_size, x, y = tile_grid
    rows = (np.arange(shape[0]) - y) // tile_size + 1
    columns = (np.arange(shape[1]) - x) // tile_size + 1
    return rows[:, None] * (columns[-1] + 1) + columns


def _remove_thin_lines(mask: Mask) -> Mask:
    """Return the morphological opening of ``mask`` by a 2 by 2 square."""
    blocks = np.pad(mask[:-1, :-1] & mask[1:, :-1] & mask[:-1, 1:] & mask[1:, 1:], 1)
    return blocks[:-1, :-1] | blocks[1:, :-1] | blocks[:-1, 1:] | blocks[1:, 1:]


def _fit_grid(
    changed: Mask, before: Pixels, after: Pixels, x: int, y: int, config: TileConfig
) -> TileGrid | None:
    """Return the coarsest grid on which the patch of ``changed`` at (``x``, ``y``) is whole tiles.

    There is none if a distant tile changed too, as when the click selected an object.
    """
    patches = segment(changed.view(np.uint8))
    index = patches.labels[y, x]
    left, top = int(patches.left[index]), int(patches.top[index])
    width, height = int(patches.width[index]), int(patches.height[index])
    patch = patches.labels == index
    for tile_size in range(min(width, height), 1, -1):
        if width % tile_size or height % tile_size:
            continue
        grid = TileGrid(tile_size, left % tile_size, top % tile_size)
        old, new = flatten_tiles(before, grid), flatten_tiles(after, grid)
        uniform, recoloured = (old == before) & (new == after), old != new
        agreement = (patch == recoloured)[top : top + height, left : left + width].mean()
        radius = 2 * tile_size
        recoloured[max(0, y - radius) : y + radius, max(0, x - radius) : x + radius] = 0
        interior = recoloured[_BORDER_WIDTH:-_BORDER_WIDTH, _BORDER_WIDTH:-_BORDER_WIDTH]
        if (
            min(agreement, uniform.mean()) >= config.min_uniform_fraction
            and uniform[patch].mean() >= config.min_visible_fraction
            and np.count_nonzero(interior) < tile_size**2
            and _is_aligned(before, grid, config.min_edge_alignment)
        ):
            return grid
    return None


def _is_aligned(frame: Pixels, grid: TileGrid, min_alignment: float) -> bool:
    """Return whether ``min_alignment`` of the interior edges of a tile's length lie on ``grid``."""
    aligned_count = total = 0
    for pixels, origin in ((frame, grid.x), (frame.T, grid.y)):
        edges = pixels[:, 1:] != pixels[:, :-1]
        counts = sliding_window_view(edges, grid.tile_size, axis=0).all(axis=-1).sum(axis=0)
        counts[:_BORDER_WIDTH] = counts[-_BORDER_WIDTH:] = 0
        aligned_count += int(counts[(origin - 1) % grid.tile_size :: grid.tile_size].sum())
        total += int(counts.sum())
    return aligned_count >= min_alignment * total
