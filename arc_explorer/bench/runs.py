"""The outcome of one benchmark job, and its JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from arc_explorer.results import ScoreStatus, Stop

CUTOFF_FACTOR = 5
"""The official benchmarking harness ends a play once a level takes this many times its baseline."""
_EXCLUDED_RUN_KEYS = ("agent", "game_id", "seed", "stopped", "error")


@dataclass(frozen=True, slots=True)
class Run:
    """One agent's play of one game with one seed. Its field names are keys of ``bench --json``.

    A run with an ``error`` counts with the levels that it had won, unless ``is_excluded``.
    """

    agent: str
    game_id: str
    seed: int
    error: str | None = None
    levels_completed: int = 0
    win_levels: int = 0
    actions: int = 0
    level_actions: list[int] = field(default_factory=list)
    score: float = 0.0
    stopped: str = Stop.ERROR
    think_seconds: float = 0.0
    decisions: dict[str, int] = field(default_factory=dict)
    """The histogram of decision times: see ``runner.histogram``."""
    peak_megabytes: float = 0.0
    """The peak resident memory of the worker process, or 0 where the platform does not tell."""
    sources: dict[str, str] = field(default_factory=dict)
    """Digests of the user's modules that the run imported, by path."""
    score_status: str = ScoreStatus.SCORED
    levels_within_cutoff: int | None = None
    """None for a game without baselines, and in files that predate the field."""
    wall_seconds: float | None = None
    metrics: dict[str, int] = field(default_factory=dict)
    """The counts that the agent's ``get_metrics`` returned."""
    recording: str | None = None
    is_excluded: bool = False
    """Whether the run measured nothing, for a cause that is independent of the agent."""

    def to_json(self) -> dict[str, Any]:
        """An excluded run has no measurements, so that no reader takes it for a zero."""
        names = [item.name for item in fields(self) if item.name != "is_excluded"]
        return {n: getattr(self, n) for n in (_EXCLUDED_RUN_KEYS if self.is_excluded else names)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Raises KeyError, TypeError or ValueError if ``data`` is not a run."""
        agent, game_id, seed = str(data["agent"]), str(data["game_id"]), int(data["seed"])
        error = str(data["error"]) if data.get("error") else None
        if error and "levels_completed" not in data:
            return cls(agent, game_id, seed, error, is_excluded=True)
        cutoff_levels, wall_seconds = data.get("levels_within_cutoff"), data.get("wall_seconds")
        return cls(
            agent,
            game_id,
            seed,
            error,
            levels_completed=int(data["levels_completed"]),
            win_levels=int(data["win_levels"]),
            actions=int(data["actions"]),
            level_actions=[int(count) for count in data["level_actions"]],
            score=float(data["score"]),
            stopped=str(data["stopped"]),
            think_seconds=float(data["think_seconds"]),
            decisions={str(int(key)): int(n) for key, n in dict(data["decisions"]).items()},
            peak_megabytes=float(data["peak_megabytes"]),
            sources=dict(data["sources"]),
            score_status=str(data.get("score_status", ScoreStatus.SCORED)),
            levels_within_cutoff=None if cutoff_levels is None else int(cutoff_levels),
            wall_seconds=None if wall_seconds is None else float(wall_seconds),
            metrics={name: int(n) for name, n in dict(data.get("metrics", {})).items()},
            recording=data.get("recording"),
        )


def count_levels_within_cutoff(
    level_actions: Sequence[int], baseline_actions: Sequence[int]
) -> int | None:
    """Return the levels won before the first that exceeded the cut-off. None without baselines."""
    if not baseline_actions:
        return None
    for index, (actions, baseline) in enumerate(zip(level_actions, baseline_actions, strict=False)):
        if actions > CUTOFF_FACTOR * baseline > 0:
            return index
    return len(level_actions)
