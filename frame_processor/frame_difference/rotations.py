"""Detects objects that turn or flip, in position or while they move."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from frame_processor.frame_difference.frame_pair import (
    FramePair,
    SegmentedFrame,
    dilate_mask,
    split_components,
)
from frame_processor.frame_difference.operations import Rotation, Sprite, orient_array
from frame_processor.segmentation import Mask

MIN_GROUND_FRACTION = 1 / 32
"""A colour whose unchanged pixels cover this share of the frame is ground."""
MIN_AREA = 4
MAX_OBJECTS = 32
MAX_DISTANCE_RATIO = 3
"""A turning object moves by at most this multiple of its longer side."""
ORIENTATIONS = ((1, False), (3, False), (2, False), (0, True), (2, True), (1, True), (3, True))
"""(quarter turns, mirrored), in order of preference."""


@dataclass(frozen=True, slots=True, eq=False)
class _Object:
    sprite: Sprite
    mask: Mask
    colour_counts: bytes


def detect_rotations(pair: FramePair) -> Iterator[tuple[Rotation, Mask, Mask]]:
    """Yield each rotation with the masks of its object in the first and in the second frame.

    An object is a connected group of changed segments that are not ground. It must match exactly,
    and an object with an unturned match is left to the move detector.
    """
    sources, targets = _find_objects(pair, pair.before), _find_objects(pair, pair.after)
    candidates = sorted(
        (
            (_measure_distance(source.sprite, target.sprite), source_index, target_index)
            for source_index, source in enumerate(sources)
            for target_index, target in enumerate(targets)
            if source.colour_counts == target.colour_counts
        ),
    )
    used_sources, used_targets = set[int](), set[int]()
    for distance, source_index, target_index in candidates:
        if source_index in used_sources or target_index in used_targets:
            continue
        source, target = sources[source_index], targets[target_index]
        old, new = source.sprite, target.sprite
        if distance > MAX_DISTANCE_RATIO * max(old.width, old.height):
            continue
        orientation = next(
            (each for each in ((0, False), *ORIENTATIONS) if _is_same_sprite(old, new, *each)), None
        )
        if orientation is None:
            continue
        used_sources.add(source_index)
        used_targets.add(target_index)
        if orientation in ORIENTATIONS and not _is_inner_move(source, target):
            ground = Sprite.from_mask(pair.after.colours, source.mask & ~target.mask)
            rotation = Rotation(old, *orientation, new.x - old.x, new.y - old.y, ground)
            yield rotation, source.mask, target.mask


def _find_objects(pair: FramePair, frame: SegmentedFrame) -> list[_Object]:
    static_counts = pair.static_colour_counts[frame.segments.colour]
    is_ground = static_counts >= MIN_GROUND_FRACTION * pair.changed.size
    mask = ((frame.changed_counts > 0) & ~is_ground).take(frame.labels)
    # A detail of a moving object is unchanged if a like detail lands on it.
    mask |= dilate_mask(mask) & ((frame.segments.area < MIN_AREA) & ~is_ground).take(frame.labels)
    objects = []
    for component in split_components(mask):
        sprite = Sprite.from_mask(frame.colours, component)
        if sprite.area >= MIN_AREA:
            counts = np.bincount(sprite.colours[sprite.mask]).tobytes()
            objects.append(_Object(sprite, component, counts))
        if len(objects) == MAX_OBJECTS:
            break
    return objects


def _is_inner_move(source: _Object, target: _Object) -> bool:
    """Whether one part translates over a static rest, which is simpler than a rotation."""
    old, new = source.sprite, target.sprite
    colours = old.list_colours()
    if len(colours) != 2 or not np.array_equal(source.mask, target.mask):
        return False
    old_part, new_part = (
        Sprite.from_mask(sprite.colours, sprite.mask & (sprite.colours == colours[1]))
        for sprite in (old, new)
    )
    return np.array_equal(old_part.mask, new_part.mask)


def _measure_distance(old: Sprite, new: Sprite) -> int:
    return abs(new.x - old.x) + abs(new.y - old.y)


def _is_same_sprite(old: Sprite, new: Sprite, quarter_turns: int, mirrored: bool) -> bool:
    return np.array_equal(
        orient_array(old.mask, quarter_turns, mirrored), new.mask
    ) and np.array_equal(orient_array(old.colours, quarter_turns, mirrored), new.colours)
