"""The section of ``benchmarks.speed`` that calls ``GameController``."""

import time
from collections.abc import Callable
from functools import partial

from arc_explorer import Action, Game, RandomAgent, local_games
from arc_explorer.controller import GameController
from benchmarks import inputs
from benchmarks.speed_context import Results, SpeedContext, format_durations
from game import close_environment

_NOISE_GAME = Game(inputs.NoiseGame.info, inputs.NoiseGame)
_VIEWS = ("render_grid", "render_png", "describe_objects", "describe_animation")


def measure_controller(context: SpeedContext) -> Results:
    """Time what a ``GameController`` call with its text adds to a step, and each view."""
    with GameController() as controller:
        controller.render_png()  # imports the image library outside the timed calls
    cases = [("games", context.games, 200), ("noise", [_NOISE_GAME], 20)]
    if context.games_dir:
        cases.append(("372-frame replies", local_games(context.long_animation_dir), 10))
    for name, games, action_count in cases:
        overheads: list[float] = []
        view_durations: dict[str, list[float]] = {view: [] for view in _VIEWS}
        for game in games:
            with GameController(game.open()) as controller:
                overheads += _time_overheads(controller, game, context.scale_count(action_count))
                for view, durations in view_durations.items():
                    durations.append(_time_call(getattr(controller, view)))
        yield f"send_actions beyond the step, {name}", format_durations(overheads)
        for view, durations in view_durations.items():
            yield f"{view}, {name}", format_durations(durations)


def _time_call(function: Callable[[], object]) -> float:
    start_time = time.process_time()
    function()
    return time.process_time() - start_time


def _time_overheads(controller: GameController, game: Game, action_count: int) -> list[float]:
    """Return, per random action, the CPU seconds of ``controller`` minus those of ``game``."""
    agent, environment = RandomAgent(0), game.open()
    environment.start()
    overheads: list[float] = []
    while len(overheads) < action_count and not controller.stop_reason:
        action = agent.act(controller.observation)
        duration = _time_call(partial(_send_action, controller, action))
        overheads.append(duration - _time_call(partial(environment.step, action)))
    close_environment(environment)
    return overheads


def _send_action(controller: GameController, action: Action) -> str:
    return str(controller.send_actions([action]))
