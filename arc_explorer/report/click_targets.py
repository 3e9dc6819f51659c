"""The clickable segments of a recorded frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from frame_processor.click_tiers import TIERS, click_tiers
from frame_processor.segmentation import Mask, Segments, segment_outside
from game.types import Frame

COLOUR_BITS = 0b1111
_TIER_SHIFT = 4
_MASKED_TIER = TIERS - 1


@dataclass(frozen=True, slots=True, eq=False)
class ClickTargets:
    """The segments of a frame, split at the border of its mask.

    ``tier_bits`` has each pixel's click tier, shifted above ``COLOUR_BITS``. ``count`` is the
    number of unmasked segments.
    """

    segments: Segments
    tier_bits: Frame
    count: int

    @classmethod
    def from_frame(cls, frame: Frame, mask: Mask) -> Self:
        segments = segment_outside(frame, mask)
        tiers = click_tiers(segments, mask).astype(np.uint8)
        tier_bits = (tiers << _TIER_SHIFT).take(segments.labels)
        return cls(segments, tier_bits, int(np.count_nonzero(tiers != _MASKED_TIER)))

    def find_segment(self, x: int, y: int) -> int | None:
        """Return the segment index at (``x``, ``y``), or None if masked or outside the frame."""
        height, width = self.tier_bits.shape
        if x >= width or y >= height or self.tier_bits[y, x] >> _TIER_SHIFT == _MASKED_TIER:
            return None
        return int(self.segments.labels[y, x])
