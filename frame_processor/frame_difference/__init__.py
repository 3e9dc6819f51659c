"""Explains a pair of frames as a short script that reproduces the second frame exactly."""

from frame_processor.frame_difference.difference import FrameDifference, compute_frame_difference
from frame_processor.frame_difference.operations import (
    Appearance,
    Disappearance,
    Fill,
    Move,
    Operation,
    Recolouring,
    Rotation,
    Scroll,
    Sprite,
)

__all__ = [
    "Appearance",
    "Disappearance",
    "Fill",
    "FrameDifference",
    "Move",
    "Operation",
    "Recolouring",
    "Rotation",
    "Scroll",
    "Sprite",
    "compute_frame_difference",
]
