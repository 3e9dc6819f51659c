"""Ranks segments by how likely they are to be buttons (Rudakov, Shock and Cowley, 2025)."""

import numpy as np

from frame_processor.segmentation import Ints, Mask, Segments

TIERS = 5
_FIRST_SALIENT_COLOUR = 6
"""The official palette starts with six greys."""
_MIN_MEDIUM_SIDE, _MAX_MEDIUM_SIDE = 2, 32


def click_tiers(segments: Segments, mask: Mask | None = None) -> Ints:
    """Return each segment's tier.

    0 is salient and medium-sized, 1 medium, 2 salient, 3 the rest, and 4 wholly under ``mask``.
    """
    height, width = segments.height, segments.width
    is_medium = np.minimum(height, width) >= _MIN_MEDIUM_SIDE
    is_medium &= np.maximum(height, width) <= _MAX_MEDIUM_SIDE
    tiers: Ints = 2 * ~is_medium + (segments.colour < _FIRST_SALIENT_COLOUR)
    if mask is not None:
        masked_area = np.bincount(segments.labels[mask], minlength=len(segments))
        tiers[masked_area == segments.area] = TIERS - 1
    return tiers
