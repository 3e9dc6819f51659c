"""Erases the cursor that some games draw at the position of the last click."""

from typing import NamedTuple

import numpy as np

from frame_processor.config import CursorConfig
from frame_processor.segmentation import Mask, Pixels

_OUTSIDE = 255
"""The colour of a window's pixels beyond the frame."""
_MIN_CHANGED_SAMPLES = 2
"""A cursor pixel differs from the previous frame in at least this many samples."""
_MAX_ADJACENT_PIXELS = 2
"""A pattern is a separate object if at most this many other window pixels have its colours."""


class _Pattern(NamedTuple):
    """A cursor, in a square window centred on the click."""

    mask: Mask
    colours: Pixels


class _Sample(NamedTuple):
    """The windows around the click at (``x``, ``y``), before and after it."""

    x: int
    y: int
    before: Pixels
    after: Pixels


class CursorFilter:
    """Learns a small symmetric pattern that appears at every click and is not a game object."""

    def __init__(self, config: CursorConfig | None = None) -> None:
        self._config = config or CursorConfig()
        self._pattern: _Pattern | None = None
        self._samples: list[_Sample] = []
        self._click: tuple[int, int] | None = None
        self._first_frame: Pixels | None = None
        self._previous_frame: Pixels | None = None

    @property
    def has_cursor(self) -> bool:
        return self._pattern is not None

    def remove_cursor(
        self, frame: Pixels, click: tuple[int, int] | None, is_gap: bool = False
    ) -> Pixels:
        """Return ``frame`` without the cursor. ``click`` is the (x, y) of the action, if any.

        With ``is_gap``, ``frame`` may not be the outcome of that click, so it is no sample.
        """
        if self._first_frame is None:
            self._first_frame = frame
        previous = self._previous_frame
        if previous is None or previous.shape != frame.shape:
            previous = frame
        if click and click[1] < frame.shape[0] and click[0] < frame.shape[1]:
            self._click = click
            if not self._pattern and not is_gap:
                self._add_sample(*click, previous, frame)
        if self._pattern and self._click:
            frame = _erase_pattern(frame, previous, *self._click, self._pattern)
        self._previous_frame = frame
        return frame

    def _add_sample(self, x: int, y: int, before: Pixels, after: Pixels) -> None:
        radius, sample_count = self._config.radius, self._config.sample_count
        if any(max(abs(x - s.x), abs(y - s.y)) <= 2 * radius for s in self._samples[-1:]):
            return
        sample = _Sample(x, y, _get_window(before, x, y, radius), _get_window(after, x, y, radius))
        if (sample.before == sample.after).all():
            return
        self._samples = [*self._samples[1 - sample_count :], sample]
        if len(self._samples) < sample_count or not (pattern := self._find_common_pattern()):
            return
        assert self._first_frame is not None
        previous_window = _get_window(after, self._samples[-2].x, self._samples[-2].y, radius)
        has_moved = not _matches_pattern(previous_window, pattern)
        if has_moved and not _contains_pattern(self._first_frame, pattern):
            self._pattern = pattern

    def _find_common_pattern(self) -> _Pattern | None:
        """Return what all samples drew, if it has the size and symmetry of a cursor."""
        config = self._config
        before = np.array([sample.before for sample in self._samples])
        after = np.array([sample.after for sample in self._samples])
        colours = after.min(axis=0)
        mask = ((after == colours) | (after == _OUTSIDE)).all(axis=0)
        mask &= (before != after).sum(axis=0) >= _MIN_CHANGED_SAMPLES
        solid_blocks = (mask[:-1, :-1] & mask[1:, :-1] & mask[:-1, 1:] & mask[1:, 1:]).sum()
        is_cursor = (
            config.min_area <= mask.sum() <= config.max_area
            and solid_blocks <= config.max_solid_blocks
            and (mask == mask[::-1, ::-1]).all()
        )
        return _Pattern(mask, colours) if is_cursor else None


def _get_window(frame: Pixels, x: int, y: int, radius: int) -> Pixels:
    side = 2 * radius + 1
    padded = np.full((frame.shape[0] + side, frame.shape[1] + side), _OUTSIDE, dtype=np.uint8)
    padded[radius : radius + frame.shape[0], radius : radius + frame.shape[1]] = frame
    return padded[y : y + side, x : x + side]


def _matches_pattern(window: Pixels, pattern: _Pattern) -> bool:
    return window.shape == pattern.mask.shape and bool(
        ((window == pattern.colours) | (window == _OUTSIDE))[pattern.mask].all()
    )


def _contains_pattern(frame: Pixels, pattern: _Pattern) -> bool:
    """Return whether ``frame`` shows ``pattern`` anywhere as a separate object."""
    mask, colours = pattern
    if min(frame.shape) < len(mask):
        return False
    windows = np.lib.stride_tricks.sliding_window_view(frame, mask.shape)
    is_match = (windows == colours)[:, :, mask].all(axis=-1)
    adjacent_count = np.isin(windows, colours[mask])[:, :, ~mask].sum(axis=-1)
    return bool((is_match & (adjacent_count <= _MAX_ADJACENT_PIXELS)).any())


def _erase_pattern(frame: Pixels, previous: Pixels, x: int, y: int, pattern: _Pattern) -> Pixels:
    """Inpaint the cursor at (``x``, ``y``).

    Each covered pixel changes like the nearest visible pixel that had its colour in ``previous``.
    """
    radius = len(pattern.mask) // 2
    old, new = _get_window(previous, x, y, radius), _get_window(frame, x, y, radius)
    if not _matches_pattern(new, pattern):
        return frame
    visible_y, visible_x = (~pattern.mask & (new != _OUTSIDE)).nonzero()
    tie_breaker = ((visible_y - radius) ** 2 + (visible_x - radius) ** 2) / 100
    result = frame.copy()
    for row, column in zip(*(pattern.mask & (new != _OUTSIDE)).nonzero(), strict=True):
        colour = old[row, column]
        had_colour = old[visible_y, visible_x] == colour
        if had_colour.any():
            distance = (visible_y - row) ** 2 + (visible_x - column) ** 2 + tie_breaker
            nearest = np.where(had_colour, distance, np.inf).argmin()
            colour = new[visible_y[nearest], visible_x[nearest]]
        result[y + row - radius, x + column - radius] = colour
    return result
