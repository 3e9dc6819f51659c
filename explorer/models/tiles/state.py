"""States of the tile model, alone and in batches."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from game.types import DOWN, INTERACT, LEFT, RIGHT, UP

Plane: TypeAlias = NDArray[np.uint8]
"""One value per cell."""
Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]
Cell: TypeAlias = tuple[int, int]
"""(row, column)."""

OUTSIDE = 0
"""The background of the cells around the board."""
MAX_CLASSES = 256
RADIUS = 2
"""How far a local condition may look, and so the padding between boards in a batch."""
KEYS = (UP, RIGHT, DOWN, LEFT, INTERACT)
"""Action ids by key index. The first four key indices are also directions, clockwise."""
VECTORS = ((-1, 0), (0, 1), (1, 0), (0, -1))
"""(rows, columns) by direction."""
LAST_KEY_BITS, PARITY_BIT = 0b0111, 0b1000
"""The parts of ``memory``: 1 + the last key that changed the board, and the parity of changes."""


class TileState(NamedTuple):
    """A board in two layers, each indexed ``[row, column]``."""

    background: Plane
    """The class of what lies in each cell, remembered while an object covers it."""
    foreground: Plane
    """The sprite of the object in each cell, or 0."""
    memory: int = 0

    def to_bytes(self) -> bytes:
        """Return both layers, without ``memory``, as a hashable value."""
        return self.background.tobytes() + self.foreground.tobytes()


class Geometry:
    """The flat, padded layout of boards of at most ``height`` by ``width`` cells."""

    def __init__(self, height: int, width: int) -> None:
        self.height, self.width, self.stride = height, width, width + RADIUS
        self.size = -(-(height + RADIUS) * self.stride // 4) * 4
        """Cells per board, a multiple of 4 for hashing."""
        self.steps = np.array([rows * self.stride + columns for rows, columns in VECTORS])
        """The index offset of one step, by direction."""
        self.key_steps, self.motion_steps = np.append(self.steps, 0), np.append(0, self.steps)
        """The same by key index, and by motion, which is 1 + a direction or 0 for none."""
        self.hash_weights = np.random.default_rng(0).integers(1 << 63, size=(2, self.size // 4))

    def get_view(self, planes: Plane) -> Plane:
        """Return the unpadded ``[..., row, column]`` view of ``planes``."""
        rows = planes[..., : self.height * self.stride]
        return rows.reshape(*planes.shape[:-1], self.height, self.stride)[..., : self.width]

    def pad_boards(self, boards: Sequence[Plane]) -> Plane:
        """Return ``boards``, each ``[layer, row, column]``, as ``[layer, board, cell]``."""
        planes = np.zeros((len(boards[0]), len(boards), self.size), np.uint8)
        view = self.get_view(planes)
        start = 0
        for (_, height, width), group in groupby(boards, key=lambda board: board.shape):
            block = np.array(list(group)).swapaxes(0, 1)
            view[:, start : start + block.shape[1], :height, :width] = block
            start += block.shape[1]
        return planes


@cache
def get_geometry(height: int, width: int) -> Geometry:
    """Return the shared geometry of that size."""
    return Geometry(height, width)


class StateBatch(NamedTuple):
    """States in one geometry. The layers are indexed ``[state, cell]``."""

    geometry: Geometry
    background: Plane
    foreground: Plane
    memory: Plane

    @classmethod
    def from_states(cls, states: Sequence[TileState]) -> "StateBatch":
        """Return ``states`` in the smallest geometry that holds them all."""
        shapes = {state.background.shape for state in states}
        geometry = get_geometry(*map(max, zip(*shapes, strict=True)))
        layers = geometry.pad_boards([np.array(state[:2]) for state in states])
        memory = np.array([state.memory for state in states], np.uint8)
        return cls(geometry, layers[0], layers[1], memory)

    @property
    def state_count(self) -> int:
        return len(self.memory)

    def select_states(self, indices: Indices | slice) -> "StateBatch":
        """Return the states at ``indices``."""
        if isinstance(indices, slice):
            return StateBatch(self.geometry, *[array[indices] for array in self[1:]])
        return StateBatch(self.geometry, *[array.take(indices, axis=0) for array in self[1:]])

    def get_state(self, index: int) -> TileState:
        """Return one state, without padding."""
        view = self.geometry.get_view
        layers = view(self.background[index]).copy(), view(self.foreground[index]).copy()
        return TileState(*layers, int(self.memory[index]))

    def compute_hashes(self, memory_bits: int = 0) -> NDArray[np.int64]:
        """Return a hash per state, of both layers and of ``memory_bits`` of its memory."""
        weights = self.geometry.hash_weights
        hashes: NDArray[np.int64] = self.background.view(np.uint32) @ weights[0]
        hashes += self.foreground.view(np.uint32) @ weights[1]
        return hashes + (self.memory & memory_bits)


def update_memory(memory: Plane, keys: Indices, has_changed: Flags) -> Plane:
    """Return ``memory`` after ``keys``. An action that changed nothing leaves it as it is."""
    updated = (~memory & PARITY_BIT) | (keys + 1).astype(np.uint8)
    return np.where(has_changed, updated, memory)
