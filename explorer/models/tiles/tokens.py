"""Cuts frames into tiles, and numbers the distinct tiles as tokens."""

from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from frame_processor.segmentation import Mask, Pixels
from frame_processor.tile_grid import TileGrid

Tokens: TypeAlias = NDArray[np.int32]
"""One token per cell, indexed ``[row, column]``."""

PATTERN_SIZE = 16
"""Tiles are resampled to this size, so that a token survives a change of scale."""


class TokenTable:
    """The tokens of one game. ``patterns[token]`` holds its ``PATTERN_SIZE ** 2`` colours."""

    def __init__(self) -> None:
        self.patterns: list[Pixels] = []
        self.packed_patterns: list[int] = []
        """The same with a byte per colour, for comparisons that are faster than numpy calls."""
        self._by_pattern: dict[bytes, int] = {}
        self._by_tile: dict[bytes, int] = {}

    def encode_tiles(self, tiles: Pixels) -> Tokens:
        """Return the tokens of ``tiles``, indexed ``[row, column, y, x]``."""
        size, data, known = tiles.shape[-1], tiles.tobytes(), self._by_tile
        keys = [data[start : start + size * size] for start in range(0, len(data), size * size)]
        tokens = [known[key] if key in known else self._add_tile(key, size) for key in keys]
        return np.array(tokens, dtype=np.int32).reshape(tiles.shape[:2])

    def _add_tile(self, key: bytes, size: int) -> int:
        pattern = resample_tile(np.frombuffer(key, np.uint8), size, PATTERN_SIZE).ravel()
        token = self._by_pattern.setdefault(pattern.tobytes(), len(self.patterns))
        if token == len(self.patterns):
            self.patterns.append(pattern)
            self.packed_patterns.append(int.from_bytes(pattern.tobytes()))
        self._by_tile[key] = token
        return token


def resample_tile(pixels: Pixels, size: int, new_size: int) -> Pixels:
    """Return the square ``pixels`` of side ``size`` at ``new_size``, by nearest neighbour."""
    return pixels.take(_find_nearest_pixels(size, new_size))


@cache
def _find_nearest_pixels(size: int, new_size: int) -> NDArray[np.intp]:
    indices = (2 * np.arange(new_size) + 1) * size // (2 * new_size)
    return indices[:, None] * size + indices


def find_source_pixels(mask: Mask) -> NDArray[np.intp]:
    """Return, per pixel, the flat index of the nearest pixel that ``mask`` does not hide."""
    if mask.all() or not mask.any():
        return np.arange(mask.size).reshape(mask.shape)
    nearest = ndimage.distance_transform_edt(mask, return_distances=False, return_indices=True)
    rows, columns = np.asarray(nearest, np.intp)
    return np.asarray(rows * mask.shape[1] + columns)


def find_tile_pixels(shape: tuple[int, ...], grid: TileGrid) -> NDArray[np.intp]:
    """Return flat pixel indices as ``[row, column, y, x]``; cut tiles repeat the frame's edge."""
    size = grid.tile_size
    ys, xs = (
        (np.arange(-(-origin % size), length, size)[:, None] + np.arange(size)).clip(0, length - 1)
        for origin, length in zip((grid.y, grid.x), shape, strict=True)
    )
    pixels: NDArray[np.intp] = ys[:, None, :, None] * shape[1] + xs[None, :, None, :]
    return pixels
