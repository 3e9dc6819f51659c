"""Prediction, assisted play and goal heuristics, with agents whose results are known."""

import json
import sys

import numpy as np
import pytest

from arc_explorer import RESET, Action, M0r0, Observation, Recorder, State, play_game
from arc_explorer.playback import Playback
from benchmarks import assisted_play, goal_heuristics, prediction
from benchmarks.measurement import run_script
from benchmarks.recorded_plays import PlayStep, RecordedPlay
from game import Recording
from game.m0r0 import official, parse_levels, solve_level

LEFT, RIGHT, WAIT = 3, 4, 5
GOAL_COLUMN = 3


def make_frame(column, step_count=0):
    """Return a frame with a dot in ``column`` of row 0 and a step counter in row 1."""
    frame = np.zeros((2, 16), np.uint8)
    frame[0, column], frame[1, :step_count] = 1, 2
    return frame


def make_steps(digits):
    """Return the steps of a corridor game whose levels are won in ``GOAL_COLUMN``."""
    column = level_count = 0
    observations = [Observation((make_frame(0),), State.NOT_FINISHED, 0, 9, (3, 4, 5))]
    actions = [Action(int(digit)) for digit in digits]
    for step_count, action in enumerate(actions, start=1):
        column = {LEFT: column - 1, RIGHT: column + 1, WAIT: column, RESET: 0}[action.id]
        level_count, column = level_count + column // GOAL_COLUMN, column % GOAL_COLUMN
        frames = (make_frame(column, step_count),)
        observations.append(Observation(frames, State.NOT_FINISHED, level_count, 9, (3, 4, 5)))
    return list(map(PlayStep, observations, actions, observations[1:]))


class CorridorAgent:
    """Predicts RIGHT and WAIT correctly and LEFT not at all, and knows the goal."""

    mask = np.array([[False] * 16, [True] * 16])

    def update(self, observation):
        self.column = int(observation.frame[0].argmax())

    def observe(self, observation, action):
        self.column = None  # a query after the action has been revealed fails

    def predict_frame(self, action):
        return None if action.id == LEFT else make_frame(self.column + (action.id == RIGHT))

    def compute_goal_distance(self):
        return GOAL_COLUMN - self.column


def test_prediction_scores_each_untried_transition_once_under_mask():
    counts = prediction.count_predictions(CorridorAgent(), make_steps("434550" + "444" + "4"))
    assert counts == {
        "steps": 10,
        "changes": 4,
        "predicted": 3,
        "exact": 3,
        "no_ops": 1,
        "exact_no_ops": 1,
    }


def test_prediction_counts_unmasked_counter_as_error():
    agent = CorridorAgent()
    agent.mask = None
    counts = prediction.count_predictions(agent, make_steps("45"))
    assert (counts["changes"], counts["predicted"], counts["exact"]) == (2, 2, 0)


def test_goal_heuristics_scores_last_attempt_of_later_won_levels():
    (row,) = goal_heuristics.measure_levels(CorridorAgent(), make_steps("444" + "4430444" + "4"))
    expected = {"level": 2, "actions": 3, "coverage": 1, "correlation": 1, "falls": True}
    assert row == pytest.approx(expected)


@pytest.mark.parametrize(
    ("distances", "correlation"),
    [([1, 2, 3], -1), ([2, 2, 2], 0), ([None], None), ([None, None, None, 2, 1], 1)],
)
def test_score_distances_rejects_rising_constant_and_sparse_distances(distances, correlation):
    row = goal_heuristics.score_distances(distances)
    assert (row["correlation"], row["falls"]) == (pytest.approx(correlation), False)


@pytest.fixture(scope="module")
def solutions():
    return [solve_level(level) for level in parse_levels(official.MAPS)[:2]]


@pytest.fixture(scope="module")
def recordings_directory(tmp_path_factory, solutions):
    """Return a directory with a win of two m0r0 levels, with frames and as actions only."""
    directory, game_id = tmp_path_factory.mktemp("recordings"), M0r0().info.game_id
    inputs = [{"id": a.id, "data": {"x": a.x, "y": a.y}} for s in solutions for a in s]
    actions_path = directory / f"{game_id}.actions.jsonl"
    actions_path.write_text(
        "".join(json.dumps({"data": {"action_input": each}}) + "\n" for each in inputs)
    )
    with Recorder(directory / f"{game_id}.frames.jsonl", game_id) as recorder:
        play_game(M0r0(), Playback(Recording(actions_path)), recorder=recorder)
    return directory


class ScriptedAgent:
    def __init__(self, actions):
        self.actions, self.observed = iter(actions), []

    def observe(self, observation, action):
        self.observed.append(action)

    def act(self, observation):
        return next(self.actions)


def test_assisted_play_observes_earlier_levels_and_enforces_limit(recordings_directory, solutions):
    play = RecordedPlay(min(recordings_directory.iterdir()), "m0r0", None)
    tasks = assisted_play.list_tasks(play)
    assert [task.level for task in tasks] == [2, 3]
    agent, length = ScriptedAgent(solutions[1]), len(solutions[1])
    assert assisted_play.run_task(agent, tasks[0], length) == length
    assert agent.observed == list(solutions[0])
    assert assisted_play.run_task(ScriptedAgent(solutions[1]), tasks[0], length - 1) is None


@pytest.mark.parametrize(
    ("module", "flags", "field"),
    [
        (prediction, [], "exact"),
        (goal_heuristics, [], "level_count"),
        (assisted_play, ["--max-actions=2"], "tasks"),
    ],
)
def test_measurement_is_equal_with_and_without_recorded_frames(
    recordings_directory, tmp_path, monkeypatch, capsys, module, flags, field
):
    output_path = tmp_path / "result.json"
    arguments = [str(recordings_directory), "--jobs=1", f"--json={output_path}", *flags]
    monkeypatch.setattr(sys, "argv", ["script", *arguments])
    module.main()
    result = json.loads(output_path.read_text())
    first, second = (row[field] for row in result["games"])
    assert first == second > 0 and result["total"][field] == 2 * first
    assert capsys.readouterr().out.splitlines()[-1].startswith("total")


def test_measurement_names_missing_agent_methods(recordings_directory, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["script", str(recordings_directory), "--agent=random"])
    with pytest.raises(SystemExit, match="predict_frame, mask, which random lacks"):
        run_script(prediction.main)
