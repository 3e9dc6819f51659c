"""Renders a level's positions as frames, and converts between pixels and cells."""

from functools import lru_cache

import numpy as np

from game.m0r0.level import BUTTONS, GATES, SYMBOLS, TRAP, WALL, Level
from game.m0r0.rules import ACTION_LIMIT, Position
from game.types import SIZE, Frame

WHITE, GREY, BLACK, RED, BLUE, LIGHT_BLUE, YELLOW = 0, 1, 5, 8, 9, 10, 11
GATE_COLOURS = (14, 12, 15)
_TRAP_FRAME_COUNT = 7
_SHAPE, _DTYPE = (SIZE, SIZE), np.dtype(np.uint8)
_MAX_CACHED_BOARDS = 256  # 1 MB; a board changes only with blocks and gates
_MAX_CACHED_INTERIORS = 4096  # 16 MB; covers a typical level without blocks


class Renderer:
    """Renders one level, centred in the frame at the largest integer scale."""

    def __init__(self, level: Level) -> None:
        self._level = level
        self._scale = scale = SIZE // max(level.width, level.height)
        self._left = left = (SIZE - level.width * scale) // 2
        self._top = top = (SIZE - level.height * scale) // 2
        self._cell_slices = [
            (slice(y, y + scale), slice(x, x + scale))
            for y in range(top, top + level.height * scale, scale)
            for x in range(left, left + level.width * scale, scale)
        ]
        self._gates = [level.find_cells(gate) for gate in GATES]
        self._background = self._render_background()
        self._status_bars = [
            _render_status_bars(action_count) for action_count in range(ACTION_LIMIT + 1)
        ]
        self._get_board = lru_cache(_MAX_CACHED_BOARDS)(self._render_board)
        self._get_interior = lru_cache(_MAX_CACHED_INTERIORS)(self._render_interior)

    def render_frame(self, position: Position, action_count: int) -> Frame:
        """Return the read-only frame of ``position`` after ``action_count`` actions."""
        pixels = self._get_interior(position).join(self._status_bars[action_count])
        return np.ndarray(_SHAPE, _DTYPE, pixels)

    def render_trap(
        self, position: Position, action_count: int, traps: frozenset[int]
    ) -> tuple[Frame, ...]:
        """Return the read-only frames in which the twins on ``traps`` blink."""
        pixels = self._get_interior(position, traps).join(self._status_bars[action_count])
        frames = self.render_frame(position, action_count), np.ndarray(_SHAPE, _DTYPE, pixels)
        return (frames * _TRAP_FRAME_COUNT)[:_TRAP_FRAME_COUNT]

    def get_cell(self, x: int, y: int) -> int | None:
        """Return the cell at pixel (``x``, ``y``), or None in the margin."""
        column, row = (x - self._left) // self._scale, (y - self._top) // self._scale
        is_inside = 0 <= column < self._level.width and 0 <= row < self._level.height
        return row * self._level.width + column if is_inside else None

    def get_centre(self, cell: int) -> tuple[int, int]:
        """Return the pixel (x, y) at the centre of ``cell``."""
        rows, columns = self._cell_slices[cell]
        return columns.start + self._scale // 2, rows.start + self._scale // 2

    def _render_background(self) -> Frame:
        y, x = np.indices((SIZE, SIZE))
        frame = np.where(x < SIZE // 2, *self._level.colours).astype(np.uint8)
        checkerboard = np.where((x + y) % 2, BLACK, RED)
        for cell in self._level.find_cells(SYMBOLS.replace(WALL, "")):
            frame[self._cell_slices[cell]] = BLACK
        for cell in self._level.find_cells(TRAP):
            frame[self._cell_slices[cell]] = checkerboard[self._cell_slices[cell]]
        for button, colour in zip(BUTTONS, GATE_COLOURS, strict=True):
            for cell in self._level.find_cells(button):
                frame[self._cell_slices[cell]] = colour
        return frame

    def _render_board(
        self, blocks: tuple[int, ...], selected_block: int | None, open_gates: int
    ) -> Frame:
        frame = self._background.copy()
        for index, cells in enumerate(self._gates):
            if not open_gates >> index & 1:
                for cell in cells:
                    frame[self._cell_slices[cell]] = GATE_COLOURS[index]
        for cell in blocks:
            block_pixels = frame[self._cell_slices[cell]]
            block_pixels[:] = BLACK
            block_pixels[1:-1, 1:-1] = YELLOW if cell == selected_block else BLUE
        return frame

    def _render_interior(
        self, position: Position, highlighted: frozenset[int] = frozenset()
    ) -> bytes:
        """Return the rows between the status bars, with twins on ``highlighted`` cells yellow."""
        a, b, blocks, selected_block, open_gates = position
        frame = self._get_board(blocks, selected_block, open_gates).copy()
        colour = LIGHT_BLUE if selected_block is None else GREY
        for twin in a, b:
            frame[self._cell_slices[twin]] = YELLOW if twin in highlighted else colour
        return frame[1:-1].tobytes()


def _render_status_bars(action_count: int) -> tuple[bytes, bytes]:
    """Return the frame's top and bottom rows, which show the remaining actions."""
    length = (SIZE * (ACTION_LIMIT - action_count) + ACTION_LIMIT // 2) // ACTION_LIMIT
    top = bytes([BLACK]) * length + bytes([WHITE]) * (SIZE - length)
    return top, top[::-1]
