"""A remote play that never applies a command twice or restarts the game unintentionally."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from threading import Event
from typing import Any

from game import parsing
from game.crashes import CrashTracker
from game.remote.client import ApiError, NoResponseError
from game.remote.scorecard import PlayStatus, Scorecard
from game.steps import LostCommand, Step
from game.types import (
    CLICK,
    RESET,
    Action,
    GameError,
    GameInfo,
    InvalidInputError,
    Observation,
    State,
    require_action,
    require_event,
    require_type,
)

MAX_REASON_LENGTH = 1000
"""In characters. JSON-escaped, this is within the server's limit of 16,384 bytes."""
IN_TRANSIT_WAIT_FACTOR = 2.0
"""After a timeout, the wait for the command to arrive, as a multiple of the time already waited."""

_NOT_STARTED_CODE = "GAME_NOT_STARTED_ERROR"
_logger = logging.getLogger(__name__)


class RemoteGame:
    """An ``Environment`` on an open scorecard. Setting ``stop`` cancels its waiting requests.

    A command whose response is lost is never resent. No endpoint returns the current frame, so a
    probe command is sent to obtain it, and the agent receives that frame with ``gap`` set.
    """

    def __init__(self, scorecard: Scorecard, info: GameInfo, stop: Event | None = None) -> None:
        require_type(scorecard, "scorecard", Scorecard, "a Scorecard")
        require_type(info, "info", GameInfo, "a GameInfo from list_games")
        require_event(stop, "stop")
        try:
            parsing.parse_game_id(info.game_id)
        except ValueError as error:
            raise InvalidInputError(f"refusing the server's game: {error}") from None
        self.info = info
        self.guid = ""
        self.observation = Observation((), State.NOT_PLAYED, 0, 0, ())
        self._scorecard = scorecard
        self._client = scorecard.client
        self._stop = stop or Event()
        self._crash_tracker = CrashTracker(info.game_id)
        self._server_action_count = 0
        self._consecutive_loss_count = 0
        self._outage_deadline = 0.0
        self._has_acted_in_level = False
        """Whether an action was certainly applied in this level. If not, RESET is a full reset."""
        self._needs_probe_before_reset = False
        """Set after a dropped command, which could still arrive, and after a withheld RESET."""
        self._has_unconfirmed_command = False
        """Whether any command that was not seen on the scorecard could have arrived later."""

    def start(self) -> Observation:
        while True:
            try:
                self.observation = self._post_command(Action(RESET))
                return self.observation
            except NoResponseError as error:
                # The guid of that play is unknown. Another play is free where it is allowed.
                self._back_off("the opening RESET", error)
            except ApiError as error:
                raise self._diagnose_rejection(error) from None

    def step(self, action: Action) -> Observation:
        for _ in self.send_action(action):
            pass
        return self.observation

    def send_action(self, action: Action) -> Iterator[Step]:
        """Play ``action``, yielding a step per command sent. Some actions need no command."""
        require_action(action)
        before = self.observation
        has_ended = before.state in (State.GAME_OVER, State.WIN) and not before.error
        if action.id != RESET and has_ended:
            self.observation = replace(before, frames=(), gap=False)
        elif action.id == RESET and self._needs_probe_before_reset:
            yield from self._recover_state(action, is_state_unknown=True)
        elif action.id == RESET and not self._is_reset_safe():
            self.observation = replace(before, frames=before.frames[-1:], gap=False)
            self._needs_probe_before_reset = True
        else:
            step, is_pending = self._send_command(action, gap=False)
            assert step is not None
            yield step
            if is_pending:
                self.observation = replace(before, frames=before.frames[-1:], gap=True)
            elif step.lost:
                is_state_unknown = step.lost is LostCommand.UNKNOWN
                yield from self._recover_state(action, is_state_unknown=is_state_unknown)

    def __deepcopy__(self, memo: dict[int, Any]) -> None:
        raise GameError(f"game {self.info.game_id} is remote, so its state cannot be copied")

    def _recover_state(self, previous: Action, *, is_state_unknown: bool) -> Iterator[Step]:
        """Obtain the current frame and, if ``is_state_unknown``, restart the level."""
        has_frame = has_ended = False
        while self.observation.state is not State.WIN and (is_state_unknown or not has_frame):
            if (
                has_ended
                or (has_frame and self._is_reset_safe())
                or (is_state_unknown and self._is_blind_reset_safe(previous))
            ):
                action = Action(RESET, reason="restart the level after a lost command")
            elif has_frame:
                return  # a new level has just started, so the state is known
            else:
                action = self._select_probe(previous)
            step, is_pending = self._send_command(action, gap=True)
            has_ended = step is None
            if step is None:
                self._has_acted_in_level = True
                continue
            yield step
            previous, has_frame = action, not step.lost
            has_restarted = action.id == RESET and not is_pending
            is_state_unknown = (step.lost is LostCommand.UNKNOWN and not is_pending) or (
                is_state_unknown and not has_restarted
            )

    def _is_reset_safe(self) -> bool:
        """Return whether RESET would restart the level only, given the last observation."""
        is_at_level_start = (
            self.observation.state is State.NOT_FINISHED and not self._has_acted_in_level
        )
        return self._scorecard.competition or not is_at_level_start

    def _is_blind_reset_safe(self, previous: Action) -> bool:
        """Return whether RESET is safe in an unknown state. After WIN it is always a full reset."""
        is_last_level = self.observation.levels_completed + 1 >= self.observation.win_levels
        return self._scorecard.competition and not is_last_level and previous.id != RESET

    def _select_probe(self, previous: Action) -> Action:
        """Return an action other than RESET and ``previous``, so that no command is repeated."""
        reason = "probe the current frame, and make RESET safe"
        action_ids = self.observation.available_actions
        candidates = [Action(action_id, reason=reason) for action_id in action_ids]
        candidates += [Action(CLICK, x, 0, reason) for x in (1, 2)]
        return next(action for action in candidates if action != previous)

    def _send_command(self, action: Action, *, gap: bool) -> tuple[Step | None, bool]:
        """Send one command. Return its step, and whether it is known not to have arrived yet.

        The step is None if a probe was rejected because the level or the game had ended.
        """
        before, start_time = self.observation, time.monotonic()
        try:
            after = self._post_command(action)
        except NoResponseError as error:
            return self._resolve_lost_command(action, error, time.monotonic() - start_time)
        except ApiError as error:
            if error.code != _NOT_STARTED_CODE:
                raise self._diagnose_rejection(error) from None
            if gap and action.id != RESET:
                return None, False
            # The server reports an exception inside the game as if the game had ended.
            self._needs_probe_before_reset = False
            self.observation = self._crash_tracker.record_crash(action, before, str(error))
            return Step(action, self.observation, guid=self.guid), False
        self._crash_tracker.record_success(action)
        self._server_action_count += 1
        if action.id == RESET and not self._has_acted_in_level:
            # At the start of a level, competition mode repeats its previous response in full.
            after = replace(after, frames=after.frames[-1:])
        if after.levels_completed < before.levels_completed and before.state is not State.WIN:
            may_have_won = gap or (before.error and self._has_unconfirmed_command)
            if may_have_won and before.levels_completed + 1 == before.win_levels:
                # A lost command won the game, which only this full reset reveals.
                after = Observation((), State.WIN, before.win_levels, before.win_levels, ())
                gap = True
            elif action.id == RESET:
                raise GameError("the server lost this play: RESET restarted the whole game")
        self._has_acted_in_level = (
            action.id != RESET and after.levels_completed == before.levels_completed
        )
        self.observation = replace(after, gap=gap)
        return Step(action, self.observation, guid=self.guid), False

    def _resolve_lost_command(
        self, action: Action, error: NoResponseError, elapsed_seconds: float
    ) -> tuple[Step, bool]:
        """Ask the scorecard whether ``action`` was applied. Returns as ``_send_command``."""
        self._back_off(action.name, error)
        status = self._poll_status(IN_TRANSIT_WAIT_FACTOR * elapsed_seconds * error.is_timeout)
        placeholder = replace(self.observation, frames=(), gap=True, error="")
        if status and status.actions <= self._server_action_count:
            self._server_action_count = status.actions
            self._needs_probe_before_reset = self._has_unconfirmed_command = True
            # A timed-out command can arrive at any later time, so the budget must include it.
            lost = LostCommand.UNKNOWN if error.is_timeout else LostCommand.DROPPED
            return Step(action, placeholder, lost, self.guid), True
        self._has_acted_in_level = False
        self._has_unconfirmed_command |= status is None
        self._server_action_count = status.actions if status else self._server_action_count + 1
        self.observation = replace(
            placeholder,
            state=State.WIN if status and status.won else State.NOT_FINISHED,
            levels_completed=status.levels_completed if status else placeholder.levels_completed,
        )
        lost = LostCommand.APPLIED if status else LostCommand.UNKNOWN
        return Step(action, self.observation, lost, self.guid), False

    def _poll_status(self, max_wait_seconds: float) -> PlayStatus | None:
        """Return the play's status once it includes a new action, or after ``max_wait_seconds``."""
        deadline = min(time.monotonic() + max_wait_seconds, self._outage_deadline)
        poll_count = 0
        while True:
            retry_for = max(self._outage_deadline - time.monotonic(), 0)
            status = self._scorecard.get_play_status(
                self.info.game_id, self.guid, self._stop, retry_for
            )
            remaining_seconds = deadline - time.monotonic()
            if remaining_seconds <= 0 or (status and status.actions > self._server_action_count):
                return status
            poll_count += 1
            if self._stop.wait(min(self._client.compute_backoff(poll_count), remaining_seconds)):
                return status

    def _post_command(self, action: Action) -> Observation:
        body: dict[str, Any] = {"game_id": self.info.game_id, **parsing.get_action_data(action)}
        if self.guid:
            body["guid"] = self.guid
        if action.id == RESET:  # with any other action, a card id can silently start a new play
            body["card_id"] = self._scorecard.card_id
        elif action.reason:
            body["reasoning"] = {"reason": action.reason[:MAX_REASON_LENGTH]}
        path = f"/api/cmd/{action.name}"
        data = self._client.request_json(path, body, idempotent=False, stop=self._stop)
        if isinstance(data, dict) and data.get("error"):
            raise NoResponseError(f"the server returned {str(self._client.redact_key(data))[:300]}")
        with self._client.expect_response("a frame"):
            observation = parsing.parse_observation(data, parsing.parse_frames(data["frame"]))
            if not observation.frames:
                raise ValueError("its frame list is empty")
            guid = parsing.parse_safe_id(data["guid"], "guid")
        if self.guid not in ("", guid):
            raise GameError("the server lost this play, and started another")
        self.guid, self._consecutive_loss_count, self._needs_probe_before_reset = guid, 0, False
        return observation

    def _back_off(self, command_name: str, error: NoResponseError) -> None:
        """Log a lost command and wait. Raise GameError once losses have lasted ``retry_for``."""
        now = time.monotonic()
        self._consecutive_loss_count += 1
        if self._consecutive_loss_count == 1:
            self._outage_deadline = now + self._client.retry_for
        elif now >= self._outage_deadline:
            raise GameError(
                f"{self._consecutive_loss_count} consecutive commands were lost, for longer than "
                f"--retry-for ({self._client.retry_for:g} s); the last: {error}"
            ) from None
        _logger.warning("%s: %s was lost: %s", self.info.game_id, command_name, error)
        delay = self._client.compute_backoff(self._consecutive_loss_count)
        self._stop.wait(min(delay, self._outage_deadline - now))

    def _diagnose_rejection(self, error: ApiError) -> GameError:
        """Return an error that names the cause of a rejection, which the server does not report."""
        if error.code == _NOT_STARTED_CODE:
            return GameError(f"the game crashed on the server ({error})")
        if error.code != "SERVER_ERROR" and error.status != 404:
            return error
        if self._scorecard.is_closed(self._stop):
            return GameError(f"the scorecard has expired or was closed ({error})")
        if self.guid:
            return GameError(f"the server lost this play ({error})")
        if self._consecutive_loss_count:
            return GameError(f"the opening response was lost, and one play is the limit ({error})")
        return GameError(f"the server cannot start this game ({error})")
