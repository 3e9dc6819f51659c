"""Recovery from exceptions raised inside a game, shared by local and remote environments."""

import logging
from dataclasses import replace

from game.types import RESET, Action, GameError, Observation, State

MAX_CONSECUTIVE_CRASHES = 10
"""The play fails at this many exceptions with no successful action, other than RESET, between."""

_logger = logging.getLogger(__name__)


class CrashTracker:
    """Converts a game's exceptions to GAME_OVER observations, until recovery has failed."""

    def __init__(self, game_id: str) -> None:
        self._game_id = game_id
        self._consecutive_count = 0
        self._logged_causes: set[str] = set()

    def record_success(self, action: Action) -> None:
        if action.id != RESET:
            self._consecutive_count = 0

    def record_crash(self, action: Action, previous: Observation, cause: str) -> Observation:
        """Return the observation for an ``action`` that raised, given the ``previous`` one.

        Raises GameError if ``action`` is the RESET that follows a crash, or after
        MAX_CONSECUTIVE_CRASHES. Each distinct ``cause`` is logged as a warning once.
        """
        self._consecutive_count += 1
        prefix = f"game {self._game_id} crashed"
        if previous.state is State.NOT_PLAYED:
            raise GameError(f"{prefix} on the opening RESET: {cause}")
        if action.id == RESET and previous.error:
            raise GameError(f"{prefix}, and RESET did not recover it: {cause}")
        if self._consecutive_count >= MAX_CONSECUTIVE_CRASHES:
            raise GameError(f"{prefix} on {self._consecutive_count} consecutive actions: {cause}")
        level = logging.DEBUG if cause in self._logged_causes else logging.WARNING
        self._logged_causes.add(cause)
        _logger.log(level, "warning: %s on %s, shown as GAME_OVER: %s", prefix, action.name, cause)
        return replace(
            previous, frames=previous.frames[-1:], state=State.GAME_OVER, gap=False, error=cause
        )
