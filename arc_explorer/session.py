"""One play of one game, advanced step by step: rules, budgets, counting, recording and scoring."""

import copy
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from threading import Event
from typing import TYPE_CHECKING

from arc_explorer.results import PlayResult, ScoreStatus, Stop
from game.lifecycle import start_new_play, validate_environment
from game.recorder import Recorder
from game.scoring import score
from game.steps import ActionCounter, Cancelled, Step, UnreliableEnvironment
from game.types import (
    RESET,
    Action,
    Environment,
    GameError,
    InvalidInputError,
    Observation,
    State,
    require_event,
    require_integer,
    require_seconds,
    require_type,
)

if TYPE_CHECKING:
    from agents import Agent

MAX_CONSECUTIVE_FREE_ACTIONS = 100
"""Actions that the game refuses cost no budget, so an agent needs a separate bound on them."""

_compute_score = lru_cache(maxsize=256)(score)
"""Cached, because the progress of a play includes its score after every command."""


class AgentDone(Exception):
    """Raised by an agent's ``act`` to end its play."""


def validate_budgets(max_actions: object, time_limit: object) -> None:
    """Raise InvalidInputError unless they are a count or infinity, and seconds or None."""
    if not (isinstance(max_actions, float) and max_actions == math.inf):
        require_integer(max_actions, "max_actions")
    if time_limit is not None:
        require_seconds(time_limit, "time_limit")


def validate_agent(agent: object) -> None:
    """Raise InvalidInputError unless ``agent`` is an instance with an ``act`` method."""
    if isinstance(agent, type):
        raise InvalidInputError(f"agent must be an instance, such as {agent.__name__}(seed=0)")
    if not callable(getattr(agent, "act", None)):
        raise InvalidInputError(
            f"agent must have an act(observation) method, which {type(agent).__name__} lacks"
        )


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A copy of a local play's state, for ``PlaySession.restore_snapshot``."""

    environment: Environment
    observation: Observation
    counter: ActionCounter


class PlaySession:
    """A play that the caller drives: ``start`` once, then ``play_action`` or ``run_agent``.

    ``max_actions`` is exact and counts as the scorecard does: the opening RESET is free, and so is
    an action that the game refuses after GAME_OVER. ``time_limit`` (seconds from construction) and
    ``stop`` are checked between commands. ``progress`` receives the partial result after every
    command. The caller closes ``recorder``.
    """

    observation: Observation
    """The observation on which to choose the next action. Set by ``start``."""

    def __init__(
        self,
        environment: Environment,
        *,
        max_actions: int = 4000,
        time_limit: float | None = None,
        stop: Event | None = None,
        recorder: Recorder | None = None,
        progress: Callable[[PlayResult], None] | None = None,
    ) -> None:
        validate_budgets(max_actions, time_limit)
        validate_environment(environment)
        if recorder is not None:
            require_type(recorder, "recorder", Recorder, "a Recorder")
            if not recorder.is_empty:
                raise InvalidInputError(
                    f"recorder already contains a play, in {recorder.path}: create one per play"
                )
        require_event(stop, "stop")
        require_type(progress, "progress", Callable | None, "a function")
        self.environment = environment
        self.max_actions = max_actions
        self.counter = ActionCounter()
        self._remote = environment if isinstance(environment, UnreliableEnvironment) else None
        self._deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
        self._stop_event = stop
        self.recorder = recorder
        self._progress = progress
        self._is_started = self._is_cancelled = self._is_unscored = False
        self._free_action_count = 0
        self._think_seconds = 0.0

    @property
    def stop_reason(self) -> Stop | None:
        """Why no further action may be played, or None while the play can continue."""
        if self._is_started and self.observation.state is State.WIN:
            return Stop.WIN
        if self.counter.actions >= self.max_actions:
            return Stop.MAX_ACTIONS
        if time.monotonic() >= self._deadline:
            return Stop.TIME_LIMIT
        if self._is_cancelled or (self._stop_event and self._stop_event.is_set()):
            return Stop.INTERRUPTED
        return None

    def start(self) -> Observation:
        """Send the opening RESET and return its observation."""
        observation = start_new_play(self.environment)
        self._is_started = True
        guid = self._remote.guid if self._remote else ""
        self._publish_step(Step(Action(RESET, reason="start"), observation, guid=guid))
        return observation

    def request_action(self, agent: "Agent") -> Action:
        """Return ``agent``'s action for ``observation``, and add its CPU time to the result."""
        start_time = time.thread_time()
        try:
            action: object = agent.act(self.observation)
        finally:
            self._think_seconds += time.thread_time() - start_time
        if not isinstance(action, Action):
            raise GameError(f"the agent must return an Action, not {type(action).__name__}")
        return action

    def step_agent(self, agent: "Agent") -> Action:
        """Play and return one action of ``agent``. Call it only while ``stop_reason`` is None.

        Exceptions from the agent propagate, including AgentDone.
        """
        if self._free_action_count >= MAX_CONSECUTIVE_FREE_ACTIONS:
            raise GameError(
                f"the game refused {MAX_CONSECUTIVE_FREE_ACTIONS} consecutive actions of the "
                "agent: only RESET is valid after GAME_OVER"
            )
        action = self.request_action(agent)
        self._free_action_count += 1
        self.play_action(action)
        return action

    def run_agent(self, agent: "Agent") -> Stop:
        """Let ``agent`` play until ``stop_reason`` is set or it raises AgentDone."""
        validate_agent(agent)
        try:
            while not (reason := self.stop_reason):
                self.step_agent(agent)
        except AgentDone:
            return Stop.AGENT_DONE
        return reason

    def create_snapshot(self) -> Snapshot:
        """Copy the state of a local game. A remote game raises GameError."""
        if self._remote:
            raise GameError("snapshots need a local game: a remote game's state is on its server")
        return Snapshot(
            copy.deepcopy(self.environment), self.observation, copy.deepcopy(self.counter)
        )

    def restore_snapshot(self, snapshot: Snapshot) -> Observation:
        """Return to ``snapshot`` and mark the play unscored. Spent actions stay spent."""
        self.mark_unscored()
        action_count = self.counter.actions
        self.environment = copy.deepcopy(snapshot.environment)
        self.observation = snapshot.observation
        self.counter = copy.deepcopy(snapshot.counter)
        self.counter.actions = action_count
        return self.observation

    def mark_unscored(self) -> None:
        """Give every later result ``ScoreStatus.UNSCORED``, and mark the later recorded steps."""
        self._is_unscored = True
        if self.recorder:
            self.recorder.mark_unscored()

    def get_result(self, stopped: Stop | None = None) -> PlayResult:
        """Return the counts and the score so far, with ``stopped`` as the stop reason."""
        info, level_actions = self.environment.info, tuple(self.counter.level_actions)
        win_levels = self.observation.win_levels if self._is_started else 0
        if self._is_unscored:
            status, baselines = ScoreStatus.UNSCORED, tuple[int, ...]()
        else:
            baselines = tuple(info.baseline_actions)
            status = ScoreStatus.SCORED if baselines else ScoreStatus.NO_BASELINES
        return PlayResult(
            game_id=info.game_id,
            levels_completed=len(level_actions),
            win_levels=win_levels,
            actions=self.counter.actions,
            level_actions=level_actions,
            score=_compute_score(level_actions, baselines, win_levels),
            score_status=status,
            stopped=stopped,
            think_seconds=self._think_seconds,
            recording=self.recorder.path if self.recorder else None,
        )

    def play_action(self, action: Action) -> None:
        """Play, count and record ``action``. The caller has checked ``stop_reason`` before."""
        try:
            for step in self._send_action(action):
                assert step.observation is not None
                if self.counter.count_step(step.action, step.observation, step.lost):
                    self._free_action_count = 0
                self._publish_step(step)
                if self.stop_reason:
                    return
        except Cancelled:
            self._is_cancelled = True
            return
        if self._remote:
            self.observation = self._remote.observation

    def _send_action(self, action: Action) -> Iterable[Step]:
        if self._remote:
            return self._remote.send_action(action)
        return (Step(action, self.environment.step(action)),)

    def _publish_step(self, step: Step) -> None:
        assert step.observation is not None
        self.observation = step.observation
        try:
            if self.recorder:
                self.recorder.write(step)
        finally:  # the action counts even if the disk is full
            if self._progress:
                self._progress(self.get_result())
