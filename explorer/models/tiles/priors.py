"""The tile model's priors, as config sections. Costs are description lengths in bits."""

from dataclasses import dataclass

from frame_processor.config import PositiveFloat


@dataclass(frozen=True, slots=True)
class FeatureCosts:
    """The cost of a rule's condition: that of its location plus that of its quantity."""

    adjacent: PositiveFloat = 1.0
    """Location: the cell ahead or behind."""
    two_away: PositiveFloat = 2.5
    """Location: two cells ahead or behind."""
    side: PositiveFloat = 3.0
    """Location: the cell to one side."""
    diagonal: PositiveFloat = 5.0
    """Location: a diagonal neighbour."""
    first_empty: tuple[float, float] = (3.0, 4.0)
    """Location: the first cell without an object, ahead and behind."""
    first_object: tuple[float, float] = (3.3, 5.0)
    """Location: the first object along the rule's axis, and across it."""
    first_visible: PositiveFloat = 3.6
    """Location: the first object or obstacle along the axis."""
    avatar: tuple[float, float, float] = (3.0, 3.5, 5.0)
    """Location: the avatar's cell, the cell ahead of it and the cell behind it."""
    family: PositiveFloat = 2.0
    """Quantity: the object's family."""
    obstacle: PositiveFloat = 2.2
    """Quantity: whether the background is an obstacle."""
    background: PositiveFloat = 2.4
    """Quantity: the background's class."""
    sprite: PositiveFloat = 2.8
    """Quantity: the object's sprite."""
    facing: PositiveFloat = 2.3
    """Quantity: the orientation of the sprite or the background, if it has rotations."""
    motion: tuple[float, float] = (1.5, 2.5)
    """Quantity: another object's intended move, in the first round and in later ones."""
    arrival: tuple[float, float] = (1.0, 1.6)
    """Quantity: the move into the cell, for a repeated move and for a change."""
    previous: tuple[float, float] = (3.0, 2.6)
    """Quantity: the object before the step, for a repeated move and for a change."""
    departure: PositiveFloat = 1.8
    """Quantity: the move out of the cell."""
    incoming: PositiveFloat = 1.4
    """The whole cost of any object's intended move into the cell."""
    initial_background: PositiveFloat = 2.0
    """The whole cost of the cell's background at the start of the level."""
    key: tuple[float, float] = (1.5, 3.0)
    """The whole cost of the key relative to the rule's direction, and of the absolute key."""
    direction: PositiveFloat = 3.5
    """The whole cost of the rule's absolute direction."""
    avatar_position: tuple[float, float] = (4.0, 5.0)
    """The whole cost of the avatar's side or alignment, and of its farther axis."""
    hidden_state: tuple[float, float] = (7.0, 8.0)
    """The whole cost of the last effective key, and of the parity of effective actions."""
    presence: tuple[float, float] = (6.0, 7.0)
    """The whole cost of a background, and of a sprite, being anywhere on the board."""


@dataclass(frozen=True, slots=True)
class RelationCosts:
    """The cost of a goal's relation."""

    covers_all: float = 3.0
    """Every tile of a class is under an object."""
    all_on: float = 3.1
    """Every object of a family is on a tile of a class."""
    some_on: float = 3.6
    """Some object is."""
    none_on: float = 6.0
    """No object is."""
    no_background: float = 3.2
    """No tile of a class is left."""
    some_background: float = 5.5
    """A tile of a class exists."""
    no_family: float = 3.4
    """No object of a family is left."""
    single: float = 5.5
    """At most one is left."""
    no_sprite: float = 4.5
    """No object has a sprite."""
    some_sprite: float = 5.5
    """Some object has it."""
    beside_background: float = 6.5
    """An object is beside a tile of a class."""
    beside_family: float = 6.0
    """An object is beside one of a family."""


@dataclass(frozen=True, slots=True)
class ContextValues:
    """The value of pressing a key in an untested context. The values of a step's contexts add."""

    situation: float = 0.15
    """The cell ahead, the avatar's sprite and which changing backgrounds are gone."""
    avatar_conditions: float = 0.15
    """The truth values of the conditions of the avatar's move rules."""
    object_conditions: float = 0.15
    """The same for the object ahead."""
    contact: float = 1.0
    """The cell ahead or, for the interact key, the cell underneath and an adjacent object."""
    line: float = 0.5
    """The two cells ahead or, for the interact key, all four neighbours."""
    key: float = 0.3
    """The key and the avatar's sprite."""
    behind: float = 0.3
    """The object behind."""
    underneath: float = 0.12
    """The cells underneath and ahead, and the avatar's sprite."""
    sides: float = 0.12
    """The objects at the sides, and the sprite and background of the object ahead."""
    absolute_line: float = 0.08
    """The two cells ahead, and the absolute key."""
    neighbourhood: float = 0.03
    """The two cells ahead, and all four neighbours."""
    position: float = 0.01
    """The cell itself, its neighbours and the key."""
