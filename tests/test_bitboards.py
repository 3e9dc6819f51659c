"""Pixel sets stored as integers."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from frame_processor.bitboards import (
    COLOUR_COUNT,
    FRAME_SIZE,
    UNKNOWN_COLOUR,
    bitboard_to_mask,
    layers_to_frame,
    make_box,
)

COORDINATES, LENGTHS = st.integers(-70, 70), st.integers(0, 140)


@settings(derandomize=True, deadline=None)
@given(COORDINATES, COORDINATES, LENGTHS, LENGTHS)
def test_box_has_the_pixels_of_the_clipped_rectangle(x, y, width, height):
    ys, xs = np.indices((FRAME_SIZE, FRAME_SIZE))
    expected = (x <= xs) & (xs < x + width) & (y <= ys) & (ys < y + height)
    assert np.array_equal(bitboard_to_mask(make_box(x, y, width, height)), expected)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.dictionaries(
        st.integers(0, COLOUR_COUNT - 1),
        st.builds(make_box, COORDINATES, COORDINATES, LENGTHS, LENGTHS),
    )
)
def test_frame_shows_the_highest_layer_at_each_pixel(boxes):
    expected = np.full((FRAME_SIZE, FRAME_SIZE), UNKNOWN_COLOUR)
    for colour, box in sorted(boxes.items()):
        expected[bitboard_to_mask(box)] = colour
    layers = tuple(boxes.get(colour, 0) for colour in range(COLOUR_COUNT))
    assert np.array_equal(layers_to_frame(layers), expected)
