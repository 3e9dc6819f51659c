"""Measures how decision time and memory grow over a long play, on games and on random frames."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import median

from arc_explorer import Game, PlayResult, local_games, play_game
from arc_explorer.cli import options
from arc_explorer.machine import get_peak_memory
from benchmarks import measurement
from benchmarks.inputs import NoiseGame
from benchmarks.measurement import Row

_WINDOW_COUNT = 25


def compute_checkpoints(max_actions: int) -> tuple[int, int, int]:
    """Return the action counts at 4%, 40% and 100% of ``max_actions``."""
    window = max_actions // _WINDOW_COUNT
    return window, 10 * window, max_actions


def measure_growth(args: argparse.Namespace, game: Game) -> Row:
    """Return the decision time and peak memory at each checkpoint that the play reaches.

    A decision time is the mean over the last 4% of ``args.max_actions`` before the checkpoint.
    ``ratio`` is the second checkpoint's decision time divided by the first's.
    """
    checkpoints = window, middle, _ = compute_checkpoints(args.max_actions)
    sample_points = {*checkpoints, *(checkpoint - window for checkpoint in checkpoints)}
    think_seconds = {0: 0.0}
    row: Row = {}

    def record_sample(progress: PlayResult) -> None:
        action_count = progress.actions
        if action_count in sample_points:
            think_seconds[action_count] = progress.think_seconds
        if action_count in checkpoints:
            seconds = progress.think_seconds - think_seconds[action_count - window]
            row[f"ms_at_{action_count}"] = 1000 * seconds / window
            row[f"MB_at_{action_count}"] = get_peak_memory() / 1e6

    agent = measurement.create_agent(args)
    result = play_game(game.open(), agent, max_actions=args.max_actions, progress=record_sample)
    if f"ms_at_{middle}" in row:
        row["ratio"] = measurement.compute_ratio(row[f"ms_at_{middle}"], row[f"ms_at_{window}"])
    peak_megabytes = get_peak_memory() / 1e6
    return row | {"game_id": result.game_id, "actions": result.actions, "MB": peak_megabytes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    measurement.add_agent_arguments(parser)
    options.add_games_dir(parser)
    options.add_game(parser)
    parser.add_argument(
        "--max-actions",
        type=partial(options.parse_count, minimum=_WINDOW_COUNT),
        default=100_000,
        help="actions per game",
    )
    args = parser.parse_args()
    games = [Game(NoiseGame.info, NoiseGame), *local_games(args.games_dir, args.game)]
    # Peak memory is per process, so each game needs a new one.
    with ProcessPoolExecutor(args.jobs, max_tasks_per_child=1) as pool:
        noise_row, *rows = pool.map(partial(measure_growth, args), games)

    checkpoints = first, middle, _ = compute_checkpoints(args.max_actions)
    columns = {"game_id": "", "actions": ","}
    columns |= {f"ms_at_{checkpoint}": ".3f" for checkpoint in checkpoints}
    columns |= {f"MB_at_{checkpoint}": ".0f" for checkpoint in checkpoints}
    measurement.print_table([noise_row, *rows], columns | {"ratio": ".2f"})
    if long_rows := [row for row in rows if row.get("ratio")]:
        ratios = [row["ratio"] for row in long_rows]
        early, late = (sum(row[f"ms_at_{n}"] for row in long_rows) for n in (first, middle))
        print(
            f"Decision time at {middle:,} actions over that at {first:,}, in {len(ratios)} games: "
            f"pooled {late / early:.2f}, median {median(ratios):.2f}, maximum {max(ratios):.2f}"
        )
    largest = max(rows, key=lambda row: row["MB"])
    print(f"Peak memory: {largest['MB']:.0f} MB, in {largest['game_id']}")


if __name__ == "__main__":
    measurement.run_script(main)
