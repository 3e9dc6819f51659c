"""Recordings as sequences of steps, for the measurements in which an agent observes a play."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from arc_explorer import (
    Action,
    AgentDone,
    Environment,
    GameError,
    Observation,
    Recording,
    State,
)
from arc_explorer.playback import Playback
from arc_explorer.sources import find_closest_version
from game import LostCommand

_RECORDING_SUFFIXES = (".jsonl", ".jsonl.gz")


@dataclass(frozen=True, slots=True)
class PlayStep:
    """``action`` was played on ``before``, and the game replied with ``after``."""

    before: Observation
    action: Action
    after: Observation

    @property
    def level_index(self) -> int:
        """The index, from 0, of the level in which the action was played."""
        return self.before.levels_completed

    @property
    def wins_level(self) -> bool:
        return self.after.levels_completed > self.before.levels_completed


@dataclass(frozen=True, slots=True)
class RecordedPlay:
    """A recording's path, its game, and where to find that game. Can be pickled."""

    path: Path
    game_id: str
    games_dir: Path | None

    def open_game(self) -> Environment:
        """Return a new play of the recording's game."""
        return find_closest_version(self.game_id, self.games_dir).open()

    def read_steps(self) -> Iterator[PlayStep]:
        """Yield the recorded steps. A recording without frames is replayed on its game."""
        recording = Recording(self.path)
        first_observation = next(iter(recording)).observation
        if first_observation is None or not first_observation.frames:
            yield from self.replay_steps(self.open_game())
            return
        for (_, before), (action, after) in pairwise(_read_replies(recording)):
            yield PlayStep(before, action, after)

    def replay_steps(self, environment: Environment) -> Iterator[PlayStep]:
        """Start ``environment``, and play one recorded action on it per step yielded."""
        playback, before = Playback(Recording(self.path)), environment.start()
        while before.state is not State.WIN:
            try:
                action = playback.act(before)
            except AgentDone:
                return
            after = environment.step(action)
            if after.frames:
                yield PlayStep(before, action, after)
                before = after


def find_recorded_plays(paths: Iterable[Path], games_dir: Path | None) -> list[RecordedPlay]:
    """Return a play for each file in ``paths``, and each recording below a directory in it."""
    plays = []
    for path in paths:
        files = [path]
        if path.is_dir():
            files = sorted(f for f in path.rglob("*") if f.name.endswith(_RECORDING_SUFFIXES))
        if not files:
            raise GameError(f"directory {path} has no {' or '.join(_RECORDING_SUFFIXES)} file")
        plays += [RecordedPlay(file, Recording(file).game_id, games_dir) for file in files]
    return plays


def _read_replies(recording: Recording) -> Iterator[tuple[Action, Observation]]:
    """Yield the commands that returned frames. A reply after a lost command has ``gap`` set."""
    has_gap = False
    for step in recording:
        has_gap |= step.lost not in (None, LostCommand.DROPPED)
        if step.observation and step.observation.frames:
            yield step.action, replace(step.observation, gap=has_gap or step.observation.gap)
            has_gap = False
