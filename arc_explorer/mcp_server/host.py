"""The state behind the MCP tools: the open play, finished results, and a remote scorecard."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from arc_explorer.controller import GameController, GameSnapshot
from arc_explorer.controller.reports import format_result
from arc_explorer.files import write_json
from arc_explorer.results import PlayResult, serialise_results
from arc_explorer.scorecards import close_scorecard, serialise_scorecard
from arc_explorer.sources import Game, select_game_ids
from game import Environment, GameError, GameInfo, InvalidInputError, get_short_name
from game.remote import RemoteGame, Scorecard

PLAYER_NAME = "mcp"
CARD_EXPIRY_MINUTES = 15
IDLE_WARNING_MINUTES = 10
MAX_SNAPSHOTS = 100

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RemoteSource:
    """The games of a server. ``open_scorecard`` is called when the first of them starts."""

    games: Sequence[GameInfo]
    open_scorecard: Callable[[], Scorecard]


@dataclass(frozen=True, slots=True, kw_only=True)
class HostOptions:
    """The flags of ``play``. A scorecard is saved in ``recordings_dir`` even without ``record``."""

    recordings_dir: Path
    record: bool = True
    json_path: Path | None = None
    seed: int = 0
    max_actions: int = 4000
    time_limit: float | None = None


class GameHost:
    """Plays one game at a time. Every returned string and raised GameError goes to the client.

    ``errors`` collects failures to close a scorecard, for the process's exit status.
    """

    def __init__(
        self,
        source: Sequence[Game] | RemoteSource,
        options: HostOptions,
        stop: Event | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.is_remote = isinstance(source, RemoteSource)
        self.results: list[PlayResult] = []
        self.errors: list[str] = []
        self._source, self._options, self._stop, self._clock = source, options, stop, clock
        infos = source.games if isinstance(source, RemoteSource) else [g.info for g in source]
        self._game_ids = [info.game_id for info in infos]
        self._controller: GameController | None = None
        self._snapshots: dict[str, GameSnapshot] = {}
        self._card: Scorecard | None = None
        self._card_start_index = 0
        """``results`` from this index on belong to the open scorecard."""
        self._card_keys: dict[str, object] = {}
        self._last_command_time = clock()
        self._last_action_count = 0
        self._is_idle_logged = False

    def describe_games(self) -> str:
        return "\n".join(self._game_ids)

    def get_controller(self) -> GameController:
        if self._controller is None:
            raise GameError("no game is open: call start_game")
        return self._controller

    def start_game(self, name: str) -> str:
        """Start the game with the id or unique prefix ``name``, ending a finished one first."""
        index = self._find_game_index(name)
        game_id, options = self._game_ids[index], self._options
        if self._controller and not self._controller.stop_reason:
            open_id = self._controller.get_result().game_id
            raise GameError(f"{open_id} is still open: call end_game first")
        lines = [self.end_game()] if self._controller else []
        with self._hide_local_errors(f"{game_id} cannot be started"):
            self._controller = GameController(
                self._open_environment(index),
                seed=options.seed,
                max_actions=options.max_actions,
                time_limit=options.time_limit,
                recordings_dir=options.recordings_dir if options.record else None,
                player_name=PLAYER_NAME,
                stop=self._stop,
            )
        self._record_command(0)
        lines.append(f"Started {game_id}.")
        if self._card:
            lines.append(
                f"The scorecard expires after {CARD_EXPIRY_MINUTES} minutes without an action."
            )
        return "\n".join(lines)

    def end_game(self) -> str:
        controller = self.get_controller()
        self._controller, self._snapshots = None, {}
        try:
            result = controller.close()
        finally:
            self.results.append(controller.get_result())
            self._save_results()
        lines = [format_result(result)]
        if result.recording:
            lines.append(f"Recorded in {result.recording}")
        if self._card:
            lines.append("close_scorecard gives the server's score.")
        return "\n".join(lines)

    def save_snapshot(self, name: str) -> str:
        controller = self.get_controller()
        if name not in self._snapshots and len(self._snapshots) >= MAX_SNAPSHOTS:
            raise GameError(f"there are {MAX_SNAPSHOTS} snapshots already: reuse a name")
        with self._hide_local_errors("this game cannot be copied"):
            self._snapshots[name] = controller.create_snapshot()
        return f"Saved {name!r}. {controller.describe_status()}"

    def restore_snapshot(self, name: str) -> str:
        controller = self.get_controller()
        if name not in self._snapshots:
            raise InvalidInputError(
                f"no snapshot is named {name!r}; there are {list(self._snapshots)}"
            )
        controller.restore_snapshot(self._snapshots[name])
        return f"Restored step {len(controller.steps) - 1}. {controller.describe_status()}"

    def close_scorecard(self) -> str:
        """End any open play, and close the scorecard even if that fails."""
        card = self._card
        if card is None:
            raise GameError("no scorecard is open")
        try:
            if self._controller:
                self.end_game()
        finally:
            self._card = None
            closed = close_scorecard(
                card,
                self.results[self._card_start_index :],
                recordings_dir=self._options.recordings_dir,
                agent=PLAYER_NAME,
                seed=self._options.seed,
            )
            self.results[self._card_start_index :] = closed.results
            self.errors += closed.errors
            self._card_keys = serialise_scorecard(card, closed.summary)
            self._save_results()
        if closed.errors or closed.summary is None:
            raise GameError("; ".join(closed.errors))
        lines = [format_result(result) for result in closed.results]
        lines.append(f"Scorecard {card.link} is closed with a score of {closed.summary.score:.2f}.")
        return "\n".join([*lines, f"Saved in {closed.path}"])

    def close(self) -> str:
        """End whatever is open, and return its description."""
        if self._card:
            return self.close_scorecard()
        return self.end_game() if self._controller else ""

    def get_idle_warning(self) -> str | None:
        """Return a warning if the scorecard has had no command for ``IDLE_WARNING_MINUTES``."""
        if self._card is None:
            return None
        if self._controller:
            action_count = self._controller.get_result().actions
            if action_count != self._last_action_count:
                self._record_command(action_count)
        idle_minutes = (self._clock() - self._last_command_time) / 60
        if idle_minutes < IDLE_WARNING_MINUTES:
            return None
        remaining_minutes = math.ceil(CARD_EXPIRY_MINUTES - idle_minutes)
        outlook = (
            f"expires within {remaining_minutes} min"
            if remaining_minutes > 0
            else "has probably expired"
        )
        return (
            f"WARNING: the scorecard has been idle for {int(idle_minutes)} minutes and {outlook}. "
            "An action keeps it open, and close_scorecard saves it."
        )

    def log_idle_warning(self) -> None:
        """Log ``get_idle_warning`` once per idle period."""
        warning = self.get_idle_warning()
        if warning and not self._is_idle_logged:
            self._is_idle_logged = True
            _logger.warning("%s", warning)

    def _record_command(self, action_count: int) -> None:
        self._last_command_time, self._last_action_count = self._clock(), action_count
        self._is_idle_logged = False

    def _find_game_index(self, name: str) -> int:
        name = name.strip().lower()
        matches = select_game_ids(self._game_ids, [name], "this server's games")
        exact = [i for i in matches if name in (i.lower(), get_short_name(i))]
        if len(exact or matches) > 1:
            raise InvalidInputError(f"game {name!r} is ambiguous: it matches {', '.join(matches)}")
        return self._game_ids.index((exact or matches)[0])

    def _open_environment(self, index: int) -> Environment:
        source = self._source
        if not isinstance(source, RemoteSource):
            return source[index].open()
        info = source.games[index]
        if self._card is None:
            self._card, self._card_start_index = source.open_scorecard(), len(self.results)
            self._record_command(0)
        if any(result.game_id == info.game_id for result in self.results[self._card_start_index :]):
            raise GameError(
                f"{info.game_id} was played on this scorecard: call close_scorecard first"
            )
        return RemoteGame(self._card, info, self._stop)

    def _save_results(self) -> None:
        options = self._options
        if options.json_path:
            data = serialise_results(self.results, agent=PLAYER_NAME, seed=options.seed)
            write_json(options.json_path, data | self._card_keys)

    @contextmanager
    def _hide_local_errors(self, message: str) -> Iterator[None]:
        """Log a local game's error and raise ``message``, since the error can quote its source."""
        try:
            yield
        except GameError as error:
            if self.is_remote:
                raise
            _logger.error("%s", error)
            raise GameError(f"{message}; the cause is in the server's log") from None
