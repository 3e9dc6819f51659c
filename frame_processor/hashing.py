"""Identifies a state by a hash of its unmasked pixels."""

import numpy as np
import xxhash

from frame_processor.segmentation import Mask, Pixels


def state_key(frame: Pixels, mask: Mask | None = None) -> int:
    """Return a 64-bit key, equal for frames of one shape that differ only under ``mask``."""
    visible = np.ascontiguousarray(frame if mask is None else frame * ~mask, dtype=np.uint8)
    return xxhash.xxh3_64_intdigest(visible.data, seed=frame.shape[1])
