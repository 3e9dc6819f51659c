"""The stages of the perception pipeline, on frames drawn as text."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pictures import compose_frame, make_block, parse_pixels

from frame_processor.bitboards import (
    bitboard_to_mask,
    frame_to_layers,
    get_bounds,
    iterate_rectangles,
    layers_to_frame,
    make_box,
    mask_to_bitboard,
    shift_bitboard,
)
from frame_processor.click_tiers import click_tiers
from frame_processor.counters import CounterMask
from frame_processor.cursor import CursorFilter
from frame_processor.hashing import state_key
from frame_processor.segmentation import segment
from frame_processor.status_bars import status_bar_mask
from frame_processor.tile_grid import TileGrid, find_tile_grid
from frame_processor.tiles import ClickGridEstimator, flatten_tiles

quick_settings = settings(max_examples=60, deadline=None, derandomize=True)
grids = arrays(
    np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 2)
)
masks = st.builds(
    lambda seed, density: np.random.default_rng(seed).random((64, 64)) < density,
    st.integers(0, 1000),
    st.sampled_from([0.001, 0.05, 0.5, 0.99]),
)


def flood_fill(frame):
    """Return the pixels of each segment of ``frame``, in reading order of their first."""
    unvisited, components = set(np.ndindex(frame.shape)), []
    for start in np.ndindex(frame.shape):
        if start in unvisited:
            unvisited.remove(start)
            pixels = [start]
            for y, x in pixels:
                for neighbour in ((y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1)):
                    if neighbour in unvisited and frame[neighbour] == frame[start]:
                        unvisited.remove(neighbour)
                        pixels.append(neighbour)
            components.append(pixels)
    return components


@quick_settings
@given(grids, st.integers(1, 3), st.integers(1, 3))
def test_segment_equals_a_flood_fill(grid, y_scale, x_scale):
    frame = grid.repeat(y_scale, 0).repeat(x_scale, 1)
    segments, expected = segment(frame), flood_fill(frame)
    assert len(segments) == len(expected)
    click_x, click_y = segments.click_points()
    for i, pixels in enumerate(expected):
        ys, xs = np.array(pixels).T
        assert (segments.labels[ys, xs] == i).all()
        assert (segments.colour[i], segments.area[i]) == (frame[pixels[0]], len(pixels))
        assert (segments.top[i], segments.bottom[i]) == (ys.min(), ys.max() + 1)
        assert (segments.left[i], segments.right[i]) == (xs.min(), xs.max() + 1)
        assert (click_y[i], click_x[i]) in pixels


def test_status_bar_mask_covers_strips_and_icon_rows_at_an_edge():
    lives = [(x, 0, make_block(2, 2, 8)) for x in (4, 8, 12)]
    pair = [(0, y, make_block(2, 2, 9)) for y in (20, 30)]
    frame = compose_frame(
        (10, 62, make_block(30, 2, 7)), (10, 30, make_block(30, 2, 7)), *lives, *pair
    )
    expected = compose_frame((10, 62, make_block(30, 2, 7)), *lives) > 0
    assert (status_bar_mask(segment(frame)) == expected).all()


def test_click_tiers_rank_by_size_colour_and_mask():
    frame = compose_frame(
        (5, 5, make_block(4, 4, 9)),
        (15, 5, make_block(4, 4, 3)),
        (25, 5, make_block(1, 1, 9)),
        (0, 63, make_block(40, 1, 7)),
    )
    segments = segment(frame)
    assert click_tiers(segments, status_bar_mask(segments)).tolist() == [3, 0, 1, 2, 4]


def test_state_key_ignores_masked_pixels_only():
    mask = compose_frame((0, 0, make_block(64, 1, 1))) > 0
    assert state_key(compose_frame((3, 0, make_block(1, 1, 7))), mask) == state_key(
        compose_frame(), mask
    )
    assert state_key(compose_frame((3, 1, make_block(1, 1, 7))), mask) != state_key(
        compose_frame(), mask
    )
    assert state_key(make_block(2, 8, 1)) != state_key(make_block(4, 4, 1))


def test_find_tile_grid_recovers_size_and_offset():
    frame = compose_frame((2, 7, parse_pixels("1.2.3 .11.. 3...2 ..4..", scale=5)))
    assert find_tile_grid(frame) == TileGrid(5, 2, 2)
    assert find_tile_grid(compose_frame()) is None


def learn_counters(frames):
    counters = CounterMask()
    counters.start_level(frames[0])
    for i in range(1, len(frames)):
        counters.observe(frames[i - 1], frames[i], i % 4)
    return counters


@pytest.mark.parametrize("row", [63, 40])
@pytest.mark.parametrize("transform", [np.asarray, np.transpose, np.fliplr])
def test_counter_mask_covers_the_whole_counter_at_any_position(row, transform):
    frames = [transform(compose_frame((10, row, make_block(40 - n, 1, 7)))) for n in range(6)]
    counters = learn_counters(frames)
    assert (counters.mask == (frames[0] > 0)).all()
    assert counters.get_remaining_fraction(frames[-1]) == 35 / 40


def test_counter_mask_ignores_a_moving_object():
    assert not learn_counters(
        [compose_frame((x, 61, make_block(3, 3, 9))) for x in range(0, 40, 3)]
    ).mask.any()


def test_counter_mask_retracts_a_strip_that_runs_backwards():
    frames = [
        compose_frame((10, 63, make_block(n, 1, 7))) for n in (40, 39, 38, 37, 36, 37, 38, 39, 40)
    ]
    assert learn_counters(frames[:5]).mask.any()
    assert not learn_counters(frames).mask.any()


def test_cursor_filter_erases_the_cursor_and_keeps_the_effect():
    cross = parse_pixels("..b.. ..b.. bbbbb ..b.. ..b..")
    cursor_filter, board = CursorFilter(), compose_frame()
    cursor_filter.remove_cursor(board, None)
    for x, y in ((10, 10), (30, 12), (50, 40), (20, 44)):
        if x == 20:
            board = compose_frame((16, 40, make_block(9, 9, 3)))
        cursor = compose_frame((x - 2, y - 2, cross))
        cleaned = cursor_filter.remove_cursor(np.where(cursor > 0, cursor, board), (x, y))
    assert cursor_filter.has_cursor
    assert (cleaned == board).all()


def test_cursor_filter_keeps_an_object_that_follows_the_click():
    cross = parse_pixels("..b.. ..b.. bbbbb ..b.. ..b..")
    cursor_filter = CursorFilter()
    cursor_filter.remove_cursor(compose_frame((40, 5, cross)), None)
    for x, y in ((10, 10), (30, 12), (50, 40), (20, 44)):
        cursor_filter.remove_cursor(compose_frame((x - 2, y - 2, cross)), (x, y))
    assert not cursor_filter.has_cursor


@quick_settings
@given(masks, st.integers(-70, 70), st.integers(-70, 70))
def test_bitboards_agree_with_arrays(mask, dx, dy):
    board = mask_to_bitboard(mask)
    assert (bitboard_to_mask(board) == mask).all()
    assert (
        bitboard_to_mask(shift_bitboard(board, dx, dy))
        == np.pad(mask, 70)[70 - dy :, 70 - dx :][:64, :64]
    ).all()
    assert sum(make_box(*rectangle) for rectangle in iterate_rectangles(board)) == board
    assert (layers_to_frame(frame_to_layers(mask * np.uint8(9))) == mask * 9).all()
    if board:
        ys, xs = mask.nonzero()
        assert get_bounds(board) == (xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1)


@given(st.integers(2, 12), st.integers(0, 2**32 - 1))
def test_click_grid_estimator_finds_the_grid_from_one_click(tile_size, seed):
    rng, side = np.random.default_rng(seed), 60 // tile_size
    margin = (64 - side * tile_size) // 2
    tiles = rng.integers(3, size=(side, side), dtype=np.uint8)
    before = compose_frame(
        (margin, margin, tiles.repeat(tile_size, 0).repeat(tile_size, 1)), colour=5
    )
    left, top = margin + tile_size * rng.integers(side, size=2)
    after = before.copy()
    after[top : top + tile_size, left : left + tile_size] = 4
    estimator = ClickGridEstimator()
    estimator.observe(before, after, *(int(at + rng.integers(tile_size)) for at in (left, top)))
    assert estimator.tile_grid == (tile_size, margin % tile_size, margin % tile_size)
    assert (flatten_tiles(after, estimator.tile_grid) == after).all()


def test_flatten_tiles_ignores_a_marker_that_hides_most_of_a_tile():
    board = compose_frame((10, 10, make_block(5, 5, 9)), (20, 10, make_block(5, 5, 9)), colour=5)
    marked = board.copy()
    marked[11:14, 10:15] = 12
    assert (flatten_tiles(marked, TileGrid(5, 0, 0)) == board).all()


def test_counter_mask_ignores_a_line_painted_by_clicks():
    frame, counters = compose_frame(colour=5), CounterMask()
    counters.start_level(frame)
    for x in range(10, 50):
        before, frame = frame, frame.copy()
        frame[30, x] = 8
        counters.observe(before, frame, x, (x, 30))
    assert not counters.mask.any()
