"""The live progress and the results table of ``play``."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table

from arc_explorer.cli import sanitize_line
from arc_explorer.results import PlayResult, ScoreStatus, Stop, is_mean_score_unknown, mean_score

_SCORE_LABELS = {
    ScoreStatus.NO_BASELINES: "none",
    ScoreStatus.UNKNOWN: "unknown",
    ScoreStatus.UNSCORED: "unscored",
}
_SCORE_NOTES = {
    ScoreStatus.NO_BASELINES: "A game without baselines has no score, and counts as 0 in a mean.",
    ScoreStatus.UNKNOWN: "A score is unknown where only the server has the game's baselines.",
}


@contextmanager
def show_live_progress(
    max_actions: int, *, enabled: bool = True
) -> Iterator[Callable[[list[PlayResult]], None]]:
    """Yield a function that displays the results so far, if stdout is a terminal."""
    console, latest_results = _create_console(), list[PlayResult]()

    def render_table() -> Table:
        table = Table("Game", "Levels", "Actions", "", "", box=None)
        running_first = sorted(latest_results, key=lambda r: (bool(r.stopped), not r.actions))
        for result in running_first[: console.height]:
            bar = ProgressBar(max_actions, result.actions, width=24)
            table.add_row(*_format_counts(result), bar, result.stopped)
        return table

    def update_results(results: list[PlayResult]) -> None:
        latest_results[:] = results

    if not (enabled and console.is_terminal):
        yield update_results
        return
    with Live(console=console, get_renderable=render_table, transient=True):
        yield update_results


def print_results(results: Sequence[PlayResult]) -> None:
    """Print the table, with notes on missing scores and on games that never started."""
    level_count = sum(result.levels_completed for result in results)
    footers = {
        "Game": "Total",
        "Levels": f"{level_count}/{sum(result.win_levels for result in results)}",
        "Actions": str(sum(result.actions for result in results)),
        "Actions per level": "",
        "Score": _format_mean_score(results),
        "Stopped": "",
    }
    numeric_headers = ("Levels", "Actions", "Score")
    columns = (
        Column(header, footer, justify="right" if header in numeric_headers else "left")
        for header, footer in footers.items()
    )
    table = Table(*columns, box=box.SIMPLE, show_footer=len(results) > 1)
    for column in table.columns:
        column.overflow = "fold"
    for result in results:
        table.add_row(
            *_format_counts(result),
            " ".join(map(str, result.level_actions)) or "-",
            _SCORE_LABELS.get(result.score_status, f"{result.score:.2f}"),
            result.stopped,
        )
    _create_console().print(table)
    for status, note in _SCORE_NOTES.items():
        if any(result.score_status is status for result in results):
            print(note)
    if game_ids := [result.game_id for result in results if result.stopped is Stop.NOT_STARTED]:
        count = f"{len(game_ids)} of {len(results)} games"
        warning = f"warning: {count} never started, and count as 0: {', '.join(game_ids)}"
        print(sanitize_line(warning), file=sys.stderr)


def _create_console() -> Console:
    width = None if sys.stdout.isatty() else 200
    return Console(markup=False, emoji=False, highlight=False, width=width)


def _format_counts(result: PlayResult) -> tuple[str, str, str]:
    levels = f"{result.levels_completed}/{result.win_levels}"
    return sanitize_line(result.game_id), levels, str(result.actions)


def _format_mean_score(results: Sequence[PlayResult]) -> str:
    if is_mean_score_unknown(results):
        return _SCORE_LABELS[ScoreStatus.UNKNOWN]
    if all(result.score_status is not ScoreStatus.SCORED for result in results):
        return _SCORE_LABELS[ScoreStatus.NO_BASELINES]
    return f"{mean_score(results):.2f}"
