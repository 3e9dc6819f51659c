"""Situations in which an agent can learn something false, or fail to learn something true."""

import pytest
from agent_helpers import (
    MODELS,
    GraphFixture,
    make_agent,
    make_dot_frame,
    make_observation,
    play_actions,
    suspend_models_after,
)
from pictures import compose_frame, make_block, parse_pixels
from tiny_worlds import Maze, TinyGame

from agents import AgentConfig, HeuristicAgent, JustExplore, apply_overrides
from explorer.planning.object_policy import ObjectPolicy
from explorer.transitions import TransitionKind
from frame_processor.config import PerceptionConfig
from frame_processor.pipeline import PerceptionPipeline
from game.types import CLICK, DOWN, INTERACT, LEFT, RESET, RIGHT, UP, Action, State


class TollRoad:
    """A road of nine cells. After every second move, only the interact key is available."""

    position = move_count = 0

    def start(self):
        available = (INTERACT,) if self.move_count == 2 else (UP, DOWN, LEFT, RIGHT)
        state = State.WIN if self.position == 9 else State.NOT_FINISHED
        frame = make_dot_frame(self.position)
        return make_observation(frame, available=available, state=state, levels=self.position // 9)

    def step(self, action):
        assert action.id == RESET or action.id in self.start().available_actions
        step = (action.id == RIGHT) - (action.id == LEFT)
        self.position = 0 if action.id == RESET else max(0, self.position + step)
        self.move_count = 0 if action.id in (RESET, INTERACT) else self.move_count + 1
        return self.start()


@pytest.mark.parametrize("create_agent", [make_agent, lambda: make_agent(*MODELS), JustExplore])
def test_agent_chooses_among_changing_available_actions(create_agent):
    steps = list(play_actions(create_agent(), TollRoad(), 500))
    assert steps[-1][1].state is State.WIN
    assert sum(action.id == RESET for action, _ in steps) < 5


def test_graph_has_no_edge_for_an_unavailable_action():
    fixture = GraphFixture(make_dot_frame(0), available=(1,))
    node = fixture.graph.current_node
    fixture.step(2, make_dot_frame(1))
    assert fixture.graph.edges.tested(node) == {}


def test_reset_across_a_gap_does_not_move_the_start():
    fixture = GraphFixture(make_dot_frame(0))
    start = fixture.graph.start_node
    fixture.step(1, make_dot_frame(1))
    assert fixture.step(RESET, make_dot_frame(1), gap=True).kind is TransitionKind.GAP
    assert fixture.graph.start_node is start


def test_action_limit_is_not_learned_from_an_episode_with_a_gap():
    fixture = GraphFixture(make_dot_frame(0, 20))
    for step in range(1, 11):
        fixture.step(1, make_dot_frame(step % 2, 20 - step))
    fixture.step(1, make_dot_frame(0, 1), gap=True)
    transition = fixture.step(1, make_dot_frame(1, 0), state=State.GAME_OVER)
    assert (transition.kind, fixture.level.action_limit.limit) == (TransitionKind.TIMEOUT, None)


def make_cursor_frame(x, y):
    return compose_frame((x - 2, y - 2, parse_pixels("..b.. ..b.. bbbbb ..b.. ..b..")))


@pytest.mark.parametrize("has_gaps", [False, True])
def test_cursor_is_learned_only_without_gaps(has_gaps):
    agent, observation = HeuristicAgent(), make_observation(compose_frame(), available=(CLICK,))
    for x, y in ((10, 10), (30, 12), (50, 40), (20, 44)):
        agent.observe(observation, Action(CLICK, x, y))
        observation = make_observation(make_cursor_frame(x, y), available=(CLICK,), gap=has_gaps)
    agent.update(observation)
    assert agent._pipeline.has_cursor != has_gaps


def test_timeouts_are_relabelled_for_the_object_model():
    agent, observation = HeuristicAgent(), make_observation(make_dot_frame(0))
    death_rules = []
    for fatal_key in (1, 2):
        for step in range(1, 25):
            agent.observe(observation, Action(RIGHT if step % 2 else LEFT))
            observation = make_observation(make_dot_frame(step % 2))
        agent.observe(observation, Action(fatal_key))
        agent.observe(make_observation(make_dot_frame(0), state=State.GAME_OVER), Action(RESET))
        agent.update(observation := make_observation(make_dot_frame(0)))
        rules = agent.describe_beliefs().rules
        death_rules.append([rule for rule in rules if rule.startswith("termination")])
    assert death_rules[0] and not death_rules[1]


@pytest.mark.parametrize("max_deferred", [5, 100])
def test_win_teaches_the_goal_after_the_model_was_suspended(max_deferred):
    overrides = {"belief.max_missed_transitions": max_deferred} | suspend_models_after(6)
    config = apply_overrides(AgentConfig(), overrides)
    policy = ObjectPolicy(config)
    agent = HeuristicAgent(0, config=config, policies=[policy])
    for action, observation in play_actions(agent, TinyGame(Maze, 0), 1000):  # noqa: B007
        if observation.levels_completed:
            break
    agent.update(observation)
    assert not action.reason.startswith(("goal", "experiment"))
    assert agent.belief.list_confirmed(policy.goal_source) and policy.knowledge.previous_sprites


@pytest.mark.parametrize("learns_mask", [False, True])
def test_mask_belongs_to_its_level(learns_mask):
    pipeline = PerceptionPipeline(PerceptionConfig(), learns_mask=learns_mask)
    top_bar, bottom_bar = (
        compose_frame((10, 0, make_block(30, 2, 7))),
        compose_frame((10, 62, make_block(30, 2, 7))),
    )
    pipeline.start_level(top_bar)
    pipeline.counters.add_pixels(top_bar > 0)
    pipeline.start_level(bottom_bar)
    expected = (bottom_bar > 0) & (not learns_mask)
    assert (pipeline.create_percept(bottom_bar).mask == expected).all()


def test_stalled_level_is_restarted_with_active_models():
    overrides = {"arbiter.restart_interval": 8} | suspend_models_after(6)
    agent = HeuristicAgent(0, config=apply_overrides(AgentConfig(), overrides))
    steps = [
        (action, bool(agent.describe_beliefs().rules))
        for action, _ in play_actions(agent, TinyGame(Maze, 0), 15)
    ]
    restart, has_rules = steps[8]
    assert restart.id == RESET and "stalled" in restart.reason and not has_rules
    assert steps[-1][1]
