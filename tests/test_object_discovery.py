"""Object discovery under occlusion."""

import numpy as np
from model_harness import DOWN, LEFT, RIGHT, ModelHarness, make_frame
from numpy.testing import assert_array_equal
from pictures import compose_frame, make_block, parse_pixels

from game.types import INTERACT


def draw_cross(x, y, *occluders):
    """Return a frame with a diagonal cross of 21 pixels at (x, y), behind ``occluders``."""
    frame = compose_frame(colour=5)
    for offset in range(11):
        for column in (x + offset, x + 10 - offset):
            if column < 64:
                frame[y + offset, column] = 9
    for left, top, pixels in occluders:
        frame[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
    return frame


def list_initial_objects(harness):
    objects = harness.level_model.dynamics.initial_state.objects
    return [(item.x, item.y, item.sprite.area) for item in objects]


def test_object_model_completes_an_occluded_sprite_over_several_moves():
    occluder = (28, 10, make_block(6, 16, 14))
    harness = ModelHarness(draw_cross(20, 10, occluder))
    for y in (13, 16, 19, 22, 25, 28, 31):
        harness.train_transition(DOWN, draw_cross(20, y, occluder))
    assert list_initial_objects(harness) == [(20, 10, 21)]
    assert_array_equal(harness.predict_frame(DOWN), draw_cross(20, 34, occluder))


def test_object_model_completes_a_sprite_that_the_frame_edge_cuts():
    harness = ModelHarness(draw_cross(57, 10))
    for x in (54, 51, 48):
        harness.train_transition(LEFT, draw_cross(x, 10))
    assert list_initial_objects(harness) == [(57, 10, 21)]
    assert_array_equal(harness.predict_frame(LEFT), draw_cross(45, 10))


def test_object_model_splits_objects_that_first_moved_together():
    harness = ModelHarness(make_frame("99c... 99c..."))
    harness.train_keys((RIGHT, ".99c.. .99c.."), (LEFT, "99.c.. 99.c.."))
    player = harness.level_model.episode.state.objects[0]
    assert player.footprint.bit_count() == np.count_nonzero(harness.frame == 9)
    assert player.sprite.signature == (9,)


def test_object_model_ignores_a_static_area_that_resembles_another():
    def draw_walls(gate_y):
        walls = [(8, y, make_block(12, 20, 3)) for y in (4, 36)]
        return compose_frame(*walls, (8, gate_y, make_block(4, 4, 15)), colour=5)

    harness = ModelHarness(draw_walls(44))
    harness.train_transition(DOWN, draw_walls(12))
    assert all(area <= 16 for _, _, area in list_initial_objects(harness))


def test_object_model_ignores_a_permutation_by_the_interact_key():
    frames = [compose_frame((8, 8, parse_pixels(row, 3))) for row in ("1.2.3", "3.1.2")]
    harness = ModelHarness(frames[0])
    harness.train_transition(INTERACT, frames[1])
    assert harness.level_model.episode.state.objects == ()
