"""``GameController``: views, batches, the agent and snapshots on top of one ``PlaySession``."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Self, TypeAlias

import numpy as np

from agents import HeuristicAgent
from arc_explorer.controller import views
from arc_explorer.controller.action_batch import (
    ACTION_NAMES,
    ActionBatch,
    format_action_names,
    parse_action_batch,
)
from arc_explorer.controller.history import StepHistory
from arc_explorer.controller.reports import AgentDigest, BatchReport, StepReport
from arc_explorer.controller.views import Crop, FrameObject
from arc_explorer.results import PlayResult, ScoreStatus, Stop, describe_error
from arc_explorer.session import PlaySession, Snapshot, validate_budgets
from arc_explorer.sources import find_game
from game import (
    RESET,
    Action,
    Environment,
    Frame,
    GameError,
    InvalidInputError,
    Observation,
    Recorder,
    State,
    close_environment,
    make_recording_path,
)
from game.lifecycle import validate_environment
from game.types import require_event, require_integer, require_seconds

GoalFunction: TypeAlias = Callable[[Frame], bool | float]
"""Returns whether the goal holds in a frame, or a distance that is 0 when it holds."""


@dataclass(frozen=True, slots=True, eq=False)
class GameSnapshot:
    """An opaque copy of a local play. It can be restored any number of times."""

    _owner: "GameController" = field(repr=False)
    _session_state: Snapshot = field(repr=False)
    _history: StepHistory = field(repr=False)


class GameController:
    """One play under the rules, budgets, recording and scoring of ``play``. Not thread-safe.

    ``game`` is the name of a built-in game or of one in ``games_dir``, or an ``Environment`` that
    has not been started, such as a ``RemoteGame``. The constructor starts the game. ``close``, or
    the end of a ``with`` block, ends the play and completes the recording in ``recordings_dir``,
    which is named after ``player_name``. ``seed`` is the agent's.

    In every view, ``step`` selects an earlier step (0 is the start, and negative values count from
    the end), ``frame_index`` a frame of that step's animation, and ``crop`` is the inclusive
    rectangle (left, top, right, bottom).
    """

    def __init__(
        self,
        game: str | Environment = "m0r0",
        games_dir: Path | str | None = None,
        *,
        seed: int = 0,
        max_actions: int = 4000,
        time_limit: float | None = None,
        recordings_dir: Path | str | None = None,
        player_name: str = "controller",
        stop: Event | None = None,
    ) -> None:
        max_actions = require_integer(max_actions, "max_actions", 1)
        seed = require_integer(seed, "seed", 0)
        validate_budgets(max_actions, time_limit)
        require_event(stop, "stop")
        if not isinstance(game, str):
            validate_environment(game)
        environment = self._environment = (
            find_game(game, games_dir).open() if isinstance(game, str) else game
        )
        with ExitStack() as resources:
            resources.callback(lambda: close_environment(self._environment))
            recorder, game_id = None, environment.info.game_id
            if recordings_dir is not None:
                path = make_recording_path(recordings_dir, game_id, player_name)
                recorder = resources.enter_context(Recorder(path, game_id))
            self._session = PlaySession(
                environment,
                max_actions=max_actions,
                time_limit=time_limit,
                stop=stop,
                recorder=recorder,
            )
            self._history = StepHistory(self._session.start())
            self._resources = resources.pop_all()
        self._seed = seed
        self._agent = HeuristicAgent(seed)
        self._observed_step_count = 0
        self._error: str | None = None
        self._final_result: PlayResult | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def observation(self) -> Observation:
        """The reply to the latest action."""
        return self._history.steps[-1].observation

    @property
    def steps(self) -> tuple[StepReport, ...]:
        """Every step so far, from the opening RESET."""
        return tuple(self._history.steps)

    @property
    def stop_reason(self) -> Stop | None:
        """Why no further action can be played, or None while the play continues."""
        return self._final_result.stopped if self._final_result else self._session.stop_reason

    def get_result(self) -> PlayResult:
        """Return the counts and the score so far."""
        return self._final_result or self._session.get_result(self.stop_reason)

    def describe_status(self) -> str:
        """Return one line: the level, the actions spent, and what can be played next."""
        result, observation = self.get_result(), self.observation
        level = min(result.levels_completed + 1, result.win_levels)
        unscored = ", unscored" if result.score_status is ScoreStatus.UNSCORED else ""
        if result.stopped:
            options = f"The play has ended: {result.stopped}."
        elif observation.state is State.GAME_OVER:
            options = "GAME OVER: send reset to restart the level."
        else:
            options = f"Available: {format_action_names((*observation.available_actions, RESET))}."
        budget = f"{result.actions} of {self._session.max_actions} actions used"
        return f"Level {level} of {result.win_levels}, {budget}{unscored}. {options}"

    def get_frame(self, step: int = -1, frame_index: int = -1) -> Frame:
        """Return a read-only array of colours, indexed ``[y, x]``."""
        report = self._get_step(step)
        frames = report.observation.frames or (report.frame,)
        frame_index = require_integer(frame_index, "frame_index", -len(frames), len(frames) - 1)
        return frames[frame_index]

    def render_grid(
        self, step: int = -1, *, crop: Crop | None = None, frame_index: int = -1
    ) -> str:
        """Return the frame as lossless text: hex digits with coordinate rulers."""
        return views.render_grid(self.get_frame(step, frame_index), crop)

    def render_png(
        self,
        step: int = -1,
        *,
        crop: Crop | None = None,
        frame_index: int = -1,
        rulers: bool = True,
    ) -> bytes:
        return views.render_png(self.get_frame(step, frame_index), crop, rulers=rulers)

    def list_objects(
        self, step: int = -1, *, crop: Crop | None = None, frame_index: int = -1
    ) -> list[FrameObject]:
        """Return the single-colour regions with their click points, the most button-like first."""
        frame = self.get_frame(step, frame_index)
        return views.list_objects(frame, self._get_step(step).status_bar, crop)

    def describe_objects(
        self, step: int = -1, *, crop: Crop | None = None, frame_index: int = -1
    ) -> str:
        """Return ``list_objects`` as text, with like objects on one line."""
        return views.format_objects(self.list_objects(step, crop=crop, frame_index=frame_index))

    def describe_animation(self, step: int = -1) -> str:
        """Return what changed from frame to frame during one step."""
        report = self._get_step(step)
        previous = report.previous_frame if report.index else None
        return views.describe_animation(previous, report.observation.frames or (report.frame,))

    def send_actions(self, actions: ActionBatch, reason: str = "") -> BatchReport:
        """Play a batch until it ends, a level is won or lost, a command is lost or the play ends.

        ``reason`` is recorded with each action that has none. A batch that is malformed, or has an
        unavailable action, raises InvalidInputError and plays nothing.
        """
        self._require_running()
        batch = self._validate_batch(actions)
        steps: list[StepReport] = []
        for action in batch:
            step = self._play_action(
                replace(action, reason=action.reason or str(reason)), len(steps)
            )
            if step is None:
                break
            steps.append(step)
            if (
                step.is_level_won
                or step.observation.state is State.GAME_OVER
                or step.observation.gap
            ):
                break
        return BatchReport(tuple(steps), tuple(batch[len(steps) :]), self.describe_status())

    def run_agent(
        self,
        max_actions: int,
        goal: GoalFunction | None = None,
        *,
        stop_on_level: bool = False,
        timeout: float | None = None,
        cancel: Event | None = None,
    ) -> AgentDigest:
        """Let ``heuristicagent``, which has observed every step, choose up to ``max_actions``.

        It also returns when ``goal`` holds, a level is won under ``stop_on_level``, ``timeout``
        seconds have passed, or ``cancel`` is set. ``goal`` applies to this call only.
        """
        max_actions = require_integer(max_actions, "max_actions", 0)
        self._require_running()
        if goal is not None and not callable(goal):
            raise InvalidInputError(f"goal must be a function of the frame, not {goal!r}")
        require_event(cancel, "cancel")
        timeout = math.inf if timeout is None else require_seconds(timeout, "timeout")
        deadline = time.monotonic() + timeout
        agent, steps = self._agent, list[StepReport]()

        def find_interruption() -> str | None:
            if self.stop_reason:
                return "play_ended"
            if cancel is not None and cancel.is_set():
                return "cancelled"
            return "timeout" if time.monotonic() >= deadline else None

        def find_stop_cause() -> str | None:
            if goal is not None and _is_goal_reached(goal(self.get_frame())):
                return "goal_reached"
            if stop_on_level and steps and steps[-1].is_level_won and not self.stop_reason:
                return "level_won"
            return find_interruption() or ("max_actions" if len(steps) >= max_actions else None)

        while not (cause := find_interruption()) and self.observe_next_step():
            pass
        if not cause:
            agent.update(self.observation)
            if goal:
                agent.set_goal(goal)
            try:
                while not (cause := find_stop_cause()):
                    if step := self._play_agent_action(len(steps)):
                        steps.append(step)
            finally:
                if goal:
                    agent.set_goal(None)
            agent.update(self.observation)
        beliefs = agent.describe_beliefs()
        rules, goals = tuple(beliefs.rules), tuple(beliefs.goals)
        return AgentDigest(tuple(steps), cause, rules, goals, self.describe_status())

    def observe_next_step(self) -> bool:
        """Show the agent the oldest step that it has not observed. Return False if there is none.

        ``run_agent`` and ``step_agent`` do this as needed, which keeps batches cheap. A caller that
        must stay responsive can spread the work by calling it.
        """
        steps, index = self._history.steps, self._observed_step_count
        if index + 1 >= len(steps):
            return False
        self._agent.observe(steps[index].observation, steps[index + 1].action)
        self._observed_step_count += 1
        return True

    def step_agent(self) -> StepReport | None:
        """Let the agent play one action. Return None if the play ends before it is sent."""
        self._require_open()
        return self._play_agent_action(0)

    def create_snapshot(self) -> GameSnapshot:
        """Copy a local play, and mark it unscored. A remote game raises GameError."""
        self._require_open()
        snapshot = GameSnapshot(self, self._session.create_snapshot(), self._history.create_copy())
        self._session.mark_unscored()
        return snapshot

    def restore_snapshot(self, snapshot: GameSnapshot) -> None:
        """Return the game and ``steps`` to ``snapshot``. Spent actions stay spent."""
        self._require_open()
        if not isinstance(snapshot, GameSnapshot) or snapshot._owner is not self:
            raise InvalidInputError("snapshot must come from this controller's create_snapshot")
        self._session.restore_snapshot(snapshot._session_state)
        close_environment(self._environment)
        self._environment = self._session.environment
        self._history = snapshot._history.create_copy()
        self._agent, self._observed_step_count = HeuristicAgent(self._seed), 0

    def close(self) -> PlayResult:
        """End the play and return its result. Views still work, and so does closing again."""
        if self._final_result is None:
            stopped = self.stop_reason or (Stop.ERROR if self._error else Stop.AGENT_DONE)
            result = self._session.get_result(stopped)
            self._final_result = replace(result, error=self._error or result.error)
            self._resources.close()
        return self._final_result

    def _get_step(self, step: int) -> StepReport:
        steps = self._history.steps
        step = require_integer(step, "step", -len(steps), len(steps) - 1)
        return steps[step]

    def _validate_batch(self, actions: ActionBatch) -> list[Action]:
        observation = self.observation
        available = (*observation.available_actions, RESET)
        try:
            batch = parse_action_batch(actions)
            if observation.state is State.GAME_OVER and batch[0].id != RESET:
                raise InvalidInputError("after GAME OVER the first action must be reset")
            for action in batch:
                # Old servers list no actions at all.
                if observation.available_actions and action.id not in available:
                    names = format_action_names(available)
                    raise InvalidInputError(f"{ACTION_NAMES[action.id]} is not among {names}")
        except InvalidInputError as error:
            raise InvalidInputError(f"nothing was played: {error}") from None
        return batch

    def _play_agent_action(self, played_count: int) -> StepReport | None:
        while self.observe_next_step():
            pass
        action = self._session.request_action(self._agent)
        self._observed_step_count = len(self._history.steps)
        return self._play_action(action, played_count)

    def _play_action(self, action: Action, played_count: int) -> StepReport | None:
        """Return the new step, or None if the play has ended. An error is kept for the result."""
        session, step = self._session, None
        if session.stop_reason:
            return None
        observation, action_count = session.observation, session.counter.actions
        try:
            session.play_action(action)
            self._error = None
        except Exception as error:
            self._error = describe_error(error)
            if played_count and isinstance(error, GameError):
                raise GameError(f"{error} (actions played before: {played_count})") from error
            raise
        finally:
            # The game has advanced if only the recording failed, but not if sending was cancelled.
            if session.observation is not observation or session.counter.actions != action_count:
                step = self._history.add_step(action, session.observation)
        return step

    def _require_open(self) -> None:
        if self._final_result:
            raise GameError("the controller is closed")

    def _require_running(self) -> None:
        self._require_open()
        if reason := self.stop_reason:
            raise GameError(f"nothing was played: the play has ended ({reason})")


def _is_goal_reached(value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | float | np.integer | np.floating) and value >= 0:
        return bool(value == 0)
    raise InvalidInputError(f"goal must return a bool or a distance of at least 0, not {value!r}")
