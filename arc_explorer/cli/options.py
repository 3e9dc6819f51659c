"""Flags that several commands share. This module imports only the standard library.

``arc_explorer.sources.local_games(args.games_dir, args.game)`` returns the selected games.
"""

import argparse
import math
import os
from pathlib import Path

DEFAULT_AGENT = "heuristicagent"
HUMAN_AGENT = "human"
REMOTE_JOB_COUNT = 32
"""The default number of concurrent remote games, which mostly wait for the server."""
AGENT_HELP = (
    "heuristicagent (default), justexplore, random, heuristicagent-COMPONENT-COMPONENT with those "
    "components disabled, path/to/file.py:Class or module:Class"
)


def add_agent(parser: argparse.ArgumentParser, help: str = AGENT_HELP) -> None:
    """Add ``args.agent``, the name as typed."""
    parser.add_argument("-a", "--agent", default=DEFAULT_AGENT, help=help)


def add_agent_options(parser: argparse.ArgumentParser) -> None:
    """Add ``args.agent_option``, a list of (name, text) pairs."""
    parser.add_argument(
        "--agent-option",
        type=parse_assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a config field of heuristicagent, or a keyword argument of your own agent; "
        "may be repeated",
    )


def add_step_timeout(parser: argparse.ArgumentParser, help: str) -> None:
    """Add ``args.step_timeout``, in seconds."""
    parser.add_argument(
        "--step-timeout",
        type=parse_seconds,
        default=30.0,
        metavar="SECONDS",
        help=f"{help} (default: %(default)g)",
    )


def add_game(parser: argparse.ArgumentParser) -> None:
    """Add ``args.game``, a list of prefixes."""
    parser.add_argument(
        "-g",
        "--game",
        type=parse_comma_list,
        action="extend",
        default=[],
        metavar="PREFIXES",
        help="comma-separated prefixes of game ids (default: all games)",
    )


def add_games_dir(parser: argparse.ArgumentParser) -> None:
    """Add ``args.games_dir``, a path or None."""
    parser.add_argument(
        "--games-dir",
        type=parse_path,
        metavar="DIR",
        help="a directory of official-format games; their code is run (needs Python 3.12)",
    )


def add_play_options(
    parser: argparse.ArgumentParser,
    time_limit_help: str = "stop after this long; all games share the time",
) -> None:
    """Add the flags for the games, the budgets, the seed and the results file."""
    add_game(parser)
    add_games_dir(parser)
    parser.add_argument("--offline", action="store_true", help="never use the remote API")
    parser.add_argument(
        "--max-actions",
        type=parse_positive_int,
        default=4000,
        metavar="N",
        help="actions per game, counted as the scorecard counts (default: %(default)s)",
    )
    parser.add_argument("--time-limit", type=parse_seconds, metavar="SECONDS", help=time_limit_help)
    parser.add_argument(
        "--seed", type=parse_count, default=0, metavar="N", help="the agent's seed (default: 0)"
    )
    parser.add_argument("--json", type=parse_path, metavar="FILE", help="write the results here")


def add_remote_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Add ``timeout``, ``retry_for`` and ``rate_limit``, and return their group."""
    group = parser.add_argument_group("remote API")
    group.add_argument(
        "--timeout",
        type=parse_seconds,
        default=30,
        metavar="SECONDS",
        help="wait this long for a reply (default: %(default)s)",
    )
    group.add_argument(
        "--retry-for",
        type=parse_seconds,
        default=120,
        metavar="SECONDS",
        help="retry a busy or unreachable server for this long (default: %(default)s)",
    )
    group.add_argument(
        "--rate-limit",
        type=parse_count,
        default=600,
        metavar="N",
        help="requests per minute over all games, or 0 for no limit (default: %(default)s)",
    )
    return group


def add_scorecard_options(group: argparse._ArgumentGroup) -> None:
    """Add ``tags`` and ``competition`` to the group that ``add_remote_options`` returns."""
    group.add_argument(
        "-t",
        "--tags",
        type=parse_comma_list,
        action="extend",
        default=[],
        help="comma-separated tags for the scorecard",
    )
    group.add_argument(
        "--competition", action="store_true", help="open the scorecard in competition mode"
    )


def may_need_engine(args: argparse.Namespace) -> bool:
    """Return whether a games directory may be played, before the settings are loaded."""
    has_variable = "ENVIRONMENTS_DIR" in os.environ or "OPERATION_MODE" in os.environ
    return bool(args.games_dir) or has_variable or Path(".env").exists()


def parse_comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def parse_assignment(text: str) -> tuple[str, str]:
    """Split ``NAME=VALUE`` at the first equals sign, and strip both parts."""
    name, separator, value = text.partition("=")
    if not (separator and name.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} does not have the form NAME=VALUE")
    return name.strip(), value.strip()


def parse_path(text: str) -> Path:
    """Return a path with ``~`` expanded, which a shell does not do in ``--flag=~/x``."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    # Path.expanduser raises for a name such as "~draft", which is a valid relative path.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def parse_count(text: str, minimum: int = 0) -> int:
    if not text.strip().isdecimal() or int(text) < minimum:
        raise argparse.ArgumentTypeError(f"{text!r} is not an integer of at least {minimum}")
    return int(text)


def parse_positive_int(text: str) -> int:
    return parse_count(text, minimum=1)


def parse_seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return value
