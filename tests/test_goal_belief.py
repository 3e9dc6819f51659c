"""The goal belief alone, with a stub source, and as the agent's policies share it."""

from dataclasses import replace

import numpy as np
import pytest
from agent_helpers import (
    MODELS,
    make_agent,
    make_dot_frame,
    make_observation,
    play_actions,
    suspend_models_after,
)
from hypothesis import given
from hypothesis import strategies as st
from tiny_worlds import Maze, TinyGame

from agents import AgentConfig, HeuristicAgent, apply_overrides
from explorer.goals.belief import GoalBelief
from explorer.goals.config import BeliefConfig
from explorer.goals.relation import Kind, Relation
from explorer.goals.source import Hypothesis
from explorer.policy import Policy
from explorer.protocols import Prediction
from explorer.transitions import Transition, TransitionKind
from frame_processor.percept import Percept
from game.types import INTERACT, RESET, Action

CONFIG = BeliefConfig()
GOALS = {position: (Relation(Kind.SOME_ON, None, position),) for position in (3, 5, 7)}


def make_percept(position):
    return Percept(make_dot_frame(position), np.zeros((64, 64), dtype=bool))


def get_position(percept):
    return int(np.flatnonzero(percept.frame[20] == 9)[0]) // 4 - 1


class PositionSource:
    """Proposes that the dot is at one of three positions, the lowest first."""

    version = 0

    def __init__(self, reliability=1.0):
        self.reliability, self.wins, self.unchecked = reliability, [], []

    def propose_goals(self, belief):
        return [Hypothesis(position, goal) for position, goal in GOALS.items()]

    def compute_distance(self, relations, state):
        return abs(get_position(state) - relations[0].target)

    def find_satisfied(self, goals, needs_submit):
        steps, self.unchecked = self.unchecked, []
        positions = {p for p, key in steps if key == INTERACT or not needs_submit}
        return [goal for goal in goals if goal[0].target in positions]

    def evaluate_win(self, win, belief):
        self.wins.append(win)
        return {g: not self.compute_distance(g, win.transition.after) for g in GOALS.values()}


class BeliefFixture:
    def __init__(self):
        self.belief, self.source = GoalBelief(CONFIG), PositionSource()
        self.start_level()

    def start_level(self):
        self.belief.start_level()
        self.belief.add_source(self.source)
        self.percept = make_percept(0)
        self.step(0, RESET)

    def step(self, position, key=1, count=1):
        before, self.percept = self.percept, make_percept(position)
        for _ in range(count):
            self.belief.observe_transition(Transition(before, Action(key), self.percept))
        self.source.unchecked.append((position, key))
        self.belief.update_candidates()

    def win_level(self, position, key=1):
        after, kind = make_percept(position), TransitionKind.LEVEL_WON
        transition = Transition(self.percept, Action(key), after, kind)
        self.belief.record_win(0, make_percept(0), [], transition)
        self.start_level()

    def rank_positions(self):
        return [c.relations[0].target for c in self.belief.rank_candidates(self.source)]

    def get_best(self):
        return self.belief.rank_candidates()[0]


@pytest.fixture
def fixture():
    return BeliefFixture()


def test_ranking_follows_a_change_of_reliability_or_cost(fixture):
    fixture.win_level(7)
    assert fixture.rank_positions() == [7, 3, 5]
    fixture.source.reliability = 0.0
    assert fixture.rank_positions() == [3, 5, 7]
    best = fixture.get_best()
    for _ in range(3):
        fixture.belief.record_search_failure(best)
    assert fixture.rank_positions() == [5, 3, 7]


def test_belief_confirms_the_goal_of_a_win_and_retracts_it(fixture):
    assert fixture.rank_positions() == [3, 5, 7] and not fixture.get_best().is_confirmed
    for position in (7, 5):
        fixture.win_level(position)
        assert fixture.belief.list_confirmed(fixture.source) == [GOALS[position]]
    assert fixture.rank_positions() == [5, 3, 7]
    assert fixture.belief.is_contradicted(fixture.source, GOALS[7])


def test_belief_keeps_a_well_supported_goal_after_one_contradiction(fixture):
    for position in (7, 7, 7, 5):
        fixture.win_level(position)
    assert (fixture.get_best().relations, fixture.get_best().support) == (GOALS[7], 2)


def test_belief_teaches_a_deferred_source_each_missed_win_once(fixture):
    for position in (3, 7, 7):
        fixture.step(1)
        fixture.win_level(position)
    deferred = PositionSource()
    for _ in range(2):
        fixture.belief.add_source(deferred)
    assert dict(fixture.belief.get_support(deferred)) == {GOALS[7]: CONFIG.max_missed_wins}
    assert [(w.is_started, len(w.missed_transitions)) for w in deferred.wins] == [(False, 2)] * 2


@pytest.mark.parametrize("count", [0, 3, CONFIG.max_missed_transitions + 1])
def test_belief_passes_a_suspended_source_the_transitions_that_it_missed(fixture, count):
    fixture.step(1)
    fixture.belief.suspend_source(fixture.source)
    fixture.step(2, count=count)
    fixture.win_level(3)
    kinds = [transition.kind for transition in fixture.source.wins[0].missed_transitions]
    assert len(kinds) == min(count, CONFIG.max_missed_transitions)
    assert (TransitionKind.GAP in kinds) == (len(kinds) < count)


def test_belief_refutes_a_goal_at_once_and_for_longer_each_time(fixture):
    candidate, durations, time = fixture.get_best(), [], 0
    for _ in range(2):
        fixture.step(3)
        assert fixture.rank_positions() == [5, 7]
        durations.append(candidate.suspended_until - time - 1)
        fixture.step(0, count=durations[-1])
        time = candidate.suspended_until
    assert durations == [120, 240] and fixture.rank_positions() == [5, 7, 3]


def test_belief_refutes_a_goal_that_needs_submitting_only_once_submitted(fixture):
    fixture.step(5)
    fixture.win_level(5, INTERACT)
    assert fixture.belief.needs_submit and fixture.belief.submit_count == 1
    fixture.step(5)
    assert 5 in fixture.rank_positions()
    fixture.step(5, INTERACT)
    assert 5 not in fixture.rank_positions()
    fixture.win_level(7)
    assert not fixture.belief.needs_submit and not fixture.belief.submit_count


@given(st.integers(1, 40), st.booleans())
def test_belief_bounds_the_actions_of_an_unconfirmed_goal_only(plan_length, is_confirmed):
    fixture = BeliefFixture()
    if is_confirmed:
        fixture.win_level(3)
    candidate, total = fixture.get_best(), 600 // plan_length * plan_length
    for _ in range(total // plan_length):
        if fixture.belief.is_open(candidate):
            fixture.belief.record_actions(candidate, plan_length)
        fixture.step(1, count=plan_length)
    limit = CONFIG.unconfirmed_actions + CONFIG.unconfirmed_share * total + plan_length
    assert candidate.action_count == total if is_confirmed else candidate.action_count <= limit


def test_belief_backs_off_from_repeated_failures_and_not_from_progress(fixture):
    repeated, varied, progressing = fixture.belief.rank_candidates()
    for index in range(5):
        fixture.belief.record_attempt(repeated, 9, plan_key=0)
        fixture.belief.record_attempt(varied, 9, plan_key=index)
        fixture.belief.record_attempt(progressing, 9 - index, plan_key=0)
    assert (repeated.suspended_until, varied.suspended_until) == (16, 0)
    assert varied.cost > varied.prior_cost and progressing.cost == progressing.prior_cost


def test_belief_ranks_the_goal_of_the_more_reliable_source_first(fixture):
    fixture.source.reliability, other = 0.5, PositionSource(0.9)
    fixture.win_level(7)
    fixture.belief.add_source(other)
    fixture.belief.update_candidates()
    first, second, *_ = fixture.belief.rank_candidates()
    assert (first.source, second.source) == (other, fixture.source)
    assert first.relations == second.relations == GOALS[7]


class LevelProbe(Policy):
    """Exposes the level to a test."""

    name = "probe"

    def start_level(self, level):
        self.level = level

    def propose_plan(self, level, budget):
        return None


def play_until_level(agent, game, level_count):
    steps = play_actions(agent, game, 2000)
    return next(reply for _, reply in steps if reply.levels_completed == level_count)


def list_confirmed_sources(agent):
    return {type(c.source).__name__ for c in agent.belief.rank_candidates() if c.is_confirmed}


@pytest.mark.parametrize("disabled", MODELS)
def test_model_goal_has_distance_zero_on_a_percept_exactly_when_it_wins(disabled):
    probe, game = LevelProbe(), TinyGame(Maze, 0)
    agent = make_agent(disabled, policies=[probe])
    observation = play_until_level(agent, game, 1)
    frames = []
    for _, reply in play_actions(agent, game, 100, observation):
        frames.append(reply.frames[0])
        if reply.levels_completed == 2:
            break
    goal = agent.belief.rank_candidates()[0]
    distances = [goal.compute_distance(probe.level.percept.replace_frame(f)) for f in frames]
    assert goal.source is not probe.level.frame_goals
    assert distances[-1] == 0 < distances[-2] < distances[0] and all(distances[:-1])


@pytest.mark.parametrize("disabled", MODELS)
def test_goal_of_a_model_that_may_not_plan_steers_graph_search(disabled):
    overrides = {f"components.{disabled}": False, "arbiter.min_accuracy": 1.0}
    overrides |= {"arbiter.max_low_accuracy_actions": 4000, "frame_goals.reliability": 0.0}
    agent = HeuristicAgent(config=apply_overrides(AgentConfig(), overrides))
    game = TinyGame(Maze, 0, levels=4)
    steps = list(play_actions(agent, game, 2000, play_until_level(agent, game, 1)))
    guided = [action.reason for action, _ in steps if "towards: " in action.reason]
    assert steps[-1][1].levels_completed == 4
    assert guided  # goals over frames have the weight 0
    assert not any(action.reason.startswith("goal") for action, _ in steps)


@pytest.mark.parametrize("disabled", MODELS)
def test_win_teaches_the_goal_to_a_suspended_model(disabled):
    overrides = {f"components.{disabled}": False} | suspend_models_after(1)
    agent = HeuristicAgent(config=apply_overrides(AgentConfig(), overrides))
    agent.update(play_until_level(agent, TinyGame(Maze, 0), 1))
    agent.belief.update_candidates()
    assert len(list_confirmed_sources(agent) - {"FrameGoalSource"}) == 1


def test_wins_teach_the_goal_to_a_deferred_model():
    agent, game = HeuristicAgent(), TinyGame(Maze, 0, levels=4)
    observation = play_until_level(agent, game, 3)
    agent.update(observation)
    assert len(list_confirmed_sources(agent)) < 2
    for _ in range(agent.config.arbiter.max_deferred_actions + CONFIG.update_interval):
        agent.observe(observation, Action(RESET))
        observation = replace(observation, frames=observation.frames[-1:])
    supports = {c.source: c.support for c in agent.belief.rank_candidates() if c.is_confirmed}
    assert sorted(supports.values()) == [3, 3]


class CorridorModel:
    """A ``TransitionModel`` in which the keys 3 and 4 move a dot."""

    name, accuracy = "corridor", 1.0

    def start_level(self, initial):
        pass

    def update(self, transition):
        pass

    def predict(self, state, action):
        position = min(max(get_position(state) + (1 if action.id == 4 else -1), 0), 13)
        frame = state.frame.copy()
        frame[frame == 9] = frame[0, 0]
        frame[20:24, 4 + 4 * position : 8 + 4 * position] = 9
        return Prediction(frame)


def test_frame_planner_plans_for_an_inferred_goal():
    model, reasons = CorridorModel(), []
    agent = make_agent(*MODELS, models=[model])
    frame = make_dot_frame(0)
    frame[20:24, 52:56] = 3
    for _ in range(12):
        action = agent.act(make_observation(frame, available=(3, 4)))
        frame = model.predict(Percept(frame, agent.mask), action).frame
        reasons.append(action.reason)
    assert reasons[-1] == "corridor: goal, 1 to go" and not (frame == 3).any()
