"""Commands as they were sent, and the scorecard's rules for counting them."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, runtime_checkable

from game.types import RESET, Action, GameError, Observation, State


class Cancelled(GameError):
    """The stop event was set while a request was waiting to be sent."""


class LostCommand(StrEnum):
    """Whether the server applied a command that received no valid response."""

    APPLIED = "applied"
    DROPPED = "dropped"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Step:
    """One command and its response: one line of a recording.

    ``observation`` is None in recordings that store actions only. It has no frames in recordings
    that store none, and if the response was ``lost``. ``guid`` is the server's id for the play.
    ``unscored`` is set from the first step after the game's state was changed other than by an
    action, such as by restoring a snapshot.
    """

    action: Action
    observation: Observation | None
    lost: LostCommand | None = None
    guid: str = ""
    unscored: bool = False


@runtime_checkable
class UnreliableEnvironment(Protocol):
    """An environment in which one action can require several commands, or none."""

    def send_action(self, action: Action) -> Iterator[Step]:
        """Play ``action`` lazily: each command is sent when its step is requested."""
        ...

    @property
    def observation(self) -> Observation:
        """The observation for the agent, once the iterator of ``send_action`` is exhausted."""
        ...

    @property
    def guid(self) -> str:
        """The server's id for the play, or empty before ``start``."""
        ...


class ActionCounter:
    """Counts a play's actions as the scorecard does, from the step after the opening RESET."""

    def __init__(self) -> None:
        self.actions = 0
        self.level_actions: list[int] = []
        """The action count of each completed level, including failed attempts."""
        self._level_start_count = 0
        self._state = State.NOT_FINISHED
        self._previous_was_unknown = False

    def count_step(
        self, action: Action, observation: Observation, lost: LostCommand | None = None
    ) -> bool:
        """Count one command. Return False if it is free: rejected, dropped or crashed."""
        has_ended = self._state in (State.GAME_OVER, State.WIN)
        is_rejected = has_ended and action.id != RESET and not observation.frames and not lost
        if is_rejected or observation.error or lost is LostCommand.DROPPED:
            return False
        self.actions += 1
        # Completing a level returns the solved level and the next one. If this response has a
        # single frame, the preceding lost command completed the level.
        completed_earlier = self._previous_was_unknown and (
            action.id == RESET or len(observation.frames) == 1
        )
        while len(self.level_actions) < observation.levels_completed:
            level_end_count = self.actions - completed_earlier
            self.level_actions.append(level_end_count - self._level_start_count)
            self._level_start_count = level_end_count
        if action.id == RESET and observation.state is State.WIN:
            self.actions -= 1  # RESET is free after a win
        self._state, self._previous_was_unknown = observation.state, lost is LostCommand.UNKNOWN
        return True
