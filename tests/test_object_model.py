"""The object model, trained and queried with no agent."""

import random
from dataclasses import replace

import numpy as np
import pytest
from model_harness import LEFT, RIGHT, UP, ModelHarness, make_frame, make_percept
from numpy.testing import assert_array_equal
from object_model_adapter import ObjectModel
from pictures import compose_frame, make_block
from tiny_worlds import MECHANICS, Coins, Hazards, Keys, Maze, Pushing, Switches, TinyGame

from explorer.models.objects.autonomous import AutonomousObjects
from explorer.models.objects.config import ObjectModelConfig, RetryConfig
from explorer.models.objects.facts import DEATH, SLIDE
from explorer.models.objects.retry import RetryPolicy
from explorer.models.objects.rule_text import format_rules
from explorer.models.objects.state import ModelAction
from explorer.transitions import TransitionKind
from frame_processor.percept import Percept
from frame_processor.sprites import GameObject
from game.types import CLICK, RESET, UNDO, Action, State

NO_RETRIES = ObjectModelConfig(retry=RetryConfig(trial_retries=0))


def train_on_random_walk(mechanic, action_count):
    """Return a harness trained in one level of ``mechanic``, and the steps that it observed."""
    game, rng, steps = TinyGame(mechanic, 0), random.Random(0), []
    game.levels[0].is_won = lambda state: False
    harness = ModelHarness(game.start().frame, NO_RETRIES)
    for _ in range(action_count):
        before, action = harness.frame, Action(rng.randint(1, 4))
        observation = game.step(action)
        if observation.state is State.GAME_OVER:
            harness.train_transition(action, observation.frame, TransitionKind.DEATH)
            harness.train_transition(RESET, game.start().frame, TransitionKind.RESET)
            steps.append((before, action, None))
        else:
            harness.train_transition(action, observation.frame)
            steps.append((before, action, observation.frame))
    return harness, steps


def render_observed_outcomes(model):
    visible = model.view.visible_pixels
    return {
        (state.render(visible), action): (outcome.state.render(visible), outcome.termination)
        for (state, action), outcome in model.predictor.observed.items()
    }


@pytest.mark.parametrize("mechanic", MECHANICS)
def test_predict_reproduces_each_trained_transition(mechanic):
    harness, steps = train_on_random_walk(mechanic, 80)
    model = harness.level_model
    states = {
        state.render(model.view.visible_pixels): state for state, _ in model.predictor.observed
    }
    for before, action, after in steps:
        state = states[model.view.convert_frame(before)]
        outcome = model.predictor.predict(state, model.actions.encode_action(state, action))
        assert (outcome.termination is DEATH) == (after is None)
        if after is not None:
            assert outcome.state.render(model.view.visible_pixels) == model.view.convert_frame(
                after
            )


@pytest.mark.parametrize("mechanic", [Maze, Hazards, Coins, Keys, Switches, Pushing])
def test_rules_alone_reproduce_each_trained_transition(mechanic):
    model = train_on_random_walk(mechanic, 120)[0].level_model
    assert len(model.predictor.observed) > 10
    for (state, action), observed in model.predictor.observed.items():
        predicted = model.dynamics.predict(state, action)
        assert (predicted.state, predicted.termination) == (observed.state, observed.termination)


@pytest.mark.parametrize("mechanic", [Maze, Hazards])
def test_object_model_predicts_frames_and_deaths(mechanic):
    harness, steps = train_on_random_walk(mechanic, 120)
    assert any(after is None for _, _, after in steps) == (mechanic is Hazards)
    for before, action, after in steps:
        prediction = harness.model.predict(make_percept(before), action)
        assert prediction.is_death == (after is None)
        if after is not None:
            assert_array_equal(prediction.frame, after)
    assert harness.model.accuracy > 0.8


@pytest.mark.parametrize("mechanic", MECHANICS)
def test_replay_equals_live_updates(mechanic):
    model = train_on_random_walk(mechanic, 80)[0].level_model
    live_outcomes, live_rules = render_observed_outcomes(model), format_rules(model.dynamics, 99)
    live_episode, replay_count = model.episode, model.replay_count
    model.replay_log()
    assert model.replay_count == replay_count + 1
    assert render_observed_outcomes(model) == live_outcomes
    assert format_rules(model.dynamics, 99) == live_rules
    assert model.episode.state.objects == live_episode.state.objects
    assert model.episode.visited == live_episode.visited


def test_replay_stops_at_its_cost_limit_in_the_current_state():
    model = train_on_random_walk(next(iter(MECHANICS)), 80)[0].level_model
    live_episode, live_outcome_count = model.episode, len(model.predictor.observed)
    model.knowledge.config = replace(model.knowledge.config, max_replay_cost=-1)
    model.replay_log()
    assert len(model.predictor.observed) < live_outcome_count
    assert model.episode.image == live_episode.image
    assert set(model.episode.state.objects) == set(live_episode.state.objects)


def test_object_model_generalises_motion_and_walls_to_unseen_states():
    harness = ModelHarness(make_frame("9.3... ......"))
    harness.train_keys((RIGHT, ".93... ......"))
    for _ in range(2):
        harness.train_keys((RIGHT, ".93... ......"))
    harness.train_keys((LEFT, "9.3... ......"))
    assert_array_equal(harness.predict_frame(RIGHT, "..3... ...9.."), make_frame("..3... ....9."))
    rules = format_rules(harness.level_model.dynamics, 8)
    assert "intended_motion: step right if key 4" in rules
    assert "collision_response: blocked if ahead 3" in rules


def test_object_model_transfers_rules_and_sprites_to_the_next_level():
    harness = ModelHarness(make_frame("9... ...."))
    harness.train_keys((RIGHT, ".9.. ...."))
    harness.start_level(make_frame("..... ..9.. ....."))
    assert_array_equal(harness.predict_frame(RIGHT), make_frame("..... ...9. ....."))


def test_start_level_with_the_same_frame_discards_the_level():
    harness = ModelHarness(make_frame("9... ...."))
    harness.train_keys((RIGHT, ".9.. ...."))
    harness.start_level(make_frame("9... ...."))
    assert_array_equal(harness.predict_frame(RIGHT), make_frame("9... ...."))


def test_object_model_learns_a_toggling_region():
    frames = [
        compose_frame((8, 8, make_block(4, 4, 3)), (40, 40, make_block(6, 3, colour)))
        for colour in (1, 2)
    ]
    harness, click = ModelHarness(frames[0], available_actions=(CLICK,)), Action(CLICK, 9, 9)
    for index in (1, 0):
        harness.train_transition(click, frames[index])
    harness.train_transition(Action(CLICK, 25, 25), frames[0])
    assert len(harness.level_model.dynamics.dynamic_regions.regions) == 1
    assert_array_equal(harness.model.predict(make_percept(frames[0]), click).frame, frames[1])
    prediction = harness.model.predict(make_percept(frames[1]), Action(CLICK, 25, 25))
    assert_array_equal(prediction.frame, frames[1])


def test_tile_click_model_generalises_to_unclicked_tiles():
    tiles = np.zeros((8, 8), dtype=np.uint8)

    def flip_tile(column, row):
        tiles[row, column] ^= 1
        return Action(CLICK, 8 * column + 4, 8 * row + 4), tiles.repeat(8, 0).repeat(8, 1)

    harness = ModelHarness(compose_frame(), available_actions=(CLICK,))
    for column, row in ((1, 1), (5, 2), (3, 6), (6, 5)):
        harness.train_transition(*flip_tile(column, row))
    click, expected = flip_tile(1, 4)
    assert_array_equal(harness.model.predict(make_percept(harness.frame), click).frame, expected)


def test_predict_returns_none_outside_the_models_scope():
    harness = ModelHarness(make_frame("9..."))
    assert harness.model.predict(make_percept(harness.frame), Action(UNDO)) is None
    small, model = (
        Percept(make_block(5, 5, 1), make_block(5, 5, 0) > 0),
        ObjectModel(ObjectModelConfig()),
    )
    model.start_level(small)
    assert model.predict(small, Action(UP)) is None


def test_retry_policy_stops_after_its_trials_fail():
    policy = RetryPolicy(RetryConfig(trial_count=1, trial_retries=2))
    assert [policy.record_failure("first", True) for _ in range(3)] == [True, True, False]
    assert not policy.record_failure("second", True)


def test_retry_policy_retries_any_step_after_a_retry_succeeds():
    policy = RetryPolicy(RetryConfig(other_retries=1))
    assert not policy.record_failure("wall", is_passable=False)
    assert policy.record_failure("floor", is_passable=True)
    policy.record_completion("floor", has_moved=True)
    assert [policy.record_failure("wall", False) for _ in range(2)] == [True, False]


def test_slide_limit_applies_to_each_object():
    def make_lanes(x):
        walls = [(40, 0, make_block(4, 64, 5))]
        return compose_frame(
            *walls, *((x, 8 + 12 * lane, make_block(4, 4, 9)) for lane in range(4))
        )

    harness = ModelHarness(make_lanes(4))
    harness.train_transition(LEFT, make_lanes(0))
    harness.train_transition(RIGHT, make_lanes(36))
    dynamics = harness.level_model.dynamics
    assert [rule.effect for rule in dynamics.rules.post_move_effect.rules] == [SLIDE]
    state = dynamics.initial_state
    state = state._replace(
        objects=tuple(GameObject(item.sprite, 0, item.y) for item in state.objects)
    )
    predicted = dynamics.predict(state, ModelAction(RIGHT)).state
    assert [item.x for item in predicted.objects] == [36] * 4


def test_autonomy_is_retracted_after_the_controls_reverse_once():
    def make_lanes(player_x, guard_x):
        return compose_frame(
            (4 * player_x, 8, make_block(4, 4, 9)), (4 * guard_x, 40, make_block(4, 4, 2))
        )

    harness, player_x, guard_x = ModelHarness(make_lanes(7, 0), NO_RETRIES), 7, 0
    autonomous = harness.level_model.knowledge.autonomous_objects.signatures

    def press_keys(keys, sign):
        nonlocal player_x, guard_x
        for key in keys:
            player_x, guard_x = player_x + sign * (1 if key == RIGHT else -1), guard_x + 1
            harness.train_transition(key, make_lanes(player_x, guard_x))

    press_keys([RIGHT, LEFT], sign=1)
    press_keys([LEFT], sign=-1)
    assert autonomous == {(9,), (2,)}
    press_keys([LEFT, *[LEFT, RIGHT] * 5, LEFT], sign=-1)
    assert autonomous == {(2,)}
    assert_array_equal(harness.predict_frame(RIGHT)[:32], make_lanes(player_x - 1, 0)[:32])


def test_autonomy_persists_for_an_object_that_oscillates_with_the_keys():
    autonomous = AutonomousObjects(min_key_changes=4)
    for key in (UP, LEFT):
        autonomous.record_step((2,), (0, 0), (1, 0), key)
    for _ in range(10):
        autonomous.record_step((2,), (0, 0), (-1, 0), LEFT)
        autonomous.record_step((2,), (0, 0), (1, 0), RIGHT)
        assert autonomous.signatures == {(2,)}


def test_retry_policy_retracts_its_belief_after_futile_retries():
    policy = RetryPolicy(RetryConfig(other_retries=1, max_futile_retries=3))
    policy.record_failure("floor", is_passable=True)
    policy.record_completion("floor", has_moved=True)
    first_retries = []
    for wall in range(5):
        first_retries.append(policy.record_failure(wall, is_passable=False))
        policy.record_failure(wall, is_passable=False)
    assert first_retries == [True, True, True, False, False]


def test_rejected_tile_click_model_is_used_again_in_the_next_level():
    def click_tiles(harness):
        frame = harness.frame.copy()
        for column, row in ((1, 1), (5, 2), (3, 6)):
            frame[8 * row : 8 * row + 8, 8 * column : 8 * column + 8] = 1
            harness.train_transition(Action(CLICK, 8 * column + 4, 8 * row + 4), frame.copy())
        return harness.level_model.dynamics.tile_clicks

    harness = ModelHarness(compose_frame(), available_actions=(CLICK,))
    harness.level_model.knowledge.tile_click_score = -1
    assert click_tiles(harness) is None
    harness.start_level(compose_frame(colour=2))
    assert click_tiles(harness) is not None


def test_each_retraction_of_autonomy_doubles_the_evidence_required():
    autonomous, step_counts = AutonomousObjects(min_key_changes=2), []
    steps = [((1, 0), RIGHT), *[((1, 0), RIGHT), ((-1, 0), LEFT)] * 9]
    for _ in range(3):
        for key in (UP, LEFT):
            autonomous.record_step((2,), (0, 0), (1, 0), key)
        changes = (autonomous.record_step((2,), (0, 0), *step) for step in steps)
        step_counts.append(next(count for count, changed in enumerate(changes, 1) if changed))
    assert step_counts == [4, 6, 10]
