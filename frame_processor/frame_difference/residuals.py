"""Explains the pixels that no motion accounts for."""

from collections.abc import Iterator

import numpy as np

from frame_processor.frame_difference.frame_pair import (
    FramePair,
    SegmentedFrame,
    find_surrounding_colour,
    split_components,
)
from frame_processor.frame_difference.operations import (
    Appearance,
    Disappearance,
    Fill,
    Recolouring,
    Sprite,
    SpriteOperation,
)
from frame_processor.segmentation import Mask


def explain_residual(pair: FramePair, residual: Mask) -> Iterator[SpriteOperation]:
    """Yield operations that give every pixel under ``residual`` its colour in the second frame."""
    before, after = pair.before, pair.after
    removed, added = _find_whole_segments(before, residual), _find_whole_segments(after, residual)
    recoloured = _find_recoloured_pixels(pair, removed & added)
    for component in split_components(residual, bridge_gaps=True):
        if (component & ~recoloured).any():
            yield from _explain_component(pair, component, removed, added)
            continue
        for label in np.unique(before.labels[component]):
            mask = before.labels == label
            yield Recolouring(Sprite.from_mask(before.colours, mask), int(after.colours[mask][0]))


def _explain_component(
    pair: FramePair, component: Mask, removed: Mask, added: Mask
) -> Iterator[SpriteOperation]:
    old = Sprite.from_mask(pair.before.colours, component)
    new = Sprite.from_mask(pair.after.colours, component)
    removed_count = np.count_nonzero(removed & component)
    added_count = np.count_nonzero(added & component)
    colours = new.list_colours()
    if 2 * removed_count > old.area and removed_count > added_count:
        yield Disappearance(old, new)
    elif len(colours) == 1 and 2 * added_count <= old.area:
        yield Fill(old, colours[0])
    else:
        colours_after = pair.after.colours
        erased = (
            component
            & ~added
            & (colours_after == find_surrounding_colour(colours_after, component))
        )
        if erased.any() and len(colours) > 1:
            yield Disappearance(
                Sprite.from_mask(pair.before.colours, erased | (component & removed)),
                Sprite.from_mask(colours_after, erased),
            )
            new = Sprite.from_mask(colours_after, component & ~erased)
        yield Appearance(new)


def _find_whole_segments(frame: SegmentedFrame, mask: Mask) -> Mask:
    is_whole: Mask = frame.count_pixels(mask) == frame.segments.area
    return is_whole.take(frame.labels)


def _find_recoloured_pixels(pair: FramePair, candidates: Mask) -> Mask:
    """Return the pixels of the segments that have the same shape in both frames."""
    old, new = pair.before, pair.after
    counterparts = np.zeros(len(old.segments), dtype=np.intp)
    counterparts[old.labels[candidates]] = new.labels[candidates]
    shared_counts = old.count_pixels(candidates & (counterparts.take(old.labels) == new.labels))
    is_same: Mask = shared_counts == np.maximum(old.segments.area, new.segments.area[counterparts])
    return is_same.take(old.labels)
