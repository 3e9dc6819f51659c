"""Estimates a level's grid and status displays from the frame differences of its first steps."""

from collections import Counter

import numpy as np

from explorer.models.tiles.config import GridConfig
from explorer.models.tiles.grid_estimation import estimate_grid
from explorer.models.tiles.tokens import find_source_pixels
from frame_processor.frame_difference import Move, Rotation, Scroll, compute_frame_difference
from frame_processor.percept import Percept
from frame_processor.segmentation import Mask, Pixels
from frame_processor.tile_grid import TileGrid


class LayoutEstimator:
    """``mask`` extends that of ``initial`` by the displays that would spoil the border's tiles."""

    def __init__(self, initial: Percept, config: GridConfig, previous_size: int | None) -> None:
        self._config, self._previous_size, self._previous = config, previous_size, initial
        self._frames: dict[int, Pixels] = {initial.state_key: initial.frame}
        self._displacements: Counter[int] = Counter()
        self._display_counts = [np.zeros(length, np.intp) for length in initial.frame.shape]
        self._initial_mask = initial.mask
        self.mask, self.grid = self._estimate_layout()

    @property
    def is_settled(self) -> bool:
        """Whether further frames are ignored."""
        return len(self._frames) >= self._config.max_frames

    def add_frame(self, percept: Percept, is_step: bool) -> bool:
        """Take in the next frame, and return whether ``mask`` or ``grid`` changed."""
        previous, self._previous = self._previous, percept
        if percept.state_key in self._frames:
            return False
        self._frames[percept.state_key] = percept.frame
        if is_step:
            self._record_difference(
                previous.frame, np.where(percept.mask, previous.frame, percept.frame)
            )
        if (len(self._frames) - 1).bit_count() > 1:
            return False
        old_mask, old_grid = self.mask, self.grid
        self.mask, self.grid = self._estimate_layout()
        return old_grid != self.grid or not np.array_equal(old_mask, self.mask)

    def _record_difference(self, before: Pixels, after: Pixels) -> None:
        """Count how far objects moved, and which border lines changed in place."""
        width = self._config.display_width
        changed = [np.zeros(len(counts), bool) for counts in self._display_counts]
        for operation in compute_frame_difference(before & 15, after & 15).operations:
            if isinstance(operation, Move):
                if operation.sprite.area > 1 and not (operation.dx and operation.dy):
                    self._displacements[abs(operation.dx + operation.dy)] += 1
            elif not isinstance(operation, Rotation | Scroll):
                sprite = operation.sprite
                for axis in sorted((0, 1), key=lambda axis: sprite.mask.shape[axis]):
                    lines = sprite.window[axis]
                    if lines.stop <= width or lines.start >= before.shape[axis] - width:
                        changed[axis][lines] = True
                        break
        for counts, lines_changed in zip(self._display_counts, changed, strict=True):
            counts += lines_changed

    def _estimate_layout(self) -> tuple[Mask, TileGrid]:
        config = self._config
        threshold = max(2, config.min_display_fraction * (len(self._frames) - 1))
        rows, columns = (counts >= threshold for counts in self._display_counts)
        mask = self._initial_mask | rows[:, None] | columns
        sources = find_source_pixels(mask)
        frames = [frame.take(sources) for frame in self._frames.values()]
        return mask, estimate_grid(frames, config, self._weigh_sizes())

    def _weigh_sizes(self) -> dict[int, float]:
        """Return a factor on the description length for each tile size to try."""
        config, moves = self._config, self._displacements
        factors, (smallest, largest) = {}, config.unconfirmed_sizes
        for size in range(config.min_tile_size, config.max_tile_size + 1):
            dividing = sum(count for distance, count in moves.items() if not distance % size)
            factor = config.previous_size_factor if size == self._previous_size else 1.0
            if moves:
                factor *= config.divisor_factor ** (dividing / moves.total())
            if smallest <= size <= largest or moves[size] or size == self._previous_size:
                factors[size] = factor
        return factors
