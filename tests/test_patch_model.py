import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from arc_explorer import AgentConfig, HeuristicAgent, apply_overrides
from explorer.models.patches.model import PatchModel
from explorer.transitions import Transition
from frame_processor.percept import Percept
from game.types import CLICK, RESET, UNDO, Action, Observation, State

NO_MASK = np.zeros((64, 64), dtype=bool)
RIGHT = Action(4)


def make_frame(*boxes):
    """Draw each (x, y, width, height, colour) on colour 0."""
    frame = np.zeros((64, 64), dtype=np.uint8)
    for x, y, width, height, colour in boxes:
        frame[y : y + height, x : x + width] = colour
    return frame


def train_model(*steps):
    model = PatchModel()
    for before, action, after in steps:
        model.update(Transition(Percept(before, NO_MASK), action, Percept(after, NO_MASK)))
    return model


def predict_frame(model, frame, action):
    return model.predict(Percept(frame, NO_MASK), action).frame


def draw_tank(level):
    """Return two buttons, and a tank that is filled to ``level``."""
    buttons = (2, 2, 3, 3, 9), (8, 2, 3, 3, 9)
    return make_frame(
        *buttons, (29, 10, 12, 42, 5), (30, 10, 10, 40, 0), (30, 50 - level, 10, level, 3)
    )


def draw_tiles(*colours):
    return make_frame(*((4 + 10 * index, 20, 5, 5, c) for index, c in enumerate(colours)))


def test_key_rule_applies_at_another_position_unless_its_pixels_differ():
    model = train_model((make_frame((5, 5, 3, 3, 1)), RIGHT, make_frame((8, 5, 3, 3, 1))))
    moved = predict_frame(model, make_frame((30, 41, 3, 3, 1)), RIGHT)
    assert_array_equal(moved, make_frame((33, 41, 3, 3, 1)))
    blocked = make_frame((30, 41, 3, 3, 1), (33, 41, 3, 3, 2))
    assert_array_equal(predict_frame(model, blocked, RIGHT), blocked)


def test_click_rule_is_relative_to_the_clicked_segment():
    model = train_model((draw_tiles(1, 1, 1), Action(CLICK, 4, 20), draw_tiles(2, 1, 1)))
    predicted = predict_frame(model, draw_tiles(2, 1, 1), Action(CLICK, 27, 23))
    assert_array_equal(predicted, draw_tiles(2, 1, 2))


def test_remote_button_resizes_again_and_other_button_does_not():
    button = Action(CLICK, 3, 3)
    model = train_model((draw_tank(4), button, draw_tank(6)), (draw_tank(6), button, draw_tank(8)))
    assert_array_equal(predict_frame(model, draw_tank(20), button), draw_tank(22))
    assert_array_equal(predict_frame(model, draw_tank(20), Action(CLICK, 9, 3)), draw_tank(20))


def test_rule_gains_a_condition_on_a_distant_pixel():
    def draw_state(x, lamp_colour):
        return make_frame((x, 40, 3, 3, 1), (60, 2, 2, 2, lamp_colour))

    model = train_model(
        (draw_state(5, 4), RIGHT, draw_state(8, 4)), (draw_state(5, 6), RIGHT, draw_state(5, 6))
    )
    assert_array_equal(predict_frame(model, draw_state(20, 4), RIGHT), draw_state(23, 4))
    assert_array_equal(predict_frame(model, draw_state(20, 6), RIGHT), draw_state(20, 6))


def test_rule_transfers_to_a_colour_that_an_object_was_recoloured_with():
    model = train_model(
        (make_frame((5, 5, 3, 3, 1)), RIGHT, make_frame((8, 5, 3, 3, 1))),
        (make_frame((8, 5, 3, 3, 1)), Action(5), make_frame((8, 5, 3, 3, 2))),
    )
    predicted = predict_frame(model, make_frame((8, 5, 3, 3, 2)), RIGHT)
    assert_array_equal(predicted, make_frame((11, 5, 3, 3, 2)))


def test_reset_undo_and_small_frames_have_no_prediction():
    model, state = PatchModel(), Percept(make_frame(), NO_MASK)
    assert model.predict(state, Action(RESET)) is model.predict(state, Action(UNDO)) is None
    assert model.predict(Percept(make_frame()[:8, :8], NO_MASK[:8, :8]), RIGHT) is None


BOXES = st.tuples(*[st.integers(0, 63)] * 2, *[st.integers(1, 12)] * 2, st.integers(0, 15))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(BOXES, max_size=6),
    BOXES,
    st.one_of(st.just(RIGHT), st.builds(Action, st.just(CLICK), *[st.integers(0, 63)] * 2)),
)
def test_model_reproduces_a_transition_that_it_trained_on(boxes, added, action):
    before, after = make_frame(*boxes), make_frame(*boxes, added)
    model = train_model(*[(before, action, after)] * 3)
    assert_array_equal(predict_frame(model, before, action), after)


def test_agent_predicts_resizing_only_with_the_patch_model():
    def predict_last_level(config):
        agent, button = HeuristicAgent(config=config), Action(CLICK, 3, 3)
        for level in range(4, 21, 2):
            observation = Observation((draw_tank(level),), State.NOT_FINISHED, 0, 1, (CLICK,))
            agent.update(observation)
            predicted = agent.predict_frame(button)
            agent.observe(observation, button)
        return predicted

    assert_array_equal(predict_last_level(AgentConfig()), draw_tank(22))
    ablated = apply_overrides(AgentConfig(), {"components.patch_model": False})
    assert not np.array_equal(predict_last_level(ablated), draw_tank(22))
