"""Learns which pixels only count actions, from how they change.

A counter is a thin strip whose cells change colour one after another, with one colour pair and
in one direction, whatever the action. Each such change is a tick. A strip that runs backwards,
or stops while the game continues, displays something else and is retracted.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from frame_processor.config import CounterConfig
from frame_processor.segmentation import Mask, Pixels, segment


class _Band(NamedTuple):
    """The rows (or columns) ``low`` to ``high``, and the ``colour`` that ticks replace there."""

    is_vertical: bool
    low: int
    high: int
    colour: int

    def get_view(self, grid: np.ndarray) -> np.ndarray:
        """Return the band's part of ``grid`` as a horizontal view."""
        return (grid.T if self.is_vertical else grid)[self.low : self.high]


@dataclass(slots=True)
class _Strip:
    """Consecutive ticks on one band, between the offsets ``start`` and ``end``."""

    start: int
    end: int
    last_tick: tuple[int, int]
    direction: int = 0
    tick_count: int = 1
    actions: set[Hashable] = field(default_factory=set)
    idle_count: int = 0  # frame-changing actions since the last tick
    period: int = 0  # frame-changing actions between the first two ticks
    penalty: int = 0


class CounterMask:
    """The counters of one game. Call ``start_level`` on each first frame, then ``observe``."""

    def __init__(self, config: CounterConfig | None = None) -> None:
        self.mask: Mask = np.zeros((0, 0), dtype=bool)
        """Replaced by a new array whenever it changes."""
        self._config = config or CounterConfig()
        self._counters: dict[_Band, _Strip] = {}
        self._candidates: dict[tuple[_Band, int], _Strip] = {}  # by band and new colour
        self._retracted: set[_Band] = set()
        self._change_count = 0
        self._added_pixels: Mask = self.mask

    def start_level(self, frame: Pixels) -> None:
        """Keep the counters that the level's first ``frame`` shows at the same position."""
        if frame.shape != self.mask.shape:
            self._counters.clear()
        self._added_pixels = np.zeros(frame.shape, dtype=bool)
        for band, strip in list(self._counters.items()):
            fill = (band.get_view(frame)[:, strip.start : strip.end] == band.colour).mean()
            if fill < self._config.min_initial_fill:
                del self._counters[band]
            else:
                _extend_strip(band, strip, frame, -strip.direction)
        self._retracted.clear()
        self._change_count = 0
        self.start_episode()
        self._update_mask()

    def start_episode(self) -> None:
        """Note that the counters are full again, after a RESET or a refill."""
        self._candidates.clear()
        for strip in self._counters.values():
            strip.idle_count = 0

    def observe(
        self, before: Pixels, after: Pixels, action: Hashable, click: tuple[int, int] | None = None
    ) -> None:
        """Learn from one ``action``. A change under ``click``, an (x, y) pair, is not a tick."""
        config = self._config
        unmasked_change = (before != after) & ~self.mask
        has_changed = bool(unmasked_change.any())
        is_outdated = False
        for band, strip in list(self._counters.items()):
            if self._check_contradiction(band, strip, before, after, has_changed):
                del self._counters[band]
                self._retracted.add(band)
                is_outdated = True
        self._change_count += has_changed
        limit = config.detection_actions if self._counters else config.first_detection_actions
        if has_changed and self._change_count < limit:
            for strip in self._candidates.values():
                strip.idle_count += 1
            for band, new_colour, start, end in _find_ticks(before, after, unmasked_change, config):
                along, across = click[:: -1 if band.is_vertical else 1] if click else (-1, -1)
                if not (start <= along < end and band.low <= across < band.high):
                    is_outdated |= self._add_tick(band, new_colour, (start, end), after, action)
        if is_outdated:
            self._update_mask()

    def retract_counters(self) -> None:
        """Unmask the known counters for the rest of the level."""
        self._retracted.update(self._counters)
        self._counters.clear()
        self._update_mask()

    def add_pixels(self, pixels: Mask) -> None:
        """Also mask ``pixels``, which are known to be a status display, in this level."""
        self._added_pixels = self._added_pixels | pixels
        self._update_mask()

    def get_remaining_fraction(self, frame: Pixels) -> float | None:
        """Return how full the emptiest counter is in ``frame``, or None without a counter."""
        fractions = [
            np.count_nonzero(band.get_view(frame)[0, strip.start : strip.end] == band.colour)
            / (strip.end - strip.start)
            for band, strip in self._counters.items()
        ]
        return float(min(fractions)) if fractions else None

    def _check_contradiction(
        self, band: _Band, strip: _Strip, before: Pixels, after: Pixels, has_changed: bool
    ) -> bool:
        """Update the idle count and penalty of ``strip``, and return whether to retract it."""
        config = self._config
        old, new = (band.get_view(frame)[0, strip.start : strip.end] for frame in (before, after))
        if old.tobytes() == new.tobytes():
            strip.idle_count += has_changed
            max_idle_count = config.stall_periods * strip.period + config.stall_margin
            return strip.idle_count > max_idle_count and band.colour in old
        strip.idle_count = 0
        gain = np.count_nonzero(new == band.colour) - np.count_nonzero(old == band.colour)
        if 0 < gain <= strip.last_tick[1] - strip.last_tick[0]:
            strip.penalty += config.reversal_penalty
        strip.penalty = max(0, strip.penalty - 1)
        return strip.penalty > config.max_penalty

    def _add_tick(
        self, band: _Band, new_colour: int, span: tuple[int, int], frame: Pixels, action: Hashable
    ) -> bool:
        """Add the tick at ``span`` to its band's strip, and return whether the mask changes."""
        if band in self._retracted:
            return False
        config, (start, end) = self._config, span
        counter, max_gap = self._counters.get(band), config.max_tick_gap
        if counter and start - max_gap <= counter.end and end + max_gap >= counter.start:
            counter.start, counter.end = min(counter.start, start), max(counter.end, end)
            _extend_strip(band, counter, frame, counter.direction)
            return True
        strip = self._candidates.get((band, new_colour))
        direction = 0
        if strip and 0 <= start - strip.last_tick[1] <= max_gap:
            direction = 1
        elif strip and 0 <= strip.last_tick[0] - end <= max_gap:
            direction = -1
        if strip and direction:
            previous_tick = band.get_view(frame)[:, strip.last_tick[0] : strip.last_tick[1]]
            direction *= bool((previous_tick == new_colour).all())
        if not strip or not direction or strip.direction == -direction:
            if len(self._candidates) > config.max_changed_segments:
                self._candidates.clear()
            self._candidates[band, new_colour] = _Strip(start, end, span, actions={action})
            return False
        strip.start, strip.end = min(strip.start, start), max(strip.end, end)
        strip.last_tick, strip.direction, strip.tick_count = span, direction, strip.tick_count + 1
        strip.period, strip.idle_count = strip.period or strip.idle_count, 0
        strip.actions.add(action)
        far_border = frame.shape[band.is_vertical] - config.border_width
        is_at_border = band.high <= config.border_width or band.low >= far_border
        min_ticks = config.ticks_per_thickness * (band.high - band.low) + (len(strip.actions) < 2)
        if counter or not (is_at_border or (strip.tick_count >= min_ticks and not self._counters)):
            return False
        _extend_strip(band, strip, frame, direction)
        if strip.end - strip.start < config.min_length:
            return False
        self._counters[band] = self._candidates.pop((band, new_colour))
        return True

    def _update_mask(self) -> None:
        mask = self._added_pixels.copy()
        for band, strip in self._counters.items():
            band.get_view(mask)[:, strip.start : strip.end] = True
        if not np.array_equal(mask, self.mask):
            mask.setflags(write=False)
            self.mask = mask


def _find_ticks(
    before: Pixels, after: Pixels, changed: Mask, config: CounterConfig
) -> Iterator[tuple[_Band, int, int, int]]:
    """Yield (band, new colour, start, end) along both axes for each small changed rectangle."""
    segments = segment((before * 16 + after) * changed)
    if len(segments) > config.max_changed_segments:
        return
    height, width = segments.height, segments.width
    is_thin = np.minimum(height, width) <= config.max_thickness
    colour_pairs = segments.colour.tolist()
    for index in np.flatnonzero(
        (segments.area == height * width) & is_thin & (segments.colour > 0)
    ):
        old, new = divmod(colour_pairs[index], 16)
        if new * 16 + old in colour_pairs:  # the two ends of an object that moved
            continue
        top, bottom = int(segments.top[index]), int(segments.bottom[index])
        left, right = int(segments.left[index]), int(segments.right[index])
        if bottom - top <= config.max_thickness and right - left <= config.max_tick_length:
            yield _Band(False, top, bottom, old), new, left, right
        if right - left <= config.max_thickness and bottom - top <= config.max_tick_length:
            yield _Band(True, left, right, old), new, top, bottom


def _extend_strip(band: _Band, strip: _Strip, frame: Pixels, direction: int) -> None:
    """Grow ``strip`` in ``direction`` (1 or -1) over the cells that have not ticked yet."""
    is_pending = (band.get_view(frame) == band.colour).all(axis=0).tolist()
    while direction > 0 and strip.end < len(is_pending) and is_pending[strip.end]:
        strip.end += 1
    while direction < 0 and strip.start > 0 and is_pending[strip.start - 1]:
        strip.start -= 1
