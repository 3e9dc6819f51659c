"""Aggregates of runs: means over seeds, sums over games, and paired differences."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import attrgetter
from statistics import fmean

import numpy as np

from arc_explorer.bench.runs import Run
from arc_explorer.results import ScoreStatus
from arc_explorer.runner.histogram import compute_median_seconds

ACTION_CHECKPOINTS = (250, 1000, 4000)
STAGE_RATIOS = {
    "exact_prediction_rate": ("exact_predictions", "novel_changing_transitions"),
    "new_state_share": ("new_state_actions", None),
    "no_change_share": ("no_change_actions", None),
    "known_state_share": ("known_state_actions", None),
    "failed_goal_share": ("failed_goal_actions", None),
}
"""Each ratio's numerator and denominator among an agent's metrics. None means the run's actions."""
_BOOTSTRAP_SAMPLE_COUNT = 10_000


@dataclass(frozen=True, slots=True)
class Aggregate:
    """The totals of one agent's runs. Its field names are keys of ``bench --json``.

    Each game counts as the mean of its seeds. Levels are summed over games, and ``score`` is the
    mean over games. ``levels_within`` has the checkpoints that the action budget reaches. The
    decision times are over all decisions, and the other times and the memory are the worst run's.
    """

    games: int
    games_without_baselines: int
    levels: float
    win_levels: int
    levels_within: dict[int, float]
    levels_within_cutoff: float | None
    """Over the games with baselines, or None if there is none."""
    score: float
    mean_decision_ms: float
    median_decision_ms: float
    max_think_seconds: float
    max_wall_seconds: float | None
    peak_megabytes: float
    stages: dict[str, float]
    """The ``STAGE_RATIOS`` that the agent's metrics define, pooled over the runs."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """A difference and its 95% bootstrap interval, which is None for a single pair of runs."""

    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True, slots=True)
class Difference:
    """``agent`` minus ``baseline``, over the ``pairs`` of game and seed that both have."""

    agent: str
    baseline: str
    pairs: int
    levels: Estimate
    score: Estimate


def group_runs(runs: Iterable[Run], get_key: Callable[[Run], str]) -> dict[str, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[get_key(run)].append(run)
    return dict(groups)


def filter_counted_runs(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if not run.is_excluded]


def compute_level_curve(runs: Iterable[Run]) -> list[tuple[int, float]]:
    """Return (actions, levels won within them) for each action count at which a level was won."""
    wins = sorted(
        (actions, 1 / len(game_runs))
        for game_runs in _group_by_game(runs)
        for run in game_runs
        for actions in accumulate(run.level_actions)
    )
    totals = accumulate(weight for _, weight in wins)
    return [(actions, round(total, 9)) for (actions, _), total in zip(wins, totals, strict=True)]


def aggregate_runs(runs: Sequence[Run], max_actions: int) -> Aggregate | None:
    """Return None if every run is excluded."""
    runs, games, curve = filter_counted_runs(runs), _group_by_game(runs), compute_level_curve(runs)
    if not runs:
        return None
    decision_count = sum(sum(run.decisions.values()) for run in runs)
    cutoff_levels = [
        fmean(run.levels_within_cutoff or 0 for run in game_runs)
        for game_runs in games
        if game_runs[0].levels_within_cutoff is not None
    ]
    return Aggregate(
        games=len(games),
        games_without_baselines=sum(
            game_runs[0].score_status == ScoreStatus.NO_BASELINES for game_runs in games
        ),
        levels=curve[-1][1] if curve else 0.0,
        win_levels=sum(max(run.win_levels for run in game_runs) for game_runs in games),
        levels_within={
            checkpoint: max((n for actions, n in curve if actions <= checkpoint), default=0.0)
            for checkpoint in ACTION_CHECKPOINTS
            if checkpoint <= max_actions
        },
        levels_within_cutoff=sum(cutoff_levels) if cutoff_levels else None,
        score=fmean(fmean(run.score for run in game_runs) for game_runs in games),
        mean_decision_ms=1000 * sum(run.think_seconds for run in runs) / max(decision_count, 1),
        median_decision_ms=1000 * compute_median_seconds(run.decisions for run in runs),
        max_think_seconds=max(run.think_seconds for run in runs),
        max_wall_seconds=max((run.wall_seconds for run in runs if run.wall_seconds), default=None),
        peak_megabytes=max(run.peak_megabytes for run in runs),
        stages=_compute_stage_ratios(runs),
    )


def compute_paired_difference(runs: Sequence[Run], baseline: Sequence[Run]) -> Difference | None:
    """Return ``runs`` minus ``baseline``, or None if they share no pair of game and seed.

    The interval resamples games, or the seeds if there is only one game.
    """
    get_pair = attrgetter("game_id", "seed")
    baseline_by_pair = {get_pair(run): run for run in filter_counted_runs(baseline)}
    deltas_by_game: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for run in sorted(filter_counted_runs(runs), key=get_pair):
        if other := baseline_by_pair.get(get_pair(run)):
            level_delta = run.levels_completed - other.levels_completed
            deltas_by_game[run.game_id].append((level_delta, run.score - other.score))
    if not deltas_by_game:
        return None
    games = list(deltas_by_game.values())
    samples = np.array([np.mean(game, axis=0) for game in games] if len(games) > 1 else games[0])
    return Difference(
        runs[0].agent,
        baseline[0].agent,
        sum(map(len, games)),
        _estimate_mean((samples[:, 0] * len(games)).tolist()),
        _estimate_mean(samples[:, 1].tolist()),
    )


def _compute_stage_ratios(runs: Sequence[Run]) -> dict[str, float]:
    ratios = {}
    for name, (numerator_key, denominator_key) in STAGE_RATIOS.items():
        numerator = denominator = 0
        for run in runs:
            count = run.metrics.get(denominator_key, 0) if denominator_key else run.actions
            if numerator_key in run.metrics and count:
                numerator += run.metrics[numerator_key]
                denominator += count
        if denominator:
            ratios[name] = numerator / denominator
    return ratios


def _estimate_mean(values: list[float]) -> Estimate:
    if len(values) == 1:
        return Estimate(values[0], None)
    resamples = np.random.default_rng(0).choice(values, (_BOOTSTRAP_SAMPLE_COUNT, len(values)))
    low, high = np.percentile(resamples.mean(axis=1), (2.5, 97.5)).tolist()
    return Estimate(fmean(values), (low, high))


def _group_by_game(runs: Iterable[Run]) -> list[list[Run]]:
    return list(group_runs(filter_counted_runs(runs), attrgetter("game_id")).values())
