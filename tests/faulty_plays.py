"""Games and agents with programmable faults, for the tests of the process runner.

Worker processes import this module, so it does not import pytest.
"""

import os
import signal
import time
from pathlib import Path

from helpers import write_game

from arc_explorer import GameInfo, M0r0

MAIN = Path(__file__).parents[1] / "main.py"

GAME_TEMPLATE = """
import ctypes, os, pathlib, random, signal, subprocess, numpy
from arcengine import ARCBaseGame, Camera, Level

class Game(ARCBaseGame):
    def __init__(self):
        super().__init__("game", [Level(grid_size=(8, 8)) for _ in range(3)], Camera())
        self.steps = 0

    def step(self):
        if self.action.id.value:
            self.steps += 1
            {body}
        self.complete_action()
"""
WINS_EVERY_FOURTH_STEP = "if self.steps % 4 == 0: self.next_level()"
WINS_AT_RANDOM = (
    "if (random.random() + numpy.random.rand() + hash('a') % 97 / 97) % 1 < .1: self.next_level()"
)

AGENT_TEMPLATE = """
import os, pathlib, random, sys, time
from arc_explorer import Action
from agent_constants import KEY

class Agent:
    def __init__(self, seed, key=KEY):
        self.seed, self.key, self.count = seed, key, 0

    def act(self, observation):
        self.count += 1
        {body}
        return Action(self.key)
"""


class FaultyGame:
    """The built-in game, which calls ``fault`` in its third step."""

    def __init__(self, game_id, fault):
        self._game, self._fault, self._step_count = M0r0(), fault, 0
        self.info, self.start = GameInfo(game_id), self._game.start

    def step(self, action):
        self._step_count += 1
        if self._fault and self._step_count == 3:
            self._fault()
        return self._game.step(action)


def hold_interpreter_lock():
    sum(range(10**13))


def leak_memory():
    blocks = [b"x" * 10**7 for _ in range(40)]
    time.sleep(60)
    return blocks


def kill_parent():
    os.kill(os.getppid(), signal.SIGKILL)


def write_games(baseline_actions=(2, 2, 2), **bodies):
    """Write one game per keyword, whose value runs in each step. Return the flag for them."""
    for name, body in bodies.items():
        source = GAME_TEMPLATE.format(body=body)
        write_game("games", name, source, class_name="Game", baseline_actions=baseline_actions)
    return "--games-dir=games"


def write_agent(body="pass", key=1, suffix="", directory="."):
    """Write an agent that runs ``body`` in each decision. Return the flag for it."""
    Path(directory).mkdir(exist_ok=True)
    Path(directory, "agent_constants.py").write_text(f"KEY = {key}")
    Path(directory, "agent.py").write_text(AGENT_TEMPLATE.format(body=body) + suffix)
    return f"--agent={Path(directory, 'agent.py')}:Agent"


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"{condition} is still false after {timeout} s"
        time.sleep(0.05)


def read_process_ids(path):
    """Wait for the file ``path``, and return the process ids in it."""
    wait_until(lambda: Path(path).exists() and Path(path).read_text())
    return [int(word) for word in Path(path).read_text().split()]


def is_running(process_id):
    """Return False for a zombie too, since an orphan's new parent may never reap it."""
    try:
        os.kill(process_id, 0)
        status_path = Path(f"/proc/{process_id}/stat")
        return not Path("/proc").exists() or ") Z " not in status_path.read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False
