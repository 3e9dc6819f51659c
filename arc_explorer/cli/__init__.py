"""The command line.

Each command in ``COMMANDS`` is a module of this package, with underscores for hyphens, that
defines ``add_arguments(parser)`` and ``run(args) -> int``, the exit status. It imports the rest
of the project inside ``run``, so that ``--help`` starts quickly. A GameError or OSError from
``run`` is printed as one line. Flags that several commands share are in ``options``.
"""

import argparse
import importlib
import sys
from collections.abc import Callable, Sequence

from arc_explorer.cli.streams import guard_standard_streams

COMMANDS = {
    "play": "play games with an agent (the default command)",
    "replay": "check a recording against the local game",
    "download": "save the account's games for offline play",
    "import-puzzlescript": "convert PuzzleScript games into a games directory",
    "bench": "compare agents over games and seeds",
    "report": "convert a recording into a page that explains the agent's decisions",
    "mcp": "serve games to a language model over the Model Context Protocol (stdio)",
    "kaggle": "build a notebook for the Kaggle competition",
}
DEFAULT_COMMAND = "play"
INTERRUPTED = 130
"""The exit status after SIGINT."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in ``argv`` (default: ``sys.argv[1:]``) and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    name = arguments.pop(0) if arguments and arguments[0] in COMMANDS else None
    with guard_standard_streams():
        try:
            module_name = (name or DEFAULT_COMMAND).replace("-", "_")
            command = importlib.import_module(f"{__name__}.{module_name}")
            parser = _create_parser(name)
            command.add_arguments(parser)
            return _run_command(command.run, parser.parse_args(arguments))
        except KeyboardInterrupt:
            print("interrupted", file=sys.stderr)
            return INTERRUPTED


def sanitize_line(text: str) -> str:
    """Return ``text`` with line breaks and terminal control codes replaced by spaces."""
    return "".join(char if char.isprintable() else " " for char in text).strip()


def _create_parser(command_name: str | None) -> argparse.ArgumentParser:
    """Return an empty parser. Without ``command_name``, its help lists all commands."""
    parser = argparse.ArgumentParser(formatter_class=argparse.RawDescriptionHelpFormatter)
    if command_name:
        parser.prog += f" {command_name}"
        parser.description = COMMANDS[command_name]
    else:
        name_width = max(map(len, COMMANDS))
        parser.description = "Play ARC-AGI-3 games with an agent."
        parser.epilog = "commands, each with its own --help:\n" + "\n".join(
            f"  {name:{name_width}}  {summary}" for name, summary in COMMANDS.items()
        )
    return parser


def _run_command(run: Callable[[argparse.Namespace], int], args: argparse.Namespace) -> int:
    try:
        return run(args)
    except Exception as error:
        # Imported late, because a command starts its fork server before it imports numpy.
        from game.types import GameError

        if not isinstance(error, GameError | OSError):
            raise
        print(f"error: {sanitize_line(str(error))}", file=sys.stderr)
        return 1
