"""Runs the detectors in order: scroll, rotations, moves, and the remaining pixels."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from frame_processor.frame_difference.frame_pair import FramePair
from frame_processor.frame_difference.moves import MoveDetector
from frame_processor.frame_difference.operations import Move, Operation, Rotation
from frame_processor.frame_difference.residuals import explain_residual
from frame_processor.frame_difference.rotations import detect_rotations
from frame_processor.frame_difference.scrolls import detect_scroll
from frame_processor.frame_difference.text import format_operations
from frame_processor.segmentation import COLOUR_COUNT, Pixels

MAX_CHANGED_SEGMENTS = 2500
"""With more changed segments, as in noise, any matching outline is a coincidence."""


@dataclass(frozen=True, slots=True, eq=False)
class FrameDifference:
    """A script that turns one frame into another. It is empty, and false, if they are equal.

    A ``Scroll`` can only come first; the other positions then refer to the scrolled frame.
    """

    operations: tuple[Operation, ...]

    def apply_operations(self, before: ArrayLike) -> Pixels:
        """Return the second frame, given the first."""
        return _draw_operations(np.asarray(before, dtype=np.uint8), self.operations)

    def format_line(self, max_length: int = 240) -> str:
        """Return one line. Operations that do not fit in ``max_length`` are only counted."""
        return format_operations(self.operations, max_length)

    def __str__(self) -> str:
        return self.format_line()

    def __bool__(self) -> bool:
        return bool(self.operations)


def compute_frame_difference(before: ArrayLike, after: ArrayLike) -> FrameDifference:
    """Explain ``after`` in terms of ``before``: two grids of one shape, with colours 0 to 15."""
    before, after = _validate_frame(before, "before"), _validate_frame(after, "after")
    if before.shape != after.shape:
        raise ValueError(f"before has shape {before.shape}, but after has shape {after.shape}")
    if np.array_equal(before, after):
        return FrameDifference(())
    pair = FramePair(before, after)
    scroll = detect_scroll(pair)
    if scroll is None:
        return FrameDifference(_explain_objects(pair))
    scrolled = _draw_operations(before, [scroll])
    if np.array_equal(scrolled, after):
        return FrameDifference((scroll,))
    return FrameDifference((scroll, *_explain_objects(FramePair(scrolled, after))))


def detect_motions(pair: FramePair) -> list[Move | Rotation]:
    """Return the rotations and then the moves of ``pair``, without explaining other pixels."""
    sources, targets = np.zeros_like(pair.changed), np.zeros_like(pair.changed)
    motions: list[Move | Rotation] = []
    for rotation, source, target in detect_rotations(pair):
        motions.append(rotation)
        sources |= source
        targets |= target
    return motions + MoveDetector(pair, sources, targets).detect_moves()


def _explain_objects(pair: FramePair) -> tuple[Operation, ...]:
    is_noise = np.count_nonzero(pair.before.changed_counts) > MAX_CHANGED_SEGMENTS
    motions = [] if is_noise else detect_motions(pair)
    residual = _draw_operations(pair.before.colours, motions) != pair.after.colours
    if not residual.any():
        return tuple(motions)
    others = sorted(explain_residual(pair, residual), key=lambda other: -other.sprite.area)
    return (*motions, *others)


def _draw_operations(frame: Pixels, operations: Iterable[Operation]) -> Pixels:
    canvas = frame.copy()
    for operation in operations:
        operation.draw_pixels(canvas)
    return canvas


def _validate_frame(frame: ArrayLike, name: str) -> Pixels:
    array = np.asarray(frame)
    if array.ndim != 2 or not array.size:
        raise ValueError(f"{name} must be a non-empty 2-D grid, not of shape {array.shape}")
    if array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= COLOUR_COUNT:
        raise ValueError(f"{name} must hold integers from 0 to {COLOUR_COUNT - 1}")
    return array.astype(np.uint8, copy=False)
