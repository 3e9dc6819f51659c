"""The plot of levels won against actions spent, with one line per agent."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from arc_explorer.bench.metrics import compute_level_curve, filter_counted_runs
from arc_explorer.bench.results import BenchResults
from arc_explorer.files import replace_atomically
from game.types import GameError

_FORMATS = (".png", ".svg", ".pdf")


def check_plot_path(path: Path) -> None:
    """Raise GameError if ``plot_levels`` would reject ``path``, or matplotlib is missing."""
    if path.suffix.lower() not in _FORMATS:
        raise GameError(f"--plot must end in one of {', '.join(_FORMATS)}, not {path}")
    if not find_spec("matplotlib"):
        raise GameError("--plot needs matplotlib: install arc-explorer with its plot extra")


def plot_levels(benchmarks: Iterable[BenchResults], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), dpi=150, layout="constrained")
    axes = figure.subplots()
    lines, names = [], []
    for results in benchmarks:
        for agent, runs in results.group_by_agent().items():
            if filter_counted_runs(runs):
                curve = [(1, 0.0), *compute_level_curve(runs)]
                curve.append((results.settings.max_actions, curve[-1][1]))
                actions, levels = zip(*curve, strict=True)
                lines += axes.step(actions, levels, where="post", clip_on=False)
                names.append(agent)
    axes.set(xscale="log", xlabel="Actions per game", ylabel="Levels won (mean of seeds)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(x=0)
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    for text in axes.legend(lines, names, loc="upper left", frameon=False).get_texts():
        text.set_parse_math(False)
    with replace_atomically(path) as temporary_path:
        figure.savefig(temporary_path)
