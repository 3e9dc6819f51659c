"""The analysis of one frame that the distances of all kinds of relation share.

A *target* is a small segment of the level's first frame. A *moved object* is a small segment with
a pixel that had another colour in that frame.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from explorer.goals.config import FrameGoalConfig
from frame_processor.percept import Percept
from frame_processor.regions import RegionPair
from frame_processor.segmentation import COLOUR_COUNT, Mask, Segments

MAX_DISTANCE = 64.0
"""The distance to an object that is absent."""


class FrameTargets:
    """The targets and the ``region_pairs`` of the level that starts at ``initial``."""

    def __init__(
        self, config: FrameGoalConfig, initial: Percept, region_pairs: list[RegionPair]
    ) -> None:
        self.config, self.initial, self.region_pairs = config, initial, region_pairs
        segments = initial.objects
        targets = np.flatnonzero(_find_small_segments(config, segments))[: config.max_objects]
        xs, ys = segments.click_points()
        self.pixels = (ys[targets], xs[targets])
        self.colours = segments.colour[targets]
        self.centres = get_doubled_centres(segments)[:, targets]
        self.sizes = np.array([segments.width, segments.height])[:, targets]
        self.is_outline = segments.area[targets] <= 2 * self.sizes.sum(axis=0) - 4
        has_colour = self.colours[:, None] == np.arange(COLOUR_COUNT)
        self.mean_by_colour = has_colour / has_colour.sum(axis=0).clip(1)


class FrameScene:
    """The segments of ``state``, and their distances to ``targets``, computed on first use."""

    def __init__(self, targets: FrameTargets, state: Percept) -> None:
        self.targets, self.frame = targets, state.frame

    @cached_property
    def segments(self) -> Segments:
        return self.targets.initial.replace_frame(self.frame).objects

    @cached_property
    def has_moved(self) -> Mask:
        """Whether each segment is a moved object."""
        has_changed = np.zeros(len(self.segments), dtype=bool)
        has_changed[self.segments.labels[self.frame != self.targets.initial.frame]] = True
        return has_changed & _find_small_segments(self.targets.config, self.segments)

    def compute_target_distances(self) -> NDArray[np.float64]:
        """Return the mean distance from a target's centre to the nearest moved pixel.

        The axes are (Euclidean, along x, along y), the moved colour and the target colour.
        """
        targets, frame, labels = self.targets, self.frame, self.segments.labels
        colours, centres = targets.colours, targets.centres
        moved = np.flatnonzero(self.has_moved.take(labels))
        moved = moved[np.argsort(frame.take(moved), kind="stable")]
        moved = moved[:: 1 + len(moved) * len(colours) // targets.config.max_distance_pairs]
        nearest = np.full((3, COLOUR_COUNT, len(colours)), MAX_DISTANCE)
        if len(moved):
            y, x = np.divmod(moved[:, None].astype(np.int32), frame.shape[1])
            dx, dy = (2 * x + 1 - centres[0]) ** 2, (2 * y + 1 - centres[1]) ** 2
            moved_colours, starts = np.unique(frame.take(moved), return_index=True)
            squares = np.minimum.reduceat([dx + dy, dx, dy], starts, axis=1)
            squares[squares <= 2] = 0  # a centre between pixels is half a pixel from each
            nearest[:, moved_colours] = np.sqrt(squares) / 2
        is_gone = frame[targets.pixels] != colours
        is_gone |= self.has_moved[labels[targets.pixels]]
        nearest[:, colours[is_gone], is_gone] = 0  # the target itself moved, or is covered
        means: NDArray[np.float64] = nearest @ targets.mean_by_colour
        return means


def get_doubled_centres(segments: Segments) -> NDArray[np.int32]:
    """Return the x and y of each segment's centre, in half pixels."""
    sums = [segments.left + segments.right, segments.top + segments.bottom]
    return np.array(sums, dtype=np.int32)


def _find_small_segments(config: FrameGoalConfig, segments: Segments) -> Mask:
    return (segments.area <= config.max_object_area) & (segments.colour < COLOUR_COUNT)
