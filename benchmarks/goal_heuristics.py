"""Measures whether an agent's goal distance falls along each won level after the first."""

import argparse
from collections.abc import Iterable, Sequence
from statistics import fmean

from scipy.stats import spearmanr

from arc_explorer import RESET
from benchmarks import measurement
from benchmarks.measurement import MeasuredAgent, Row
from benchmarks.recorded_plays import PlayStep, RecordedPlay

MIN_CORRELATION = 0.5
MIN_COVERAGE = 0.5
COLUMNS = {"level_count": ",", "with_goal": ",", "falling": ",", "mean_correlation": "+.2f"}


def measure_levels(agent: MeasuredAgent, steps: Iterable[PlayStep]) -> list[Row]:
    """Return a row per won level after the first, from its attempt since the last RESET."""
    rows: list[Row] = []
    distances: list[float | None] = []
    for step in steps:
        agent.update(step.before)
        distances.append(agent.compute_goal_distance() if step.level_index else None)
        agent.observe(step.before, step.action)
        if step.wins_level and step.level_index:
            rows.append({"level": step.level_index + 1, **score_distances(distances)})
        if step.wins_level or step.action.id == RESET:
            distances = []
    return rows


def score_distances(distances: Sequence[float | None]) -> Row:
    """Score the goal distances before each action of a winning attempt. None means no goal.

    ``correlation`` is Spearman's, between distance and remaining actions. It is 0 for a constant
    distance, and None with fewer than two distances.
    """
    by_remaining = {index: d for index, d in enumerate(reversed(distances)) if d is not None}
    values = list(by_remaining.values())
    correlation = None if len(values) < 2 else 0.0
    if len(set(values)) > 1:
        correlation = float(spearmanr(list(by_remaining), values).statistic)
    coverage = len(values) / len(distances)
    return {
        "actions": len(distances),
        "coverage": coverage,
        "correlation": correlation,
        "falls": coverage >= MIN_COVERAGE and (correlation or 0) >= MIN_CORRELATION,
    }


def _summarise_levels(levels: Sequence[Row]) -> Row:
    correlations = [level["correlation"] for level in levels if level["correlation"] is not None]
    return {
        "level_count": len(levels),
        "with_goal": sum(level["coverage"] >= MIN_COVERAGE for level in levels),
        "falling": sum(level["falls"] for level in levels),
        "mean_correlation": fmean(correlations) if correlations else None,
    }


def _measure_play(args: argparse.Namespace, play: RecordedPlay) -> Row:
    agent = measurement.create_agent(args, "update", "observe", "compute_goal_distance")
    levels = measure_levels(agent, play.read_steps())
    summary = _summarise_levels(levels)
    return {"game_id": play.game_id, "recording": str(play.path), **summary, "levels": levels}


def main() -> None:
    args = measurement.create_parser(__doc__).parse_args()
    rows = measurement.map_tasks(_measure_play, args, measurement.select_plays(args))
    total = _summarise_levels([level for row in rows for level in row["levels"]])
    measurement.report_rows(args, "goal_heuristics", rows, total, COLUMNS)


if __name__ == "__main__":
    measurement.run_script(main)
