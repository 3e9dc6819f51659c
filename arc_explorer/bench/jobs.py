"""The jobs of a benchmark: one for each agent, game and seed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from arc_explorer.bench.runs import Run, count_levels_within_cutoff
from arc_explorer.loading import AgentSpec
from arc_explorer.runner.inputs import compute_directory_digest, compute_framework_digest
from arc_explorer.runner.tasks import PlayTask, TaskReport
from arc_explorer.sources import Game
from game.directory import METADATA, GameFile

AGENT_TIMEOUT_FACTOR = 10
"""An agent's decision may take this many step timeouts."""


@dataclass(frozen=True, slots=True)
class BenchSettings:
    """Everything besides agent, game and seed that can change a run's outcome."""

    max_actions: int = 4000
    time_limit: float | None = None
    disguise: bool = False
    agent_options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    """One run to play, with digests of the files as they were when it was planned."""

    agent: str
    """The agent's name as typed. ``spec`` has an absolute path instead."""
    spec: AgentSpec
    task: PlayTask
    framework_digest: str
    game_source_digest: str
    """Covers the game's code and metadata, which must not change during the benchmark."""
    game_directory_digest: str
    """Also covers its data files, and the modules that it can import from parent directories."""

    @property
    def game_id(self) -> str:
        return self.task.game.info.game_id

    def create_run(self, report: TaskReport) -> Run:
        result = report.result
        if compute_game_source_digest(self.task.game) != self.game_source_digest:
            return self.create_excluded_run(
                "the game's files changed during the benchmark, or differ on a worker"
            )
        if report.is_game_unavailable:
            return self.create_excluded_run(str(result.error))
        baselines = self.task.game.info.baseline_actions
        return Run(
            self.agent,
            self.game_id,
            self.task.seed,
            result.error,
            levels_completed=result.levels_completed,
            win_levels=result.win_levels,
            actions=result.actions,
            level_actions=list(result.level_actions),
            score=result.score,
            stopped=str(result.stopped),
            think_seconds=result.think_seconds,
            decisions=dict(report.decision_histogram),
            peak_megabytes=report.peak_memory / 1e6,
            sources=dict(report.sources),
            score_status=str(result.score_status),
            levels_within_cutoff=count_levels_within_cutoff(result.level_actions, baselines),
            wall_seconds=report.wall_seconds,
            metrics=dict(report.metrics),
            recording=str(result.recording) if result.recording else None,
        )

    def create_excluded_run(self, error: str) -> Run:
        return Run(self.agent, self.game_id, self.task.seed, error, is_excluded=True)


def plan_jobs(
    specs: Mapping[str, AgentSpec],
    games: Sequence[Game],
    seeds: Iterable[int],
    settings: BenchSettings,
    *,
    step_timeout: float,
    recordings_dir: Path | None = None,
) -> list[Job]:
    """Return every combination, ordered by seed. ``specs`` is keyed by the names as typed."""
    framework_digest = compute_framework_digest()
    get_digest = cache(compute_directory_digest)

    def compute_game_directory_digest(file: GameFile) -> str:
        shared = (get_digest(path, ("*.py", "*/*.py")) for path in file.import_paths[1:])
        return " ".join((get_digest(file.source.parent), *shared))

    game_digests = [
        (
            compute_game_source_digest(game),
            compute_game_directory_digest(game.file) if game.file else "",
        )
        for game in games
    ]
    return [
        Job(
            name,
            spec,
            PlayTask(
                game,
                spec,
                seed,
                settings.max_actions,
                settings.time_limit,
                game_timeout=step_timeout,
                agent_timeout=AGENT_TIMEOUT_FACTOR * step_timeout,
                recordings_dir=recordings_dir,
                agent_name=f"{spec.short_name}-seed{seed}",
                disguise=settings.disguise,
                is_benchmark=True,
            ),
            framework_digest,
            *digests,
        )
        for seed in seeds
        for game, digests in zip(games, game_digests, strict=True)
        for name, spec in specs.items()
    ]


def compute_game_source_digest(game: Game) -> str:
    """Return an empty string for the built-in game, which the framework's digest covers."""
    if game.file is None:
        return ""
    return compute_directory_digest(game.file.source.parent, ("*.py", METADATA))
