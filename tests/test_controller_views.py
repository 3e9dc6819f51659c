"""The text grid, the object list, the image and the animation summary."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from arc_explorer import RGB, InvalidInputError
from arc_explorer.controller import views

FRAMES = arrays(np.uint8, (8, 8), elements=st.integers(0, 15)).map(
    lambda cells: cells.repeat(8, axis=0).repeat(8, axis=1)
)
SPANS = st.lists(st.integers(0, 63), min_size=2, max_size=2).map(sorted)
NO_MASK = np.zeros((64, 64), dtype=bool)


def parse_grid(text):
    """Return {(x, y): colour}, reading only the rulers and the row labels."""
    tens, units, *rows = text.splitlines()
    columns = [int(a + b) for a, b in zip(tens.split()[1], units.split()[1], strict=True)]
    pixels = {}
    for label, digits in map(str.split, rows):
        bounds = [int(bound) for bound in label.split("-")]
        for y in range(bounds[0], bounds[-1] + 1):
            pixels |= {(x, y): int(digit, 16) for x, digit in zip(columns, digits, strict=True)}
    return pixels


@given(FRAMES, SPANS, SPANS)
def test_grid_is_lossless_for_any_crop(frame, columns, rows):
    (left, right), (top, bottom) = columns, rows
    expected = {(x, y): frame[y, x] for x in range(left, right + 1) for y in range(top, bottom + 1)}
    assert parse_grid(views.render_grid(frame, (left, top, right, bottom))) == expected


def test_grid_merges_equal_rows():
    frame = np.zeros((64, 64), dtype=np.uint8)
    frame[10:12, 9:11] = 12
    assert (
        views.render_grid(frame, (8, 9, 11, 11)) == "x     0011\ny     8901\n9     0000\n10-11 0cc0"
    )


@pytest.mark.parametrize("crop", [(0, 0, 64, 5), (5, 0, 4, 5), (-1, 0, 4, 5), (1, 2, 3), "1234", 7])
def test_crop_outside_the_frame_is_rejected(crop):
    with pytest.raises(InvalidInputError, match="crop must be"):
        views.render_grid(np.zeros((64, 64), dtype=np.uint8), crop)


@given(FRAMES)
def test_objects_partition_the_frame_and_contain_their_click_points(frame):
    objects = views.list_objects(frame, NO_MASK)
    assert sum(item.area for item in objects) == frame.size
    assert all(frame[item.click_point[::-1]] == item.colour for item in objects)


def test_object_text_groups_like_objects_and_marks_the_status_bar():
    frame, mask = np.zeros((64, 64), dtype=np.uint8), NO_MASK.copy()
    frame[4:7, 4:7] = frame[4:7, 20:23] = 9
    frame[63], mask[63] = 8, True
    lines = views.format_objects(views.list_objects(frame, mask)).splitlines()
    assert lines[0] == "2 of 3x3 colour 9: click (5,5) (21,5)"
    assert lines[-1] == "64x1 colour 8 status bar: click (31,63)"
    assert [item.colour for item in views.list_objects(frame, mask, (0, 0, 9, 9))] == [9, 0]


def test_object_text_is_bounded_on_noise():
    frame = np.random.default_rng(0).integers(0, 16, (64, 64), dtype=np.uint8)
    lines = views.format_objects(views.list_objects(frame, NO_MASK)).splitlines()
    assert len(lines) == views.MAX_OBJECT_LINES + 1 and "more kinds" in lines[-1]


@pytest.mark.parametrize("rulers", [False, True])
def test_png_shows_the_crop_in_the_official_palette(rulers):
    frame = np.random.default_rng(0).integers(0, 16, (64, 64), dtype=np.uint8)
    image = Image.open(io.BytesIO(views.render_png(frame, (8, 4, 23, 11), rulers=rulers)))
    margin = views.RULER_MARGIN * rulers
    pixels = np.asarray(image.convert("RGB"))[margin:, margin:]
    np.testing.assert_array_equal(pixels, RGB[frame[4:12, 8:24]].repeat(32, 0).repeat(32, 1))


def make_sliding_frames(positions):
    frames = np.zeros((len(positions), 64, 64), dtype=np.uint8)
    for frame, x in zip(frames, positions, strict=True):
        frame[5:8, x : x + 3] = 9
    return list(frames)


def test_animation_lists_only_frames_that_change():
    previous, *frames = make_sliding_frames([0, 4, 4, 0])
    assert views.describe_animation(previous, frames).splitlines() == [
        "3 frames",
        "frame 0: 3x3 colour 9 moved (0,5) -> (4,5)",
        "frame 2: 3x3 colour 9 moved (4,5) -> (0,5)",
    ]
    assert views.describe_animation(None, frames[:1]) == "1 frame, no change"


def test_long_animation_is_summarised_in_intervals():
    previous, *frames = make_sliding_frames(range(49))
    lines = views.describe_animation(previous, frames).splitlines()
    assert len(lines) == 1 + views.MAX_ANIMATION_LINES
    assert lines[-1] == "frames 44-47: 3x3 colour 9 moved (44,5) -> (48,5)"
