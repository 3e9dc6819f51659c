"""``bench``: agents by games by seeds on local games, and comparison of saved results."""

import argparse
from pathlib import Path

from arc_explorer.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_agent(parser, f"comma-separated agents: {options.AGENT_HELP}")
    options.add_agent_options(parser)
    options.add_play_options(parser, time_limit_help="stop each run after this long")
    parser.add_argument(
        "-t",
        "--tags",
        type=options.parse_comma_list,
        default=[],
        help="labels to keep in the JSON file",
    )
    parser.add_argument(
        "--seeds",
        type=options.parse_positive_int,
        default=3,
        metavar="N",
        help="number of seeds, counting up from --seed (default: %(default)s)",
    )
    parser.add_argument(
        "--disguise", action="store_true", help="recolour and transpose every game, per seed"
    )
    parser.add_argument("--record", action="store_true", help="write a recording of every run")
    parser.add_argument(
        "--totals-only", action="store_true", help="print no per-game results, for held-out sets"
    )
    executor = parser.add_mutually_exclusive_group()
    executor.add_argument(
        "-j",
        "--jobs",
        type=options.parse_positive_int,
        metavar="N",
        help="concurrent runs (default: one per core)",
    )
    executor.add_argument(
        "--cluster", metavar="ADDRESS", help="run on this Dask scheduler's workers"
    )
    options.add_step_timeout(
        parser,
        "fail a run whose game takes this long for one step, or whose agent takes ten times as "
        "long for one decision",
    )
    parser.add_argument(
        "--runs-dir",
        type=options.parse_path,
        default=Path("bench-runs"),
        metavar="DIR",
        help="the run cache, from which an interrupted benchmark continues (default: %(default)s)",
    )
    cache_policy = parser.add_mutually_exclusive_group()
    cache_policy.add_argument("--fresh", action="store_true", help="use no saved run")
    cache_policy.add_argument(
        "--reuse", action="store_true", help="also use the saved runs of finished benchmarks"
    )
    parser.add_argument(
        "--plot", type=options.parse_path, metavar="FILE", help="plot levels against actions"
    )
    parser.add_argument(
        "--compare",
        type=options.parse_path,
        nargs="+",
        metavar="FILE",
        help="play nothing: show and compare results that --json wrote",
    )


def run(args: argparse.Namespace) -> int:
    if not (args.compare or args.cluster):
        from arc_explorer.runner.processes import start_fork_server

        start_fork_server(
            preload_engine=options.may_need_engine(args), preload_api=":" in args.agent
        )

    from arc_explorer.cli import bench_command

    return bench_command.compare_files(args) if args.compare else bench_command.run_benchmark(args)
