"""Goals over frames, the support that a win gives them, and the search that goals guide."""

from itertools import groupby

import numpy as np
import pytest
from agent_helpers import MODELS, GraphFixture, make_agent, play_actions
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import compose_frame, make_block, parse_pixels

from agents import AgentConfig, HeuristicAgent, apply_overrides
from arc_explorer import play_game
from explorer.goals.config import FrameGoalConfig
from explorer.goals.frames.source import FrameGoalSource
from explorer.goals.kinds import containment
from explorer.goals.relation import Kind, Relation
from frame_processor.percept import Percept
from frame_processor.regions import find_region_pairs
from game.types import CLICK, RESET, Action, GameInfo, Observation, State

GLYPH = "9.9 999 ..9"


def make_slider_frame(x, y=40):
    return compose_frame(
        (30, 10, make_block(1, 1, 9)), (50, 40, make_block(3, 3, 4)), (x, y, make_block(3, 3, 9))
    )


def bind_distance(first_frame, relation):
    """Return the distance of ``relation`` as a function of the frame, without subsampling."""
    initial = Percept(first_frame, np.zeros(first_frame.shape, dtype=bool))
    source = FrameGoalSource(FrameGoalConfig(max_distance_pairs=10**9, max_objects=10**4))
    source.start_level(initial, [])
    return lambda frame: source.compute_distance((relation,), initial.replace_frame(frame))


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        (Relation(Kind.COVERS_ALL, (9,), 9), 30 / 2),  # the object's own start counts as reached
        (Relation(Kind.SAME_COLUMN, (9,), 9), 0),
        (Relation(Kind.COVERS_ALL, (9,), 4), 20),
        (Relation(Kind.NONE_LEFT, None, 4), 9),
        (Relation(Kind.ONLY, None, 4), 64 * 64 - 9),
    ],
)
def test_distances_are_from_targets_to_moved_objects(relation, expected):
    assert bind_distance(make_slider_frame(2), relation)(make_slider_frame(29)) == expected


@pytest.mark.parametrize("size", [2, 3])
def test_distance_is_zero_exactly_when_an_object_covers_the_target(size):
    def make_frame(x):
        return compose_frame((12, 6, make_block(size, size, 4)), (x, 6, make_block(size, size, 9)))

    distance = bind_distance(make_frame(0), Relation(Kind.COVERS_ALL, (9,), 4))
    assert [x for x in range(0, 24, size) if not distance(make_frame(x))] == [12]


def test_shape_distance_counts_only_targets_of_equal_size():
    distance = bind_distance(make_slider_frame(2), containment.FRAME_RELATIONS[0])
    far, near, at_small_target = (
        distance(make_slider_frame(*position)) for position in ((20,), (44,), (29, 12))
    )
    assert far - near == 24
    assert at_small_target > far


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 16), st.integers(1, 16), st.integers(1, 4))
def test_distances_are_invariant_under_transposition(seed, width, height, scale):
    rng = np.random.default_rng(seed)
    cells = rng.integers(0, 4, (2, height, width), dtype=np.uint8)
    first_frame, frame = cells[:, :7, :7].repeat(scale, 1).repeat(scale, 2)
    moved, target = rng.permutation(4)[:2].tolist()
    relation = Relation(Kind.COVERS_ALL, (moved,), target)
    distance = bind_distance(first_frame, relation)(frame)
    assert np.isfinite(distance)
    assert bind_distance(first_frame.T, relation)(frame.T) == pytest.approx(distance)


def test_win_raises_the_weight_of_the_minimal_goal():
    fixture = GraphFixture(make_slider_frame(2))
    level, belief = fixture.level, fixture.level.belief

    def compute_weights():
        belief.update_candidates()
        candidates = belief.rank_candidates()
        return dict(zip(map(str, candidates), belief.compute_weights(candidates), strict=True))

    for x in range(5, 44, 3):
        fixture.step(1, make_slider_frame(x))
    expected = "every colour 4 is under some object of colour 9"
    prior_weight = compute_weights()[expected]
    solved = Observation((make_slider_frame(47),) * 2, State.NOT_FINISHED, 1, 9, (1,))
    belief.record_win(
        0, level.initial_percept, [], level.create_winning_transition(Action(1), solved)
    )
    fixture.step(1, make_slider_frame(44))
    weights = compute_weights()
    assert weights[expected] > 5 * prior_weight
    assert weights[expected] > weights["every colour 9 is under some object of colour 9"]


def test_region_pair_compares_across_scales():
    def make_frame(glyph):
        return compose_frame((4, 4, parse_pixels(GLYPH)), (30, 30, parse_pixels(glyph, 3)))

    pair = find_region_pairs(make_frame("999 9.9 9.."))[0]
    assert pair.compute_mismatch(make_frame("999 9.9 9..")).sum() == 4
    assert not pair.compute_mismatch(make_frame(GLYPH)).any()


class MirrorGame:
    """Clicks toggle the tiles of the lower region, until it mirrors the upper one."""

    info = GameInfo("mirror")

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.colours = rng.permutation(16).astype(np.uint8)
        self.pattern = np.zeros((4, 9), dtype=int)
        self.pattern.flat[rng.choice(36, 5, replace=False)] = 1

    def start(self):
        return self.step(Action(RESET))

    def step(self, action):
        row, column = (action.y - 35) // 6, (action.x - 5) // 6
        if action.id == RESET:
            self.tiles = np.zeros_like(self.pattern)
        elif 0 <= row < 4 and 0 <= column < 9:
            self.tiles[row, column] ^= 1
        cells = np.vstack([self.pattern, np.full((1, 9), 3), 2 * self.tiles])
        pixels = self.colours[cells].repeat(6, 0).repeat(6, 1)
        frame = compose_frame((5, 5, pixels), colour=self.colours[3])
        is_won = bool((self.tiles == self.pattern[::-1]).all())
        state = State.WIN if is_won else State.NOT_FINISHED
        return Observation((frame,), state, int(is_won), 1, (CLICK,))


def count_mirror_wins(seed, *disabled):
    agent = make_agent(*MODELS, *disabled, seed=seed)
    return play_game(MirrorGame(seed), agent, max_actions=1500).levels_completed


@pytest.mark.parametrize("seed", range(3))
def test_guidance_finds_one_state_among_billions(seed):
    assert count_mirror_wins(seed) == 1


@pytest.mark.parametrize("component", ["heuristic_guidance", "region_pairs"])
def test_guidance_needs_its_components(component):
    assert count_mirror_wins(0, component) == 0


def test_goal_lasts_longer_in_a_large_graph_after_a_restart():
    overrides = {f"components.{name}": False for name in (*MODELS, "region_pairs")}
    overrides |= {"arbiter.restart_interval": 200, "graph.guidance.timeout": 5}
    overrides |= {"graph.frontier.nodes_per_refresh_action": 1}
    agent = HeuristicAgent(0, config=apply_overrides(AgentConfig(), overrides))
    reasons = [action.reason for action, _ in play_actions(agent, MirrorGame(0), 400)]

    def count_goal_runs(reasons):
        goals = [reason.partition("towards")[2] for reason in reasons if "untested" in reason]
        return len(list(groupby(goals)))

    assert count_goal_runs(reasons[:200]) > 5
    assert count_goal_runs(reasons[200:]) <= 3
