"""The transition log, the state graph and frontier search, on games of a few lines each."""

import numpy as np
from agent_helpers import (
    MODELS,
    GraphFixture,
    make_agent,
    make_dot_frame,
    make_observation,
    play_actions,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import compose_frame, make_block

from agents import JustExplore
from explorer.graph.graph_policy import GraphPolicy
from explorer.policy import Budget
from explorer.transitions import TransitionKind
from game.types import CLICK, RESET, UNDO, Action, State


def test_graph_is_rebuilt_when_a_counter_is_found():
    fixture = GraphFixture(make_dot_frame(0, 20))
    for step in range(1, 7):
        fixture.step(1 + step % 2, make_dot_frame(step % 2, 20 - step))
    assert len(fixture.graph.nodes) == 2
    assert len({transition.after.state_key for transition in fixture.level.log}) == 2


def test_mask_survives_long_paths_through_known_states():
    fixture = GraphFixture(make_dot_frame(0, 20))
    for _ in range(4):
        for step in range(1, 19):
            fixture.step(1 + step % 2, make_dot_frame(step % 2, 20 - step))
        fixture.step(RESET, make_dot_frame(0, 20))
    assert len(fixture.graph.nodes) == 2


def make_lamp_frame(*is_lit):
    return compose_frame(
        *((10 + 10 * i, 20, make_block(4, 4, 3 + lit)) for i, lit in enumerate(is_lit))
    )


def toggle_lamps(overrides=None):
    fixture = GraphFixture(make_lamp_frame(0, 0), overrides)
    for key, is_lit in ((1, (1, 0)), (2, (1, 1)), (RESET, (0, 0)), (2, (0, 1))):
        fixture.step(key, make_lamp_frame(*is_lit))
    return fixture


def test_predicted_edge_is_replaced_by_its_test():
    fixture = toggle_lamps()
    edges, node = fixture.graph.edges, fixture.graph.current_node
    assert dict(edges.get_successors(node)) == {Action(1): fixture.graph.nodes[2]}
    assert edges.tested(node) == {}
    fixture.step(1, make_lamp_frame(0, 1))
    assert dict(edges.get_successors(node)) == {}


def test_edge_prediction_switch_removes_predicted_edges():
    graph = toggle_lamps({"components.edge_prediction": False}).graph
    assert dict(graph.edges.get_successors(graph.current_node)) == {}
    assert len(graph.nodes) == 4


def exhaust_counter(overrides=None):
    fixture = GraphFixture(make_dot_frame(0, 20), overrides)
    for step in range(1, 21):
        fixture.step(1, make_dot_frame(step % 2, 20 - step))
    node = fixture.graph.current_node
    return fixture, node, fixture.step(2, make_dot_frame(0, 0), state=State.GAME_OVER)


def test_timeout_adds_no_edge():
    fixture, node, transition = exhaust_counter()
    assert (transition.kind, fixture.level.action_limit.limit) == (TransitionKind.TIMEOUT, 20)
    assert Action(2) not in fixture.graph.edges.tested(node)


def test_action_limit_switch_turns_timeouts_into_deaths_and_keeps_the_mask():
    fixture, _, transition = exhaust_counter({"components.action_limit": False})
    assert (transition.kind, fixture.level.remaining_actions) == (TransitionKind.DEATH, None)
    assert transition.after.mask.any()


def test_death_adds_an_edge():
    fixture = GraphFixture(make_dot_frame(0))
    node = fixture.graph.current_node
    fixture.step(2, make_dot_frame(1), state=State.GAME_OVER)
    assert fixture.graph.edges.tested(node) == {Action(2): {None: 1}}


def test_gap_adds_no_edge():
    fixture = GraphFixture(make_dot_frame(0))
    node = fixture.graph.current_node
    fixture.step(1, make_dot_frame(5), gap=True)
    assert fixture.graph.edges.tested(node) == {}


def move_every_third_step(overrides=None):
    fixture, position = GraphFixture(make_dot_frame(0), overrides), 0
    for step in range(1, 60):
        position = (position + (step % 3 == 0)) % 4
        fixture.step(1, make_dot_frame(position))
    return fixture.graph


def test_history_feature_splits_aliased_states():
    graph = move_every_third_step()
    assert (len(graph.nodes), graph.inconsistency_count) == (12, 0)


def test_history_features_switch_leaves_states_aliased():
    assert len(move_every_third_step({"components.history_features": False}).nodes) == 4


def test_reset_edges_switch_removes_undo_edges_but_remembers_the_test():
    for is_enabled in (True, False):
        overrides = {"components.reset_edges": is_enabled, "components.edge_prediction": False}
        fixture = GraphFixture(make_dot_frame(0), overrides, available=(1, UNDO))
        fixture.step(1, make_dot_frame(1))
        node = fixture.graph.current_node
        fixture.step(UNDO, make_dot_frame(0))
        assert Action(UNDO) in fixture.graph.edges.tested(node)
        assert bool(fixture.graph.edges.get_successors(node)) == is_enabled


def summarise_graph(graph):
    return [
        (
            node.key,
            node.weights.tolist(),
            [(action, target.index) for action, target in graph.edges.get_successors(node)],
        )
        for node in graph.nodes
    ]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([1, 1, 1, 2, 2, RESET]), min_size=5, max_size=50))
def test_replaying_the_log_equals_live_updates(keys):
    fixture, position, counter = GraphFixture(make_dot_frame(0, 20)), 0, 20
    for key in keys:
        if key == RESET or position == 5 or not counter:
            key, position, counter = RESET, 0, 20
        else:
            position, counter = max(0, position + (1 if key == 1 else -1)), counter - 1
        state = State.GAME_OVER if position == 5 or not counter else State.NOT_FINISHED
        fixture.step(key, make_dot_frame(position, counter), state=state)
    replayed = GraphPolicy(fixture.config)
    replayed.start_level(fixture.level)
    assert summarise_graph(replayed.graph) == summarise_graph(fixture.graph)


def test_log_is_a_sequence_of_consecutive_transitions():
    fixture = GraphFixture(make_dot_frame(0))
    live = [fixture.step(1, make_dot_frame(position)) for position in (1, 2, 3)]
    log = fixture.level.log
    assert [transition.kind for transition in log[:2]] == [
        TransitionKind.RESET,
        TransitionKind.STEP,
    ]
    for expected, logged in zip(live, log[1:], strict=True):
        assert logged.before.has_same_state(expected.before)
        assert logged.after.has_same_state(expected.after)
    assert (len(log), log[-1].episode_step) == (4, 3)


class ButtonGame:
    """One of many objects is a button, and six presses win a level."""

    def __init__(self):
        self.press_count = self.level_count = 0

    def start(self):
        return self.step(Action(RESET))

    def step(self, action):
        is_press = action.id == CLICK and self.render()[action.y, action.x] == 3
        self.press_count = 0 if action.id == RESET else self.press_count + is_press
        if self.press_count == 6:
            self.press_count, self.level_count = 0, self.level_count + 1
        return make_observation(self.render(), available=(CLICK,), levels=self.level_count)

    def render(self):
        decorations = [(6 * i + 2, 10, make_block(3, 3 + i % 2, 6 + i)) for i in range(9)]
        button = (8 * self.level_count + 4, 30, make_block(5, 5, 3))
        return compose_frame(
            *decorations, button, (20, 45, make_block(2 + 5 * self.press_count, 7, 1))
        )


def count_level_actions(agent, game, level_count, max_actions=2000):
    """Return the actions spent on each level won, up to ``level_count`` levels."""
    counts, spent = [], 0
    for _, observation in play_actions(agent, game, max_actions):
        spent += 1
        if observation.levels_completed > len(counts):
            counts, spent = [*counts, spent], 0
        if len(counts) == level_count:
            break
    return counts


def test_action_values_transfer_to_the_next_level():
    counts = count_level_actions(make_agent(*MODELS), ButtonGame(), 3)
    assert counts[0] < 30
    assert counts[1:] == [6, 6]
    assert min(count_level_actions(JustExplore(0), ButtonGame(), 3)) > 50


def test_action_values_switch_removes_the_transfer():
    counts = count_level_actions(make_agent(*MODELS, "action_values"), ButtonGame(), 3)
    assert min(counts[1:]) > 20


class BackgroundGame:
    """Only a click on an empty part of the screen wins."""

    def start(self):
        return self.step(Action(RESET))

    def step(self, action):
        is_won = action.id == CLICK and action.x >= 48 and action.y >= 48
        frame = compose_frame((10, 10, make_block(3, 3, 9)))
        return make_observation(frame, available=(CLICK,), levels=int(is_won))


def test_background_is_clicked_unless_switched_off():
    assert count_level_actions(make_agent(), BackgroundGame(), 1)[0] < 100
    assert count_level_actions(make_agent("background_clicks"), BackgroundGame(), 1, 200) == []


def test_justexplore_tests_the_tiers_in_order():
    frame = compose_frame(
        (5, 5, make_block(4, 4, 9)), (15, 5, make_block(4, 4, 3)), (25, 5, make_block(1, 1, 8))
    )
    agent = JustExplore(0)
    actions = [agent.act(make_observation(frame, available=(1, CLICK))) for _ in range(5)]
    colours = [int(frame[a.y, a.x]) if a.id == CLICK else "key" for a in actions]
    assert (set(colours[:2]), colours[2:]) == ({"key", 9}, [3, 8, 0])


def test_memory_is_bounded_when_every_frame_is_new():
    rng = np.random.default_rng(0)
    fixture = GraphFixture(make_dot_frame(0), {"log.max_length": 20, "graph.max_nodes": 50})
    for _ in range(200):
        fixture.step(1, rng.integers(0, 16, (64, 64), dtype=np.uint8))
        assert len(fixture.graph.nodes) <= 50
        assert len(fixture.level.log) <= 20


def test_restart_clears_the_log_and_keeps_the_graph():
    fixture = GraphFixture(make_dot_frame(0))
    for action_id, position in ((1, 1), (1, 2), (RESET, 0)):
        fixture.step(action_id, make_dot_frame(position))
    fixture.level.restart_learning()
    fixture.policy.start_level(fixture.level)
    fixture.step(2, make_dot_frame(3))
    assert [transition.action.id for transition in fixture.level.log] == [RESET, 2]
    assert (fixture.level.action_count, len(fixture.graph.nodes)) == (1, 4)
    assert set(fixture.graph.edges.tested(fixture.graph.start_node)) == {Action(1), Action(2)}


def test_distant_untested_action_is_found_after_a_restart():
    def make_frame(position):
        y, x = divmod(position, 20)
        return compose_frame((6 + 2 * x, 6 + 2 * y, make_block(2, 2, 9)))

    length = 150
    fixture = GraphFixture(make_frame(0), {"components.heuristic_guidance": False})
    for key, positions in ((1, range(1, length + 1)), (2, [*range(length - 1, -1, -1), 0])):
        for position in positions:
            fixture.step(key, make_frame(position))
    fixture.step(RESET, make_frame(0))
    fixture.level.restart_learning()
    for _ in range(3):
        (step,) = fixture.policy.propose_plan(fixture.level, Budget()).steps
        assert step.action.reason == f"path to the next test, {length} to go"
