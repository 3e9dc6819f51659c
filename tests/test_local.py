"""Loading, playing and copying games from a games directory."""

import copy
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import CRASHING_GAME, FLAKY_GAME, GAME_SOURCE, WALK, ScriptedAgent, write_game

from arc_explorer import RandomAgent, local_games, open_game, play_game
from game import RESET, Action, GameError, State, close_environment
from game.crashes import MAX_CONSECUTIVE_CRASHES
from game.disguise import Disguise

pytestmark = pytest.mark.usefixtures("engine")


def make_source(expression, prelude="", constructor="pass"):
    """Return a game ``Show`` whose background colour is ``expression`` after each ACTION5."""
    return f"""{GAME_SOURCE}
{prelude}

class Show(Walk):
    def __init__(self):
        super().__init__()
        {constructor}

    def step(self):
        if self.action.id == GameAction.ACTION5:
            self.camera.background = {expression}
        super().step()
"""


def evaluate_expression(game):
    observation = game.step(Action(5))
    assert not observation.error
    return observation.frame[0, 0]


def write_files(directory, text_by_path):
    for relative_path, text in text_by_path.items():
        (directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
        (directory / relative_path).write_text(text)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("class Walk: pass", "no ARCBaseGame named Walk"),
        ("import absent_module", "No module named 'absent_module'"),
    ],
)
def test_open_names_cause_of_load_failure(tmp_path, source, message):
    write_game(tmp_path, WALK, source)
    with pytest.raises(GameError, match=f"{WALK} cannot be loaded.*{message}"):
        open_game("walk", tmp_path)


def test_open_passes_seed_zero_to_constructor_that_declares_it(tmp_path):
    source = make_source("seed", constructor="self.seed = seed + 7")
    source = source.replace("= seed\n", "= self.seed\n").replace(
        "Show(Walk):\n    def __init__(self", "Show(Walk):\n    def __init__(self, seed"
    )
    write_game(tmp_path, "show-1", source)
    [game] = local_games(tmp_path)
    assert evaluate_expression(game.open()) == 7
    assert evaluate_expression(game.open_with_seed(2)) == 9


def test_play_leaves_no_modules_variables_or_files(games_dir):
    [game] = local_games(games_dir, [WALK])
    play_game(game.open(), ScriptedAgent([4, 0]))
    before = set(sys.modules), dict(os.environ), list(sys.path)
    play_game(game.open(), ScriptedAgent([4, 0]))
    assert (set(sys.modules), dict(os.environ), sys.path) == before
    assert "ONLY_RESET_LEVELS" not in os.environ
    assert not list(games_dir.rglob("__pycache__"))


def test_plays_in_threads_are_independent(games_dir):
    [game] = local_games(games_dir, ["maze"])

    def collect_frames(seed):
        environment, agent = game.open(), RandomAgent(seed)
        observations = [environment.start()]
        for _ in range(100):
            observations.append(environment.step(agent.act(observations[-1])))
        return [observation.frame.tobytes() for observation in observations]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(collect_frames, range(4))) == list(map(collect_frames, range(4)))


@pytest.mark.parametrize(
    ("prelude", "files"),
    [
        ("from helpers import VALUE", {"helpers.py": "VALUE = {value}"}),
        ("from .rules import VALUE", {"rules.py": "VALUE = {value}"}),
        ("from . import rules; VALUE = rules.VALUE", {"rules.py": "VALUE = {value}"}),
        ("from one import *", {"one.py": "from two import VALUE", "two.py": "VALUE = {value}"}),
        ("from common import VALUE", {"../common.py": "VALUE = {value}"}),
        ("import lib.data; VALUE = lib.data.VALUE", {"lib/data.py": "VALUE = {value}"}),
        (
            "from lib import VALUE",
            {"lib/__init__.py": "from .data import VALUE", "lib/data.py": "VALUE = {value}"},
        ),
        (
            "from rules import Rules; VALUE = Rules().value",
            {
                "rules.py": "from __future__ import annotations\nimport dataclasses\n"
                "@dataclasses.dataclass\nclass Rules:\n    value: int = {value}"
            },
        ),
        (
            "import importlib; VALUE = importlib.import_module('rules').VALUE",
            {"rules.py": "VALUE = {value}"},
        ),
    ],
)
def test_games_import_their_own_modules_through_symlinks(tmp_path, monkeypatch, prelude, files):
    for value in (6, 7):
        source = make_source("VALUE", prelude)
        directory = write_game(tmp_path / "real", f"game{value}-1", source, class_name="Show")
        write_files(directory, {path: text.format(value=value) for path, text in files.items()})
    (tmp_path / "link").symlink_to(tmp_path / "real")
    monkeypatch.chdir(tmp_path)
    pickled_games = pickle.dumps(local_games("link"))
    monkeypatch.chdir(tmp_path / "real")
    environments = [game.open() for game in pickle.loads(pickled_games)]
    assert [evaluate_expression(game) for game in environments] == [6, 7]


def test_game_imports_sibling_module_inside_method(tmp_path):
    prelude = "def get_value():\n    import rules\n    return rules.VALUE"
    directory = write_game(tmp_path, "show-1", make_source("get_value()", prelude))
    write_files(directory, {"rules.py": "VALUE = 6"})
    game = open_game("show", tmp_path)
    assert evaluate_expression(game) == evaluate_expression(copy.deepcopy(game)) == 6


def test_game_files_do_not_shadow_installed_modules(tmp_path):
    source = make_source("math.isqrt(numpy.int8(36))", "import math, numpy")
    directory = write_game(tmp_path, "numpy-1", source, class_name="Show")
    write_files(directory, {"math.py": "raise SystemExit"})
    assert evaluate_expression(open_game("numpy", tmp_path)) == 6


@pytest.mark.parametrize(
    ("prelude", "constructor", "expression"),
    [
        ("import itertools", "self.values = []", "self.values.append(0) or len(self.values)"),
        ("VALUES = []", "pass", "VALUES.append(0) or len(VALUES)"),
        ("n = 0\ndef add():\n    global n\n    n += 1\n    return n", "pass", "add()"),
        ("class Log:\n    values = []", "pass", "Log.values.append(0) or len(Log.values)"),
        ("", "self.v = []; self.add = lambda: self.v.append(0) or len(self.v)", "self.add()"),
        (
            "def add(log, key):\n    log[id(key)] += 1\n    return log[id(key)]",
            "self.log = {id(self.camera): 0}",
            "add(self.log, self.camera)",
        ),
        (
            "import enum, threading\nLOCK = threading.Lock()\nclass Mode(enum.Enum):\n    ON = 1",
            "self.mode, self.v = Mode.ON, []",
            "self.v.append(0) or len(self.v) * (self.mode is Mode.ON)",
        ),
    ],
    ids=["attribute", "module list", "global", "class attribute", "closure", "id key", "enum"],
)
def test_deepcopy_separates_all_game_state(tmp_path, prelude, constructor, expression):
    write_game(tmp_path, "show-1", make_source(expression, prelude, constructor))
    game = open_game("show", tmp_path)
    game.start()
    assert evaluate_expression(game) == 1
    duplicate = copy.deepcopy(game)
    assert [evaluate_expression(game) for _ in range(2)] == [2, 3]
    assert evaluate_expression(duplicate) == 2
    assert evaluate_expression(copy.deepcopy(duplicate)) == evaluate_expression(duplicate) == 3
    assert evaluate_expression(game) == 4


def test_close_reaches_game_through_disguise(tmp_path):
    marker = tmp_path / "closed"
    source = f"{make_source(0)}\n    def close(self):\n        open({str(marker)!r}, 'x').close()"
    write_game(tmp_path, "show-1", source)
    close_environment(Disguise(open_game("show", tmp_path)))
    assert marker.exists()


def test_exception_is_reported_as_game_over_and_logged_once(tmp_path, caplog):
    write_game(tmp_path, FLAKY_GAME)
    game = open_game("slip", tmp_path)
    first_frame = game.start().frame
    for _ in range(MAX_CONSECUTIVE_CRASHES + 1):
        moved, crashed, restarted = (game.step(Action(key)) for key in (4, 3, RESET))
        assert (crashed.state, crashed.error) == (
            State.GAME_OVER,
            "LookupError: no cell to the left",
        )
        assert (crashed.frame == moved.frame).all() and (restarted.frame == first_frame).all()
    assert caplog.text.count("no cell to the left") == 1


def test_consecutive_exceptions_fail_play(tmp_path):
    write_game(tmp_path, FLAKY_GAME)
    with pytest.raises(GameError, match=f"{MAX_CONSECUTIVE_CRASHES} consecutive.*no cell"):
        play_game(open_game("slip", tmp_path), ScriptedAgent([3, RESET] * 99))


def test_exception_in_recovering_reset_fails_play(games_dir):
    with pytest.raises(GameError, match=r"RESET did not recover it.*the game broke"):
        play_game(open_game(CRASHING_GAME, games_dir), ScriptedAgent([3, 3, 3, RESET]))
