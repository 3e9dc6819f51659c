"""Verifies a recording by playing its actions on a local game and comparing the observations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TypeAlias

import numpy as np

from game.recording import Recording
from game.steps import ActionCounter, LostCommand, Step
from game.types import CLICK, RESET, Action, Environment, Observation, State, close_environment

MAX_UNCERTAIN_COMMANDS = 6
"""The number of most recent dropped or unknown commands whose delivery is searched."""
MAX_ARRIVAL_OFFSETS = 32
"""The number of steps before a difference at which a late command is tried."""

_Arrivals: TypeAlias = dict[int, int | None]
"""Maps a lost command's index to the index of the step before which it arrived, or to None."""


@dataclass(frozen=True, slots=True)
class RunOutcome:
    """The local game's result for one run, which lasts until a full reset."""

    state: State
    levels_completed: int
    win_levels: int
    level_actions: tuple[int, ...]


@dataclass(slots=True)
class ReplayResult:
    """The result of ``replay_recording``.

    ``step_count`` excludes the opening RESET, which is step 0. If ``difference`` is set, the last
    step counted is the first that differs. ``frame_count`` counts the frames that matched, and
    ``animation_difference_count`` the steps that matched in their final frame only. If
    ``is_unscored``, the replay ended at a step recorded after a snapshot was used.
    """

    runs: list[RunOutcome]
    step_count: int = 0
    frame_count: int = 0
    lost_command_count: int = 0
    animation_difference_count: int = 0
    crash_count: int = 0
    is_unscored: bool = False
    difference: str | None = None


def replay_recording(recording: Recording, open_game: Callable[[], Environment]) -> ReplayResult:
    """Replay up to the first step that differs. Each call of ``open_game`` returns a new play."""
    result, replayer = ReplayResult([]), _Replayer(open_game)
    try:
        for index, step in enumerate(recording):
            if step.unscored:
                result.is_unscored = True
                break
            is_opening = index == 0 and step.action.id == RESET
            result.step_count += not is_opening
            if is_opening:
                difference = find_difference(step, replayer.observation)
            else:
                if replayer.is_new_run(step):
                    result.runs.append(replayer.outcome)
                difference = replayer.apply_step(step)
            if difference:
                label = _format_action(step.action)
                result.difference = f"step {result.step_count} ({label}) differs: {difference}"
                break
            _count_step(result, step, replayer.observation)
        result.runs.append(replayer.outcome)
    finally:
        replayer.close()
    return result


def _count_step(result: ReplayResult, step: Step, actual: Observation) -> None:
    result.lost_command_count += step.lost is not None
    result.crash_count += bool(actual.error) and not step.lost
    frames = step.observation.frames if step.observation and not step.observation.error else ()
    if step.action.id == RESET:  # servers differ in the frames that precede a level's first
        frames = frames[-1:]
    elif frames and not (
        len(frames) == len(actual.frames) and all(map(np.array_equal, frames[:-1], actual.frames))
    ):
        result.animation_difference_count += 1
        frames = frames[-1:]
    result.frame_count += len(frames)


def restarts_game(step: Step, before: Observation) -> bool:
    """Return whether ``step`` records a full reset, which competition rules allow after WIN."""
    after = step.observation
    if step.action.id != RESET or after is None:
        return False
    return after.levels_completed == 0 < before.levels_completed


def find_difference(step: Step, actual: Observation) -> str | None:
    """Describe how ``actual`` differs from ``step`` in final frame, state or level count.

    Returns None if they match. Intermediate frames are ignored, as an animation can be random.
    """
    recorded = step.observation
    if recorded is None or step.lost:
        return None
    if recorded.error:
        # A server reports an exception and an action after the end of a game identically.
        is_rejected = actual.error or not actual.frames
        return None if is_rejected else "the game raised an exception only in the recording"
    if actual.error:
        return f"the game raised {actual.error}"
    if recorded.frames:
        if not actual.frames:
            return f"{len(recorded.frames)} frames were recorded, and the game returned none"
        expected_frame, actual_frame = recorded.frame, actual.frame
        if expected_frame.shape != actual_frame.shape:
            return f"the final frame has shape {expected_frame.shape}, not {actual_frame.shape}"
        if not np.array_equal(expected_frame, actual_frame):
            ys, xs = np.nonzero(expected_frame != actual_frame)
            return f"{len(ys)} pixels of the final frame, the first at x={xs[0]}, y={ys[0]}"
    if recorded.frames or not recorded.gap:
        if recorded.state != actual.state:
            return f"{recorded.state} was recorded, and the game returned {actual.state}"
        # The engine reports both level counts as 0 for an action that it rejects.
        if actual.frames and recorded.levels_completed != actual.levels_completed:
            return (
                f"{recorded.levels_completed} completed levels were recorded, "
                f"and the game returned {actual.levels_completed}"
            )
    return None


class _Replayer:
    """Plays steps on a local game, and searches for the delivery order of lost commands."""

    def __init__(self, open_game: Callable[[], Environment]) -> None:
        self._open_game = open_game
        self._steps: list[Step] = []
        self._arrivals: _Arrivals = {}
        self._has_lost_command = False
        self._start_game()

    @property
    def outcome(self) -> RunOutcome:
        last = self.observation
        level_actions = tuple(self._counter.level_actions)
        return RunOutcome(last.state, last.levels_completed, last.win_levels, level_actions)

    def is_new_run(self, step: Step) -> bool:
        """Return whether ``step`` is a full reset that the recording goes on from."""
        if self.observation.state is not State.WIN:
            return restarts_game(step, self.observation)
        is_recorded_as_win = step.observation and step.observation.state is State.WIN
        return step.action.id == RESET and not is_recorded_as_win and not step.lost

    def apply_step(self, step: Step) -> str | None:
        """Play ``step``, and return its difference unless a lost command explains it."""
        if self.is_new_run(step) and self.observation.state is not State.WIN:
            self.close()
            self._steps, self._arrivals = [], {}
            self._start_game()
            return find_difference(step, self.observation)
        index = len(self._steps)
        self._has_lost_command |= step.lost is not None
        self._steps.append(step)
        # The late arrival of an earlier command can be mistaken for this one being applied.
        if step.lost and (step.lost is not LostCommand.APPLIED or self._arrivals):
            self._arrivals[index] = None if step.lost is LostCommand.DROPPED else index
        difference = self._play_step(index, self._arrivals)
        if difference:
            for arrivals in self._generate_alternatives(index):
                if self._is_consistent(arrivals):
                    self._arrivals, difference = arrivals, None
                    break
        self._steps[index] = _strip_step(step, keep_observation=self._has_lost_command)
        return difference

    def close(self) -> None:
        close_environment(self._game)

    def _generate_alternatives(self, index: int) -> Iterator[_Arrivals]:
        """Yield hypotheses for the step ``index``: delivered or not, then delivered late."""
        lost_indices = sorted(self._arrivals, reverse=True)[:MAX_UNCERTAIN_COMMANDS]
        for count in range(1, len(lost_indices) + 1):
            for toggled in combinations(lost_indices, count):
                yield self._arrivals | {
                    i: i if self._arrivals[i] is None else None for i in toggled
                }
        for arrival_index in range(index, index - MAX_ARRIVAL_OFFSETS, -1):
            for lost_index in lost_indices:
                if lost_index + 1 < arrival_index:
                    yield self._arrivals | {lost_index: arrival_index}

    def _is_consistent(self, arrivals: _Arrivals) -> bool:
        """Replay every step so far under ``arrivals``, and return whether all of them match."""
        self.close()
        self._start_game()
        return not any(self._play_step(index, arrivals) for index in range(len(self._steps)))

    def _start_game(self) -> None:
        self._game, self._counter = self._open_game(), ActionCounter()
        self.observation = self._game.start()

    def _play_step(self, index: int, arrivals: _Arrivals) -> str | None:
        for lost_index, arrival_index in arrivals.items():
            if arrival_index == index:
                self._play_action(self._steps[lost_index].action)
        step = self._steps[index]
        is_recorded_as_win = step.observation and step.observation.state is State.WIN
        if is_recorded_as_win and self.observation.state is State.WIN:
            # The client records the RESET that reveals a lost win as WIN, without frames.
            has_frames = step.observation and step.observation.frames
            return find_difference(step, self.observation) if has_frames else None
        if index not in arrivals:
            self._play_action(step.action)
        return find_difference(step, self.observation)

    def _play_action(self, action: Action) -> None:
        is_full_reset = action.id == RESET and self.observation.state is State.WIN
        self.observation = self._game.step(action)
        if is_full_reset:
            self._counter = ActionCounter()
        else:
            self._counter.count_step(action, self.observation)


def _strip_step(step: Step, *, keep_observation: bool) -> Step:
    """Return ``step`` without the notes and intermediate frames, which comparison ignores.

    A step before the first lost command matches under any delivery, so it needs no observation.
    """
    recorded = step.observation if keep_observation else None
    recorded = recorded and replace(recorded, frames=recorded.frames[-1:])
    return Step(Action(step.action.id, step.action.x, step.action.y), recorded, step.lost)


def _format_action(action: Action) -> str:
    return f"{action.name} at {action.x},{action.y}" if action.id == CLICK else action.name
