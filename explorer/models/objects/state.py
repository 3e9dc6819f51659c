"""The value types of the object model: states, actions and outcomes."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, TypeAlias

from explorer.models.objects.facts import NO_EFFECT, Effect, Facts
from frame_processor.bitboards import (
    UNKNOWN_COLOUR,
    Bitboard,
    Layers,
    Vector,
    erase_pixels,
    shift_bitboard,
)
from frame_processor.sprites import ColourSignature, GameObject
from frame_processor.tracking import Objects

Colours: TypeAlias = tuple[int, ...]

DIRECTIONS: tuple[Vector, ...] = ((0, -1), (0, 1), (-1, 0), (1, 0))
OFF_SCREEN = UNKNOWN_COLOUR
"""The colour that an object meets beyond the edge of the frame."""


class Background:
    """The image without its objects. It compares by identity; ``FeatureExtractor`` interns it."""

    __slots__ = ("_colours", "layers")

    def __init__(self, layers: Layers) -> None:
        self.layers = layers
        self._colours = bytes(compress(range(len(layers)), layers))

    def get_colours(self, pixels: Bitboard) -> Colours:
        """Return the sorted colours at ``pixels``."""
        layers = self.layers
        return tuple([colour for colour in self._colours if layers[colour] & pixels])


class ModelState(NamedTuple):
    background: Background
    objects: Objects

    def render(self, visible: Bitboard) -> Layers:
        """Return the background with the ``visible`` pixels of each object drawn on it."""
        image = self.background.layers
        for item in filter(None, self.objects):
            layers = list(erase_pixels(image, item.footprint))
            for colour, layer in item.sprite.colour_layers:
                layers[colour] |= shift_bitboard(layer, item.x, item.y) & visible
            image = tuple(layers)
        return image


class ModelAction(NamedTuple):
    """An action id. A click targets the object with index ``target``, or (x, y) if that is -1."""

    id: int
    target: int = -1
    x: int = 0
    y: int = 0


@dataclass(slots=True, eq=False)
class Contact:
    """The background that an object meets on one step, after which it is ``moved``."""

    signature: ColourSignature
    entered: Colours
    """The colours that the object would newly cover."""
    crossed: Colours
    """The other colours that it would pass over, if the step is longer than the object."""
    segment_size: int
    """The size in cells of the initial segment at the destination."""
    direction: Vector
    moved: GameObject
    own_facts: Facts
    """The facts for rules about the stepping object."""
    event_facts: Facts
    """The facts for rules about the whole action."""


class Obstacle(NamedTuple):
    """The position-independent description of what a step meets."""

    entered: Colours
    crossed: Colours
    segment_size: int
    hit_signatures: tuple[ColourSignature, ...]


@dataclass(slots=True)
class StepAttempt:
    """One attempted step of the object with index ``mover``."""

    mover: int
    contact: Contact
    hit_indices: tuple[int, ...] = ()
    """The other objects that obstruct the step."""
    hit_signatures: tuple[ColourSignature, ...] = ()

    @property
    def obstacle(self) -> Obstacle:
        contact = self.contact
        return Obstacle(contact.entered, contact.crossed, contact.segment_size, self.hit_signatures)


@dataclass(slots=True)
class Outcome:
    """The result of one action. After a death, ``state`` is the one that would have followed."""

    state: ModelState
    termination: Effect = NO_EFFECT
    """``DEATH``, ``RESTART`` or ``NO_EFFECT``."""
    attempts: tuple[StepAttempt, ...] = ()
    refills_budget: bool = False
