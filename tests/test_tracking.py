"""Bitboards, motion detection and object tracking."""

from copy import deepcopy

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import compose_frame, make_block, parse_pixels

from frame_processor.bitboards import (
    frame_to_layers,
    get_outline,
    make_box,
    mask_to_bitboard,
)
from frame_processor.motion import fill_holes, find_moving_figures
from frame_processor.sprites import GameObject, SpriteRegistry, points_to_bitboard
from frame_processor.tracking import ObjectTracker
from frame_processor.tracking_config import TrackingConfig

ARROW = parse_pixels("999 994 999")
CONFIG = TrackingConfig()


def make_tracker(pixels, config=CONFIG):
    registry, sample = SpriteRegistry(), compose_frame((0, 0, pixels))
    tracker = ObjectTracker(registry, config)
    item = registry.extract_object(frame_to_layers(sample), mask_to_bitboard(sample > 0))
    tracker.register_sprite(item.sprite)
    return tracker


def track_sprite(frames, pixels, *, background=None, expected_positions=None, may_select=False):
    """Return the objects in the second of ``frames``, given the ``pixels`` of their sprite."""
    tracker = make_tracker(pixels)
    before, after = map(frame_to_layers, frames)
    objects = expected = tracker.detect_objects(before)
    if expected_positions:
        expected = tuple(GameObject(objects[0].sprite, x, y) for x, y in expected_positions)
    background = frame_to_layers(compose_frame() if background is None else background)
    return tracker.track_objects(objects, expected, background, before, after, 4, may_select)


def find_motions(before, after):
    """Return (pixels, displacement) per moving figure."""
    figures = find_moving_figures(frame_to_layers(before), frame_to_layers(after))
    return [(points_to_bitboard(figure.colours), figure.displacement) for figure in figures]


def test_tracker_keeps_identities_of_adjacent_equal_objects():
    frames = [compose_frame((x, 8, make_block(8, 4, 10))) for x in (8, 12)]
    objects = track_sprite(frames, make_block(4, 4, 10))
    assert [item.position for item in objects] == [(12, 8), (16, 8)]


def test_tracker_resolves_a_crossing_by_expected_positions():
    frames = [
        compose_frame((8, 8, make_block(4, 4, 10)), (20, 8, make_block(4, 4, 10))),
        compose_frame((12, 8, make_block(8, 4, 10))),
    ]
    objects = track_sprite(frames, make_block(4, 4, 10), expected_positions=[(16, 8), (12, 8)])
    assert [item.position for item in objects] == [(16, 8), (12, 8)]


def test_tracker_follows_an_object_that_rotates_while_moving():
    after = compose_frame((8, 12, np.rot90(ARROW, -1)))
    (item,) = track_sprite([compose_frame((8, 8, ARROW)), after], ARROW)
    assert item.position == (8, 12)
    assert item.sprite.match_pixels(frame_to_layers(after), 8, 12).bit_count() == 9


def test_tracker_keeps_the_identity_of_a_recoloured_object():
    frames = [compose_frame((8, 8, make_block(4, 4, colour))) for colour in (9, 11)]
    (item,) = track_sprite(frames, make_block(4, 4, 9), may_select=True)
    assert (item.sprite.signature, item.position) == ((11,), (8, 8))


def test_tracker_follows_a_jump_from_a_pattern_that_changes():
    pad, player = parse_pixels("67 76"), make_block(2, 2, 9)
    frames = [compose_frame((8, 8, player)), compose_frame((8, 8, pad[::-1]), (30, 30, player))]
    (item,) = track_sprite(frames, player, background=compose_frame((8, 8, pad)), may_select=True)
    assert (item.sprite.signature, item.position) == ((9,), (30, 30))


def test_tracker_distinguishes_occlusion_from_disappearance():
    occluder, player = (12, 8, make_block(4, 4, 14)), (8, 8, make_block(4, 4, 9))
    frames = [compose_frame(player, occluder), compose_frame(occluder)]
    (occluded,) = track_sprite(frames, player[2], background=compose_frame(occluder))
    assert occluded.position == (12, 8)
    assert track_sprite([compose_frame(player), compose_frame()], player[2]) == (None,)


def test_tracker_ignores_a_sprite_with_more_than_max_objects_matches():
    image = frame_to_layers(compose_frame(*((x, 8, ARROW) for x in (8, 16, 24))))
    assert len(make_tracker(ARROW).detect_objects(image)) == 3
    assert make_tracker(ARROW, TrackingConfig(max_objects=2)).detect_objects(image) == ()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(-20, 20), st.integers(-20, 20))
def test_tracker_recovers_any_translation(dx, dy):
    frames = [compose_frame((30, 30, ARROW)), compose_frame((30 + dx, 30 + dy, ARROW))]
    assert [item.position for item in track_sprite(frames, ARROW)] == [(30 + dx, 30 + dy)]


def test_tracker_follows_a_long_jump_behind_a_background_figure():
    occluder = (37, 10, make_block(4, 4, 14))
    frames = [compose_frame((x, 8, make_block(8, 8, 9)), occluder) for x in (8, 35)]
    (item,) = track_sprite(frames, make_block(8, 8, 9), background=compose_frame(occluder))
    assert (item.sprite.area, item.position) == (64, (35, 8))


def test_find_moving_figures_merges_segments_that_move_together():
    figure = parse_pixels("cccc cccc 9999 9999")
    before, after = compose_frame((8, 8, figure)), compose_frame((8, 13, figure))
    assert find_motions(before, after) == [(mask_to_bitboard(before > 0), (0, 5))]


def test_find_moving_figures_joins_the_parts_of_an_occluded_figure():
    occluder = (20, 4, make_block(3, 30, 14))
    before, after = (compose_frame((8, y, make_block(24, 3, 9)), occluder) for y in (8, 11))
    assert find_motions(before, after) == [(mask_to_bitboard(before == 9), (0, 3))]


def test_fill_holes_adds_the_interior_of_an_outline():
    interior = make_box(10, 10, 5, 3)
    assert fill_holes(get_outline(interior)) == interior | get_outline(interior)


def test_equal_objects_are_one_instance_also_in_a_copy():
    sprite = SpriteRegistry().build_object({(0, 0): 3, (1, 0): 4}).sprite
    item = GameObject(sprite, 63, 2)
    assert GameObject(sprite, 63, 2) is item
    assert GameObject(sprite, 62, 2) != item
    assert item.footprint == points_to_bitboard([(63, 2)])
    copy = deepcopy(item)
    assert GameObject(copy.sprite, 63, 2) is copy
