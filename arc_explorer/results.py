"""The result of a play, and the JSON of several."""

import traceback
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from game import GameError, GameInfo
from game.types import require_type


class Stop(StrEnum):
    """Why a play ended."""

    WIN = "win"
    MAX_ACTIONS = "max_actions"
    TIME_LIMIT = "time_limit"
    INTERRUPTED = "interrupted"
    AGENT_DONE = "agent_done"
    ERROR = "error"
    NOT_STARTED = "not_started"
    """The time limit or an interrupt came while the game still waited for a worker."""


class ScoreStatus(StrEnum):
    """Whether a play has a score. With any other value than ``SCORED``, its ``score`` is 0."""

    SCORED = "scored"
    NO_BASELINES = "no_baselines"
    UNKNOWN = "unknown"
    """Only the server can compute the score, and its reply is missing."""
    UNSCORED = "unscored"
    """The play restored a snapshot, which the competition rules do not allow."""


@dataclass(frozen=True, slots=True)
class PlayResult:
    """A play's outcome or, while ``stopped`` is None, its progress.

    ``level_actions`` has one count for each completed level. ``think_seconds`` is the CPU time
    of the agent's ``act`` calls. ``error`` is the message of a failure.
    """

    game_id: str
    levels_completed: int = 0
    win_levels: int = 0
    actions: int = 0
    level_actions: tuple[int, ...] = ()
    score: float = 0.0
    stopped: Stop | None = None
    think_seconds: float = 0.0
    recording: Path | None = None
    error: str | None = None
    score_status: ScoreStatus = ScoreStatus.SCORED

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "game_id": self.game_id,
            "levels_completed": self.levels_completed,
            "win_levels": self.win_levels,
            "actions": self.actions,
            "level_actions": list(self.level_actions),
            "score": None if self.score_status is ScoreStatus.UNKNOWN else self.score,
            "stopped": self.stopped,
            "think_seconds": self.think_seconds,
            "recording": str(self.recording) if self.recording else None,
        }
        if self.score_status is not ScoreStatus.SCORED:
            data["score_status"] = self.score_status
        if self.error:
            data["error"] = self.error
        return data


def create_empty_result(info: GameInfo) -> PlayResult:
    """Return the result of a play of ``info``'s game before its opening RESET."""
    status = ScoreStatus.SCORED if info.baseline_actions else ScoreStatus.NO_BASELINES
    return PlayResult(info.game_id, score_status=status)


def describe_error(error: BaseException) -> str:
    """Return a GameError's message, or another exception's type, message and source line."""
    if isinstance(error, GameError):
        return str(error) or type(error).__name__
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    location = "".join(f" ({frame.filename}:{frame.lineno})" for frame in frames)
    return f"{type(error).__name__}: {error}{location}"


def mean_score(results: Sequence[PlayResult]) -> float:
    """Return the official score of a set of games. A game without a score counts as 0."""
    require_type(results, "results", Iterable, "a list of PlayResults")
    scores = []
    for result in results:
        require_type(result, "each of results", PlayResult, "a PlayResult")
        scores.append(result.score)
    return sum(scores) / len(scores) if scores else 0.0


def is_mean_score_unknown(results: Sequence[PlayResult]) -> bool:
    return any(result.score_status is ScoreStatus.UNKNOWN for result in results)


def serialise_results(
    results: Sequence[PlayResult],
    *,
    agent: str,
    seed: int,
    agent_options: Mapping[str, object] | None = None,
) -> dict[str, Any]:
    """Return the JSON data of a results file. An unknown mean score is None."""
    data: dict[str, Any] = {"agent": agent, "seed": seed, "score": mean_score(results)}
    if is_mean_score_unknown(results):
        data |= {"score": None, "score_status": ScoreStatus.UNKNOWN}
    if agent_options:
        data["agent_options"] = dict(agent_options)
    return data | {"games": [result.to_json() for result in results]}
