"""Draws boards as frames. ``server.js`` describes the encoding of a board."""

import math
from collections.abc import Sequence

import numpy as np

from game.types import SIZE, Frame

CELL_SIZE = 5
BAR_ROW = SIZE - 1
MAX_CELLS_PER_SIDE = BAR_ROW // CELL_SIZE
TRANSPARENT = -1
_FIRST_SPRITE_CODE = 48

Sprite = Sequence[Sequence[int]]
"""``CELL_SIZE`` rows of ``CELL_SIZE`` colours, each of which may be ``TRANSPARENT``."""


class Renderer:
    """Renders the boards of one game, compositing each distinct cell once."""

    def __init__(self, sprites: Sequence[Sprite], background_colour: int, bar_colour: int) -> None:
        self._sprites = np.array(sprites, np.int8)
        self._background_colour = background_colour
        self._bar_colour = bar_colour
        self._tiles: dict[str, bytes] = {}

    def render_frame(self, board: str, column_count: int, remaining_fraction: float) -> Frame:
        """Return ``board`` centred above a bar that covers ``remaining_fraction`` of its row."""
        tiles = [self._tiles.get(cell) or self._composite_cell(cell) for cell in board.split(" ")]
        pixels = np.frombuffer(b"".join(tiles), np.uint8)
        grid = pixels.reshape(-1, column_count, CELL_SIZE, CELL_SIZE).swapaxes(1, 2)
        height, width = len(grid) * CELL_SIZE, column_count * CELL_SIZE
        top, left = (BAR_ROW - height) // 2, (SIZE - width) // 2
        frame = np.full((SIZE, SIZE), self._background_colour, np.uint8)
        frame[top : top + height, left : left + width] = grid.reshape(height, width)
        frame[BAR_ROW, : math.ceil(SIZE * remaining_fraction)] = self._bar_colour
        return frame

    def _composite_cell(self, cell: str) -> bytes:
        tile = np.full((CELL_SIZE, CELL_SIZE), self._background_colour, np.int8)
        for code in cell:
            sprite = self._sprites[ord(code) - _FIRST_SPRITE_CODE]
            np.copyto(tile, sprite, where=sprite != TRANSPARENT)
        self._tiles[cell] = tile.tobytes()
        return self._tiles[cell]
