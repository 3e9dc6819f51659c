"""The vocabulary of rules: facts are their conditions, and effects their conclusions."""

from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple, TypeAlias

from frame_processor.bitboards import Vector
from frame_processor.sprites import Sprite


class Predicate(IntEnum):
    """The relation that a fact states. Each member documents its arguments.

    Rule induction breaks ties in declaration order, so reordering changes behaviour.
    """

    AHEAD = auto()
    """(colours entered, colours crossed) by one step."""
    CLICK_POSITION = auto()
    """(level, x, y) of a click on a large segment."""
    SOURCE_POSITION = auto()
    """(level, x, y) of the object."""
    OBJECT_POSITION = auto()
    """(level, signature, x, y) of any object after the motion."""
    CLICKED_SEGMENT = auto()
    """(level, label) of the initial segment under a tile click."""
    TARGET_POSITION = auto()
    """(level, x, y) that a step leads to."""
    NEIGHBOUR_DISTANCE = auto()
    """(signature, other signature, steps) between two aligned objects."""
    OBJECT_AHEAD = auto()
    """(signature) of an object that obstructs the step."""
    CLICKED_SELF = auto()
    """(): the object is the target of the click."""
    CLICKED_TARGET = auto()
    """(level, index) of the tile or small segment that was clicked."""
    CLICKED_COLOUR = auto()
    """(colours) of the clicked background pixel."""
    CLICKED_OBJECT = auto()
    """(signature) of the clicked object."""
    ORIENTATION = auto()
    """(sprite) of an autonomous object."""
    REGION_COLOUR = auto()
    """(level, index, colour) of a dynamic region that differs from its initial colour."""
    COLOUR_ABSENT = auto()
    """(colour) that the initial background had and the current one lacks."""
    AHEAD_INCLUDES = auto()
    """(colour) among those that a step enters or crosses."""
    UNDER_INCLUDES = auto()
    """(signature, colour) among those under an object."""
    CONTACT_INCLUDES = auto()
    """(signature, colour) among those that an object steps against."""
    DIRECTION = auto()
    """(direction) of the step."""
    KEY = auto()
    """(action id)."""
    SIGNATURE = auto()
    """(signature) of the object."""
    DEPARTED = auto()
    """(colours) under the object before its step."""
    OBJECT_DEPARTED = auto()
    """(signature, colours) under any object before its step."""
    LEVEL = auto()
    """(level index)."""
    COLLISION = auto()
    """(moving signature, obstructing signature)."""
    HIT_BY = auto()
    """(signature) of an object that collided with this one."""
    NEIGHBOUR_OFFSET = auto()
    """(sprite, other signature, offset in steps) between two aligned objects."""
    TILE_OFFSET = auto()
    """(offset in tiles) from the clicked tile."""
    UNDER = auto()
    """(colours) under an object."""
    REGIONS_MATCH = auto()
    """(): a dynamic region equals its static reference region."""
    NO_OBJECT_AHEAD = auto()
    """(): no object obstructs the step."""
    OBJECT_PRESENT = auto()
    """(signature) of any object in the state."""
    INSTANCE = auto()
    """(signature, ordinal among the initial objects with that signature)."""
    SIZE_UNDER = auto()
    """(colours, size in cells) of the segment under an object."""
    SIZE_AHEAD = auto()
    """(colours, size in cells) of the segment that a step enters."""
    SPRITE = auto()
    """(sprite) of the object."""
    CONTACT = auto()
    """(signature, colours) that an object steps against."""
    AUTONOMOUS = auto()
    """(): the object moves independently of the action."""
    PREVIOUS_COLOUR = auto()
    """(colour) of a cell or region before the action."""
    HAS_COLOUR = auto()
    """(colour) among those of an object with several."""
    LACKS_COLOUR = auto()
    """(colour) that the object lacks, and that an initial object with several colours has."""
    RECOLOURED = auto()
    """(level, index, signature) of any object whose colours differ from its initial ones."""


FactArgument: TypeAlias = int | tuple[int, ...] | Sprite
Fact: TypeAlias = tuple[Predicate, *tuple[FactArgument, ...]]
"""A predicate and its arguments. It is a plain tuple because search builds very many."""
Facts: TypeAlias = frozenset[Fact]
NO_FACTS: Facts = frozenset()


def select_facts(facts: Iterable[Fact], tested_facts: Facts | None) -> Facts:
    """Return the ``facts`` that are among ``tested_facts``, or all of them if that is None."""
    return frozenset(facts) if tested_facts is None else tested_facts.intersection(facts)


class EffectKind(IntEnum):
    """The operation of an effect. Members that use fields of ``Effect`` name them."""

    NONE = auto()
    STEP = auto()
    """Take one step in the direction ``vector``, subject to collisions."""
    MOVE_BY = auto()
    """Jump by ``vector`` pixels."""
    MOVE_TO = auto()
    """Jump to the position ``vector``."""
    MOVE_TO_CLICK = auto()
    """Jump to the click position plus ``vector``."""
    INACTIVE = auto()
    BLOCKED = auto()
    PUSH = auto()
    SLIDE = auto()
    CANCEL_MOVE = auto()
    DISAPPEAR = auto()
    SET_SPRITE = auto()
    """Take the appearance ``sprite``."""
    REPLACE_COLOUR = auto()
    """Replace the colour ``source`` with ``colour``."""
    SET_COLOUR = auto()
    """Take ``colour``."""
    PAINT_TILE = auto()
    """Take ``colour``, as a tile near a click."""
    TOGGLE_COLOURS = auto()
    """Exchange the colour ``source`` and ``colour``."""
    COPY_REGION = auto()
    """Take the colour of the dynamic region with index ``source``."""
    DEATH = auto()
    RESTART = auto()
    REFILL = auto()


class Effect(NamedTuple):
    """The conclusion of a rule. ``kind`` determines which other fields apply."""

    kind: EffectKind
    vector: Vector = (0, 0)
    colour: int = -1
    source: int = -1
    sprite: Sprite | None = None


# Effects without arguments are singletons, and may be compared with ``is``.
NO_EFFECT = Effect(EffectKind.NONE)
INACTIVE = Effect(EffectKind.INACTIVE)
BLOCKED = Effect(EffectKind.BLOCKED)
PUSH = Effect(EffectKind.PUSH)
SLIDE = Effect(EffectKind.SLIDE)
CANCEL_MOVE = Effect(EffectKind.CANCEL_MOVE)
DISAPPEAR = Effect(EffectKind.DISAPPEAR)
DEATH = Effect(EffectKind.DEATH)
RESTART = Effect(EffectKind.RESTART)
REFILL = Effect(EffectKind.REFILL)
