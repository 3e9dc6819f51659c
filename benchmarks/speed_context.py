"""The inputs and timing helpers that the sections of ``benchmarks.speed`` share."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import TypeAlias

from arc_explorer import Environment, Frame, RandomAgent, local_games
from benchmarks import inputs
from benchmarks.commands import CommandRunner

Results: TypeAlias = Iterator[tuple[str, str]]
"""Pairs of what a section measured and the formatted result."""
_QUICK_DIVISOR = 50


class SpeedContext:
    """The games to measure on, and a command runner in ``working_directory``.

    With ``quick``, inputs are 50 times smaller and nothing is repeated.
    """

    def __init__(
        self, games_dir: Path | None, prefixes: Sequence[str], working_directory: Path, quick: bool
    ) -> None:
        self.games_dir = games_dir and games_dir.resolve()
        self.games = local_games(self.games_dir, prefixes)
        self.game_flags = [f"--games-dir={self.games_dir}", *(f"--game={p}" for p in prefixes)]
        self.long_animation_dir = inputs.write_long_animation_game(working_directory / "long")
        self.commands = CommandRunner(working_directory)
        self.repeat_count = 1 if quick else 3
        self._quick = quick

    def scale_count(self, count: int) -> int:
        """Return ``count``, reduced in a quick run."""
        return max(2, count // _QUICK_DIVISOR) if self._quick else count

    def time_function(self, function: Callable[[], object]) -> float:
        """Return the least CPU seconds of ``repeat_count`` calls of ``function``."""
        durations = []
        for _ in range(self.repeat_count):
            start_time = time.process_time()
            function()
            durations.append(time.process_time() - start_time)
        return min(durations)


def collect_frames(game: Environment, action_count: int) -> list[Frame]:
    """Return the last frame of each reply in a random play of ``action_count`` actions."""
    agent, observation = RandomAgent(0), game.start()
    frames: list[Frame] = []
    for _ in range(action_count):
        frames += observation.frames[-1:]
        observation = game.step(agent.act(observation))
    return frames


def format_durations(seconds: Sequence[float]) -> str:
    """Return the median and maximum of ``seconds``, in milliseconds."""
    if len(seconds) == 1:
        return f"{1000 * seconds[0]:.2f} ms"
    return f"median {1000 * median(seconds):.2f} ms, maximum {1000 * max(seconds):.2f} ms"
