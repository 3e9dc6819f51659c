"""Detects status bars in a single frame (Rudakov, Shock and Cowley, 2025)."""

import numpy as np

from frame_processor.segmentation import Mask, Segments

_BORDER_WIDTH = 3
"""A status bar lies wholly within this many pixels of an edge."""
_MIN_ASPECT_RATIO = 5
_MIN_ICON_COUNT = 3


def status_bar_mask(segments: Segments) -> Mask:
    """Return the pixels of the edge segments that are elongated, or one of several equal icons."""
    row_count, column_count = segments.labels.shape
    is_at_edge = np.array(
        [
            segments.bottom <= _BORDER_WIDTH,
            segments.top >= row_count - _BORDER_WIDTH,
            segments.right <= _BORDER_WIDTH,
            segments.left >= column_count - _BORDER_WIDTH,
        ]
    )
    edge, index = is_at_edge.nonzero()
    height, width, area = segments.height[index], segments.width[index], segments.area[index]
    is_elongated = np.maximum(height, width) >= _MIN_ASPECT_RATIO * np.minimum(height, width)
    signature = ((area * 2 + (area == height * width)) * 256 + segments.colour[index]) * 4 + edge
    ordered = np.sort(signature)
    equal_count = ordered.searchsorted(signature, "right") - ordered.searchsorted(signature)
    is_status_bar = np.zeros(len(segments), dtype=bool)
    is_status_bar[index[is_elongated | (equal_count >= _MIN_ICON_COUNT)]] = True
    return is_status_bar.take(segments.labels)
