"""Normalises a recording in any supported format to a sequence of steps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from arc_explorer.playback import ONLY_RESETS_MESSAGE, has_only_resets
from arc_explorer.sources import Game, find_closest_version, local_games
from game import (
    RESET,
    Action,
    ActionCounter,
    Frame,
    GameError,
    GameInfo,
    InvalidInputError,
    Observation,
    Recording,
    State,
    Step,
)

Exchange: TypeAlias = tuple[Action | None, Observation]
"""An action, or None if the recording does not identify it, and the resulting observation."""


class RecordedStep(NamedTuple):
    """A frame and the action played on it.

    ``observation`` delivered ``frame``, unless it has no frames. ``action`` and ``result`` are
    None in the last step; ``action`` is also None if the recording does not identify it.
    """

    level_index: int
    frame: Frame
    observation: Observation
    action: Action | None
    result: Observation | None


class RecordingSource:
    """A recording, and the local game that supplies its baselines and any missing frames.

    Iteration yields the initial observation, and then each action that a scorecard counts. It
    also fills ``warnings`` with a message about the first irregular step of each kind.
    """

    def __init__(self, path: Path, games_dir: Path | str | None, *, notes: bool = True) -> None:
        self.recording = recording = Recording(path)
        self.warnings: dict[str, str] = {}
        self._include_notes = notes
        self._game = _find_recorded_game(recording.game_id, games_dir)
        self.info = self._game.info if self._game else GameInfo(recording.game_id or "unknown game")
        self._has_frames = any(step.observation and step.observation.frames for step in recording)
        self._has_actions = not has_only_resets(recording)
        if not (self._has_frames or self._has_actions):
            raise GameError(f"{path} stores no frames, and {ONLY_RESETS_MESSAGE}")

    def __iter__(self) -> Iterator[Exchange]:
        counter, observation = ActionCounter(), None
        for step in self.recording if self._has_frames else self._replay_actions():
            if observation is None:
                if step.observation and step.observation.frames:
                    observation = step.observation
                    yield None, observation
                continue
            observation = step.observation or replace(observation, frames=(), gap=True)
            self._record_warnings(step, counter.actions)
            if counter.count_step(step.action, observation, step.lost):
                action = step.action if self._include_notes else replace(step.action, notes=None)
                yield action if self._has_actions else None, observation

    def _record_warnings(self, step: Step, step_index: int) -> None:
        if step.observation and step.observation.error:
            self.warnings.setdefault(
                "error",
                f"step {step_index}: {step.action.name} raised an exception in the game "
                f"({step.observation.error}); such actions are not counted or shown",
            )
        if step.unscored:
            self.warnings.setdefault(
                "unscored",
                f"step {step_index}: the play uses snapshots from here on, so a transition may "
                "not be the result of its action",
            )

    def _replay_actions(self) -> Iterator[Step]:
        if self._game is None:
            raise GameError(
                f"{self.recording.path} stores no frames, so its actions must be replayed: set "
                f"--games-dir to a directory that contains {self.recording.game_id or 'its game'}"
            )
        environment = self._game.open()
        for index, step in enumerate(self.recording):
            if index == 0:
                yield replace(step, observation=environment.start())
            if index or step.action.id != RESET:
                yield replace(step, observation=environment.step(step.action))


def iterate_steps(exchanges: Iterable[Exchange]) -> Iterator[RecordedStep]:
    """Yield n + 1 steps for the initial observation and n actions in ``exchanges``.

    An observation without frames keeps the previous frame, and a won game keeps its last level.
    """
    exchanges = iter(exchanges)
    _, observation = next(exchanges)
    level_index, frame = observation.levels_completed, observation.frame
    for action, result in exchanges:
        yield RecordedStep(level_index, frame, observation, action, result)
        observation = result
        if result.frames:
            frame = result.frame
            level_index = level_index if result.state is State.WIN else result.levels_completed
    yield RecordedStep(level_index, frame, observation, None, None)


def _find_recorded_game(game_id: str, games_dir: Path | str | None) -> Game | None:
    """Return the game with exactly ``game_id``, or the latest version if the id has none."""
    try:
        game = find_closest_version(game_id, games_dir)
    except InvalidInputError:
        local_games(games_dir)  # raises if games_dir is invalid, as opposed to lacking the game
        return None
    # Another version has different levels and baselines.
    return game if game_id.lower() in (game.info.game_id.lower(), game.name) else None
