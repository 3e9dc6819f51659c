"""The simulator's rules on small maps, its solver and its generator."""

import numpy as np
import pytest

from game.m0r0 import M0r0, generate_level, solve_level
from game.m0r0.generator import KINDS, SOLUTION_LENGTHS
from game.m0r0.renderer import Renderer
from game.types import CLICK, DOWN, INTERACT, LEFT, RESET, RIGHT, UP, Action, State

SYMBOL_BY_COLOUR = {5: ".", 10: "T", 1: "t", 9: "=", 11: "*", 14: "G", 6: "#", 8: "x"}


class TextGame:
    """Plays a map and converts frames to text, in which T is a twin and * the selected block."""

    def __init__(self, *rows):
        self.game = M0r0("colours: 6 6\n" + "\n".join(rows))
        self.level = self.game.levels[0]
        self.renderer = Renderer(self.level)
        self.observation = self.game.start()

    def press_keys(self, *keys):
        for key in keys:
            self.observation = self.game.step(Action(key))
        return self.format_frame()

    def click_cell(self, cell):
        self.observation = self.game.step(Action(CLICK, *self.renderer.get_centre(cell)))
        return self.format_frame()

    def format_frame(self):
        width = self.level.width
        pixels = (self.renderer.get_centre(cell) for cell in range(width * self.level.height))
        text = "".join(
            SYMBOL_BY_COLOUR[self.observation.frame[y, x + (x + y) % 2]] for x, y in pixels
        )
        return " ".join(text[i : i + width] for i in range(0, len(text), width))


def test_twins_move_mirrored_and_stop_at_walls_and_edges():
    game = TextGame(".A.#.B.", ".#.#...")
    assert game.press_keys(LEFT) == "T..#..T .#.#..."
    assert game.press_keys(LEFT, RIGHT, DOWN) == ".T.#... .#.#.T."


@pytest.mark.parametrize(("row", "merged"), [(".A.B.", "..T.."), (".AB..", ".T...")])
def test_twins_win_by_meeting_or_swapping_cells(row, merged):
    game = TextGame(row)
    assert game.press_keys(RIGHT) == merged
    assert (game.observation.state, game.observation.levels_completed) == (State.WIN, 1)


def test_trap_plays_animation_and_restores_initial_position():
    game = TextGame("x.A.=..B")
    game.click_cell(4), game.press_keys(RIGHT), game.click_cell(1)
    assert game.press_keys(LEFT) == "xT...=.T"
    assert game.press_keys(LEFT) == "x.T.=..T"
    x, y = game.renderer.get_centre(0)
    assert [frame[y, x] for frame in game.observation.frames[:-1]] == [10, 11, 10, 11, 10, 11, 10]


def test_selected_block_moves_instead_of_twins():
    game = TextGame("A=..xB")
    assert game.press_keys(RIGHT, LEFT) == "T=..xT"
    assert game.click_cell(1) == "t*..xt"
    assert game.press_keys(RIGHT, RIGHT, RIGHT) == "t..*xt"
    assert game.click_cell(2) == "T..=xT"


def test_gate_opens_one_move_after_button_is_reached():
    game = TextGame("G#g", "A#B")
    assert game.press_keys(UP) == ".#T T#."
    assert game.press_keys(UP) == "T#T .#."
    assert game.press_keys(DOWN) == "G#G T#T"


def test_action_151_ends_game_and_reset_restores_status_bar():
    game = TextGame("A#B")
    first = game.observation.frame
    game.press_keys(*[INTERACT] * 150)
    assert game.observation.state is State.NOT_FINISHED
    assert not game.observation.frame[[0, 63]].any()
    game.press_keys(INTERACT)
    assert game.observation.state is State.GAME_OVER
    game.press_keys(RESET)
    assert np.array_equal(game.observation.frame, first)


def test_completed_level_frame_precedes_next_level():
    game = M0r0(["A.B", "A...B"])
    game.start()
    observation = game.step(Action(RIGHT))
    assert (len(observation.frames), observation.levels_completed, observation.win_levels) == (
        2,
        1,
        2,
    )
    assert np.array_equal(observation.frame, M0r0("A...B").start().frame)


def test_info_has_official_id_and_baselines_only_for_official_levels():
    assert M0r0().info.game_id == "m0r0-492f87ba"
    assert M0r0().info.baseline_actions == (30, 111, 203, 26, 500, 237)
    assert M0r0("baseline: 4\nA.B").info.baseline_actions == (4,)
    assert M0r0("baseline: 4\nA.B\n\nAB").info.baseline_actions == ()
    assert M0r0("A.B").info.game_id == "m0r0-custom"


@pytest.mark.parametrize(("index", "optimal_length"), [(0, 15), (1, 23), (4, 39)])
def test_solve_level_is_optimal_without_blocks(index, optimal_length):
    assert len(solve_level(M0r0().levels[index])) == optimal_length


def test_solve_level_returns_none_for_unsolvable_level():
    assert solve_level(M0r0("A#B").levels[0]) is None


@pytest.mark.parametrize("seed", range(11))
def test_generate_level_is_solvable_and_has_requested_features(seed):
    level = generate_level(seed)
    game = M0r0([level])
    game.start()
    states = [game.step(action).state for action in solve_level(level)]
    assert states[-1] is State.WIN
    assert len(states) == level.baseline
    assert level.baseline in SOLUTION_LENGTHS
    features = KINDS[seed % len(KINDS)]
    assert bool(level.find_cells("GOP")) == ("gates" in features)
    assert (solve_level(level, allow_clicks=False) is None) == ("blocks" in features)


def test_generate_level_depends_only_on_seed():
    assert generate_level(1) == generate_level(1) != generate_level(7)
