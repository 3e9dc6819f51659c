"""Splits a frame into segments: 4-connected regions of one colour."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Pixels: TypeAlias = NDArray[np.uint8]
Mask: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.intp]

COLOUR_COUNT = 16
MASKED = COLOUR_COUNT
"""The colour of masked pixels, which no game uses."""
_FOUR_CONNECTIVITY = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], dtype=bool)


@dataclass(frozen=True, slots=True, eq=False)
class Segments:
    """A frame's segments, numbered from 0 in reading order of their first pixel.

    ``labels[y, x]`` is the number of a pixel's segment. Every other array has one entry per
    segment. ``bottom`` and ``right`` are exclusive, as in a slice.
    """

    labels: Ints
    colour: Ints
    area: Ints
    top: Ints
    left: Ints
    bottom: Ints
    right: Ints

    def __len__(self) -> int:
        return len(self.colour)

    @property
    def height(self) -> Ints:
        return self.bottom - self.top

    @property
    def width(self) -> Ints:
        return self.right - self.left

    def click_points(self) -> tuple[Ints, Ints]:
        """Return the (x, y) arrays of each segment's pixel nearest to its bounding box's centre."""
        x, y = (self.left + self.right - 1) >> 1, (self.top + self.bottom - 1) >> 1
        misses_centre = self.labels[y, x] != np.arange(len(self))
        if misses_centre.any():
            labels, (height, width) = self.labels, self.labels.shape
            rows, columns, indices = _get_coordinates(height, width)
            distances = abs(rows - y.take(labels)) + abs(columns - x.take(labels))
            keys = distances * labels.size + indices
            nearest = np.full(len(self), np.iinfo(np.intp).max)
            np.minimum.at(nearest, labels.ravel(), keys.ravel())
            y, x = np.divmod(nearest % labels.size, width)
        return x, y


def segment(frame: Pixels) -> Segments:
    """Segment a frame of any size, indexed ``[y, x]``."""
    # Most frames are scaled up: rows and columns that repeat their neighbour add nothing.
    ys, heights = _find_runs(frame)
    rows = frame.take(ys, axis=0)
    xs, widths = _find_runs(rows.T)
    cells = rows.take(xs, axis=1)

    # One labelling for all colours: cells sit at even positions, joined where they are equal.
    adjacency = np.zeros((2 * len(ys) - 1, 2 * len(xs) - 1), dtype=bool)
    adjacency[::2, ::2] = True
    adjacency[::2, 1::2] = cells[:, 1:] == cells[:, :-1]
    adjacency[1::2, ::2] = cells[1:] == cells[:-1]
    components = np.empty(adjacency.shape, dtype=np.intp)
    count = ndimage.label(adjacency, _FOUR_CONNECTIVITY, output=components)
    labels = components[::2, ::2] - 1

    flat = labels.ravel()
    colour = np.empty(count, dtype=np.intp)
    colour[flat] = cells.ravel()
    area = np.zeros(count, dtype=np.intp)
    np.add.at(area, flat, (heights[:, None] * widths).ravel())
    row, column = np.divmod(np.arange(flat.size), len(xs))
    top, bottom = _find_extents(flat, count, row, ys, heights)
    left, right = _find_extents(flat, count, column, xs, widths)
    pixels = labels.repeat(widths, axis=1).repeat(heights, axis=0)
    return Segments(pixels, colour, area, top, left, bottom, right)


def segment_outside(frame: Pixels, mask: Mask) -> Segments:
    """Segment ``frame`` with the colour ``MASKED`` under ``mask``, so no segment crosses it.

    The latest results are cached and shared, so callers must not modify them.
    """
    masked = np.where(mask, np.uint8(MASKED), frame).astype(np.uint8, copy=False)
    return _segment_bytes(masked.tobytes(), frame.shape)


@lru_cache(maxsize=16)
def _segment_bytes(data: bytes, shape: tuple[int, ...]) -> Segments:
    return segment(np.frombuffer(data, np.uint8).reshape(shape))


@lru_cache(maxsize=4)
def _get_coordinates(height: int, width: int) -> tuple[Ints, Ints, Ints]:
    """Return the row, the column and the flat index of each pixel."""
    rows, columns = np.indices((height, width))
    return rows, columns, rows * width + columns


def _find_runs(grid: Pixels) -> tuple[Ints, Ints]:
    """Return the start and length of each run of identical rows."""
    is_boundary = np.ones(len(grid) + 1, dtype=bool)
    np.logical_or.reduce(grid[1:] != grid[:-1], axis=1, out=is_boundary[1:-1])
    boundaries = is_boundary.nonzero()[0]
    return boundaries[:-1], boundaries[1:] - boundaries[:-1]


def _find_extents(
    labels: Ints, count: int, runs: Ints, starts: Ints, sizes: Ints
) -> tuple[Ints, Ints]:
    """Return the start and end of each label on one axis, given the index of each cell's run."""
    first, last = np.full(count, len(starts)), np.zeros(count, dtype=np.intp)
    np.minimum.at(first, labels, runs)
    np.maximum.at(last, labels, runs)
    return starts[first], (starts + sizes)[last]
