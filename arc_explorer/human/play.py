"""Plays a list of games in the terminal, one after another."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event

from arc_explorer.controller import GameController
from arc_explorer.human.player import TerminalPlayer
from arc_explorer.results import PlayResult, Stop, create_empty_result, describe_error
from arc_explorer.sources import Game
from game import GameError


def require_terminal() -> None:
    """Raise GameError unless standard input and output are both a terminal."""
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout)):
        raise GameError("--agent human needs a terminal on standard input and standard output")


def play_in_terminal(
    games: Sequence[Game],
    *,
    seed: int = 0,
    max_actions: int = 4000,
    time_limit: float | None = None,
    recordings_dir: Path | None = None,
    stop: Event | None = None,
) -> list[PlayResult]:
    """Return one result per game. ``time_limit`` is shared, and Ctrl-C sets ``stop``.

    A game that fails ends with ``Stop.ERROR`` and keeps its counts, and the next one starts.
    """
    stop = stop or Event()
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)

    def play_game(game: Game) -> PlayResult:
        remaining_seconds = deadline - time.monotonic()
        if stop.is_set() or remaining_seconds <= 0:
            return replace(create_empty_result(game.info), stopped=Stop.NOT_STARTED)
        controller = None
        try:
            with GameController(
                game.open(),
                seed=seed,
                max_actions=max_actions,
                time_limit=remaining_seconds,
                recordings_dir=recordings_dir,
                player_name="human",
                stop=stop,
            ) as controller:
                TerminalPlayer(controller, stop).run()
        except Exception as error:
            result = controller.get_result() if controller else create_empty_result(game.info)
            return replace(result, stopped=Stop.ERROR, error=describe_error(error))
        return controller.get_result()

    return [play_game(game) for game in games]
