"""Goals, search and whole plays in the tile model."""

from types import SimpleNamespace

import numpy as np
import pytest
import tile_worlds
import tiny_worlds
from agent_helpers import make_dot_frame, make_observation
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import HeuristicAgent
from arc_explorer import play_game
from explorer.config import AgentConfig
from explorer.goals.relation import Kind, Relation, TokenClass
from explorer.goals.tiles.distance import TileGoalDistance
from explorer.goals.tiles.inference import infer_goals
from explorer.models.tiles.batch_search import Root, SearchTree
from explorer.models.tiles.config import GoalInferenceConfig
from explorer.models.tiles.features import ClassTables
from explorer.models.tiles.history import Step
from explorer.models.tiles.policy import TilePolicy
from explorer.models.tiles.state import StateBatch, TileState
from explorer.overrides import apply_overrides
from game.types import CLICK, RESET, Action, Observation, State

TABLES = ClassTables(np.arange(256).astype(np.uint8), order=[1, 2])
SYMBOLS = {".": (1, 0), "x": (2, 0), "P": (1, 1), "p": (2, 1), "$": (1, 2), "*": (2, 2)}
FLOOR, TARGET = TokenClass("tile", 1), TokenClass("tile", 2)
PLAYER, BOX = TokenClass("object", 1), TokenClass("object", 2)
TILES_ONLY = apply_overrides(AgentConfig(), {"components.object_model": False})


def make_state(row):
    return TileState(*np.array([[SYMBOLS[symbol] for symbol in row]], np.uint8).transpose(2, 0, 1))


def make_level(*rows, is_won):
    steps = [
        Step(None, 0 if i else None, is_win=is_won and row is rows[-1])
        for i, row in enumerate(rows)
    ]
    return SimpleNamespace(steps=steps, states=list(map(make_state, rows)))


DEFINITIONS = {
    Relation(Kind.COVERS_ALL, BOX, TARGET): lambda row: not set(row) & set("xp"),
    Relation(Kind.COVERS_ALL, TokenClass("object", 0), TARGET): lambda row: "x" not in row,
    Relation(Kind.ALL_ON, BOX, TARGET): lambda row: "$" not in row,
    Relation(Kind.SOME_ON, PLAYER, TARGET): lambda row: "p" in row,
    Relation(Kind.NONE_ON, BOX, TARGET): lambda row: "*" not in row,
    Relation(Kind.NONE_LEFT, None, TARGET): lambda row: not set(row) & set("xp*"),
    Relation(Kind.SOME_EXISTS, None, FLOOR): lambda row: bool(set(row) & set(".P$")),
    Relation(Kind.NONE_LEFT, None, BOX): lambda row: not set(row) & set("$*"),
    Relation(Kind.SINGLE, None, BOX): lambda row: row.count("$") + row.count("*") < 2,
    Relation(Kind.NONE_LEFT, None, TokenClass("sprite", 1)): lambda row: "p" not in row.lower(),
    Relation(Kind.SOME_EXISTS, None, TokenClass("sprite", 1)): lambda row: "p" in row.lower(),
    Relation(Kind.BESIDE, PLAYER, BOX): lambda row: any(
        pair in row.lower().replace("*", "$") for pair in ("p$", "$p")
    ),
    Relation(Kind.BESIDE, PLAYER, TARGET): lambda row: any(
        a + b in row or b + a in row for a in "Pp" for b in "xp*"
    ),
}


@given(
    st.lists(st.text(list(SYMBOLS), min_size=5, max_size=5), min_size=1, max_size=6),
    st.lists(st.sampled_from(list(DEFINITIONS)), min_size=1, max_size=2),
)
def test_goal_distance_is_zero_exactly_when_the_goal_holds(rows, relations):
    states = StateBatch.from_states(list(map(make_state, rows)))
    distances = TileGoalDistance(relations, states, TABLES, GoalInferenceConfig())(states)
    expected = [all(DEFINITIONS[relation](row) for relation in relations) for row in rows]
    assert (distances == 0).tolist() == expected


def test_goal_distance_falls_as_a_box_nears_its_target():
    states = StateBatch.from_states(list(map(make_state, ["P.$..x", ".P$..x", "..P$.x", "...P$x"])))
    goal = TileGoalDistance(
        [Relation(Kind.ALL_ON, BOX, TARGET)], states, TABLES, GoalInferenceConfig()
    )
    assert (np.diff(goal(states)) < 0).all()


def test_infer_goals_prefers_what_held_at_the_win_alone():
    won = make_level("P$.x.....", ".P$x.....", "..P*.....", is_won=True)
    goals = infer_goals([won, make_level("x.$P.....", is_won=False)], TABLES, GoalInferenceConfig())
    assert goals.win_count == 1
    assert goals.hypotheses[0].relations == (Relation(Kind.COVERS_ALL, BOX, TARGET),)


def test_infer_goals_refutes_a_goal_that_held_without_a_win():
    reach = (Relation(Kind.SOME_ON, PLAYER, TARGET),)
    for rows, is_possible in (
        (["P.x...", ".Px..."], True),
        (["P.x...", ".Px...", "..p..."], False),
    ):
        goals = infer_goals([make_level(*rows, is_won=False)], TABLES, GoalInferenceConfig())
        assert (reach in [hypothesis.relations for hypothesis in goals.hypotheses]) == is_possible


def test_infer_goals_keeps_a_goal_that_was_not_submitted():
    level = make_level("P.x...", ".Px...", "..p...", is_won=False)
    goals = infer_goals([level], TABLES, GoalInferenceConfig(), needs_submit=True)
    assert (Relation(Kind.SOME_ON, PLAYER, TARGET),) in [h.relations for h in goals.hypotheses]


def count_in_memory(states, keys):
    """Key 0 adds 1 and key 1 doubles. 7 ends the episode."""
    numbers = np.where(keys == 0, states.memory + 1, states.memory * 2).astype(np.uint8)
    return states._replace(memory=numbers), numbers == 7


def search_number(target, roots, starts):
    states = StateBatch.from_states([make_state(".")._replace(memory=start) for start in starts])
    tree = SearchTree(
        states,
        roots,
        np.array([0, 1]),
        count_in_memory,
        capacity=1000,
        heuristic=lambda batch: 1.0 * (batch.memory != target),
        memory_bits=255,
    )
    tree.expand_until(lambda: False)
    return tree.goal_node and [
        int(tree.get_states().memory[n]) for _, n in tree.trace_path(tree.goal_node)
    ]


def test_search_finds_a_shortest_path_around_terminal_states():
    assert search_number(14, [Root()], [1]) == [1, 2, 3, 6, 12, 13, 14]


@pytest.mark.parametrize(("visited", "expected"), [(3, [2, 4, 5]), (4, [2, 3, 5])])
def test_search_prefers_an_equally_short_path_through_new_states(visited, expected):
    def add_to_memory(states, keys):
        return states._replace(memory=(states.memory + keys + 1).astype(np.uint8)), keys < 0

    start, known = (
        StateBatch.from_states([make_state(".")._replace(memory=n)]) for n in (2, visited)
    )
    hashes = set(known.compute_hashes(255).tolist())
    tree = SearchTree(
        start, [Root(0, 2)], np.array([0, 1]), add_to_memory, 99, None, 1, 255, hashes
    )
    tree.expand_until(lambda: False)
    numbers = tree.get_states().memory.tolist()
    assert [numbers[node] for _, node in tree.trace_path(numbers.index(5))] == expected


def test_search_restarts_when_the_episode_has_too_few_actions_left():
    assert search_number(12, [Root(0, 1), Root(2, 9)], [10, 3]) == [3, 6, 12]
    assert search_number(12, [Root(0, 1)], [10]) is None


@pytest.mark.parametrize(
    "mechanic",
    [
        *(getattr(tiny_worlds, name) for name in ("Traps", "Ice", "Coins", "Switches", "Patrol")),
        *(getattr(tile_worlds, name) for name in ("Gravity", "PressurePlate", "Holes", "Chaser")),
        *(getattr(tile_worlds, name) for name in ("Momentum", "Kicking")),
    ],
)
def test_tile_policy_plays_the_last_level_nearly_optimally(mechanic):
    game = tiny_worlds.TinyGame(mechanic, seed=0, levels=4)
    result = play_game(game, HeuristicAgent(0, config=TILES_ONLY), max_actions=400)
    assert result.levels_completed == 4
    assert result.level_actions[-1] <= 2 * game.levels[-1].compute_shortest_length()


@settings(max_examples=4)
@given(st.integers(0, 10**6))
def test_tile_policy_survives_a_game_with_arbitrary_dynamics(seed):
    """Objects mostly follow the keys, and otherwise anything may happen."""
    rng, agent = np.random.default_rng(seed), HeuristicAgent(0, config=TILES_ONLY)
    size, level_count, cells = int(rng.integers(1, 9)), 0, None
    tiles = rng.integers(0, 16, (6, size, size), dtype=np.uint8)
    action, available = Action(RESET), (1, 2, 3, 4, 5, 6, 7)[: rng.integers(1, 8)]
    for _ in range(70):
        event, frames = rng.random(), []
        if cells is None or event < 0.04:
            shape = rng.integers(1, 8, 2)
            initial = rng.choice(6, shape, p=[0.6, 0.15, 0.1, 0.05, 0.05, 0.05])
            frames += [] if cells is None else [draw_tiles(tiles, cells)]
            cells, level_count = initial.copy(), level_count + (cells is not None)
        elif action.id == RESET or event < 0.08:
            cells = initial.copy()
        elif event < 0.25:
            cells.flat[rng.integers(cells.size, size=2)] = rng.integers(6, size=2)
        elif action.id < 5:
            moved = np.roll(cells, (-1) ** action.id * rng.choice([1, 1, 2]), (action.id - 1) // 2)
            cells = np.where(moved > 3, moved, np.where(cells > 3, 0, cells))
        state = State.GAME_OVER if event > 0.95 else State.NOT_FINISHED
        frames.append(draw_tiles(tiles, cells))
        is_gap = 0.92 < event < 0.94
        action = agent.act(Observation(tuple(frames), state, level_count, 99, available, is_gap))
        assert action.id in (RESET, *available)
        assert (agent.compute_goal_distance() or 0) >= 0


def draw_tiles(tiles, cells):
    board = np.block([[tiles[cell] for cell in row] for row in cells])
    return np.pad(board, [(0, 64 - length) for length in board.shape])


def test_tile_policy_notes_a_picture_of_each_learned_effect():
    game, agent = (
        tiny_worlds.TinyGame(tiny_worlds.Pushing, seed=0),
        HeuristicAgent(0, config=TILES_ONLY),
    )
    observation, pictures = game.start(), []
    while observation.levels_completed < 2:
        observation = game.step(action := agent.act(observation))
        pictures = (action.notes or {}).get("rule_pictures", pictures)
    assert [picture["label"].split(" if ")[0] for picture in pictures] == [
        "object 1 moves",
        "object 2 moves",
    ]
    for picture in pictures:
        assert picture["before"] != picture["after"]
        assert f"{game.colours['player']:x}" in "".join(picture["before"])


@pytest.mark.parametrize(("changing_count", "expected"), [(0, 20), (1, 41)])
def test_tile_policy_starts_once_clicks_have_proved_inert(changing_count, expected):
    config = apply_overrides(TILES_ONLY, {"tiles.planning.min_external_actions": 1000})
    policy = TilePolicy(config.tiles, 0)
    agent, click_count = HeuristicAgent(config=TILES_ONLY, policies=[policy]), -1
    while not policy.model.is_usable and click_count < 100:
        click_count += 1
        frame = make_dot_frame(min(click_count, changing_count))
        agent.observe(make_observation(frame, available=(1, CLICK)), Action(CLICK, 60, 60))
    assert click_count == expected
