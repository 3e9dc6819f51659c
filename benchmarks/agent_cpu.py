"""Compares the CPU time of ``HeuristicAgent.act`` per level won with another checkout's."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from arc_explorer import GameError, local_games
from arc_explorer.cli import options
from benchmarks import decision_times, measurement
from benchmarks.measurement import Row

_COLUMNS = {
    "game_id": "",
    "checkout": "",
    "levels": "d",
    "seconds": ".1f",
    "seconds_per_level": ".2f",
    "median_ms": ".2f",
    "max_seconds": ".2f",
}


class _Play(NamedTuple):
    game_id: str
    checkout: str
    level_count: int
    decision_seconds: list[float]


def measure_play(args: argparse.Namespace, task: tuple[str, int, str]) -> _Play:
    """Play (game id, seed, checkout name) in a new process. Raises GameError if that fails."""
    game_id, seed, checkout = task
    directory = args.reference if checkout == "reference" else Path(__file__).parents[1]
    games_dir = args.games_dir and str(args.games_dir.resolve())
    request = json.dumps([game_id, games_dir, seed, args.max_actions])
    process = subprocess.run(
        [sys.executable, decision_times.__file__, request],
        cwd=directory,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise GameError(f"{game_id} failed in {directory}: {process.stderr[-500:]}")
    return _Play(game_id, checkout, *json.loads(process.stdout.splitlines()[-1]))


def summarise_plays(game_id: str, plays: Sequence[_Play]) -> list[Row]:
    """Return one row for the reference's ``plays``, and one for this checkout's."""
    rows = []
    for checkout in ("reference", "current"):
        own = [play for play in plays if play.checkout == checkout]
        seconds = [duration for play in own for duration in play.decision_seconds]
        level_count = sum(play.level_count for play in own)
        per_level = measurement.compute_ratio(sum(seconds), level_count)
        values = level_count, sum(seconds), per_level, 1000 * median(seconds), max(seconds)
        rows.append(dict(zip(_COLUMNS, (game_id, checkout, *values), strict=True)))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=options.parse_path, help="the other checkout")
    options.add_games_dir(parser)
    options.add_game(parser)
    count = options.parse_positive_int
    parser.add_argument("--seeds", type=count, default=1, help="number of seeds, from 0")
    parser.add_argument("--max-actions", type=count, default=4000, help="actions per game")
    parser.add_argument("--jobs", type=count, default=1, help="number of processes")
    parser.add_argument("--per-game", action="store_true", help="also print each game's rows")
    args = parser.parse_args()
    if not (args.reference / "arc_explorer" / "__init__.py").is_file():
        raise GameError(f"reference {args.reference} is not a checkout of arc-explorer")
    game_ids = [game.info.game_id for game in local_games(args.games_dir, args.game)]
    # The checkouts alternate, so that a change in the machine's load affects both alike.
    tasks = [
        (game_id, seed, checkout)
        for game_id in game_ids
        for seed in range(args.seeds)
        for checkout in ("reference", "current")
    ]
    plays, rows = measurement.map_tasks(measure_play, args, tasks), []
    for game_id in game_ids if args.per_game else ():
        rows += summarise_plays(game_id, [play for play in plays if play.game_id == game_id])
    totals = summarise_plays("total", plays)
    measurement.print_table(rows + totals, _COLUMNS)
    reference, current = (row["seconds_per_level"] for row in totals)
    ratio = f"{current / reference:.2f}" if current and reference else "undefined"
    print(f"CPU time per level won, over the reference's: {ratio}")


if __name__ == "__main__":
    measurement.run_script(main)
