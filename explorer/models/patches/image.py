"""A frame in the two forms that patch rules read, and the exchange of two of its colours."""

from typing import NamedTuple, Self, TypeAlias

import numpy as np

from frame_processor.bitboards import UNKNOWN_COLOUR, Bitboard, Layers, frame_to_layers
from frame_processor.percept import Percept
from frame_processor.segmentation import Pixels

Exchange: TypeAlias = tuple[int, int]
"""Two colours that take each other's role."""
NO_EXCHANGE: Exchange = (0, 0)


class Image(NamedTuple):
    """The unmasked pixels of a frame. A *position* is the flat index of a pixel."""

    pixels: Pixels
    """Flat, with ``UNKNOWN_COLOUR`` under the mask."""
    layers: Layers

    @classmethod
    def from_percept(cls, percept: Percept) -> Self:
        pixels = np.where(percept.mask, np.uint8(UNKNOWN_COLOUR), percept.frame).ravel()
        return cls(pixels, frame_to_layers(pixels))

    def exchange_colours(self, exchange: Exchange) -> "Image":
        table = np.arange(UNKNOWN_COLOUR + 1, dtype=np.uint8)
        table[[*exchange]] = exchange[::-1]
        return Image(table.take(self.pixels), exchange_layers(self.layers, exchange))


def exchange_layers(layers: Layers, exchange: Exchange) -> Layers:
    first, second = exchange
    exchanged = list(layers)
    exchanged[first], exchanged[second] = layers[second], layers[first]
    return tuple(exchanged)


def exchange_colour(colour: int, exchange: Exchange) -> int:
    return sum(exchange) - colour if colour in exchange else colour


def shift_down(bitboard: Bitboard, offset: int) -> Bitboard:
    """Return ``bitboard`` with bit ``offset``, which may be negative, moved to bit 0."""
    return bitboard >> offset if offset >= 0 else bitboard << -offset
