"""The operations of a frame difference. Each one can draw itself on a canvas.

Coordinates are (x, y) from the top left, and arrays are indexed ``[y, x]``.
"""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from frame_processor.segmentation import Mask, Pixels

Window: TypeAlias = tuple[slice, slice]
"""A rectangle as (row slice, column slice)."""


@dataclass(frozen=True, slots=True, eq=False)
class Sprite:
    """The ``colours`` under ``mask``, in a tight bounding box whose top left is (``x``, ``y``)."""

    x: int
    y: int
    colours: Pixels
    mask: Mask

    @classmethod
    def from_mask(cls, colours: Pixels, mask: Mask, x: int = 0, y: int = 0) -> Self:
        """Copy the pixels under ``mask``, which may be empty. The arrays start at (x, y)."""
        rows, columns = window = find_bounding_window(mask)
        cropped_mask = mask[window].copy()
        return cls(x + columns.start, y + rows.start, colours[window] * cropped_mask, cropped_mask)

    @property
    def width(self) -> int:
        return int(self.mask.shape[1])

    @property
    def height(self) -> int:
        return int(self.mask.shape[0])

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def window(self) -> Window:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def list_colours(self) -> list[int]:
        """Return the distinct colours, most frequent first."""
        counts = np.bincount(self.colours[self.mask]).tolist()
        return sorted((c for c, count in enumerate(counts) if count), key=lambda c: -counts[c])

    def draw_pixels(self, canvas: Pixels) -> None:
        np.copyto(canvas[self.window], self.colours, where=self.mask)


@dataclass(frozen=True, slots=True, eq=False)
class Move:
    """``sprite`` is translated by (``dx``, ``dy``) and uncovers ``ground``.

    ``sprite`` is at its old position and has every pixel that either frame shows, so it may extend
    past the frame. ``occluded``, of the same shape, marks those that the second frame lacks.
    """

    sprite: Sprite
    dx: int
    dy: int
    occluded: Mask
    ground: Sprite

    def draw_pixels(self, canvas: Pixels) -> None:
        sprite = self.sprite
        self.ground.draw_pixels(canvas)
        visible = sprite.mask & ~self.occluded
        Sprite.from_mask(
            sprite.colours, visible, sprite.x + self.dx, sprite.y + self.dy
        ).draw_pixels(canvas)


@dataclass(frozen=True, slots=True, eq=False)
class Rotation:
    """``sprite`` turns, its bounding box moves by (``dx``, ``dy``), and it uncovers ``ground``.

    It is flipped left to right if ``mirrored``, and then turned clockwise by ``quarter_turns``.
    """

    sprite: Sprite
    quarter_turns: int
    mirrored: bool
    dx: int
    dy: int
    ground: Sprite

    def draw_pixels(self, canvas: Pixels) -> None:
        sprite = self.sprite
        self.ground.draw_pixels(canvas)
        colours = orient_array(sprite.colours, self.quarter_turns, self.mirrored)
        mask = orient_array(sprite.mask, self.quarter_turns, self.mirrored)
        Sprite(sprite.x + self.dx, sprite.y + self.dy, colours, mask).draw_pixels(canvas)


@dataclass(frozen=True, slots=True, eq=False)
class Recolouring:
    """``sprite``, one whole segment, keeps its shape and takes ``colour``."""

    sprite: Sprite
    colour: int

    def draw_pixels(self, canvas: Pixels) -> None:
        canvas[self.sprite.window][self.sprite.mask] = self.colour


@dataclass(frozen=True, slots=True, eq=False)
class Fill:
    """An area of ``colour`` grows over the old pixels in ``sprite``, as a progress bar does."""

    sprite: Sprite
    colour: int

    def draw_pixels(self, canvas: Pixels) -> None:
        canvas[self.sprite.window][self.sprite.mask] = self.colour


@dataclass(frozen=True, slots=True, eq=False)
class Appearance:
    """``sprite`` is drawn, and has no counterpart in the first frame."""

    sprite: Sprite

    def draw_pixels(self, canvas: Pixels) -> None:
        self.sprite.draw_pixels(canvas)


@dataclass(frozen=True, slots=True, eq=False)
class Disappearance:
    """``sprite`` is removed and uncovers ``ground``."""

    sprite: Sprite
    ground: Sprite

    def draw_pixels(self, canvas: Pixels) -> None:
        self.ground.draw_pixels(canvas)


@dataclass(frozen=True, slots=True, eq=False)
class Scroll:
    """The content of ``viewport`` shifts by (``dx``, ``dy``), and ``revealed`` comes into view."""

    viewport: Window
    dx: int
    dy: int
    revealed: Sprite

    def draw_pixels(self, canvas: Pixels) -> None:
        canvas[self.viewport] = shift_array(canvas[self.viewport], self.dx, self.dy)
        self.revealed.draw_pixels(canvas)


SpriteOperation: TypeAlias = Move | Rotation | Recolouring | Fill | Appearance | Disappearance
Operation: TypeAlias = Scroll | SpriteOperation


def find_bounding_window(mask: Mask) -> Window:
    """Return the smallest window that holds all of ``mask``; it is empty if ``mask`` is."""
    rows, columns = mask.any(axis=1).nonzero()[0], mask.any(axis=0).nonzero()[0]
    if not len(rows):
        return slice(0, 0), slice(0, 0)
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def orient_array(array: np.ndarray, quarter_turns: int, mirrored: bool) -> np.ndarray:
    """Flip ``array`` left to right if ``mirrored``, and then turn it clockwise."""
    return np.rot90(array[:, ::-1] if mirrored else array, -quarter_turns)


def shift_array(array: np.ndarray, dx: int, dy: int) -> np.ndarray:
    """Return ``array`` translated by (``dx``, ``dy``), padded with zeros."""
    shifted = np.zeros_like(array)
    height, width = array.shape
    if abs(dx) < width and abs(dy) < height:
        source = array[max(-dy, 0) : height - max(dy, 0), max(-dx, 0) : width - max(dx, 0)]
        shifted[max(dy, 0) : height + min(dy, 0), max(dx, 0) : width + min(dx, 0)] = source
    return shifted
