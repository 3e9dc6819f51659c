"""Estimates the tile grid that a frame was scaled up from."""

from typing import NamedTuple

import numpy as np

from frame_processor.config import TileConfig
from frame_processor.segmentation import Pixels


class TileGrid(NamedTuple):
    """Tiles are ``tile_size`` pixels square, and one has its top left corner at (``x``, ``y``)."""

    tile_size: int
    x: int
    y: int


def find_tile_grid(frame: Pixels, config: TileConfig | None = None) -> TileGrid | None:
    """Return the coarsest grid on which nearly all colour edges of ``frame`` lie, if any."""
    config = config or TileConfig()
    edge_counts = (frame[:, 1:] != frame[:, :-1]).sum(axis=0), (frame[1:] != frame[:-1]).sum(axis=1)
    total = sum(int(counts.sum()) for counts in edge_counts)
    if not total or min(frame.shape) < 2:
        return None
    for tile_size in range(config.max_tile_size, config.min_tile_size - 1, -1):
        x, y = (
            np.bincount(np.arange(1, len(counts) + 1) % tile_size, counts) for counts in edge_counts
        )
        if x.max() + y.max() >= config.min_edge_alignment * total:
            return TileGrid(tile_size, int(x.argmax()), int(y.argmax()))
    return None
