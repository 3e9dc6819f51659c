"""Generates solvable layouts that resemble the official ones, by rejection sampling."""

import random
from dataclasses import replace

from game.m0r0.level import BLOCK, BUTTONS, FLOOR, GATES, TRAP, TWINS, WALL, Level
from game.m0r0.renderer import GATE_COLOURS, RED
from game.m0r0.solver import solve_level

KINDS = (
    frozenset[str](),
    frozenset({"traps"}),
    frozenset({"blocks"}),
    frozenset({"traps", "blocks"}),
    frozenset({"gates"}),
    frozenset({"traps", "blocks", "gates"}),
)
"""The features of a layout besides walls: those of the six official levels, in order."""

SIDE_LENGTHS = (9, 11, 13, 15)
SOLUTION_LENGTHS = range(11, 61)  # the official levels' optimal solutions take 11 to 53 actions
_WALL_COLOURS = (6, 7, 8, 11, 12, 15)
_SEARCH_LIMIT = 20_000


def generate_level(seed: int) -> Level:
    """Return a solvable layout with the features ``KINDS[seed % 6]``, determined by ``seed``.

    If it has blocks or gates, every solution moves a block or passes a gate. Its baseline is the
    length of the solution found.
    """
    rng, features = random.Random(seed), KINDS[seed % len(KINDS)]
    side = rng.choice(SIDE_LENGTHS)
    while True:
        level = _LayoutBuilder(rng, side).build_level(features)
        if not solve_level(_replace_symbols(level, BLOCK, FLOOR), limit=_SEARCH_LIMIT):
            continue
        if "gates" in features and solve_level(
            _replace_symbols(_replace_symbols(level, BLOCK, FLOOR), GATES, WALL)
        ):
            continue
        if "blocks" in features and solve_level(level, allow_clicks=False):
            continue
        solution = solve_level(level, limit=_SEARCH_LIMIT)
        if solution and len(solution) in SOLUTION_LENGTHS:
            return replace(level, baseline=len(solution))


def _replace_symbols(level: Level, old: str, new: str) -> Level:
    table = str.maketrans(old, new * len(old))
    return replace(level, rows=tuple(row.translate(table) for row in level.rows))


class _LayoutBuilder:
    """Builds two halves with a twin each, and a divider with one door. Cells are (x, y)."""

    def __init__(self, rng: random.Random, side: int) -> None:
        self._rng, self._side, self._middle = rng, side, side // 2
        self._cells = {(x, y): FLOOR for y in range(side) for x in range(side)}
        self._halves = [range(self._middle), range(self._middle + 1, side)]

    def build_level(self, features: frozenset[str]) -> Level:
        rng, side, middle, cells = self._rng, self._side, self._middle, self._cells
        obstacles = (WALL, WALL, TRAP) if "traps" in features else (WALL,)
        if rng.random() < 0.6:
            border_symbol = rng.choice(obstacles)
            cells.update({cell: border_symbol for cell in cells if {0, side - 1} & set(cell)})
        for _ in range(rng.randint(side // 3, side)):
            self._add_rectangle(rng.choice(obstacles))
        if "traps" in features:
            self._add_rectangle(TRAP)
        divider = rng.choice(obstacles)
        cells.update({(middle, y): divider for y in range(side)})

        # The twins start below the barrier's row, and the door is above it.
        barrier_row = rng.randrange(3, side - 3)
        door_row, start_rows = rng.randrange(1, barrier_row), range(barrier_row + 1, side)
        if "gates" in features:
            self._add_gates(barrier_row)
        cells.update({(x, door_row): FLOOR for x in range(middle - 1, middle + 2)})
        if "blocks" in features:
            cells[middle, door_row] = BLOCK
            for _ in range(rng.choice((0, 0, 1, 2))):
                self._add_symbol(BLOCK, range(side), range(side))
        for twin, half in zip(rng.sample(TWINS, 2), self._halves, strict=True):
            self._add_symbol(twin, half, start_rows)

        rows = ["".join(cells[x, y] for x in range(side)) for y in range(side)]
        return Level(tuple(rows[:: rng.choice((1, -1))]), self._select_wall_colours())

    def _add_rectangle(self, symbol: str) -> None:
        rng = self._rng
        x, y = rng.randrange(self._side), rng.randrange(self._side)
        width, height = rng.sample((rng.randint(2, self._middle), rng.randint(1, 2)), 2)
        for row in range(y, min(y + height, self._side)):
            for column in range(x, min(x + width, self._side)):
                self._cells[column, row] = symbol

    def _add_gates(self, row: int) -> None:
        """Add a wall with a gate along ``row`` in one or both halves, each with its button."""
        rng = self._rng
        halves, colours = rng.sample(self._halves, 2), rng.sample(range(len(GATES)), 2)
        gate_count = rng.randint(1, 2)
        for half in halves[:gate_count]:
            self._cells.update({(x, row): WALL for x in half})
        for index, colour in enumerate(colours[:gate_count]):
            width = rng.randint(1, min(3, self._middle - 1))
            first_column = rng.choice(halves[index][: self._middle - width + 1])
            for x in range(first_column, first_column + width):
                self._cells[x, row] = GATES[colour]
            # Each button is in the other half. The first is reachable without opening a gate.
            rows = range(0 if index else row + 1, self._side)
            self._add_symbol(BUTTONS[colour], halves[1 - index], rows)

    def _add_symbol(self, symbol: str, columns: range, rows: range) -> None:
        """Set a random floor cell of the area to ``symbol``, or any cell if it has no floor."""
        area = [(x, y) for y in rows for x in columns]
        floor = [cell for cell in area if self._cells[cell] == FLOOR]
        self._cells[self._rng.choice(floor or area)] = symbol

    def _select_wall_colours(self) -> tuple[int, int]:
        """Return two colours that no gate or trap of this layout uses."""
        symbols = set(self._cells.values())
        symbol_colours = zip(GATES + TRAP, (*GATE_COLOURS, RED), strict=True)
        used_colours = {colour for symbol, colour in symbol_colours if symbol in symbols}
        left, right = self._rng.sample([c for c in _WALL_COLOURS if c not in used_colours], 2)
        return left, right
