"""Set-up shared by commands: settings, the source of games, logging, signals and the API client."""

import argparse
import io
import logging
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from dotenv import load_dotenv
from dotenv.parser import parse_stream

from arc_explorer.cli import sanitize_line
from arc_explorer.loggers import get_project_loggers
from arc_explorer.settings import GameSource, Settings
from game import GameError, InvalidInputError
from game.remote import Client, download_game, list_games

_SIGNAL_DEBOUNCE_SECONDS = 1.0
"""A launcher such as uv can forward one Ctrl-C a second time within this interval."""
_SETTING_PATTERN = re.compile(
    r"^\s*(?:\w+[ \t]+|\$env:)?"
    r"(ARC_API_KEY|ARC_BASE_URL|OPERATION_MODE|ENVIRONMENTS_DIR|(?-i:SCHEME|HOST))(?![\w.-])",
    re.IGNORECASE | re.MULTILINE,
)
"""A line that is meant to set a variable that selects the server, in any shell's syntax."""


def load_settings() -> Settings:
    """Read the environment, then ``.env`` in the working directory, which updates os.environ."""
    path = Path(".env")
    try:
        text = path.read_text("utf-8-sig") if path.is_file() or path.is_fifo() else ""
        _validate_dotenv(text)
        load_dotenv(stream=io.StringIO(text))
    except InvalidInputError:
        raise
    except UnicodeEncodeError as error:
        raise InvalidInputError(
            f".env has a character that the locale's encoding, {error.encoding}, cannot store in "
            "an environment variable: set PYTHONUTF8=1"
        ) from None
    except ValueError as error:
        raise InvalidInputError(f"cannot load .env as UTF-8 text: {error}") from None
    return Settings.from_variables(os.environ)


def _validate_dotenv(text: str) -> None:
    """Reject a setting that dotenv would skip, since the default could send the key elsewhere.

    The message omits the line's text, which may contain the key.
    """
    for binding in parse_stream(io.StringIO(text)):
        statement = binding.original.string
        find_setting = _SETTING_PATTERN.search if binding.error else _SETTING_PATTERN.match
        if (match := find_setting(statement)) and binding.key != (name := match[1].upper()):
            line_number = binding.original.line + statement.count("\n", 0, match.start(1))
            raise InvalidInputError(
                f".env, line {line_number}: cannot read {name}; write {name}=value, "
                "and close every quote"
            )


def resolve_source(settings: Settings, args: argparse.Namespace) -> GameSource:
    """Apply the flags of ``play`` to ``settings``. In ``normal`` mode, download missing games.

    As in the toolkit, a failed download leaves the games that are already on disk playable.
    """
    source = settings.select_source(
        args.games_dir, offline=args.offline, competition=args.competition
    )
    if source.needs_download and source.games_dir:
        with closing(create_client(settings, args)) as client:
            prefixes = tuple(prefix.lower() for prefix in args.game or [""])
            try:
                game_ids = [info.game_id for info in list_games(client)]
            except GameError as error:
                if not source.games_dir.is_dir():
                    raise
                print(sanitize_line(f"warning: cannot list games: {error}"), file=sys.stderr)
            else:
                game_ids = [game_id for game_id in game_ids if game_id.lower().startswith(prefixes)]
                download_games(client, game_ids, source.games_dir)
    return source


def download_games(client: Client, game_ids: Sequence[str], games_dir: Path) -> int:
    """Download each game and print its outcome. Return the number of failures."""
    failure_count = 0
    for game_id in game_ids:
        try:
            directory, is_new = download_game(client, game_id, games_dir)
        except (GameError, OSError) as error:
            failure_count += 1
            print(sanitize_line(f"error: {game_id}: {error}"), file=sys.stderr)
        else:
            print(f"{game_id}: {'saved' if is_new else 'already'} in {directory}", flush=True)
    return failure_count


def create_client(settings: Settings, args: argparse.Namespace) -> Client:
    """Return a client for the flags of ``options.add_remote_options``, and print its server."""
    client = Client(
        settings.base_url,
        settings.api_key,
        timeout=args.timeout,
        retry_for=args.retry_for,
        rate_limit=args.rate_limit,
    )
    print(sanitize_line(f"Connecting to {client.base_url}"), flush=True)
    return client


class _SingleLineFormatter(logging.Formatter):
    """Removes terminal control characters from a record's message, but not from its traceback."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return sanitize_line(record.getMessage())


class _CurrentStderr:
    """Writes to the current ``sys.stderr``, which a live progress display replaces."""

    def write(self, text: str) -> None:
        with suppress(OSError):  # a closed terminal must not end the play that logs
            sys.stderr.write(text)


@contextmanager
def configure_logging(settings: Settings) -> Iterator[None]:
    """Print the project's warnings to stderr, and its debug records too if ``DEBUG`` is set."""
    handler = logging.StreamHandler(_CurrentStderr())
    handler.setFormatter(_SingleLineFormatter())
    loggers = get_project_loggers()
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG if settings.debug else logging.WARNING)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
            logger.setLevel(logging.NOTSET)


@contextmanager
def stop_on_signal(stop: threading.Event) -> Iterator[list[float]]:
    """Set ``stop`` on SIGINT, SIGTERM or SIGHUP. Yield the list of their monotonic arrival times.

    A later SIGINT or SIGTERM raises KeyboardInterrupt. A later SIGHUP does not, because a closing
    terminal and its shell each send one. An ignored SIGHUP, as under ``nohup``, stays ignored.
    """
    arrival_times: list[float] = []
    hangup_signal = getattr(signal, "SIGHUP", None)

    def handle_signal(signal_number: int, _: object) -> None:
        arrival_times.append(time.monotonic())
        is_repeat = arrival_times[-1] - arrival_times[0] > _SIGNAL_DEBOUNCE_SECONDS
        if is_repeat and signal_number != hangup_signal:
            raise KeyboardInterrupt
        if len(arrival_times) == 1:
            stop.set()

    signal_numbers = []
    if threading.current_thread() is threading.main_thread():
        signal_numbers += [signal.SIGINT, signal.SIGTERM]
        if hangup_signal and signal.getsignal(hangup_signal) is not signal.SIG_IGN:
            signal_numbers.append(hangup_signal)
    previous_handlers = {number: signal.signal(number, handle_signal) for number in signal_numbers}
    try:
        yield arrival_times
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
