"""What users do with ``HeuristicAgent`` besides ``act``, and with its parts alone."""

import numpy as np
import pytest
from agent_helpers import MODELS, make_agent, make_dot_frame, make_observation, play_actions
from pictures import compose_frame, make_block
from tiny_worlds import DIRECTIONS, Keys, Maze, TinyGame

from arc_explorer import (
    LEFT,
    RESET,
    RIGHT,
    Action,
    HeuristicAgent,
    InvalidInputError,
    MaskLearner,
    MovingObjectTracker,
    Prediction,
)


class OpenField:
    """A square that the arrow keys move on an empty grid of 14 by 14 cells. Nothing wins."""

    position = (0, 0)

    def start(self):
        x, y = self.position
        frame = compose_frame((4 + 4 * x, 4 + 4 * y, make_block(4, 4, 9)))
        return make_observation(frame, available=(1, 2, 3, 4))

    def step(self, action):
        moved = np.clip(np.add(self.position, DIRECTIONS.get(action.id, (0, 0))), 0, 13)
        self.position = (0, 0) if action.id == RESET else tuple(moved.tolist())
        return self.start()


def compute_target_distance(frame):
    """Return the Manhattan distance in cells from the square to the cell (11, 12)."""
    y, x = np.argwhere(frame == 9)[0] // 4 - 1
    return abs(x - 11) + abs(y - 12)


def is_at_target(frame):
    return frame[52, 48] == 9


def demonstrate_keys(agent, game, keys):
    """Play ``keys`` through ``agent.observe``, and return the last reply."""
    observation = game.start()
    for key in keys:
        agent.observe(observation, Action(key))
        observation = game.step(Action(key))
    return observation


def count_actions_to_target(agent, game, observation=None, max_actions=150):
    steps = enumerate(play_actions(agent, game, max_actions, observation), 1)
    return next((count for count, (_, reply) in steps if is_at_target(reply.frame)), None)


def test_overridden_actions_teach_the_played_action():
    agent, game = make_agent("tile_model"), OpenField()
    observation = game.start()
    for key in (4, 2, 4, 2, 3, 1, 4, 2):
        agent.act(observation)
        agent.observe(observation, Action(key))
        observation = game.step(Action(key))
    agent.update(observation)
    for key in (1, 2, 3, 4):
        copy = OpenField()
        copy.position = game.position
        assert (agent.predict_frame(Action(key)) == copy.step(Action(key)).frame).all()


def test_demonstrated_win_teaches_the_goal():
    recorded = [action.id for action, _ in play_actions(HeuristicAgent(), TinyGame(Maze, 0), 200)]
    agent, game = HeuristicAgent(), TinyGame(Maze, 0)
    observation = game.start()
    while not observation.levels_completed:
        agent.observe(observation, action := Action(recorded.pop(0)))
        observation = game.step(action)
    agent.update(observation)
    assert agent.describe_beliefs().goals[0].endswith("(confirmed)")
    distance = agent.compute_goal_distance()
    steps = list(
        play_actions(agent, game, game.levels[1].compute_shortest_length() - 1, observation)
    )
    assert all(action.reason.startswith("goal") for action, _ in steps)
    agent.update(steps[-1][1])
    assert 0 < agent.compute_goal_distance() < distance


def test_queries_do_not_change_the_run():
    def list_actions(uses_queries):
        agent, actions = HeuristicAgent(), []
        for action, observation in play_actions(agent, TinyGame(Keys, 0), 80):
            actions.append(action)
            if uses_queries:
                agent.update(observation)
                for key in observation.available_actions:
                    agent.predict_frame(Action(key))
                agent.compute_goal_distance()
                agent.describe_beliefs()
        return actions

    assert list_actions(True) == list_actions(False)


def test_queries_are_empty_before_the_first_observation():
    agent = HeuristicAgent()
    assert agent.mask is agent.predict_frame(Action(1)) is agent.compute_goal_distance() is None
    assert agent.describe_beliefs() == ([], [])


def test_repeated_observation_object_counts_as_a_reply():
    agent, observation = HeuristicAgent(), make_observation(make_dot_frame(0))
    assert {agent.act(observation).id for _ in range(4)} == {1, 2}
    assert agent.get_metrics()["no_change_actions"] == 3


def test_update_without_an_action_learns_nothing():
    agent = HeuristicAgent()
    for position in range(4):
        agent.update(make_observation(make_dot_frame(position)))
    assert agent.get_metrics()["novel_changing_transitions"] == 0


def test_metrics_classify_each_action():
    agent = make_agent("tile_model")
    agent.update(demonstrate_keys(agent, OpenField(), [1, 4, 4, 4, 3, 4, 4]))
    assert agent.get_metrics() == {
        "novel_changing_transitions": 5,
        "exact_predictions": 3,
        "new_state_actions": 4,
        "no_change_actions": 1,
        "known_state_actions": 2,
        "failed_goal_actions": 0,
    }


@pytest.mark.parametrize("goal", [compute_target_distance, is_at_target])
def test_user_goal_guides_the_object_model(goal):
    agent, game = HeuristicAgent(), OpenField()
    observation = demonstrate_keys(agent, game, [4, 2, 4, 2, 3, 1])
    agent.set_goal(goal)
    assert count_actions_to_target(agent, game, observation) == 21
    list(play_actions(agent, game, 3))
    assert agent.get_metrics()["failed_goal_actions"] == 21


def test_user_goal_guides_graph_search():
    guided = make_agent(*MODELS, "heuristic_guidance", goals=[compute_target_distance])
    assert count_actions_to_target(guided, OpenField()) < 80
    assert count_actions_to_target(make_agent(*MODELS), OpenField(), max_actions=80) is None


@pytest.mark.parametrize("disabled", [MODELS, ("object_model",), ()])
def test_agent_returns_to_a_known_goal_state(disabled):
    agent, game = make_agent(*disabled), OpenField()
    observation = demonstrate_keys(agent, game, [4] * 11 + [2] * 12 + [RESET])
    agent.update(observation)
    agent.set_goal(is_at_target)
    assert count_actions_to_target(agent, game, observation) == 23


@pytest.mark.parametrize("value", [-1, float("nan"), None, "near"])
def test_invalid_goal_value_is_rejected(value):
    with pytest.raises(InvalidInputError, match="must return a bool or a distance"):
        HeuristicAgent(goals=[lambda frame: value]).act(OpenField().start())


class ShiftModel:
    """Predicts that an arrow key shifts the whole frame by one cell, which is wrong at an edge."""

    name, accuracy = "objects", 1.0

    def start_level(self, initial):
        self.transition_count = 0

    def update(self, transition):
        self.transition_count += 1

    def predict(self, state, action):
        return Prediction(np.roll(state.frame, 4 * np.array(DIRECTIONS[action.id]), axis=(1, 0)))


def test_user_model_replaces_the_object_model_and_is_planned_in():
    model = ShiftModel()
    agent = make_agent("tile_model", models=[model], goals=[compute_target_distance])
    assert count_actions_to_target(agent, OpenField()) == 23
    assert model.transition_count == 23
    assert agent.describe_beliefs().rules == []


def test_user_model_explores_new_states_despite_mispredictions():
    agent = make_agent("tile_model", models=[ShiftModel()])
    states = {reply.frame.tobytes() for _, reply in play_actions(agent, OpenField(), 100)}
    assert len(states) > 40


def test_notes_report_beliefs_at_each_level_start_and_change():
    agent, noted, level = HeuristicAgent(), {}, None
    game = TinyGame(Maze, 0)
    observation = game.start()
    while observation.levels_completed < 2:
        notes = (action := agent.act(observation)).notes or {}
        assert level == observation.levels_completed or {"rules", "goals", "mask"} <= notes.keys()
        noted |= notes
        assert (noted["rules"], noted["goals"]) == agent.describe_beliefs()
        level, observation = observation.levels_completed, game.step(action)


def test_mask_learner_masks_a_counter_across_refills():
    learner = MaskLearner()
    learner.start_level(make_dot_frame(0, 20))
    for step in range(1, 50):
        mask = learner.update(make_dot_frame(step % 2, 20 - step % 15), 1 + step % 2)
    assert (mask == (make_dot_frame(0, 20) == 7)).all()


def test_tracker_follows_a_moving_object_and_ignores_the_counter():
    tracker = MovingObjectTracker()
    assert tracker.update(make_observation(make_dot_frame(0, 20))) == []
    for step, (key, position) in enumerate(((RIGHT, 1), (RIGHT, 2), (RIGHT, 3), (LEFT, 2)), 1):
        objects = tracker.update(make_observation(make_dot_frame(position, 20 - step)), Action(key))
        assert objects == [(0, 4 + 4 * position, 20, 4, 4, (9,))]
