"""The tile model with no agent around it: perception, explanation, induction and prediction."""

import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tile_worlds import Chains, Gravity, Holes, Kicking, Momentum, PressurePlate
from tiny_worlds import Coins, Ice, Mirrored, Pushing, Switches, TinyGame, Traps

from explorer.models.tiles.config import GridConfig, InductionConfig, MatchingConfig
from explorer.models.tiles.explanation import Layer, StepExplainer
from explorer.models.tiles.features import Feature, Quantity
from explorer.models.tiles.grid_estimation import estimate_grid
from explorer.models.tiles.induction import RuleInducer
from explorer.models.tiles.layout import LayoutEstimator
from explorer.models.tiles.model import TileModel
from explorer.models.tiles.state import StateBatch, TileState
from explorer.transitions import Transition, TransitionKind
from frame_processor.percept import Percept
from game.types import CLICK, DOWN, LEFT, RESET, RIGHT, UP, Action

SYMBOLS = "#.P$xo"
TILES = np.random.default_rng(0).integers(0, 4, (len(SYMBOLS), 5, 5)).astype(np.uint8)
TILES += 2 * np.arange(len(SYMBOLS), dtype=np.uint8)[:, None, None]
TILES[SYMBOLS.index("o")] = TILES[SYMBOLS.index("$")]


def make_percept(frame):
    return Percept(frame, np.zeros(frame.shape, bool))


def draw_board(picture, scale=1):
    """Return the frame of rows separated by spaces. "o" is a box that hides a target."""
    cells = np.array([[SYMBOLS.index(symbol) for symbol in row] for row in picture.split()])
    board = np.block([[TILES[cell] for cell in row] for row in cells])
    board = board.repeat(scale, 0).repeat(scale, 1)
    frame = np.full((64, 64), 15, np.uint8)
    frame[2 : 2 + board.shape[0], 3 : 3 + board.shape[1]] = board
    return frame


def train_on_pictures(first, *steps):
    """Return a model trained on alternating action ids and pictures."""
    model, percept = TileModel(), make_percept(draw_board(first))
    model.start_level(percept)
    for key, picture in zip(steps[::2], steps[1::2], strict=True):
        model.update(Transition(percept, Action(key), percept := make_percept(draw_board(picture))))
    return model


def predicts_picture(model, before, key, after, scale=1):
    prediction = model.predict(make_percept(draw_board(before, scale)), Action(key))
    return np.array_equal(prediction.frame, draw_board(after, scale))


def play_randomly(mechanic, seed, count):
    """Return the first percept and the transitions of random keys in one unwinnable level."""
    game, rng = TinyGame(mechanic, seed, levels=1), random.Random(seed)
    game.levels[0].is_won = lambda state: False
    percept = initial = make_percept(game.start().frame)
    transitions = []
    for _ in range(count):
        action = Action(rng.choice([UP, DOWN, LEFT, RIGHT]))
        before, percept = percept, make_percept(game.step(action).frame)
        transitions.append(Transition(before, action, percept))
    return initial, transitions


@settings(max_examples=15)
@given(st.integers(4, 9), st.integers(0, 8), st.integers(0, 8), st.integers(0, 99))
def test_estimate_grid_recovers_size_and_offset(size, x, y, seed):
    rng = np.random.default_rng(seed)
    tiles, cells = rng.integers(0, 16, (3, size, size)), rng.integers(0, 3, (6, 6))
    frame = np.zeros((64, 64), np.uint8)
    frame[y : y + 6 * size, x : x + 6 * size] = np.block([[tiles[c] for c in row] for row in cells])
    assert estimate_grid([frame], GridConfig(), dict.fromkeys(range(3, 13), 1.0)) == (
        size,
        x % size,
        y % size,
    )


def test_model_generalises_one_move_to_all_directions():
    model = train_on_pictures(
        "..... ..... ..P.. ..... .....", RIGHT, "..... ..... ...P. ..... ....."
    )
    assert predicts_picture(
        model, "..... ..... ...P. ..... .....", UP, "..... ...P. ..... ..... ....."
    )


def test_model_transfers_an_obstacle_from_the_avatar_to_a_pushed_object():
    model = train_on_pictures(
        "....... #.P.$.# .......",
        *(LEFT, "....... #P..$.# ......."),
        *(LEFT, "....... #P..$.# ......."),
        *(RIGHT, "....... #.P.$.# ......."),
        *(RIGHT, "....... #..P$.# ......."),
        *(RIGHT, "....... #...P$# ......."),
    )
    assert predicts_picture(model, "....... #...P$# .......", RIGHT, "....... #...P$# .......")


def test_model_remembers_a_background_that_an_opaque_object_covers():
    model = train_on_pictures(
        "...... .P.x.. ......", RIGHT, "...... ..Px.. ......", RIGHT, "...... ...P.. ......"
    )
    assert predicts_picture(model, "...... ...P.. ......", RIGHT, "...... ...xP. ......")


def test_model_carries_rules_to_a_level_at_another_scale():
    model = train_on_pictures("..... .P..x .....", RIGHT, "..... ..P.x .....")
    before = make_percept(draw_board("..... ..P.x ....."))
    model.update(Transition(before, Action(UP), before, TransitionKind.LEVEL_WON))
    model.start_level(make_percept(draw_board(".#... ..P.. x...#", scale=2)))
    assert predicts_picture(model, ".#... ..P.. x...#", DOWN, ".#... ..... x.P.#", scale=2)


def test_model_tracks_an_avatar_that_passes_beneath_a_tile():
    model = train_on_pictures(
        "...... .P.x.. ......",
        *(RIGHT, "...... ..Px.. ......"),
        *(RIGHT, "...... ...x.. ......"),
    )
    assert predicts_picture(model, "...... ...x.. ......", UP, "...P.. ...x.. ......")
    assert predicts_picture(model, "...... ..Px.. ......", RIGHT, "...... ...x.. ......")


def draw_dot(position, size, display_length=0):
    frame = np.zeros((64, 64), np.uint8)
    frame[3 * size : 4 * size, position * size : (position + 1) * size] = 9
    frame[63, :display_length] = 3
    return make_percept(frame)


@pytest.mark.parametrize("size", [2, 7, 14])
def test_layout_takes_the_tile_size_from_the_distance_moved(size):
    layout = LayoutEstimator(draw_dot(0, size), GridConfig(), None)
    for position in (1, 2):
        layout.add_frame(draw_dot(position, size), is_step=True)
    assert layout.grid == (size, 0, 0)


def test_layout_masks_a_display_at_the_border_but_not_an_object_that_moves_there():
    layout = LayoutEstimator(draw_dot(0, 4), GridConfig(), None)
    for position in range(1, 5):
        layout.add_frame(draw_dot(position, 4, display_length=2 * position), is_step=True)
    assert np.flatnonzero(layout.mask.any(axis=1)).tolist() == [63]
    along_border = [np.roll(draw_dot(position, 4).frame, -12, 0) for position in range(5)]
    layout = LayoutEstimator(make_percept(along_border[0]), GridConfig(), None)
    for frame in along_border[1:]:
        layout.add_frame(make_percept(frame), is_step=True)
    assert not layout.mask.any()


def test_model_applies_a_rule_to_a_rotation_that_it_has_never_seen_move():
    """Arrows fly the way that they point, and two directions have been seen."""
    arrow = np.full((5, 5), 9, np.uint8)
    arrow[0, 2] = arrow[1, 1:4] = 14

    def draw_arrows(*arrows):
        frame = np.zeros((64, 64), np.uint8)
        frame[:5, :5] = frame[55:60, 55:60] = 5
        for turns, row, column in arrows:
            frame[5 * row : 5 * row + 5, 5 * column : 5 * column + 5] = np.rot90(arrow, -turns)
        return make_percept(frame)

    frames = [draw_arrows((0, 9 - step, 2), (1, 10, 3 + step)) for step in range(6)]
    model = TileModel()
    model.start_level(frames[0])
    for key, (before, after) in zip([UP, LEFT, DOWN, RIGHT, UP], pairwise(frames), strict=True):
        model.update(Transition(before, Action(key), after))
    frames = [draw_arrows((0, 9 - step, 2), (2, 2 + step, 8)) for step in range(3)]
    model.start_level(frames[0])
    model.update(Transition(frames[0], Action(LEFT), frames[1]))
    assert model.predict(frames[1], Action(UP)).is_exact(frames[2])
    rules = [rule for rules in model.rule_set.rules.values() for rule in rules]
    assert [rule.list_features() for rule in rules] == [[Feature(Quantity.FACING)]]


def test_model_does_not_predict_clicks():
    model = train_on_pictures("..... .P... .....", RIGHT, "..... ..P.. .....")
    assert model.predict(make_percept(draw_board("..... ..P.. .....")), Action(CLICK)) is None


@pytest.mark.parametrize("kind", [TransitionKind.GAP, TransitionKind.TIMEOUT, TransitionKind.RESET])
def test_model_learns_nothing_from_a_transition_that_the_action_did_not_cause(kind):
    model = train_on_pictures("..... .P... .....")
    before, after = (
        make_percept(draw_board(p)) for p in ("..... .P... .....", "..... ..P.. .....")
    )
    model.update(
        Transition(before, Action(RESET if kind is TransitionKind.RESET else RIGHT), after, kind)
    )
    assert model.rule_set.rules == {}


def test_model_becomes_unusable_on_noise_and_recovers_in_the_next_level():
    rng, model = np.random.default_rng(0), TileModel()
    frames = [make_percept(rng.integers(0, 16, (64, 64), dtype=np.uint8)) for _ in range(30)]
    model.start_level(frames[0])
    for before, after in pairwise(frames):
        model.update(Transition(before, Action(UP), after))
    assert not model.is_usable and model.predict(frames[-1], Action(UP)) is None
    model.start_level(make_percept(draw_board("..... .P... .....")))
    assert model.is_usable


WORLDS = [
    Pushing,
    Ice,
    Coins,
    Switches,
    Traps,
    Mirrored,
    Gravity,
    Chains,
    PressurePlate,
    Holes,
    Kicking,
]


@pytest.mark.parametrize("mechanic", WORLDS)
def test_predict_reproduces_each_transition_after_training_on_it(mechanic):
    initial, transitions = play_randomly(mechanic, seed=3, count=60)
    model = TileModel()
    model.start_level(initial)
    for transition in transitions:
        model.update(transition)
        prediction = model.predict(transition.before, transition.action)
        assert np.array_equal(prediction.frame, transition.after.frame)


@settings(max_examples=12)
@given(st.sampled_from([*WORLDS, Momentum]), st.integers(0, 999))
def test_rules_reproduce_their_training_data_or_count_a_conflict(mechanic, seed):
    initial, transitions = play_randomly(mechanic, seed, count=40)
    model = TileModel()
    model.start_level(initial)
    model.update_all(transitions)
    level, wrong = model.level, set()
    for before, step, after in zip(level.states, level.steps[1:], level.states[1:], strict=False):
        states, keys = StateBatch.from_states([before]), np.array([step.key])
        predicted, [is_terminal] = model.rule_set.simulate_step(states, keys)
        is_exact = is_terminal or predicted.get_state(0).to_bytes() == after.to_bytes()
        if is_terminal != step.is_terminal or not is_exact:
            wrong.add((before.to_bytes(), before.memory, step.key))
    assert len(wrong) == model.conflict_count


@pytest.mark.parametrize("mechanic", [Pushing, Ice, Coins])
def test_replay_predicts_the_log_as_live_updates_do(mechanic):
    initial, transitions = play_randomly(mechanic, seed=1, count=60)
    live, replayed = TileModel(), TileModel()
    for model in (live, replayed):
        model.start_level(initial)
    for transition in transitions:
        live.update(transition)
    replayed.update_all(transitions)
    assert [s.to_bytes() for s in live.level.states] == [
        s.to_bytes() for s in replayed.level.states
    ]
    for transition in transitions:
        frames = [m.predict(transition.before, transition.action).frame for m in (live, replayed)]
        assert np.array_equal(*frames)


def test_model_adds_hidden_state_only_where_the_frame_does_not_explain_an_outcome():
    memory_bits = []
    for mechanic in (Pushing, Momentum):
        initial, transitions = play_randomly(mechanic, seed=0, count=80)
        model = TileModel()
        model.start_level(initial)
        model.update_all(transitions)
        memory_bits.append(model.memory_bits)
    assert memory_bits[0] == 0 < memory_bits[1]


BOARDS = st.lists(st.sampled_from([0, 0, 0, 1, 2]), min_size=20, max_size=20).map(
    lambda cells: TileState(np.ones((4, 5), np.uint8), np.array(cells, np.uint8).reshape(4, 5))
)


@given(BOARDS, BOARDS, st.integers(0, 4))
def test_explanation_moves_only_objects_and_ends_in_the_observed_state(before, after, key):
    families = np.arange(256).astype(np.uint8)
    explainer = StepExplainer(families, np.ones(256, bool), MatchingConfig())
    example = explainer.explain_step(before, key, after, before)
    assert np.array_equal(example.final[Layer.NEW_FOREGROUND], after.foreground)
    for snapshot in example.rounds:
        assert snapshot[Layer.FOREGROUND][snapshot[Layer.MOTION] != 0].all()


def test_explanation_moves_each_object_of_a_row_by_one_cell():
    before, after = (
        TileState(np.ones((1, 5), np.uint8), np.array([row], np.uint8))
        for row in ([1, 2, 2, 2, 0], [0, 1, 2, 2, 2])
    )
    explainer = StepExplainer(np.arange(256).astype(np.uint8), np.ones(256, bool), MatchingConfig())
    first, last = explainer.explain_step(before, 1, after, before).rounds
    assert first[Layer.MOTION].tolist() == [[2, 2, 2, 2, 0]] and not last[Layer.MOTION].any()


@settings(max_examples=25)
@given(st.integers(0, 999), st.booleans())
def test_induction_recovers_a_hidden_rule_with_an_exception(seed, has_exception):
    values = np.random.default_rng(seed).integers(0, 3, (6, 1, 900)).astype(np.uint8)
    labels = (values[0, 0] == 1) & ~((values[2, 0] == 0) & (values[3, 0] == 2) & has_exception)
    features = [Feature(Quantity.BACKGROUND, parameter=index) for index in range(len(values))]
    inducer = RuleInducer(features, [2.0] * 6, values[..., :500], InductionConfig())

    def test_literals(literals):
        return np.all([values[f.parameter, 0] == value for f, value in literals], axis=0)

    predicted = np.zeros_like(labels)
    for conditions, exceptions in inducer.induce_rules(labels[:500]):
        predicted |= test_literals(conditions) & ~np.any(
            list(map(test_literals, exceptions)), axis=0
        )
    assert np.array_equal(predicted, labels)
