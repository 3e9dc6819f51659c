"""The progress bar and the tables of ``bench``."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from arc_explorer.bench.jobs import BenchSettings
from arc_explorer.bench.metrics import (
    ACTION_CHECKPOINTS,
    STAGE_RATIOS,
    Aggregate,
    Difference,
    Estimate,
    aggregate_runs,
    group_runs,
)
from arc_explorer.bench.results import BenchResults
from arc_explorer.bench.runs import CUTOFF_FACTOR, Run
from arc_explorer.cli import sanitize_line
from arc_explorer.results import ScoreStatus

_AGGREGATE_HEADERS = (
    "Levels",
    "of",
    *(f"within\n{checkpoint:,}" for checkpoint in ACTION_CHECKPOINTS),
    "Score",
    f"Levels at\n{CUTOFF_FACTOR}x cut-off",
    "Mean\nms",
    "Median\nms",
    "Think\nmax s",
    "Wall\nmax s",
    "Peak\nMB",
)
_STAGE_HEADERS = ("Exact\npredictions", "New\nstate", "No\nchange", "Known\nstate", "Failed\ngoals")

_Rows = Mapping[str, tuple[Sequence[Run], BenchSettings]]


def describe_settings(settings: BenchSettings) -> str:
    seconds = f" and {settings.time_limit} s" if settings.time_limit else ""
    disguise = ", disguised" if settings.disguise else ""
    return f"Budget: {settings.max_actions:,} actions{seconds} per game{disguise}"


def describe_agent_options(options: Mapping[str, object]) -> str:
    """Return a sentence that starts with a space, or an empty string without ``options``."""
    text = ", ".join(f"{name}={json.dumps(value)}" for name, value in options.items())
    return f" Agent options: {text}." if text else ""


@contextmanager
def show_progress(finished_count: int, total_count: int) -> Iterator[Callable[[Run], None]]:
    """Yield a function to call with each new run. The bar shows on a terminal only."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        task_id = progress.add_task("Runs", total=total_count, completed=finished_count)

        def report_run(run: Run) -> None:
            if run.error:
                console.print(_format_failure(run))
            progress.advance(task_id)

        yield report_run


def print_benchmarks(
    benchmarks: Sequence[BenchResults], differences: Sequence[Difference], *, totals_only: bool
) -> None:
    """Print each agent's games unless ``totals_only``, the totals, differences and notes."""
    agent_rows = {
        agent: (runs, results.settings)
        for results in benchmarks
        for agent, runs in results.group_by_agent().items()
    }
    if not totals_only:
        for agent, (runs, settings) in agent_rows.items():
            groups = group_runs(runs, lambda run: run.game_id)
            _print_aggregates(agent, "Game", {key: (groups[key], settings) for key in groups})
    _print_aggregates("Totals", "Agent", agent_rows)
    if differences:
        title = "Paired differences, with 95% bootstrap intervals"
        table = _create_table(title, ["Agent", "minus"], ["Pairs", "Levels", "Score"])
        for difference in differences:
            table.add_row(
                sanitize_line(difference.agent),
                sanitize_line(difference.baseline),
                str(difference.pairs),
                _format_estimate(difference.levels, 1),
                _format_estimate(difference.score, 2),
            )
        _print_table(table)
    _print_notes([run for results in benchmarks for run in results.runs])


def _print_aggregates(title: str, name_header: str, rows: _Rows) -> None:
    table = _create_table(title, [name_header], [*_AGGREGATE_HEADERS, "Failed"])
    stage_table = _create_table(f"{title}: stages", [name_header], _STAGE_HEADERS)
    for name, (runs, settings) in rows.items():
        aggregate = aggregate_runs(runs, settings.max_actions)
        cells = _format_aggregate(aggregate) if aggregate else ["-"] * len(_AGGREGATE_HEADERS)
        failed_count = sum(bool(run.error) for run in runs)
        failed_cell = f"{failed_count}/{len(runs)}" if failed_count else ""
        table.add_row(sanitize_line(name), *cells, failed_cell)
        if aggregate and aggregate.stages:
            ratios = (_format_number(aggregate.stages.get(key), ".1%") for key in STAGE_RATIOS)
            stage_table.add_row(sanitize_line(name), *ratios)
    _print_table(table)
    if stage_table.row_count:
        _print_table(stage_table)


def _print_notes(runs: Sequence[Run]) -> None:
    if unscored := {run.game_id for run in runs if run.score_status == ScoreStatus.NO_BASELINES}:
        print(f"\nGames without baselines have no score, and count as 0 in a mean: {len(unscored)}")
    for is_excluded, heading in (
        (False, "These failed runs count with the levels that they had won:"),
        (True, "These failed runs measured nothing, and are left out:"),
    ):
        if failures := [run for run in runs if run.error and run.is_excluded == is_excluded]:
            print("", heading, *map(_format_failure, failures), sep="\n")


def _format_failure(run: Run) -> str:
    return sanitize_line(f"FAILED {run.agent} on {run.game_id}, seed {run.seed}: {run.error}")


def _format_aggregate(aggregate: Aggregate) -> list[str]:
    has_score = aggregate.games_without_baselines < aggregate.games
    return [
        f"{aggregate.levels:.1f}",
        str(aggregate.win_levels),
        *(_format_number(aggregate.levels_within.get(n), ".1f") for n in ACTION_CHECKPOINTS),
        f"{aggregate.score:.2f}" if has_score else "none",
        _format_number(aggregate.levels_within_cutoff, ".1f"),
        f"{aggregate.mean_decision_ms:.3f}",
        f"{aggregate.median_decision_ms:.3f}",
        f"{aggregate.max_think_seconds:.1f}",
        _format_number(aggregate.max_wall_seconds, ".1f"),
        _format_number(aggregate.peak_megabytes or None, ".0f"),
    ]


def _format_number(value: float | None, format_spec: str) -> str:
    return "-" if value is None else format(value, format_spec)


def _format_estimate(estimate: Estimate, digit_count: int) -> str:
    text = f"{estimate.value:+.{digit_count}f}"
    if estimate.interval:
        text += " [{:+.{n}f}, {:+.{n}f}]".format(*estimate.interval, n=digit_count)
    return text


def _create_table(title: str, text_headers: Sequence[str], number_headers: Sequence[str]) -> Table:
    table = Table(
        title=sanitize_line(title),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=0,
    )
    for header in text_headers:
        table.add_column(header)
    for header in number_headers:
        table.add_column(header, justify="right")
    return table


def _print_table(table: Table) -> None:
    """Print at the table's own width: a narrow terminal may wrap a row, but truncates no number."""
    print()
    Console(width=1000, markup=False, emoji=False, highlight=False).print(table)
