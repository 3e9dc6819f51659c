"""Properties of whole components, on seeded games with level wins, deaths and clicks."""

import random
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from model_harness import ModelHarness
from test_rules import make_facts, make_learner
from tiny_worlds import (
    MECHANICS,
    Hazards,
    Mirrored,
    Pushing,
    Selection,
    TinyGame,
)

from agents import AgentConfig, HeuristicAgent, RandomAgent, apply_overrides, flatten_config
from arc_explorer import InvalidInputError, Recorder, Recording, compute_frame_difference
from arc_explorer.resume import replay_into_session
from arc_explorer.session import PlaySession
from explorer.models.objects.config import ObjectModelConfig, RetryConfig
from explorer.models.objects.facts import NO_EFFECT, Effect, EffectKind
from explorer.transitions import TransitionKind
from game.types import RESET, Action, State

SEEDS = st.integers(0, 9999)
DEFAULTS = flatten_config(AgentConfig())
NUMERIC_FIELDS = [name for name, value in DEFAULTS.items() if type(value) in (int, float)]


@settings(max_examples=15)
@given(st.sampled_from(MECHANICS), SEEDS)
def test_difference_reproduces_any_two_frames_of_a_game(mechanic, seed):
    game, agent = TinyGame(mechanic, seed, levels=2), RandomAgent(seed)
    observation, frames = game.start(), []
    while len(frames) < 30 and observation.state is not State.WIN:
        frames += observation.frames
        observation = game.step(agent.act(observation))
    rng = random.Random(seed)
    for before, after in (rng.sample(frames, 2) for _ in range(8)):
        difference = compute_frame_difference(before, after)
        assert np.array_equal(difference.apply_operations(before), after)
        assert bool(difference) != np.array_equal(before, after)


@settings(max_examples=15)
@given(st.sampled_from([mechanic for mechanic in MECHANICS if mechanic is not Mirrored]), SEEDS)
@example(Hazards, 504)  # has a conflict
def test_object_model_reproduces_its_training_data(mechanic, seed):
    """Where its rules disagree with an observed outcome, the observation must take priority.

    ``Mirrored`` is excluded: two adjacent objects that first move together can stay one sprite,
    and the model's states then cannot represent the frames.
    """
    game, rng, steps = TinyGame(mechanic, seed, levels=1), random.Random(seed), []
    game.levels[0].is_won = lambda state: False
    config = ObjectModelConfig(retry=RetryConfig(trial_retries=0))
    harness = ModelHarness(game.start().frame, config)
    for _ in range(60):
        before, action = harness.frame, Action(rng.randint(1, 4))
        observation = game.step(action)
        steps.append((before, action, observation))
        if observation.state is State.GAME_OVER:
            harness.train_transition(action, observation.frame, TransitionKind.DEATH)
            harness.train_transition(RESET, game.start().frame, TransitionKind.RESET)
        else:
            harness.train_transition(action, observation.frame)
    model = harness.level_model
    states = {model.render_frame(s, before).tobytes(): s for s, _ in model.predictor.observed}
    for before, action, observation in steps:
        prediction = model.predict_frame(states[before.tobytes()], before, action)
        assert prediction.is_death == (observation.state is State.GAME_OVER)
        assert prediction.is_death or np.array_equal(prediction.frame, observation.frame)
    conflict_count, conflicts = model.predictor.count_conflicts(), set()
    model.predictor.observed.clear()  # so that only the rules predict
    for before, action, observation in steps:
        frame, is_death = model.predict_frame(states[before.tobytes()], before, action)
        is_exact = is_death or np.array_equal(frame, observation.frame)
        if not is_exact or is_death != (observation.state is State.GAME_OVER):
            conflicts.add((before.tobytes(), action))
    assert len(conflicts) == conflict_count


EFFECTS = [NO_EFFECT, *(Effect(EffectKind.MOVE_BY, (dx, 0)) for dx in (1, 2, 3))]
FEATURES = st.tuples(st.integers(1, 5), *[st.integers(0, 3)] * 2)


@settings(max_examples=15)
@given(st.lists(st.tuples(FEATURES, st.sampled_from(EFFECTS)), min_size=60, max_size=120))
def test_long_decision_list_fits_the_latest_effect_of_every_example(examples):
    """Random effects need so many rules that revisions patch the list instead of inducing it."""
    learner, expected = make_learner(), {}
    for (key, ahead, signature), effect in examples:
        facts = make_facts(key=key, ahead=ahead, signature=signature)
        learner.add_example(facts, [effect])
        expected[facts] = effect
        assert {facts: learner.predict(facts) for facts in expected} == expected


def play_in_parts(path, mechanic, seed, action_limits):
    """Play up to each of ``action_limits`` with a new agent and game, resuming from ``path``."""
    for max_actions in action_limits:
        session = PlaySession(TinyGame(mechanic, seed), max_actions=max_actions)
        agent = HeuristicAgent(seed)
        if path.exists():
            agent = replay_into_session(session, Recording(path), agent, None)
            session.recorder = Recorder.reopen_recording(Recording(path))
        else:
            session.recorder = Recorder(path, "tiny")
            session.start()
        with session.recorder:
            result = session.get_result(session.run_agent(agent))
    steps = [(step.action, step.action.reason, step.action.notes) for step in Recording(path)]
    return replace(result, think_seconds=0, recording=None), steps


@pytest.mark.parametrize("mechanic", [Hazards, Pushing, Selection])
@settings(max_examples=2)
@given(seed=SEEDS, first_limit=st.integers(5, 30), second_limit=st.integers(31, 59))
def test_play_resumed_twice_equals_an_uninterrupted_one(mechanic, seed, first_limit, second_limit):
    with tempfile.TemporaryDirectory() as directory:
        expected = play_in_parts(Path(directory, "whole.gz"), mechanic, seed, [60])
        limits = [first_limit, second_limit, 60]
        assert play_in_parts(Path(directory, "parts.gz"), mechanic, seed, limits) == expected


@settings(max_examples=10)
@given(st.sampled_from(MECHANICS), SEEDS)
def test_agent_returns_available_actions_under_any_accepted_options(mechanic, seed):
    rng, config = random.Random(seed), AgentConfig()
    for name in rng.sample(NUMERIC_FIELDS, 20):
        try:
            config = apply_overrides(config, {name: rng.choice([0, 1, 2])})
        except InvalidInputError as error:
            assert name in str(error)
    game, agent = TinyGame(mechanic, seed), HeuristicAgent(seed, config=config)
    observation = game.start()
    for _ in range(40):
        action = agent.act(observation)
        assert action.id in (RESET, *observation.available_actions)
        observation = game.step(action)
        if observation.state is State.WIN:
            break
