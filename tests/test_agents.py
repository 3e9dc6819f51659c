"""Whole agents: legal on any input, deterministic, and able to learn each mechanic."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from agent_helpers import MODELS, make_agent, suspend_models_after
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import compose_frame, make_block
from tiny_worlds import DIRECTIONS, MECHANICS, Keys, Maze, Patrol, TinyGame

from agents import AGENTS, COMPONENTS, AgentConfig, HeuristicAgent, apply_overrides
from arc_explorer import M0r0, play_game
from game.types import CLICK, RESET, Action, Observation, State


def make_random_walk_frame(rng, cells):
    """Move ``cells`` at random and draw them, so that the model mispredicts."""
    cells += rng.integers(-1, 2, cells.shape) * (rng.random(cells.shape) < 0.3)
    cells %= 12
    return compose_frame(
        *((5 * x, 5 * y, make_block(5, 5, 1 + colour % 4)) for x, y, colour in cells)
    )


reply_specs = st.tuples(
    st.sampled_from(["tiles"] * 12 + ["same", "none", "noise", "small", "tiny", "animation"]),
    st.sampled_from([State.NOT_FINISHED] * 12 + list(State)),
    st.sampled_from([0] * 20 + [1, 2]),
    st.one_of(st.just((1, 2, 3, 4, 5, 6, 7)), st.sets(st.integers(1, 7)).map(sorted).map(tuple)),
    st.sampled_from([False] * 15 + [True]),
)


def generate_observations(script, rng):
    levels, cells, frames = 0, rng.integers(0, 12, (rng.integers(1, 6), 3)), (compose_frame(),)
    for frame_kind, state, gained, available, gap in script:
        levels = (levels + gained) % 5
        frames = {
            "tiles": (make_random_walk_frame(rng, cells),),
            "same": frames,
            "none": (),
            "noise": (rng.integers(0, 16, (64, 64), dtype=np.uint8),),
            "small": (rng.integers(0, 3, (5, 9), dtype=np.uint8),),
            "tiny": (make_block(1, 1, 4),),
            "animation": (make_block(3, 3, 1), compose_frame(), make_random_walk_frame(rng, cells)),
        }[frame_kind]
        yield Observation(frames, state, levels, 9, available, gap)


def assert_legal(action, observation):
    is_running = observation.state is State.NOT_FINISHED
    assert action.id == RESET or (action.id in observation.available_actions and is_running)
    assert action.reason


@pytest.mark.parametrize("name", AGENTS)
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(reply_specs, min_size=20, max_size=60), st.integers(0, 99))
def test_agent_returns_legal_actions_for_any_observations(name, script, seed):
    agent = AGENTS[name](seed)
    for observation in generate_observations(script, np.random.default_rng(seed)):
        assert_legal(agent.act(observation), observation)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(reply_specs, min_size=20, max_size=60), st.integers(0, 999))
def test_agent_returns_legal_actions_after_any_overrides_goals_and_queries(script, seed):
    rng = np.random.default_rng(seed)
    overrides = {f"components.{name}": rng.random() < 0.9 for name in COMPONENTS}
    overrides |= {
        "log.max_length": rng.choice([2, 5, 5000]),
        "graph.max_nodes": rng.choice([1, 5000]),
        "arbiter.restart_interval": rng.choice([4, 5000]),
    }
    overrides |= suspend_models_after(3) if rng.random() < 0.5 else {}
    agent = HeuristicAgent(seed, config=apply_overrides(AgentConfig(), overrides))
    for observation in generate_observations(script, rng):
        action = Action(*rng.integers([8, 64, 64]).tolist())
        if rng.random() < 0.2:
            agent.set_goal(lambda frame: abs(int(frame[-1, -1]) - 2))
        if rng.random() < 0.3:
            agent.update(observation)
        if rng.random() < 0.8:
            assert_legal(agent.act(observation), observation)
        if rng.random() < 0.3:
            agent.observe(observation, action)
        predicted = agent.predict_frame(action)
        assert predicted is None or predicted.shape == agent.mask.shape
        distance = agent.compute_goal_distance()
        assert distance is None or np.isfinite(distance)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from([2, 3, 5, 8, 21, 40, 64]), st.integers(0, 2**32 - 1))
def test_agent_returns_legal_actions_on_any_tile_grid(tile_size, seed):
    """Tiles may be cut by the screen's edge, and objects may move, vanish or end at any time."""
    rng, agent, levels = np.random.default_rng(seed), HeuristicAgent(seed), 0
    side, (left, top) = 64 // tile_size + 2, rng.integers(tile_size, size=2) * rng.integers(2)
    available = (1, 2, 3, 4, 5, 6)[rng.choice([0, 4, 5]) :]
    start = rng.choice(5, (side, side), p=[0.8, 0.05, 0.05, 0.05, 0.05]).astype(np.uint8)
    tiles, player, state = start.copy(), rng.integers(side, size=2), State.NOT_FINISHED
    patch_width, colours = rng.integers(1, 3), rng.integers(2, 4)
    for _ in range(120):
        shown = tiles.copy()
        shown[tuple(player)] = 9 if 1 in available else shown[tuple(player)]
        frame = shown.repeat(tile_size, 0).repeat(tile_size, 1)[top : top + 64, left : left + 64]
        action = agent.act(Observation((frame, frame), state, levels, 9, available))
        assert action.id == RESET or (action.id in available and state is State.NOT_FINISHED)
        if action.id == CLICK:
            row, column = (action.y + top) // tile_size, (action.x + left) // tile_size
            patch = tiles[row, column : column + patch_width]
            patch[:] = np.where(patch < colours, (patch + 1) % colours, patch)
        player = (player + DIRECTIONS.get(action.id, (0, 0))[::-1]) % side
        won = rng.random() < 0.02
        tiles, levels = start.copy() if won or action.id == RESET else tiles, levels + won
        state = State.GAME_OVER if rng.random() < 0.02 else State.NOT_FINISHED


@pytest.mark.parametrize("disabled", [(), ("tile_model",)], ids=["default", "object_model"])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("mechanic", MECHANICS)
def test_agent_learns_each_mechanic_and_transfers_it(mechanic, seed, disabled):
    game = TinyGame(mechanic, seed)
    result = play_game(game, make_agent(*disabled, seed=seed), max_actions=400)
    assert result.levels_completed == 3
    assert result.level_actions[-1] <= 2 * game.levels[-1].compute_shortest_length() + 10


@pytest.mark.parametrize("seed", range(3))
def test_agent_learns_the_motion_of_an_autonomous_object(seed):
    game, agent, rules = TinyGame(Patrol, seed), HeuristicAgent(seed), set()
    observation = game.start()
    for _ in range(400):
        action = agent.act(observation)
        rules.update((action.notes or {}).get("rules", ()))
        if (observation := game.step(action)).state is State.WIN:
            break
    assert observation.state is State.WIN
    assert any(rule.startswith("autonomous_motion: step right if") for rule in rules)


def test_agent_plans_from_the_observed_reset_state():
    class Shifted(TinyGame):
        """Each level's first frame is one step away from its state after RESET."""

        def _render_frame(self, level, state):
            if state == level.start and not hasattr(level, "opened"):
                level.opened = True
                level.start = next(
                    s for k in (1, 2, 3, 4) if (s := level.apply_key(state, k)) != state
                )
            return super()._render_frame(level, state)

    game, agent, keys = Shifted(Keys, 0), HeuristicAgent(0), ""
    observation = game.start()
    while observation.state is not State.WIN and len(keys) < 400:
        observation = game.step(action := agent.act(observation))
        keys += str(action.id)
    assert observation.state is State.WIN
    assert "00" not in keys


def test_arbiter_prefers_the_graph_in_a_level_that_the_model_cannot_win():
    game, agent, by_model = TinyGame(Patrol, 0), HeuristicAgent(0), []
    game.levels[0].is_won = lambda state: False
    observation = game.start()
    for _ in range(1200):
        observation = game.step(action := agent.act(observation))
        by_model.append(action.reason.startswith(("goal", "experiment")))
    assert sum(by_model[:400]) > 100 > sum(by_model[-400:])


def test_object_model_saves_most_actions():
    with_model, graph_only = (
        play_game(TinyGame(Keys, 0), make_agent(*disabled), max_actions=3000)
        for disabled in (("tile_model",), MODELS)
    )
    assert 4 * with_model.actions < graph_only.actions


def test_agent_wins_all_levels_of_m0r0():
    assert play_game(M0r0(), HeuristicAgent(0), max_actions=2000).levels_completed == 6


@pytest.mark.parametrize(
    ("disabled", "mechanic", "rule_text", "goal_suffix"),
    [
        ("tile_model", Keys, "intended_motion: step up if key 1", "(confirmed)"),
        ("object_model", Maze, "moves if key is forward", "is under some object 1 (confirmed)"),
    ],
)
def test_notes_predict_the_next_frame_once_the_rules_are_known(
    disabled, mechanic, rule_text, goal_suffix
):
    game, agent = TinyGame(mechanic, 0), make_agent(disabled)
    observation, notes, checked = game.start(), {}, 0
    while observation.levels_completed < 2:
        action = agent.act(observation)
        notes |= action.notes or {}
        expected, observation = observation.frame.copy(), game.step(action)
        if observation.levels_completed == 1 and len(observation.frames) == 1:
            for x, y, width, height, colour in action.notes["predicted"]:
                expected[y : y + height, x : x + width] = colour
            checked += (expected == observation.frame).all()
    assert checked >= game.levels[1].compute_shortest_length() - 2
    assert any(rule_text in rule for rule in notes["rules"])
    assert notes["goals"][0].endswith(goal_suffix)


SCRIPT = """
from arc_explorer import M0r0, load_agent
for name in ("heuristicagent", "justexplore", "random"):
    game, agent = M0r0(), load_agent(name)(3)
    observation = game.start()
    for _ in range(110):
        observation = game.step(action := agent.act(observation))
        print(action)
"""


def test_seed_determines_the_run_in_any_process(monkeypatch):
    runs = set()
    for hash_seed in ("1", "2"):
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        root = Path(__file__).parents[1]
        runs.add(subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=root))
    assert len(runs) == 1
