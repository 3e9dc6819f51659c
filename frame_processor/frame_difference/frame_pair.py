"""The analysis of two frames that all detectors share: segments, outlines and displacements."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from frame_processor.segmentation import Ints, Mask, Pixels, Segments, segment

MAX_VOTING_SEGMENTS = 160
"""Per frame. Voting is quadratic in this number."""
MAX_DISPLACEMENTS = 48
HALF_WEIGHT_DISTANCE = 32
"""Evidence for a displacement of this length counts half, so the nearer of two matches wins."""
_EIGHT_CONNECTED = np.ones((3, 3), dtype=bool)


class SegmentedFrame:
    """One frame of a pair, given the mask of the pixels that differ."""

    def __init__(self, colours: Pixels, changed: Mask) -> None:
        self.colours = colours
        self.segments: Segments = segment(colours)
        self.labels = self.segments.labels
        self.changed_counts = self.count_pixels(changed)

    def count_pixels(self, mask: Mask) -> Ints:
        """Return the number of pixels under ``mask`` for each segment."""
        return np.bincount(self.labels[mask], minlength=len(self.segments))

    @cached_property
    def outlines(self) -> NDArray[np.uint64]:
        """Per pixel, a bit for each side on its segment's outline, from bit 4 * colour.

        The AND of two such values has a bit for each outline edge that agrees in side and colour.
        """
        return encode_differing_sides(self.colours, self.colours)


class FramePair:
    """Two frames of one shape that differ in at least one pixel."""

    def __init__(self, before: Pixels, after: Pixels) -> None:
        self.changed: Mask = before != after
        self.before = SegmentedFrame(before, self.changed)
        self.after = SegmentedFrame(after, self.changed)

    @cached_property
    def static_colour_counts(self) -> Ints:
        """The number of unchanged pixels of each colour. Ground colours have many."""
        return np.bincount(self.before.colours[~self.changed], minlength=256)

    @cached_property
    def displacements(self) -> Ints:
        """Candidate (dx, dy) rows, best supported first, without (0, 0).

        Every two changed segments of one colour and a similar area vote for the displacement of
        each corner of their bounding boxes, since occlusion may hide the other corners.
        """
        old, new = self.before.segments, self.after.segments
        sources, targets = _select_voters(self.before), _select_voters(self.after)
        rows, columns = (old.colour[sources, None] == new.colour[targets]).nonzero()
        sources, targets = sources[rows], targets[columns]
        smaller = np.minimum(old.area[sources], new.area[targets])
        similarity = smaller / np.maximum(old.area[sources], new.area[targets])
        left, right = new.left[targets] - old.left[sources], new.right[targets] - old.right[sources]
        top = new.top[targets] - old.top[sources]
        bottom = new.bottom[targets] - old.bottom[sources]
        dx = np.concatenate((left, right, left, right))
        dy = np.concatenate((top, top, bottom, bottom))
        height, width = self.changed.shape
        keys, indices = np.unique((dy + height) * 2 * width + dx + width, return_inverse=True)
        weights = np.tile(np.sqrt(smaller) * similarity, 4) * compute_distance_weights(dx, dy)
        ranked = keys[np.argsort(-np.bincount(indices, weights), kind="stable")]
        ranked = ranked[ranked != height * 2 * width + width][:MAX_DISPLACEMENTS]
        return np.column_stack((ranked % (2 * width) - width, ranked // (2 * width) - height))


def encode_differing_sides(colours: Pixels, neighbours: Pixels) -> NDArray[np.uint64]:
    """Per pixel, a bit for each side on which ``neighbours`` has another colour, or ends."""
    padded = np.full((colours.shape[0] + 2, colours.shape[1] + 2), 255, dtype=np.uint8)
    padded[1:-1, 1:-1] = neighbours
    sides = np.zeros_like(colours)
    adjacent = (padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1])
    for bit, other in enumerate(adjacent):
        sides |= (colours != other).view(np.uint8) << bit
    return sides.astype(np.uint64) << (4 * colours).astype(np.uint64)


def compute_distance_weights(dx: Ints, dy: Ints) -> NDArray[np.float64]:
    distances: Ints = np.abs(dx) + np.abs(dy)
    return 1 / (1 + distances / HALF_WEIGHT_DISTANCE)


def dilate_mask(mask: Mask) -> Mask:
    """Return ``mask`` grown by one pixel in all eight directions."""
    rows = mask.copy()
    rows[1:] |= mask[:-1]
    rows[:-1] |= mask[1:]
    dilated = rows.copy()
    dilated[:, 1:] |= rows[:, :-1]
    dilated[:, :-1] |= rows[:, 1:]
    return dilated


def find_surrounding_colour(colours: Pixels, mask: Mask) -> int:
    """Return the most frequent colour among the pixels that touch ``mask``."""
    return int(np.bincount(colours[dilate_mask(mask) & ~mask], minlength=1).argmax())


def split_components(mask: Mask, *, bridge_gaps: bool = False) -> Iterator[Mask]:
    """Yield the mask of each 8-connected component, in reading order.

    With ``bridge_gaps``, pixels with at most two others between them are connected too.
    """
    labels = np.empty(mask.shape, dtype=np.int32)
    connected = dilate_mask(mask) if bridge_gaps else mask
    count = ndimage.label(connected, _EIGHT_CONNECTED, output=labels)
    for label in range(1, count + 1):
        yield (labels == label) & mask


def _select_voters(frame: SegmentedFrame) -> Ints:
    indices = frame.changed_counts.nonzero()[0]
    return indices[np.argsort(-frame.segments.area[indices], kind="stable")[:MAX_VOTING_SEGMENTS]]
