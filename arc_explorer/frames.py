"""The frame processor's public functions, which validate their arguments."""

import numpy as np
from numpy.typing import ArrayLike

from frame_processor import click_tiers as tiers
from frame_processor import frame_difference, hashing, segmentation, status_bars
from frame_processor.segmentation import Ints, Mask, Segments
from game.types import Frame, InvalidInputError, require_type


def segment(frame: Frame) -> Segments:
    """Return the 4-connected regions of one colour in ``frame``, which is indexed ``[y, x]``."""
    return segmentation.segment(_convert_grid(frame, "frame"))


def state_key(frame: Frame, mask: Mask | None = None) -> int:
    """Return a 64-bit key, equal for frames of one shape that differ only under ``mask``."""
    pixels = _convert_grid(frame, "frame")
    return hashing.state_key(pixels, _convert_mask(mask, pixels.shape))


def status_bar_mask(segments: Segments) -> Mask:
    """Return the pixels of the edge segments that are elongated, or one of several equal icons."""
    require_type(segments, "segments", Segments, "the result of segment(frame)")
    return status_bars.status_bar_mask(segments)


def click_tiers(segments: Segments, mask: Mask | None = None) -> Ints:
    """Return each segment's tier, from 0 (most like a button) to 4 (wholly under ``mask``)."""
    require_type(segments, "segments", Segments, "the result of segment(frame)")
    return tiers.click_tiers(segments, _convert_mask(mask, segments.labels.shape))


def compute_frame_difference(
    before: ArrayLike, after: ArrayLike
) -> frame_difference.FrameDifference:
    """Explain ``after`` in terms of ``before``: two grids of one shape, with colours 0 to 15."""
    try:
        return frame_difference.compute_frame_difference(before, after)
    except ValueError as error:
        raise InvalidInputError(str(error)) from error


def _convert_grid(value: object, name: str) -> np.ndarray:
    try:
        grid = np.asarray(value)
    except ValueError:
        raise InvalidInputError(f"{name} must have rows of equal length") from None
    if grid.ndim != 2 or not grid.size or grid.dtype.kind not in "biuf":
        raise InvalidInputError(
            f"{name} must be a non-empty 2D array of numbers, not {type(value).__name__} "
            f"of shape {grid.shape}"
        )
    return grid


def _convert_mask(value: object, shape: tuple[int, ...]) -> Mask | None:
    if value is None:
        return None
    mask = _convert_grid(value, "mask")
    if mask.shape != shape:
        raise InvalidInputError(f"mask must have the frame's shape {shape}, not {mask.shape}")
    return mask.astype(bool, copy=False)
