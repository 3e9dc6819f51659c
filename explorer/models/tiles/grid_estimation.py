"""Estimates the tile grid of a level by minimum description length."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from explorer.models.tiles.config import GridConfig
from frame_processor.segmentation import Pixels
from frame_processor.tile_grid import TileGrid

_COLOUR_HASHES = np.random.default_rng(0).integers(1 << 63, size=256, dtype=np.uint64)
_ROW_BASE, _COLUMN_BASE = 0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4D
"""Odd, so that they are invertible modulo 2**64."""


def estimate_grid(
    frames: Sequence[Pixels], config: GridConfig, size_factors: Mapping[int, float]
) -> TileGrid:
    """Return the grid on which ``frames`` have the shortest description.

    The description lists each distinct tile, the cells of the first frame that differ from their
    neighbours, and the cells that change between frames. ``size_factors`` has the tile sizes to
    try, each with a factor on its length.
    """
    margin, (height, width) = max(size_factors, default=1), frames[0].shape
    padded = np.pad(np.array(frames), ((0, 0), (margin, 2 * margin), (margin, 2 * margin)), "edge")
    powers, inverses = _compute_powers(*padded.shape[1:])
    hash_sums = _integrate_frames(_COLOUR_HASHES[padded] * powers)
    edge_sums = [
        _integrate_frames((padded != np.roll(padded, -1, axis)).astype(np.int32)) for axis in (1, 2)
    ]
    best_cost, best = np.inf, TileGrid(margin, 0, 0)
    for size, factor in size_factors.items():
        start = margin - size
        shape = (-(-height // size) + 1) * size, (-(-width // size) + 1) * size
        hashes = _sum_windows(hash_sums, start, shape, size, size)
        hashes *= inverses[start : start + shape[0], start : start + shape[1]]
        edges = _sum_windows(edge_sums[0], start, shape, size - 1, size)
        edges += _sum_windows(edge_sums[1], start, shape, size, size - 1)
        costs = _compute_costs(
            _group_by_offset(hashes, size), _group_by_offset(edges, size), config
        )
        cost = costs.min() * factor
        if cost < best_cost:
            y, x = divmod(int(costs.argmin()), size)
            best_cost, best = cost, TileGrid(size, x, y)
    return best


@cache
def _compute_powers(height: int, width: int) -> tuple[NDArray[np.uint64], ...]:
    """Return the per-pixel weights of a polynomial hash, and their inverses."""
    return tuple(
        np.outer(
            np.array([pow(_ROW_BASE, sign * y, 1 << 64) for y in range(height)], np.uint64),
            np.array([pow(_COLUMN_BASE, sign * x, 1 << 64) for x in range(width)], np.uint64),
        )
        for sign in (1, -1)
    )


def _integrate_frames(values: np.ndarray) -> np.ndarray:
    """Return the summed-area table of each frame of ``values``."""
    sums = values.cumsum(axis=1, dtype=values.dtype).cumsum(axis=2, dtype=values.dtype)
    return np.pad(sums, ((0, 0), (1, 0), (1, 0)))


def _sum_windows(
    sums: np.ndarray, start: int, shape: tuple[int, int], height: int, width: int
) -> np.ndarray:
    """Return the sums of ``shape`` windows, the first of which has its corner at ``start``."""
    rows = sums[:, start + height : start + height + shape[0]] - sums[:, start : start + shape[0]]
    windows: np.ndarray = (
        rows[..., start + width : start + width + shape[1]] - rows[..., start : start + shape[1]]
    )
    return windows


def _group_by_offset(windows: np.ndarray, size: int) -> np.ndarray:
    """Rearrange ``[frame, y, x]`` to ``[grid offset, frame, row, column]``."""
    count, height, width = windows.shape
    split = windows.reshape(count, height // size, size, width // size, size)
    return split.transpose(2, 4, 0, 1, 3).reshape(size * size, count, height // size, -1)


def _compute_costs(hashes: np.ndarray, edges: np.ndarray, config: GridConfig) -> np.ndarray:
    """Return the description length at each grid offset."""
    first = hashes[:, 0]
    inner = first[:, 1:, 1:]
    cell_count = ((inner != first[:, :-1, 1:]) & (inner != first[:, 1:, :-1])).sum(axis=(1, 2))
    change_count = (hashes[:, 1:] != hashes[:, :-1]).sum(axis=(1, 2, 3))
    keys = (hashes >> np.uint64(20) << np.uint64(10)).astype(np.int64) + edges
    keys = np.sort(keys.reshape(len(keys), -1), axis=1)
    is_distinct = np.diff(keys, axis=1, prepend=-1) != 0
    tile_costs = (is_distinct * (config.tile_cost + (keys & 1023))).sum(axis=1)
    costs: np.ndarray = tile_costs + config.cell_cost * cell_count
    return np.asarray(costs + config.change_cost * change_count)
