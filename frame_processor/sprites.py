"""Sprites, and objects as sprites with a position."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from frame_processor.bitboards import (
    COLOUR_COUNT,
    FRAME_SIZE,
    UNKNOWN_COLOUR,
    Bitboard,
    Layers,
    Point,
    frame_to_layers,
    get_bounds,
    iterate_points,
    layers_to_frame,
    make_box,
    shift_bitboard,
)

ColourSignature: TypeAlias = tuple[int, ...]
"""The sorted colours of a sprite. It identifies an object type at any scale."""
PixelColours: TypeAlias = dict[Point, int]
"""The colour at each position of a figure. Positions may lie outside the frame."""


class Sprite:
    """An image whose bounding box starts at (0, 0).

    Sprites compare by identity; ``SpriteRegistry`` interns them.
    """

    def __init__(self, layers: Layers) -> None:
        self.layers = layers
        self.colour_layers = tuple((colour, layer) for colour, layer in enumerate(layers) if layer)
        self.signature: ColourSignature = tuple(colour for colour, _ in self.colour_layers)
        self.shape: Bitboard = sum(layers)
        self.area = self.shape.bit_count()
        _, _, self.width, self.height = get_bounds(self.shape)
        self.is_solid_rectangle = len(self.signature) == 1 and self.area == self.width * self.height

    def __repr__(self) -> str:
        return f"{self.width}x{self.height} {'/'.join(map(str, self.signature))}"

    def match_pixels(self, image: Layers, x: int, y: int) -> Bitboard:
        """Return the pixels of ``image`` that equal this sprite drawn at (``x``, ``y``)."""
        return sum(
            shift_bitboard(layer, x, y) & image[colour] for colour, layer in self.colour_layers
        )

    def find_positions(self, image: Layers) -> Iterator[Point]:
        """Yield each position at which ``image`` contains the whole sprite."""
        positions = make_box(0, 0, FRAME_SIZE + 1 - self.width, FRAME_SIZE + 1 - self.height)
        for colour, offset in self._pixel_offsets:
            positions &= image[colour] >> offset
            if not positions:
                break
        return iterate_points(positions)

    @cached_property
    def _pixel_offsets(self) -> list[tuple[int, int]]:
        """(colour, bit offset) per pixel, after a sparse sample that rejects most images early."""
        offsets = [
            (colour, y * FRAME_SIZE + x)
            for colour, layer in self.colour_layers
            for x, y in iterate_points(layer)
        ]
        return offsets[::7] + offsets

    @cached_property
    def orientations(self) -> list[Layers]:
        """The distinct rotations and reflections of the sprite."""
        pixels = layers_to_frame(self.layers)[: self.height, : self.width]
        orientations: dict[Layers, None] = {}
        for rotated in (np.rot90(side, count) for side in (pixels, pixels.T) for count in range(4)):
            canvas = np.full((FRAME_SIZE, FRAME_SIZE), UNKNOWN_COLOUR, dtype=np.uint8)
            canvas[: rotated.shape[0], : rotated.shape[1]] = rotated
            orientations[frame_to_layers(canvas)] = None
        return list(orientations)


class GameObject:
    """A sprite whose top left corner is at (``x``, ``y``). It must not be modified.

    The constructor interns its results, so objects compare and hash by identity. Search hashes
    every object of every state that it generates.
    """

    __slots__ = ("__weakref__", "bottom", "footprint", "position", "right", "sprite", "x", "y")

    sprite: Sprite
    x: int
    y: int
    position: Point
    right: int
    bottom: int
    """``right`` and ``bottom`` are exclusive."""
    footprint: Bitboard
    """The pixels of the frame that the object occupies."""

    def __new__(cls, sprite: Sprite, x: int, y: int) -> "GameObject":
        item = _objects.get((sprite, x, y))
        if item is None:
            item = _objects[sprite, x, y] = super().__new__(cls)
            item.sprite, item.x, item.y, item.position = sprite, x, y, (x, y)
            item.right, item.bottom = x + sprite.width, y + sprite.height
            item.footprint = shift_bitboard(sprite.shape, x, y)
        return item

    def __reduce__(self) -> tuple[object, ...]:
        return GameObject, (self.sprite, self.x, self.y)

    def __repr__(self) -> str:
        return f"{self.sprite} at {self.position}"

    def overlaps(self, other: "GameObject") -> bool:
        return (
            self.x < other.right
            and other.x < self.right
            and self.y < other.bottom
            and other.y < self.bottom
            and bool(self.footprint & other.footprint)
        )

    def get_pixel_colours(self) -> PixelColours:
        return {
            (self.x + x, self.y + y): colour
            for colour, layer in self.sprite.colour_layers
            for x, y in iterate_points(layer)
        }


_objects: WeakValueDictionary[tuple[Sprite, int, int], GameObject] = WeakValueDictionary()


class SpriteRegistry:
    """Interns the sprites of one game, and groups colour signatures into families.

    A family is a set of signatures that one object has been observed to change between.
    """

    def __init__(self) -> None:
        self._sprites: dict[Layers, Sprite] = {}
        self._parents: dict[ColourSignature, ColourSignature] = {}

    def intern_sprite(self, layers: Layers) -> Sprite:
        """Return the unique ``Sprite`` for ``layers``."""
        if layers not in self._sprites:
            self._sprites[layers] = Sprite(layers)
        return self._sprites[layers]

    def extract_object(self, image: Layers, pixels: Bitboard) -> GameObject:
        """Return ``pixels`` of ``image`` as an object. At least one of them must be known."""
        layers, x, y = crop_layers(image, pixels)
        return GameObject(self.intern_sprite(layers), x, y)

    def build_object(self, colours: PixelColours) -> GameObject:
        """Return the non-empty ``colours`` as an object, cropped to the size of a frame."""
        left, top = map(min, zip(*colours, strict=True))
        layers = [0] * COLOUR_COUNT
        for (x, y), colour in colours.items():
            layers[colour] |= make_box(x - left, y - top, 1, 1)
        return GameObject(self.intern_sprite(tuple(layers)), left, top)

    def get_family(self, signature: ColourSignature) -> ColourSignature:
        """Return the representative of the family that contains ``signature``."""
        while signature in self._parents:
            signature = self._parents[signature]
        return signature

    def merge_families(self, old: ColourSignature, new: ColourSignature) -> None:
        """Merge the family of ``new`` into the family of ``old``."""
        if self.get_family(new) != self.get_family(old):
            self._parents[self.get_family(new)] = self.get_family(old)


def points_to_bitboard(points: Iterable[Point]) -> Bitboard:
    """Return the distinct ``points`` that lie within the frame."""
    return sum(
        1 << y * FRAME_SIZE + x for x, y in points if 0 <= x < FRAME_SIZE and 0 <= y < FRAME_SIZE
    )


def crop_layers(image: Layers, pixels: Bitboard) -> tuple[Layers, int, int]:
    """Return ``pixels`` of ``image`` translated to the origin, and their former x and y."""
    x, y, _, _ = get_bounds(pixels & sum(image))
    return tuple(shift_bitboard(layer & pixels, -x, -y) for layer in image), x, y
