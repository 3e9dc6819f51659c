"""The command line, process pool, table and JSON file that the measurements share."""

import argparse
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, Protocol, TypeAlias, TypeVar

from arc_explorer import Action, Frame, GameError, Mask, Observation
from arc_explorer.cli import options, sanitize_line
from arc_explorer.cli.streams import guard_standard_streams
from arc_explorer.files import prepare_file, write_json
from arc_explorer.loading import AgentSpec
from arc_explorer.machine import count_usable_cores
from arc_explorer.sources import select_game_ids
from benchmarks.recorded_plays import RecordedPlay, find_recorded_plays

Row: TypeAlias = dict[str, Any]
"""One line of a table, and one object of the JSON file."""
_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


class MeasuredAgent(Protocol):
    """The members of ``HeuristicAgent`` that the measurements use. Each needs only some."""

    @property
    def mask(self) -> Mask | None: ...

    def act(self, observation: Observation) -> Action: ...

    def update(self, observation: Observation) -> None: ...

    def observe(self, observation: Observation, action: Action) -> None: ...

    def predict_frame(self, action: Action) -> Frame | None: ...

    def compute_goal_distance(self) -> float | None: ...


def run_script(main: Callable[[], None]) -> None:
    """Call ``main`` with guarded output, and report a GameError or OSError in one line."""
    with guard_standard_streams():
        try:
            main()
        except (GameError, OSError) as error:
            sys.exit(f"error: {sanitize_line(str(error))}")


def add_agent_arguments(parser: argparse.ArgumentParser) -> None:
    """Add ``--agent``, ``--agent-option``, ``--seed`` and ``--jobs``."""
    options.add_agent(parser)
    options.add_agent_options(parser)
    parser.add_argument("--seed", type=options.parse_count, default=0, help="the agent's seed")
    parser.add_argument(
        "--jobs",
        type=options.parse_positive_int,
        default=count_usable_cores(),
        help="number of processes (default: %(default)s)",
    )


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the arguments of every measurement on recordings."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "recordings", nargs="+", type=options.parse_path, help="recordings, or directories of them"
    )
    options.add_games_dir(parser)
    options.add_game(parser)
    add_agent_arguments(parser)
    parser.add_argument("--json", type=options.parse_path, metavar="FILE", help="write rows here")
    return parser


def create_agent(args: argparse.Namespace, *required_members: str) -> MeasuredAgent:
    """Return a new agent as ``args`` specifies. Raises GameError if it lacks a required member."""
    agent: Any = AgentSpec(args.agent, tuple(args.agent_option))(args.seed)
    if missing := [name for name in required_members if not hasattr(agent, name)]:
        raise GameError(f"this measurement needs {', '.join(missing)}, which {args.agent} lacks")
    return agent  # type: ignore[no-any-return]


def select_plays(args: argparse.Namespace) -> list[RecordedPlay]:
    """Return the plays that ``args`` selects, and check that ``args.json`` can be written."""
    plays = find_recorded_plays(args.recordings, args.games_dir)
    if args.json:
        prepare_file(args.json, inputs=[play.path for play in plays])
    game_ids = select_game_ids([play.game_id for play in plays], args.game, "the recordings")
    return [play for play in plays if play.game_id in game_ids]


def map_tasks(
    function: Callable[[argparse.Namespace, _Task], _Result],
    args: argparse.Namespace,
    tasks: Iterable[_Task],
) -> list[_Result]:
    """Return ``function(args, task)`` for each task, computed in ``args.jobs`` processes."""
    if args.jobs == 1:
        return [function(args, task) for task in tasks]
    with ProcessPoolExecutor(args.jobs) as pool:
        return list(pool.map(partial(function, args), tasks))


def compute_ratio(numerator: float, denominator: float) -> float | None:
    """Return the quotient, or None if ``denominator`` is 0."""
    return numerator / denominator if denominator else None


def sum_fields(rows: Sequence[Row], fields: Iterable[str]) -> Row:
    """Return the total of each of ``fields`` over ``rows``."""
    return {field: sum(row[field] for row in rows) for field in fields}


def print_table(rows: Sequence[Row], columns: Mapping[str, str]) -> None:
    """Print the fields in ``columns``, each with its format specification. None is a dash."""
    lines = [list(columns)]
    for row in rows:
        cells = ("-" if row.get(f) is None else format(row[f], s) for f, s in columns.items())
        lines.append([sanitize_line(cell) for cell in cells])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    alignments = [">" if specification else "<" for specification in columns.values()]
    for line in lines:
        cells = (f"{c:{a}{w}}" for c, a, w in zip(line, alignments, widths, strict=True))
        print("  ".join(cells).rstrip())


def report_rows(
    args: argparse.Namespace,
    measurement: str,
    rows: Sequence[Row],
    total: Row,
    columns: Mapping[str, str],
) -> None:
    """Write ``rows`` and ``total`` to ``args.json``, if it is set, and then print them."""
    if args.json:
        settings = {
            "agent": args.agent,
            "agent_options": dict(args.agent_option),
            "seed": args.seed,
        }
        write_json(
            args.json, {"measurement": measurement, **settings, "games": rows, "total": total}
        )
    print_table([*rows, {"game_id": "total", **total}], {"game_id": "", **columns})
