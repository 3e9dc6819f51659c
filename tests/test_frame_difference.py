"""Frame differences: exact reproduction, the operation chosen for each change, and the text."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from frame_processor.frame_difference import (
    Disappearance,
    Move,
    Rotation,
    Scroll,
    compute_frame_difference,
)

QUICK = settings(max_examples=150, deadline=None, derandomize=True)
TRANSPARENT = 255


def parse_sprite(text):
    """One hex digit per pixel, rows separated by spaces; a dot is transparent."""
    rows = [[TRANSPARENT if c == "." else int(c, 16) for c in row] for row in text.split()]
    return np.array(rows, dtype=np.uint8)


def make_block(width, height, colour):
    return np.full((height, width), colour, dtype=np.uint8)


def make_frame(*layers, ground=None):
    """Draw each (x, y, sprite) in order, on ``ground`` or on colour 0."""
    frame = make_block(64, 64, 0) if ground is None else ground.copy()
    for x, y, sprite in layers:
        window = frame[y : y + sprite.shape[0], x : x + sprite.shape[1]]
        np.copyto(window, sprite, where=sprite != TRANSPARENT)
    return frame


def make_tiled_ground(seed, height=64):
    tiles = np.random.default_rng(seed).integers(0, 4, (height // 4, 16), dtype=np.uint8)
    return tiles.repeat(4, axis=0).repeat(4, axis=1)


def explain_frames(before, after):
    difference = compute_frame_difference(before, after)
    np.testing.assert_array_equal(difference.apply_operations(before), after)
    return difference


@QUICK
@given(st.data(), array_shapes(min_dims=2, max_dims=2, max_side=14), st.sampled_from([1, 3, 15]))
def test_difference_reproduces_arbitrary_frames(data, shape, max_colour):
    frames = arrays(np.uint8, shape, elements=st.integers(0, max_colour))
    assert "\n" not in str(explain_frames(data.draw(frames), data.draw(frames)))


@QUICK
@given(st.integers(0, 2**32))
def test_difference_reproduces_overlapping_sprites_on_scrolling_ground(seed):
    random = np.random.default_rng(seed)
    before = make_tiled_ground(seed) * random.integers(2, dtype=np.uint8)
    after = np.roll(before, random.choice([0, 0, 4, -7], 2), axis=(0, 1))
    for _ in range(random.integers(1, 9)):
        palette = np.array([TRANSPARENT, *random.integers(0, 16, 2)], dtype=np.uint8)
        sprite = random.choice(palette, random.integers(1, 4, 2)).repeat(2, 0).repeat(2, 1)
        position = random.integers(6, 24, 2)
        before = make_frame((*position, sprite), ground=before)
        turned = np.rot90(sprite, random.choice([0, 0, 1, 2]))
        after = make_frame((*(position + random.integers(-6, 7, 2)), turned), ground=after)
    explain_frames(before, after)


@QUICK
@given(st.integers(0, 99), st.integers(-12, 12), st.integers(-12, 12))
def test_move_is_separated_from_varied_ground(seed, dx, dy):
    ground, sprite = make_tiled_ground(seed), parse_sprite("9999. 9cc99 9cc99 .9999")
    before = make_frame((21, 30, sprite), ground=ground)
    after = make_frame((21 + dx, 30 + dy, sprite), ground=ground)
    operations = explain_frames(before, after).operations
    assert [(type(o), o.dx, o.dy) for o in operations] == [(Move, dx, dy)] * bool(dx or dy)
    for move in operations:
        np.testing.assert_array_equal(move.sprite.mask, sprite != TRANSPARENT)
        revealed = move.ground
        np.testing.assert_array_equal(revealed.colours, ground[revealed.window] * revealed.mask)


def test_move_behind_an_object_keeps_its_full_shape_in_both_directions():
    mover, occluder = make_block(6, 6, 9), (14, 5, make_block(3, 20, 8))
    clear, covered = make_frame((6, 10, mover), occluder), make_frame((10, 10, mover), occluder)
    (entering,) = explain_frames(clear, covered).operations
    assert (entering.dx, entering.sprite.area, entering.occluded.sum()) == (4, 36, 12)
    assert str(explain_frames(clear, covered)).endswith("(6,10) -> (10,10) partly hidden")
    (leaving,) = explain_frames(covered, clear).operations
    assert (leaving.dx, leaving.sprite.area, leaving.occluded.sum()) == (-4, 36, 0)


def test_move_off_an_object_reports_that_object_as_ground():
    target, mover = (11, 11, make_block(2, 2, 8)), make_block(4, 4, 9)
    before, after = make_frame(target, (10, 10, mover)), make_frame(target, (14, 10, mover))
    (move,) = explain_frames(before, after).operations
    assert move.ground.list_colours() == [0, 8]


def test_move_between_floor_tiles_is_not_a_swap():
    tiles = [(x, 20, make_block(3, 3, 1)) for x in range(2, 60, 6)]
    mover = make_block(3, 3, 9)
    difference = explain_frames(*(make_frame(*tiles, (x, 20, mover)) for x in (8, 14)))
    assert str(difference) == "3x3 colour 9 moved (8,20) -> (14,20)"


@pytest.mark.parametrize("right_x", [50, 22], ids=["apart", "meeting"])
def test_identical_objects_take_the_nearest_match(right_x):
    block = make_block(4, 4, 10)
    before = make_frame((10, 30, block), (right_x, 30, block))
    after = make_frame((14, 30, block), (right_x - 4, 30, block))
    moves = explain_frames(before, after).operations
    assert sorted((move.sprite.x, move.dx) for move in moves) == [(10, 4), (right_x, -4)]


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (lambda sprite: np.rot90(sprite, -1), "turned 90 cw"),
        (np.rot90, "turned 90 ccw"),
        (lambda sprite: np.rot90(sprite, 2), "turned 180"),
        (np.fliplr, "flipped left-right"),
        (np.flipud, "flipped up-down"),
        (np.transpose, "flipped diagonally"),
    ],
)
def test_rotation_names_its_orientation(transform, expected):
    sprite = parse_sprite("99c 9.. 9.. 9..")
    difference = explain_frames(make_frame((9, 9, sprite)), make_frame((14, 9, transform(sprite))))
    assert [type(operation) for operation in difference.operations] == [Rotation]
    assert str(difference) == f"3x4 colour 9/c {expected} (9,9) -> (14,9)"


def test_move_on_a_small_platform_is_not_a_rotation():
    platform, mover = (8, 8, make_block(4, 4, 13)), make_block(2, 2, 14)
    difference = explain_frames(*(make_frame(platform, (8, y, mover)) for y in (8, 10)))
    assert str(difference) == "2x2 colour e moved (8,8) -> (8,10)"


def test_scroll_excludes_the_status_bar_and_keeps_a_centred_object():
    world, player = make_tiled_ground(1, height=96), (30, 30, make_block(4, 4, 9))
    before, after = (
        make_frame(player, (0, 62, make_block(64, 2, 8)), (0, 62, bar), ground=world[y : y + 64])
        for y, bar in ((0, make_block(10, 2, 11)), (8, make_block(11, 2, 11)))
    )
    scroll, move, *_ = explain_frames(before, after).operations
    assert isinstance(scroll, Scroll)
    assert (scroll.dx, scroll.dy, scroll.viewport) == (0, -8, (slice(0, 62), slice(0, 64)))
    assert (move.sprite.list_colours(), move.dx, move.dy) == ([9], 0, 8)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("99 99", "99 99", "no change"),
        ("99 99", "cc cc", "2x2 colour 9 recoloured to c at (5,7)"),
        ("88888883", "88888333", "2x1 colour 8 filled with 3 at (10,7)"),
        ("888888..", "8888888.", "1x1 colour 0 filled with 8 at (11,7)"),
        (".", "99 9c", "2x2 colour 9/c appeared at (5,7)"),
        ("99 9c", ".", "2x2 colour 9/c disappeared at (5,7)"),
        ("9...9", "c...c", "2 of 1x1 colour 9 recoloured to c at (5,7), at (9,7)"),
    ],
)
def test_static_change_is_described(old, new, expected):
    frames = (make_frame((5, 7, parse_sprite(text))) for text in (old, new))
    assert str(explain_frames(*frames)) == expected


def test_disappearance_records_the_ground():
    ground = make_tiled_ground(2)
    before = make_frame((10, 10, make_block(5, 5, 9)), ground=ground)
    (operation,) = explain_frames(before, ground).operations
    assert isinstance(operation, Disappearance)
    np.testing.assert_array_equal(operation.ground.colours, ground[10:15, 10:15])


def test_line_counts_operations_past_max_length():
    after = make_frame(*[(6 * index, 9, make_block(2, index, index)) for index in range(1, 10)])
    text = explain_frames(make_frame(), after).format_line(max_length=40)
    assert text == "2x9 colour 9 appeared at (54,9); 8 more in (6,9)..(49,16)"


def test_difference_accepts_nested_lists():
    assert str(compute_frame_difference([[0, 0]], [[0, 0]])) == "no change"
    assert not compute_frame_difference([[0, 0]], [[0, 0]])


@pytest.mark.parametrize(
    ("after", "message"),
    [([[0]], "shape"), ([0, 0], "2-D"), ([[0, 16]], "0 to 15"), ([[0.5, 0]], "integers")],
)
def test_difference_rejects_invalid_frames(after, message):
    with pytest.raises(ValueError, match=message):
        compute_frame_difference([[0, 0]], after)


def test_unrelated_noise_is_reproduced_without_motions():
    before, after = np.random.default_rng(0).integers(0, 16, (2, 64, 64))
    difference = compute_frame_difference(before, after)
    assert not any(isinstance(item, Move | Rotation | Scroll) for item in difference.operations)
    assert np.array_equal(difference.apply_operations(before), after)
