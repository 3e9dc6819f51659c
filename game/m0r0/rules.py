"""The transition function of m0r0. A cell's index is ``row * width + column``."""

from typing import NamedTuple

from game.m0r0.level import BLOCK, BUTTONS, GATES, TRAP, TWINS, WALL, Level
from game.types import DOWN, LEFT, RIGHT, UNDO, UP

ACTION_LIMIT = 150
_DIRECTION_BY_KEY = {UP: (0, -1), DOWN: (0, 1), LEFT: (-1, 0), RIGHT: (1, 0)}
_MIRRORED_KEYS = {LEFT: RIGHT, RIGHT: LEFT}


class Position(NamedTuple):
    """A level's state, without the action count. ``a`` and ``b`` are the twins' cells."""

    a: int
    b: int
    blocks: tuple[int, ...]
    selected_block: int | None
    """The cell of the selected block."""
    open_gates: int
    """A bit mask of the gate colours that are open."""


class Rules:
    """One level's transitions, as pure functions over precomputed tables."""

    def __init__(self, level: Level) -> None:
        symbols = "".join(level.rows)
        (a,), (b,) = (level.find_cells(twin) for twin in TWINS)
        self.initial_position = Position(a, b, level.find_cells(BLOCK), None, 0)
        self.traps = frozenset(level.find_cells(TRAP))
        self._gate_bits = [_get_symbol_bit(symbol, GATES) for symbol in symbols]
        self._button_bits = [_get_symbol_bit(symbol, BUTTONS) for symbol in symbols]
        keys = range(UNDO + 1)
        self._a_targets = [_compute_targets(level, key, WALL) for key in keys]
        self._b_targets = [self._a_targets[_MIRRORED_KEYS.get(key, key)] for key in keys]
        self._block_targets = [_compute_targets(level, key, WALL + TRAP + BUTTONS) for key in keys]

    def apply_key(self, position: Position, key: int) -> Position:
        """Return the position after ``key``. If it ``is_trapped``, call ``respawn_pieces``."""
        a, b, blocks, selected_block, open_gates = position
        gate_bits = self._gate_bits
        if selected_block is not None:
            target = self._block_targets[key][selected_block]
            if not (target in blocks or target in (a, b) or gate_bits[target] & ~open_gates):
                blocks = tuple(
                    sorted(target if cell == selected_block else cell for cell in blocks)
                )
                selected_block = target
            open_gates = self._button_bits[a] | self._button_bits[b]
            return Position(a, b, blocks, selected_block, open_gates)

        new_a, new_b = self._a_targets[key][a], self._b_targets[key][b]
        if new_a in blocks or gate_bits[new_a] & ~open_gates:
            new_a = a
        if new_b in blocks or gate_bits[new_b] & ~open_gates:
            new_b = b
        if new_a in self.traps or new_b in self.traps:
            return Position(new_a, new_b, blocks, None, open_gates)
        if new_a == new_b or (new_a == b and new_b == a):
            meeting_cell = min(new_a, new_b)
            return Position(meeting_cell, meeting_cell, blocks, None, 0)
        open_gates = self._button_bits[new_a] | self._button_bits[new_b]
        return Position(new_a, new_b, blocks, None, open_gates)

    def apply_click(self, position: Position, cell: int) -> Position:
        """Return the position with the block on ``cell`` selected, or with no selection."""
        a, b, blocks, _, open_gates = position
        return Position(a, b, blocks, cell if cell in blocks else None, open_gates)

    def is_trapped(self, position: Position) -> bool:
        return position.a in self.traps or position.b in self.traps

    def respawn_pieces(self, position: Position) -> Position:
        """Return the initial position, with the open gates of ``position``."""
        return self.initial_position._replace(open_gates=position.open_gates)


def _get_symbol_bit(symbol: str, symbols: str) -> int:
    return 1 << symbols.index(symbol) if symbol in symbols else 0


def _compute_targets(level: Level, key: int, obstacles: str) -> list[int]:
    """Return each cell's neighbour in the direction of ``key``, or the cell itself if blocked."""
    dx, dy = _DIRECTION_BY_KEY.get(key, (0, 0))
    targets = []
    for row in range(level.height):
        for column in range(level.width):
            x, y = column + dx, row + dy
            is_inside = 0 <= x < level.width and 0 <= y < level.height
            is_free = is_inside and level.rows[y][x] not in obstacles
            targets.append(y * level.width + x if is_free else row * level.width + column)
    return targets
