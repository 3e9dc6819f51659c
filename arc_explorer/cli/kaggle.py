"""``kaggle``: build the competition's notebook, and rehearse it."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from arc_explorer.cli import options, sanitize_line

if TYPE_CHECKING:
    from arc_explorer.kaggle.bundle import Bundle

DEFAULT_TIME_LIMIT_SECONDS = 8 * 3600
REHEARSAL_TIME_LIMIT_SECONDS = 120


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_agent(parser)
    options.add_agent_options(parser)
    parser.add_argument(
        "-o",
        "--out",
        type=options.parse_path,
        metavar="FILE",
        help="the notebook (default: submission.ipynb, or none in a rehearsal)",
    )
    parser.add_argument(
        "--include",
        type=options.parse_path,
        action="append",
        default=[],
        metavar="PATH",
        help="a data file or directory that the agent reads; may be repeated",
    )
    parser.add_argument(
        "--time-limit",
        type=options.parse_seconds,
        metavar="SECONDS",
        help=f"for the whole notebook (default: {DEFAULT_TIME_LIMIT_SECONDS}, "
        f"or {REHEARSAL_TIME_LIMIT_SECONDS} in a rehearsal)",
    )
    for flag, parse_value, default, help_text in (
        (
            "--max-actions",
            options.parse_positive_int,
            100_000,
            "actions per game (default: %(default)s)",
        ),
        (
            "--memory",
            options.parse_positive_int,
            7,
            "gigabytes for all games (default: %(default)s)",
        ),
        ("--jobs", options.parse_positive_int, None, "concurrent games (default: two per core)"),
        ("--seed", options.parse_count, 0, "the agent's seed (default: %(default)s)"),
    ):
        parser.add_argument(flag, type=parse_value, default=default, metavar="N", help=help_text)
    rehearsal = parser.add_argument_group("rehearsal")
    rehearsal.add_argument(
        "--rehearse",
        type=options.parse_path,
        metavar="GAMES_DIR",
        help="run the notebook locally, against the arc-agi toolkit serving the games in GAMES_DIR",
    )
    rehearsal.add_argument(
        "--games",
        type=options.parse_positive_int,
        default=110,
        metavar="N",
        help="number of games to serve, cycling through GAMES_DIR (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    from arc_explorer.files import prepare_file, write_json
    from arc_explorer.kaggle.bundle import build_bundle
    from arc_explorer.kaggle.notebook import build_notebook
    from arc_explorer.kaggle.plan import Plan
    from arc_explorer.kaggle.rehearsal import run_rehearsal
    from arc_explorer.loading import AgentSpec
    from game import GameError

    output_path = args.out or (None if args.rehearse else Path("submission.ipynb"))
    if output_path and output_path.suffix.lower() != ".ipynb":
        raise GameError(f"--out must end in .ipynb, not {output_path.name!r}")
    agent = AgentSpec.from_arguments(args.agent, args.agent_option)
    time_limit = args.time_limit or (
        REHEARSAL_TIME_LIMIT_SECONDS if args.rehearse else DEFAULT_TIME_LIMIT_SECONDS
    )
    plan = Plan(
        args.agent,
        args.seed,
        time_limit,
        args.max_actions,
        args.memory,
        args.jobs,
        dict(agent.options),
    )
    bundle = build_bundle(args.agent, args.include)
    if output_path:
        prepare_file(output_path, inputs=bundle.source_paths.values())
    notebook = build_notebook(plan, bundle)
    summary = f"{args.agent}, {time_limit:g} s and {args.memory} GB for all games"
    if output_path:
        write_json(output_path, notebook)
        print(sanitize_line(f"wrote {output_path}: {summary}"))
    _print_contents(bundle)
    if not args.rehearse:
        return 0
    print(
        sanitize_line(f"Rehearsing {args.games} games from {args.rehearse}: {summary}"), flush=True
    )
    return run_rehearsal(notebook, args.rehearse, args.games)


def _print_contents(bundle: "Bundle") -> None:
    """List each of the user's packed files, the packed packages, and what is not packed."""
    project_file_count = sum(name.startswith("code/") for name in bundle.files)
    packages = {"arc_explorer": project_file_count, **bundle.libraries}
    for name, file_count in packages.items():
        print(sanitize_line(f"packed package {name} ({file_count} files, listed in the notebook)"))
    for name, path in sorted(bundle.source_paths.items()):
        link_note = f", a link to {path.resolve()}" if path.resolve() != path else ""
        details = f"{len(bundle.files[name]):,} bytes{link_note}"
        print(sanitize_line(f"packed {name.removeprefix('agent/')} ({details})"))
    notes = [f"{path} is not packed, as it is hidden" for path in bundle.hidden_paths]
    notes += [
        f"{name} is not packed, as {reason}; Kaggle's image must have it"
        for name, reason in bundle.excluded_imports.items()
    ]
    for note in notes:
        print(sanitize_line(f"note: {note}"), file=sys.stderr)
