"""The benchmark's arithmetic, on constructed runs."""

import json
import statistics
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_explorer.bench.jobs import BenchSettings
from arc_explorer.bench.metrics import (
    aggregate_runs,
    compute_level_curve,
    compute_paired_difference,
)
from arc_explorer.bench.results import BenchResults, compare_benchmarks
from arc_explorer.bench.runs import Run, count_levels_within_cutoff
from arc_explorer.runner.histogram import compute_median_seconds, get_bin


def make_run(game_id, seed, level_actions=(), score=0.0, agent="a", error=None, **fields):
    counts = len(level_actions), 5, 10, list(level_actions)
    return Run(agent, game_id, seed, error, *counts, score, **fields)


def make_excluded_run(game_id, seed, agent="a"):
    return Run(agent, game_id, seed, "cannot be loaded", is_excluded=True)


def test_aggregate_runs_counts_each_game_as_the_mean_of_its_seeds():
    decisions = {"1": 1000}
    runs = [
        make_run("g", 0, [250, 750, 1], 10, think_seconds=3, decisions=decisions),
        make_run("g", 1, [251], 20, think_seconds=1, decisions=decisions, peak_megabytes=9),
        make_run("h", 0, [5], 45, error="crashed", levels_within_cutoff=1, wall_seconds=4),
        make_excluded_run("h", 1),
        make_excluded_run("i", 0),
    ]
    total = aggregate_runs(runs, 4000)
    assert (total.games, total.levels, total.win_levels, total.score) == (2, 3, 10, 30)
    assert total.levels_within == {250: 1.5, 1000: 2.5, 4000: 3}
    assert (total.mean_decision_ms, total.max_think_seconds, total.peak_megabytes) == (2, 3, 9)
    assert (total.levels_within_cutoff, total.max_wall_seconds) == (1, 4)
    assert compute_level_curve(runs) == [(5, 1), (250, 1.5), (251, 2), (1000, 2.5), (1001, 3)]
    assert list(aggregate_runs(runs, 1000).levels_within) == [250, 1000]
    assert aggregate_runs(runs[3:], 4000) is None


def test_aggregate_runs_pools_stage_metrics_over_the_runs_that_report_them():
    runs = [
        make_run("g", 0, metrics={"exact_predictions": 1, "novel_changing_transitions": 1}),
        make_run("h", 0, metrics={"exact_predictions": 0, "novel_changing_transitions": 3}),
        make_run("i", 0, metrics={"exact_predictions": 9, "no_change_actions": 2}),
    ]
    assert aggregate_runs(runs, 10).stages == {
        "exact_prediction_rate": 0.25,
        "no_change_share": 0.2,
    }


@pytest.mark.parametrize(
    ("level_actions", "baselines", "expected"),
    [
        ([50, 10], [10, 2, 7], 2),
        ([51, 1], [10, 2, 7], 0),
        ([1, 11, 1], [10, 2, 7], 1),
        ([1, 999], [10], 2),
        ([999], [0], 1),
        ([1], [], None),
    ],
)
def test_cutoff_ends_a_play_at_its_first_slow_level(level_actions, baselines, expected):
    assert count_levels_within_cutoff(level_actions, baselines) == expected


def test_paired_difference_pairs_runs_and_skips_excluded_ones():
    runs = [make_run(game_id, 0, [1] * n, 10 * n) for n, game_id in enumerate("ghij", start=1)]
    baseline = [make_run(game_id, 0, agent="b", error="crashed") for game_id in "ihg"]
    baseline.append(make_excluded_run("j", 0, agent="b"))
    difference = compute_paired_difference(runs, baseline)
    assert (difference.baseline, difference.pairs) == ("b", 3)
    assert (difference.levels.value, difference.score.value) == (6, 20)
    # Each extreme resample has a probability of 1/27, which is more than 2.5%.
    assert (difference.levels.interval, difference.score.interval) == ((3, 9), (10, 30))
    assert compute_paired_difference(runs[:1], baseline).levels.interval is None
    assert compute_paired_difference(runs[3:], baseline) is None


def test_paired_difference_resamples_seeds_if_there_is_one_game():
    baseline = [make_run("g", 0), make_run("g", 1)]
    difference = compute_paired_difference([make_run("g", 0, [1]), make_run("g", 1)], baseline)
    assert (difference.levels.value, difference.levels.interval) == (0.5, (0, 1))


def test_compare_benchmarks_pairs_shared_agents_or_else_all():
    def make_results(*agents):
        return BenchResults(BenchSettings(), [make_run("g", 0, agent=agent) for agent in agents])

    def get_pairs(old):
        differences = compare_benchmarks({"new": make_results("a", "b"), "old": old})
        return [(difference.agent, difference.baseline) for difference in differences]

    assert get_pairs(make_results("b", "c")) == [("b (new)", "b (old)")]
    assert get_pairs(make_results("c")) == [("a (new)", "c (old)"), ("b (new)", "c (old)")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_bench_results_round_trip_through_their_file(tmp_path, encoding):
    runs = [
        make_run("g", 0, [3], 2.5, metrics={"count": 1}, levels_within_cutoff=1, wall_seconds=2),
        make_run("g", 1, [3], 2.5, error="hung"),
        make_excluded_run("g", 2),
    ]
    results = BenchResults(BenchSettings(50, 1.5, True, {"depth": 3}), runs)
    path = tmp_path / "results.json"
    path.write_text(json.dumps(results.to_json(), indent=1), encoding, newline="\r\n")
    assert BenchResults.read_file(path) == results


@settings(max_examples=50)
@given(st.lists(st.lists(st.floats(1e-9, 10), min_size=1), min_size=1))
def test_histogram_median_is_within_one_percent(durations_by_run):
    histograms = [Counter(map(get_bin, durations)) for durations in durations_by_run]
    expected = statistics.median_low(value for run in durations_by_run for value in run)
    assert compute_median_seconds(histograms) == pytest.approx(expected, rel=0.01)
