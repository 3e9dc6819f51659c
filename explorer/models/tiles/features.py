"""The features that rule conditions test, read for many cells and directions at once."""

from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from explorer.models.tiles.state import (
    LAST_KEY_BITS,
    MAX_CLASSES,
    OUTSIDE,
    PARITY_BIT,
    Flags,
    Geometry,
    Indices,
    Plane,
)

NONE, SAME, PERPENDICULAR, OPPOSITE, UNDIRECTED = range(5)
"""A motion or a key, relative to the direction in which a rule is applied."""
_RELATIVE = np.array(
    [
        [NONE, *np.roll([SAME, PERPENDICULAR, OPPOSITE, PERPENDICULAR], direction), UNDIRECTED]
        for direction in range(4)
    ],
    np.uint8,
)
_RELATIVE_TURNS = np.array([[0, *np.roll([1, 2, 3, 4], turns)] for turns in range(4)], np.uint8)
_RELATIVE_STARTS = np.arange(0, _RELATIVE.size, _RELATIVE.shape[1], dtype=np.uint8)


class Quantity(IntEnum):
    """What a feature reads."""

    BACKGROUND = auto()
    OBSTACLE = auto()  # whether the background has stopped moves and was never entered
    SPRITE = auto()
    FAMILY = auto()
    FACING = auto()  # 1 + the sprite's quarter turns less the direction; 0 if it has no rotations
    TILE_SHAPE = auto()  # shared by backgrounds that are rotations of one another
    TILE_FACING = auto()
    PREVIOUS = auto()  # the family that was in the cell before the step
    MOTION = auto()  # the intended move of an object whose family moves earlier
    INCOMING = auto()  # the intended move of any object
    ARRIVAL = auto()
    DEPARTURE = auto()
    INITIAL_BACKGROUND = auto()
    KEY = auto()
    ABSOLUTE_KEY = auto()
    DIRECTION = auto()
    LAST_KEY = auto()
    PARITY = auto()
    AVATAR_AHEAD = auto()  # 0, 1 or 2 if the avatar is behind, abreast or ahead
    AVATAR_ALIGNED = auto()  # whether it is on the line of the direction
    AVATAR_AXIS = auto()  # 0, 1 or 2 if it is farther across, equally far or farther along
    HAS_BACKGROUND = auto()  # whether any cell shows the class ``parameter``
    HAS_CONTACT = auto()  # whether any object covers the class ``parameter``
    HAS_SPRITE = auto()


_PLANE_NAMES = {
    Quantity.BACKGROUND: "background",
    Quantity.OBSTACLE: "background",
    Quantity.SPRITE: "foreground",
    Quantity.FAMILY: "foreground",
    Quantity.FACING: "foreground",
    Quantity.TILE_SHAPE: "background",
    Quantity.TILE_FACING: "background",
    Quantity.PREVIOUS: "previous",
    Quantity.MOTION: "motion",
    Quantity.INCOMING: "motion",
    Quantity.ARRIVAL: "arrival",
    Quantity.DEPARTURE: "departure",
}
"""The field of ``Snapshot`` that each quantity with a location is derived from."""


class Location(IntEnum):
    """How a feature finds its cell. A ray runs along the feature's offset."""

    OFFSET = auto()
    FIRST_EMPTY = auto()  # the first cell without an object
    FIRST_OBJECT = auto()
    FIRST_VISIBLE = auto()  # the first object or obstacle
    AVATAR = auto()  # the avatar's cell, offset along the key


class Feature(NamedTuple):
    """A quantity at a location. Offsets are relative to the rule's direction."""

    quantity: Quantity
    ahead: int = 0
    right: int = 0
    location: Location = Location.OFFSET
    parameter: int = 0


class Rows(NamedTuple):
    """The cases that a rule is tested on: a flat cell index and a direction each."""

    cells: Indices
    directions: Indices

    @classmethod
    def from_cells(cls, cells: Indices) -> "Rows":
        """Return each of ``cells`` in all four directions."""
        return cls(cells.repeat(4), np.arange(4 * len(cells)) & 3)

    def select_rows(self, is_selected: Flags) -> "Rows":
        """Return the rows for which ``is_selected`` is set."""
        indices = is_selected.nonzero()[0]
        if len(indices) == len(is_selected):
            return self
        return Rows(self.cells[indices], self.directions[indices])


@dataclass
class ClassTables:
    """What is known about classes, as lookup tables."""

    families: Plane = field(default_factory=lambda: np.zeros(MAX_CLASSES, np.uint8))
    """By sprite id."""
    sprite_turns: Plane = field(default_factory=lambda: np.zeros(MAX_CLASSES, np.uint8))
    """By sprite id: 1 + its clockwise quarter turns, or 0 if no sprite is a rotation of it."""
    tile_turns: Plane = field(default_factory=lambda: np.zeros(MAX_CLASSES, np.uint8))
    """The same by background id."""
    tile_shapes: Plane = field(default_factory=lambda: np.zeros(MAX_CLASSES, np.uint8))
    """By background id: the first background of which it is a rotation, or 0."""
    order: list[int] = field(default_factory=list)
    """The families that move, in the order of evaluation. The first is the avatar's."""
    ranks: Plane = field(default_factory=lambda: np.zeros(MAX_CLASSES, np.uint8))
    """By sprite id: its family's index in ``order``."""
    is_obstacle: Flags = field(default_factory=lambda: np.arange(MAX_CLASSES) == OUTSIDE)
    """By background id."""
    rigid_families: list[int] = field(default_factory=list)
    """A cancelled move of one of these families cancels all first moves on its board."""
    is_blocked: Flags = field(default_factory=lambda: np.zeros((MAX_CLASSES,) * 2, bool))
    """By family and background id: whether a move into it is cancelled."""
    can_replace: Flags = field(default_factory=lambda: np.zeros((MAX_CLASSES,) * 2, bool))
    """By family and sprite id: whether a move may end on that object while it stands still."""
    can_swap: Flags = field(default_factory=lambda: np.zeros((MAX_CLASSES,) * 2, bool))
    """By family and sprite id: whether two objects that move head-on may pass each other."""

    @property
    def avatar_family(self) -> int:
        """The family that most often moves along the key, or 0 before anything has moved."""
        return self.order[0] if self.order else 0


@dataclass
class Snapshot:
    """A batch of boards at one point of a step. Planes are flat; see ``explanation.Layer``.

    Of the arrays, only ``motion`` may change after the first read, since results are cached.
    """

    geometry: Geometry
    tables: ClassTables
    keys: Indices
    memory: Plane
    background: Plane
    foreground: Plane
    previous: Plane
    arrival: Plane
    departure: Plane
    initial: Plane
    """Of every board, or of one if they share it."""
    motion: Plane
    rank: int = 0
    """The rank of the family whose moves are being decided."""
    compute_cost: int = 0
    """The cost of reading features so far, in units of about a microsecond."""
    row_cache: dict[object, tuple[Rows, int]] = field(default_factory=dict, init=False)
    """For ``apply_rule``: the rows that rules start from, and the cost of finding them."""
    _objects: dict[int, Indices] = field(default_factory=dict, init=False)
    _nonzero_cells: dict[Quantity, Indices] = field(default_factory=dict, init=False)

    @cached_property
    def object_cells(self) -> Indices:
        return (self.foreground != 0).nonzero()[0]

    @cached_property
    def object_families(self) -> Plane:
        return self.tables.families.take(self.foreground.take(self.object_cells))

    @cached_property
    def avatar_cells(self) -> Indices:
        """Per board, the cell of one avatar, or a padding cell."""
        cells = np.arange(self.geometry.size - 1, len(self.foreground), self.geometry.size)
        found = self.find_objects(self.tables.avatar_family)
        cells[found // self.geometry.size] = found
        return cells

    @cached_property
    def _relative_keys(self) -> Plane:
        """The key as ``[board, direction]``."""
        return _RELATIVE.T.take(self.keys + 1, axis=0)

    def find_objects(self, family: int) -> Indices:
        """Return the cells of the objects of ``family``."""
        if family not in self._objects:
            self._objects[family] = self.object_cells.compress(self.object_families == family)
        return self._objects[family]

    def find_nonzero_cells(self, quantity: Quantity) -> Indices:
        """Return the cells in which the plane of ``quantity`` is not 0."""
        plane = self.get_plane(quantity)
        if plane is self.foreground:
            return self.object_cells
        if plane is self.motion:
            return self.object_cells.compress(plane[self.object_cells] != 0)
        if quantity not in self._nonzero_cells:
            self._nonzero_cells[quantity] = (plane != 0).nonzero()[0]
        return self._nonzero_cells[quantity]

    def compute_offsets(self, feature: Feature) -> Indices:
        """Return the index offset of ``feature`` for each direction."""
        return _compute_offsets(self.geometry, feature.ahead, feature.right)

    def locate_cells(self, feature: Feature, rows: Rows) -> Indices:
        """Return the cell that ``feature`` reads for each row. It may be out of range by a row."""
        _, ahead, right, location, _ = feature
        geometry = self.geometry
        if location is Location.AVATAR:
            cells = self.avatar_cells + geometry.key_steps[self.keys] * ahead
            return np.asarray(cells[rows.cells // geometry.size])
        if not ahead and not right:
            return rows.cells
        steps = _compute_offsets(geometry, ahead, right)[rows.directions]
        if location is Location.OFFSET:
            return rows.cells + steps
        return self._cast_rays(location, rows.cells + steps, steps)

    def _cast_rays(self, location: Location, cells: Indices, steps: Indices) -> Indices:
        """Advance each of ``cells`` in place by its step, until it is at ``location``."""
        active, current = np.arange(len(cells)), cells
        while len(active):
            self.compute_cost += 10 + len(active) // 40
            is_open = self.foreground.take(current, mode="wrap") == 0
            if location is Location.FIRST_EMPTY:
                is_open = ~is_open
            elif location is Location.FIRST_OBJECT:
                is_open &= self.background.take(current, mode="wrap") != OUTSIDE
            else:
                is_open &= ~self.tables.is_obstacle.take(self.background.take(current, mode="wrap"))
            kept = is_open.nonzero()[0]
            active, steps = active[kept], steps[kept]
            cells[active] = current = current[kept] + steps
        return cells

    def read_feature(
        self, feature: Feature, rows: Rows, cells: Indices | None = None
    ) -> np.ndarray:
        """Return the value of ``feature`` for each row. ``cells`` saves locating it again."""
        quantity, tables = feature.quantity, self.tables
        self.compute_cost += 20 + len(rows.cells) // 50
        plane = _PLANE_NAMES.get(quantity)
        if plane is None:
            return self._read_board_feature(feature, rows)
        cells = self.locate_cells(feature, rows) if cells is None else cells
        values: Plane = getattr(self, plane).take(cells, mode="wrap")
        match quantity:
            case Quantity.FAMILY | Quantity.PREVIOUS:
                return tables.families.take(values)
            case Quantity.BACKGROUND | Quantity.SPRITE:
                return values
            case Quantity.OBSTACLE:
                return tables.is_obstacle.take(values)
            case Quantity.TILE_SHAPE:
                return tables.tile_shapes.take(values)
            case Quantity.FACING | Quantity.TILE_FACING:
                turns = tables.sprite_turns if quantity is Quantity.FACING else tables.tile_turns
                return np.asarray(_RELATIVE_TURNS[rows.directions, turns.take(values)])
            case Quantity.MOTION:
                values *= tables.ranks.take(self.foreground.take(cells, mode="wrap")) < self.rank
            case Quantity.INCOMING:
                values *= self.rank > 0  # the avatar's move is never an effect of another
        return _make_relative(values, rows.directions)

    def get_plane(self, quantity: Quantity) -> Plane:
        """Return the plane that a per-cell ``quantity`` is derived from."""
        plane: Plane = getattr(self, _PLANE_NAMES[quantity])
        return plane

    def _read_board_feature(self, feature: Feature, rows: Rows) -> np.ndarray:
        boards = rows.cells // self.geometry.size
        match feature.quantity:
            case Quantity.KEY:
                return self._relative_keys.take(4 * boards + rows.directions)
            case Quantity.ABSOLUTE_KEY:
                return self.keys.take(boards)
            case Quantity.INITIAL_BACKGROUND:
                return self.initial.take(rows.cells % len(self.initial))
            case Quantity.DIRECTION:
                return rows.directions
            case Quantity.LAST_KEY:
                return _make_relative(self.memory.take(boards) & LAST_KEY_BITS, rows.directions)
            case Quantity.PARITY:
                return self.memory.take(boards) & PARITY_BIT
            case Quantity.HAS_BACKGROUND:
                found = (self.background == feature.parameter) & (self.foreground == 0)
            case Quantity.HAS_CONTACT:
                found = (self.background == feature.parameter) & (self.foreground != 0)
            case Quantity.HAS_SPRITE:
                found = self.foreground == feature.parameter
            case _:
                return self._locate_avatar(feature.quantity, rows, boards)
        self.compute_cost += len(found) // 2000
        return np.asarray(found.reshape(len(self.keys), -1).any(axis=1)).take(boards)

    def _locate_avatar(self, quantity: Quantity, rows: Rows, boards: Indices) -> np.ndarray:
        """Read where the avatar is, or will be after an unobstructed intended move."""
        geometry, avatars = self.geometry, self.avatar_cells
        self.compute_cost += 40 + len(boards) // 15
        if self.rank:
            targets = avatars + geometry.motion_steps.take(self.motion[avatars])
            is_blocked = self.tables.is_obstacle.take(self.background.take(targets, mode="wrap"))
            avatars = np.where(is_blocked, avatars, targets)
        codes, table = _tabulate_avatar_positions(geometry, quantity)
        offsets = (codes[avatars % geometry.size] + table.shape[1] // 2)[boards]
        offsets -= codes[rows.cells - boards * geometry.size]
        return np.asarray(table.take(rows.directions * table.shape[1] + offsets))


@cache
def _tabulate_avatar_positions(geometry: Geometry, quantity: Quantity) -> tuple[Indices, Plane]:
    """Return a code per cell of a board, and ``quantity`` as ``[direction, offset]``.

    The offset is the avatar's code less the cell's, counted from the middle of the axis.
    """
    rows, columns = np.divmod(np.arange(geometry.size), geometry.stride)
    down, across = np.mgrid[-rows[-1] : rows[-1] + 1, -geometry.stride : geometry.stride + 1]
    along, sideways = np.array([-down, across, down, -across]), np.abs([across, down] * 2)
    if quantity is Quantity.AVATAR_ALIGNED:
        table = sideways == 0
    else:
        offset = along if quantity is Quantity.AVATAR_AHEAD else np.abs(along) - sideways
        table = np.sign(offset) + 1
    return rows * across.shape[1] + columns, table.reshape(4, -1).astype(np.uint8)


@cache
def _compute_offsets(geometry: Geometry, ahead: int, right: int) -> Indices:
    return ahead * geometry.steps + right * np.roll(geometry.steps, -1)


def _make_relative(motions: np.ndarray, directions: Indices) -> Plane:
    return np.asarray(_RELATIVE.take(_RELATIVE_STARTS[directions] + motions))
