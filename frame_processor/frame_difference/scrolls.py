"""Detects a shift of the whole view."""

import numpy as np

from frame_processor.frame_difference.frame_pair import FramePair
from frame_processor.frame_difference.operations import (
    Scroll,
    Sprite,
    Window,
    find_bounding_window,
    shift_array,
)

MIN_CHANGED_FRACTION = 1 / 16
MIN_VIEWPORT_FRACTION = 1 / 2
"""Of the frame's width, and of its height."""
MAX_CANDIDATES = 24
MIN_EXPLAINED_FRACTION = 0.7
"""Of the outline edges that stay in the viewport, the share that must move with it."""
MIN_SEGMENT_COUNT = 3


def detect_scroll(pair: FramePair) -> Scroll | None:
    """Return the shift that carries nearly all outlines in a large viewport, if there is one."""
    if pair.changed.mean() < MIN_CHANGED_FRACTION:
        return None
    window = find_bounding_window(pair.changed)
    if not _is_large(window, pair):
        return None
    # Outlines on the viewport's own border do not scroll.
    old, new = (frame.outlines[window][1:-1, 1:-1] for frame in (pair.before, pair.after))
    best_count, best_shift = _count_bits(old & new), None
    for dx, dy in pair.displacements[:MAX_CANDIDATES].tolist():
        shifted = shift_array(old, dx, dy)
        count = _count_bits(shifted & new)
        if count > best_count and count >= MIN_EXPLAINED_FRACTION * _count_bits(shifted):
            best_count, best_shift = count, (dx, dy)
    if best_shift is None:
        return None
    dx, dy = best_shift
    moved = (shift_array(pair.before.outlines, dx, dy) & pair.after.outlines) != 0
    moved &= pair.changed
    if np.count_nonzero(pair.after.count_pixels(moved)) < MIN_SEGMENT_COUNT:
        return None
    viewport = _trim_viewport(pair, window, dx, dy)
    if not _is_large(viewport, pair):
        return None
    revealed = np.zeros_like(pair.changed)
    revealed[viewport] = ~shift_array(np.ones_like(revealed[viewport]), dx, dy)
    return Scroll(viewport, dx, dy, Sprite.from_mask(pair.after.colours, revealed))


def _trim_viewport(pair: FramePair, window: Window, dx: int, dy: int) -> Window:
    """Drop the outer rows and columns of ``window`` that do not shift, such as a status bar."""
    before, after = pair.before.colours, pair.after.colours
    inside = np.zeros_like(pair.changed)
    inside[window] = True
    matched = shift_array(inside, dx, dy) & inside & (shift_array(before, dx, dy) == after)
    # A line belongs to the viewport if the shift explains a change in it, as target or as source.
    explained = (matched | shift_array(matched, -dx, -dy)) & pair.changed
    return find_bounding_window(explained)


def _is_large(window: Window, pair: FramePair) -> bool:
    return all(
        span.stop - span.start >= MIN_VIEWPORT_FRACTION * size
        for span, size in zip(window, pair.changed.shape, strict=True)
    )


def _count_bits(outlines: np.ndarray) -> int:
    return int(np.bitwise_count(outlines).sum())
