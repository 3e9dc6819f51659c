"""Pixel sets stored as integers, for intersections and unions that are faster than numpy calls.

Bit ``y * FRAME_SIZE + x`` of a bitboard represents pixel (x, y).
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from frame_processor.segmentation import COLOUR_COUNT as COLOUR_COUNT
from frame_processor.segmentation import Mask, Pixels

Bitboard: TypeAlias = int
Layers: TypeAlias = tuple[Bitboard, ...]
"""An image as one bitboard per colour. A pixel that is set in no layer is unknown."""
Point: TypeAlias = tuple[int, int]
"""A pixel position (x, y)."""
Vector: TypeAlias = tuple[int, int]
"""A displacement (dx, dy)."""

FRAME_SIZE = 64
UNKNOWN_COLOUR = COLOUR_COUNT
"""The value of a pixel that is masked or outside the frame."""
ALL_PIXELS = (1 << FRAME_SIZE * FRAME_SIZE) - 1
_FIRST_COLUMN = ALL_PIXELS // ((1 << FRAME_SIZE) - 1)
_BYTE_COUNT = FRAME_SIZE * FRAME_SIZE // 8
_NO_PIXELS = bytes(_BYTE_COUNT)
_BIT_VALUES = (1 << np.arange(5, dtype=np.uint8))[:, None]
_SET_BITS = [[bit for bit in range(4) if colour >> bit & 1] for colour in range(COLOUR_COUNT)]
_COLOUR_COLUMN = np.arange(COLOUR_COUNT, dtype=np.uint8)[:, None]


def mask_to_bitboard(mask: Mask) -> Bitboard:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def bitboard_to_mask(bitboard: Bitboard) -> Mask:
    packed = np.frombuffer(bitboard.to_bytes(_BYTE_COUNT, "little"), dtype=np.uint8)
    return np.unpackbits(packed, bitorder="little").reshape(FRAME_SIZE, FRAME_SIZE).view(bool)


def frame_to_layers(frame: Pixels, visible: Bitboard = ALL_PIXELS) -> Layers:
    """Split ``frame`` by colour. Pixels outside ``visible`` become unknown."""
    packed = np.packbits(frame.ravel() == _COLOUR_COLUMN, bitorder="little").tobytes()
    chunks = [packed[start : start + _BYTE_COUNT] for start in range(0, len(packed), _BYTE_COUNT)]
    return tuple(
        [
            0 if chunk == _NO_PIXELS else int.from_bytes(chunk, "little") & visible
            for chunk in chunks
        ]
    )


@lru_cache(maxsize=8)
def layers_to_frame(layers: Layers) -> Pixels:
    """Return ``layers`` as a read-only array, with ``UNKNOWN_COLOUR`` at unknown pixels."""
    bit_planes, unknown = [0, 0, 0, 0], ALL_PIXELS  # converting a plane is the slow step
    for colour in reversed(range(len(layers))):
        if pixels := layers[colour] & unknown:
            unknown ^= pixels
            for bit in _SET_BITS[colour]:
                bit_planes[bit] |= pixels
    bit_planes.append(unknown)
    packed = b"".join([plane.to_bytes(_BYTE_COUNT, "little") for plane in bit_planes])
    bits = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little").reshape(5, -1)
    frame: Pixels = np.bitwise_or.reduce(bits * _BIT_VALUES).reshape(FRAME_SIZE, FRAME_SIZE)
    frame.setflags(write=False)
    return frame


def diff_layers(first: Layers, second: Layers) -> Bitboard:
    """Return the pixels at which ``first`` and ``second`` differ."""
    changed = 0
    for first_layer, second_layer in zip(first, second, strict=True):
        if first_layer != second_layer:
            changed |= first_layer ^ second_layer
    return changed


def erase_pixels(layers: Layers, pixels: Bitboard) -> Layers:
    """Return ``layers`` with ``pixels`` unknown."""
    kept = ALL_PIXELS ^ pixels
    return tuple([layer and layer & kept for layer in layers])


def paint_pixels(layers: Layers, pixels: Bitboard, colour: int) -> Layers:
    """Return ``layers`` with ``pixels`` set to ``colour``."""
    erased = erase_pixels(layers, pixels)
    return (*erased[:colour], erased[colour] | pixels, *erased[colour + 1 :])


@lru_cache(maxsize=4096)
def make_box(x: int, y: int, width: int, height: int) -> Bitboard:
    """Return the rectangle with top left corner (``x``, ``y``), clipped to the frame."""
    left, right = max(x, 0), min(x + width, FRAME_SIZE)
    top, bottom = max(y, 0), min(y + height, FRAME_SIZE)
    if left >= right or top >= bottom:
        return 0
    column = _FIRST_COLUMN >> (FRAME_SIZE - bottom + top) * FRAME_SIZE << top * FRAME_SIZE
    return (column << right) - (column << left)


INTERIOR = make_box(4, 4, FRAME_SIZE - 8, FRAME_SIZE - 8)
"""The frame without its border, where status displays are usually drawn."""


def shift_bitboard(bitboard: Bitboard, dx: int, dy: int) -> Bitboard:
    """Translate ``bitboard`` by (``dx``, ``dy``), dropping pixels that leave the frame."""
    bitboard &= make_box(-dx, -dy, FRAME_SIZE, FRAME_SIZE)
    offset = dy * FRAME_SIZE + dx
    return bitboard << offset if offset >= 0 else bitboard >> -offset


def shift_four_ways(bitboard: Bitboard, distance: int) -> Bitboard:
    """Return the union of ``bitboard`` shifted by ``distance`` left, right, up and down."""
    return (
        shift_bitboard(bitboard, distance, 0)
        | shift_bitboard(bitboard, -distance, 0)
        | shift_bitboard(bitboard, 0, distance)
        | shift_bitboard(bitboard, 0, -distance)
    )


def get_outline(bitboard: Bitboard) -> Bitboard:
    """Return the pixels outside ``bitboard`` that are 4-adjacent to it."""
    return shift_four_ways(bitboard, 1) & ~bitboard


def iterate_points(bitboard: Bitboard) -> Iterator[Point]:
    """Yield each pixel of ``bitboard`` in row-major order."""
    while bitboard:
        lowest_bit = bitboard & -bitboard
        y, x = divmod(lowest_bit.bit_length() - 1, FRAME_SIZE)
        yield x, y
        bitboard ^= lowest_bit


def iterate_rectangles(bitboard: Bitboard) -> Iterator[tuple[int, int, int, int]]:
    """Yield disjoint rectangles (x, y, width, height) whose union is ``bitboard``."""
    while bitboard:
        x, y = next(iterate_points(bitboard))
        aligned = bitboard >> y * FRAME_SIZE + x
        width, height = min((~aligned & aligned + 1).bit_length() - 1, FRAME_SIZE - x), 1
        row = (1 << width) - 1
        while aligned >> height * FRAME_SIZE & row == row:
            height += 1
        yield x, y, width, height
        bitboard ^= make_box(x, y, width, height)


def mask_to_rectangles(mask: Mask) -> list[list[int]]:
    """Return [x, y, width, height] rectangles that cover ``mask``, clipped to the frame."""
    padded = np.zeros((FRAME_SIZE, FRAME_SIZE), dtype=bool)
    padded[: mask.shape[0], : mask.shape[1]] = mask[:FRAME_SIZE, :FRAME_SIZE]
    return [list(rectangle) for rectangle in iterate_rectangles(mask_to_bitboard(padded))]


def get_bounds(bitboard: Bitboard) -> tuple[int, int, int, int]:
    """Return the bounding box (x, y, width, height) of a non-empty ``bitboard``."""
    top = ((bitboard & -bitboard).bit_length() - 1) // FRAME_SIZE
    bottom = (bitboard.bit_length() - 1) // FRAME_SIZE
    for row_count in (32, 16, 8, 4, 2, 1):
        bit_count = row_count * FRAME_SIZE
        bitboard = (bitboard | bitboard >> bit_count) & ((1 << bit_count) - 1)
    left = (bitboard & -bitboard).bit_length() - 1
    return left, top, bitboard.bit_length() - left, bottom - top + 1
