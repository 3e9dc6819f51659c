"""The notebook's command line: ``python -m arc_explorer.kaggle PLAN [GATEWAY]``.

With a gateway it plays the competition. Without one it tests the agent on the built-in game, so
that a notebook which cannot run fails when it is saved and not when it is scored.
"""

import json
import sys
from threading import Event

from arc_explorer.cli import sanitize_line
from arc_explorer.cli.setup import stop_on_signal
from arc_explorer.cli.streams import guard_standard_streams
from arc_explorer.kaggle.competition import load_plan_agent, play_competition
from arc_explorer.kaggle.plan import Plan
from arc_explorer.runner.pool import PoolConfig, ProcessPool
from arc_explorer.runner.tasks import PlayTask
from arc_explorer.sources import local_games
from game import GameError

_SMOKE_TEST_ACTIONS = 100
_SMOKE_TEST_SECONDS = 60.0
_SMOKE_TEST_GRACE_SECONDS = 600.0


def main(plan_json: str, gateway: str = "") -> int:
    """Return 0 even if some games failed, because a notebook that fails is not scored."""
    plan = Plan(**json.loads(plan_json))
    with guard_standard_streams():
        try:
            if gateway:
                _run_competition(plan, gateway)
            else:
                _run_smoke_test(plan)
        except GameError as error:
            print(sanitize_line(f"error: {error}"), file=sys.stderr)
            return 1
    return 0


def _run_smoke_test(plan: Plan) -> None:
    [game] = local_games()
    task = PlayTask(
        game, load_plan_agent(plan), plan.seed, _SMOKE_TEST_ACTIONS, _SMOKE_TEST_SECONDS
    )
    config = PoolConfig(worker_count=1, grace_seconds=_SMOKE_TEST_GRACE_SECONDS)
    [result] = ProcessPool([task], config).run_to_completion()
    if result.error:
        raise GameError(result.error)
    print(f"{plan.agent} works here: it played {result.actions} actions of {result.game_id}")


def _run_competition(plan: Plan, gateway: str) -> None:
    stop = Event()
    with stop_on_signal(stop):
        result = play_competition(plan, gateway, stop)
    games = result.games
    for game in games:
        counts = f"{game.levels_completed}/{game.win_levels} levels, {game.actions} actions"
        print(sanitize_line(f"{game.game_id}: {counts}, {game.stopped} {game.error or ''}"))
    print(
        f"Scorecard closed: score {result.score:.2f}, {len(games)} games, "
        f"{sum(bool(game.error) for game in games)} with errors, "
        f"{sum(game.levels_completed for game in games)} levels, "
        f"{sum(game.actions for game in games)} actions, "
        f"peak memory {result.peak_memory / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
