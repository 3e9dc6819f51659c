"""The learned mask, for use without an agent."""

import numpy as np

from frame_processor.counters import CounterMask
from frame_processor.segmentation import Mask, Pixels

_RESET = 0
_REFILL_FRACTION = 0.2
"""A counter that gains this fraction of its length has been refilled."""


class MaskLearner:
    """Learns which pixels of one game only count actions. Pass it every frame, in order."""

    def __init__(self) -> None:
        self._counters = CounterMask()
        self._frame: Pixels | None = None

    @property
    def mask(self) -> Mask:
        """True at the pixels of counters. It is replaced by a new array whenever it changes."""
        return self._counters.mask

    def start_level(self, frame: Pixels) -> Mask:
        """Take in a level's first ``frame``, or the first after a gap, and return the mask."""
        self._frame = np.array(frame, dtype=np.uint8)
        self._counters.start_level(self._frame)
        return self.mask

    def update(self, frame: Pixels, action_id: int, click: tuple[int, int] | None = None) -> Mask:
        """Take in the ``frame`` after ``action_id``, and return the mask. ``click`` is (x, y)."""
        before, after, counters = self._frame, np.array(frame, dtype=np.uint8), self._counters
        if before is None or before.shape != after.shape:
            return self.start_level(after)
        old, new = (counters.get_remaining_fraction(pixels) or 0 for pixels in (before, after))
        if action_id == _RESET or new > old + _REFILL_FRACTION:
            counters.start_episode()
        else:
            counters.observe(before, after, (action_id, click), click)
        self._frame = after
        return self.mask
