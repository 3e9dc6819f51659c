"""Finds pairs of rectangular regions where one may show the target pattern of the other."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from frame_processor.config import RegionConfig
from frame_processor.segmentation import Ints, Mask, Pixels, segment

MAX_REGION_PAIRS = 12
"""The most pairs per frame. Frame goals have one relation for each."""


class RegionPair(NamedTuple):
    """The flat indices of corresponding pixels in two regions."""

    first_indices: Ints
    second_indices: Ints
    background: int | None
    """If given, both regions have this background colour, and only their occupancy must agree."""
    is_mirrored: bool = False

    def compute_mismatch(self, frame: Pixels) -> Mask:
        """Return whether each pair of corresponding pixels disagrees in ``frame``."""
        first, second = frame.take(self.first_indices), frame.take(self.second_indices)
        mismatch: Mask = first != second
        if self.background is None:
            return mismatch
        return mismatch & ((first == self.background) | (second == self.background))

    def compute_mismatch_fraction(self, frame: Pixels) -> float:
        return int(np.count_nonzero(self.compute_mismatch(frame))) / len(self.first_indices)


class _Region(NamedTuple):
    indices: Ints
    """The flat index of each pixel, in the shape of the region."""
    background: int | None


def find_region_pairs(frame: Pixels, config: RegionConfig | None = None) -> list[RegionPair]:
    """Return the pairs of regions with equal proportions that differ, largest first."""
    config = config or RegionConfig()
    regions = _find_regions(frame, config)
    shapes = [region.indices.shape for region in regions]
    regions = [
        region
        for region in regions
        if shapes.count(region.indices.shape)
        <= config.max_equal_regions * (1 + (region.indices.size < config.glyph_area))
    ]
    pairs = [
        pair
        for large, small in permutations(regions[: config.max_regions], 2)
        if large.background == small.background
        for pair in _align_regions(large.indices, small.indices, large.background)
        if pair.compute_mismatch(frame).any()
    ]
    return sorted(pairs, key=lambda pair: -len(pair.first_indices))[:MAX_REGION_PAIRS]


def _align_regions(large: Ints, small: Ints, background: int | None) -> Iterator[RegionPair]:
    """Yield the direct correspondence and, given a ``background``, also the mirrored one."""
    scale = len(large) // len(small)
    is_scaled = large.shape == (scale * small.shape[0], scale * small.shape[1])
    if not is_scaled or (scale == 1 and large[0, 0] > small[0, 0]) or np.isin(small, large).any():
        return
    sampled = large[scale // 2 :: scale, scale // 2 :: scale].ravel()
    yield RegionPair(sampled, small.ravel(), background)
    if background is not None:
        axis = 0 if small[0, 0] > large[-1, -1] else 1
        yield RegionPair(sampled, np.flip(small, axis=axis).ravel(), background, True)


def _find_regions(frame: Pixels, config: RegionConfig) -> list[_Region]:
    """Return candidate regions, largest first.

    For each frequent colour these are the bounding boxes of its connected areas, which have it
    as their background, of those areas' contents, and of the foreground components.
    """
    boxes: dict[tuple[int, int, int, int], int | None] = {}
    by_frequency = np.argsort(-np.bincount(frame.ravel()), kind="stable")
    for background in by_frequency[: config.background_count].tolist():
        parts = segment((frame != background).view(np.uint8))
        is_large = np.minimum(parts.width, parts.height) >= config.min_side
        rows = np.array([parts.top, parts.bottom, parts.left, parts.right, parts.colour])
        for top, bottom, left, right, is_foreground in rows[:, is_large].T.tolist():
            boxes.setdefault((top, bottom, left, right), None if is_foreground else background)
            if is_foreground:
                continue
            ys, xs = (frame[top:bottom, left:right] != background).nonzero()
            if len(xs) and min(np.ptp(xs), np.ptp(ys)) + 1 >= config.min_side:
                contents = top + ys[0], top + ys[-1] + 1, left + xs.min(), left + xs.max() + 1
                boxes.setdefault(contents, None)
    indices = np.arange(frame.size).reshape(frame.shape)
    regions = [
        _Region(indices[top:bottom, left:right], background)
        for (top, bottom, left, right), background in boxes.items()
    ]
    return sorted(regions, key=lambda region: -region.indices.size)
