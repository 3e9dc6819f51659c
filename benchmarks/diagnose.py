"""Names the stage at which an agent stops in each unsolved game of a ``bench --json`` file."""

import argparse
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from arc_explorer import GameError
from arc_explorer.bench.metrics import aggregate_runs
from arc_explorer.bench.results import BenchResults
from arc_explorer.bench.runs import Run
from arc_explorer.cli import options
from arc_explorer.files import prepare_file, write_json
from benchmarks import measurement
from benchmarks.measurement import Row, compute_ratio, sum_fields

MAX_NEW_STATE_SHARE = 0.98
MAX_NO_CHANGE_SHARE = 0.9
MIN_PREDICTED_RATE = 0.25
MIN_EXACT_RATE = 0.8  # below it, about half of all three-step plans fail
MIN_FALLING_SHARE = 0.5
MAX_FAILED_GOAL_SHARE = 0.25
MEASUREMENTS = ("prediction", "goal_heuristics", "assisted_play")
COLUMNS = {"agent": "", "game_id": "", "level": "d", "win_levels": "d", "stage": "", "reason": ""}


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known about one unsolved game. A field is None if it was not measured.

    ``level`` is the level, from 1, in which the run with the fewest wins stopped.
    """

    level: int
    wins_with_assistance: bool | None = None
    new_state_share: float | None = None
    no_change_share: float | None = None
    predicted_rate: float | None = None
    exact_rate: float | None = None
    falling_share: float | None = None
    failed_goal_share: float | None = None


def diagnose_stage(evidence: Evidence) -> tuple[str, str]:
    """Return the stage and the reason of the first rule that ``evidence`` satisfies."""
    if evidence.wins_with_assistance:
        return "search", "wins this level in assisted play"
    if (share := evidence.new_state_share or 0) > MAX_NEW_STATE_SHARE:
        return "perception", f"{share:.0%} of actions reach a new state"
    if (share := evidence.no_change_share or 0) > MAX_NO_CHANGE_SHARE:
        return "perception", f"{share:.0%} of actions change nothing"
    if (rate := evidence.predicted_rate) is not None and rate < MIN_PREDICTED_RATE:
        return "perception", f"has a prediction for {rate:.0%} of changes"
    if (exact_rate := evidence.exact_rate) is None:
        return "unknown", "no exact-prediction rate was measured"
    if exact_rate < MIN_EXACT_RATE:
        return "prediction", f"predicts {exact_rate:.0%} of changes exactly"
    if evidence.level == 1:
        return "goal", "has no win to infer the goal from"
    if (falling := evidence.falling_share) is not None and falling < MIN_FALLING_SHARE:
        return "goal", f"goal distance falls in {falling:.0%} of measured levels"
    if (share := evidence.failed_goal_share or 0) > MAX_FAILED_GOAL_SHARE:
        return "goal", f"{share:.0%} of actions went to goals that did not win"
    return "search", f"predicts {exact_rate:.0%} exactly, with no evidence against its goal"


def collect_evidence(runs: Sequence[Run], rows: Mapping[str, Sequence[Row]]) -> Evidence:
    """Combine one game's ``runs`` with its ``rows`` from each of ``MEASUREMENTS``."""
    level = min(run.levels_completed for run in runs) + 1
    aggregate = aggregate_runs(runs, max(run.actions for run in runs))
    ratios = aggregate.stages if aggregate else {}
    counts = sum_fields(rows["prediction"], ["changes", "predicted", "exact"])
    exact_rates = [
        ratios.get("exact_prediction_rate"),
        compute_ratio(counts["exact"], counts["changes"]),
    ]
    goal_levels = [each for row in rows["goal_heuristics"] for each in row["levels"]]
    goal_levels = [each for each in goal_levels if each["level"] == level] or goal_levels
    tasks = [t for row in rows["assisted_play"] for t in row["levels"] if t["level"] == level]
    return Evidence(
        level,
        wins_with_assistance=all(task["won"] for task in tasks) if tasks else None,
        new_state_share=ratios.get("new_state_share"),
        no_change_share=ratios.get("no_change_share"),
        predicted_rate=compute_ratio(counts["predicted"], counts["changes"]),
        exact_rate=min((rate for rate in exact_rates if rate is not None), default=None),
        falling_share=compute_ratio(sum(each["falls"] for each in goal_levels), len(goal_levels)),
        failed_goal_share=ratios.get("failed_goal_share"),
    )


def _read_measurements(paths: Sequence[Path]) -> dict[tuple[str, str, str], list[Row]]:
    """Return the rows in ``paths`` by measurement, agent and game id."""
    rows: dict[tuple[str, str, str], list[Row]] = {}
    for path in paths:
        try:
            data = json.loads(path.read_bytes())
            for row in data["games"]:
                key = data["measurement"], data["agent"], row["game_id"]
                rows.setdefault(key, []).append(row)
        except (KeyError, TypeError, ValueError) as error:
            raise GameError(f"{path} is not the --json file of a measurement: {error!r}") from None
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=options.parse_path, help="the file of bench --json")
    parser.add_argument(
        "measurements",
        nargs="*",
        type=options.parse_path,
        help=f"--json files of {', '.join(MEASUREMENTS)}",
    )
    parser.add_argument("--json", type=options.parse_path, metavar="FILE", help="write rows here")
    args = parser.parse_args()
    if args.json:
        prepare_file(args.json, inputs=[args.bench, *args.measurements])
    measured_rows = _read_measurements(args.measurements)
    groups: dict[tuple[str, str], list[Run]] = {}
    for run in BenchResults.read_file(args.bench).runs:
        if not run.is_excluded:
            groups.setdefault((run.agent, run.game_id), []).append(run)
    if measured_rows and not any(key[1:] in groups for key in measured_rows):
        raise GameError(f"no measurement has the agent and a game id of a run in {args.bench}")
    rows = []
    for (agent, game_id), runs in groups.items():
        if all(run.stopped == "win" for run in runs):
            continue
        game_rows = {name: measured_rows.get((name, agent, game_id), []) for name in MEASUREMENTS}
        evidence = collect_evidence(runs, game_rows)
        stage, reason = diagnose_stage(evidence)
        row = {"agent": agent, "game_id": game_id, "win_levels": runs[0].win_levels}
        rows.append({**row, "stage": stage, "reason": reason, **asdict(evidence)})
    stage_counts = dict(Counter(row["stage"] for row in rows).most_common())
    if args.json:
        write_json(args.json, {"games": rows, "total": stage_counts})
    measurement.print_table(rows, COLUMNS)
    summary = "".join(f"; {stage} {count}" for stage, count in stage_counts.items())
    print(f"Unsolved: {len(rows)} of {len(groups)}{summary}")


if __name__ == "__main__":
    measurement.run_script(main)
