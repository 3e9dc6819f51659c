"""Counts the generated m0r0 layouts that an agent wins, each played as a one-level game."""

import argparse
import statistics

from arc_explorer import Environment, M0r0, play_game
from arc_explorer.cli import options
from benchmarks import measurement
from benchmarks.measurement import Row
from game.disguise import Disguise
from game.m0r0 import generate_level
from game.m0r0.generator import KINDS

COLUMNS = {
    "layout": "d",
    "width": "d",
    "elements": "",
    "solver_actions": "d",
    "agent_actions": "d",
    "think_seconds": ".1f",
}


def play_layout(args: argparse.Namespace, layout_seed: int) -> Row:
    """Play the layout that ``layout_seed`` generates. ``agent_actions`` is None for a loss."""
    level = generate_level(layout_seed)
    game: Environment = Disguise(M0r0([level]), layout_seed) if args.disguise else M0r0([level])
    result = play_game(game, measurement.create_agent(args), max_actions=args.max_actions)
    return {
        "layout": layout_seed,
        "width": level.width,
        "elements": ",".join(sorted(KINDS[layout_seed % len(KINDS)])) or "walls",
        "solver_actions": level.baseline,
        "agent_actions": result.actions if result.level_actions else None,
        "think_seconds": result.think_seconds,
        "map": str(level),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    measurement.add_agent_arguments(parser)
    for flag, parse, default, meaning in (
        ("--layouts", options.parse_positive_int, 50, "number of layouts"),
        ("--first", options.parse_count, 0, "seed of the first layout"),
        ("--max-actions", options.parse_positive_int, 1000, "actions per layout"),
    ):
        parser.add_argument(flag, type=parse, default=default, help=f"{meaning} ({default})")
    parser.add_argument("--disguise", action="store_true", help="recolour and transpose layouts")
    parser.add_argument("--show-lost", action="store_true", help="print each map that was not won")
    args = parser.parse_args()

    rows = measurement.map_tasks(play_layout, args, range(args.first, args.first + args.layouts))
    measurement.print_table(rows, COLUMNS)
    for row in rows:
        if args.show_lost and row["agent_actions"] is None:
            print(f"Layout {row['layout']}:\n{row['map']}")
    win_actions = [row["agent_actions"] for row in rows if row["agent_actions"]]
    median = f"; the median win took {statistics.median(win_actions):g}" if win_actions else ""
    print(
        f"{args.agent} won {len(win_actions)} of {len(rows)} layouts "
        f"({len(win_actions) / len(rows):.0%}) within {args.max_actions:,} actions each{median}"
    )


if __name__ == "__main__":
    measurement.run_script(main)
