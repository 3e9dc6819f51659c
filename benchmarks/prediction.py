"""Measures how often an agent that observes a recorded play predicts the next frame exactly."""

import argparse
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from arc_explorer import RESET, Action, Frame, Mask, State, state_key
from benchmarks import measurement
from benchmarks.measurement import MeasuredAgent, Row, compute_ratio
from benchmarks.recorded_plays import PlayStep, RecordedPlay

COUNT_FIELDS = ("steps", "changes", "predicted", "exact", "no_ops", "exact_no_ops")
COLUMNS = {
    "steps": ",",
    "changes": ",",
    "predicted_rate": ".0%",
    "exact": ",",
    "exact_rate": ".1%",
    "no_ops": ",",
    "exact_no_op_rate": ".0%",
    "cpu_seconds": ".1f",
}


@dataclass(frozen=True, slots=True)
class _Sample:
    before: Frame
    action: Action
    prediction: Frame | None
    after: Frame


def count_predictions(agent: MeasuredAgent, steps: Iterable[PlayStep]) -> Row:
    """Return ``COUNT_FIELDS`` for an ``agent`` that predicts each step and then observes it.

    A level is scored with the agent's mask at its end, so that one mask decides which of its
    transitions are equal.
    """
    counts = Counter[str]()
    for _, level_steps in groupby(steps, lambda step: step.level_index):
        samples, mask = [], None
        for step in level_steps:
            counts["steps"] += 1
            agent.update(step.before)
            if _is_scored(step):
                prediction = agent.predict_frame(step.action)
                prediction = None if prediction is None else prediction.copy()
                samples.append(
                    _Sample(step.before.frame, step.action, prediction, step.after.frame)
                )
            mask = agent.mask
            agent.observe(step.before, step.action)
        counts += _score_level(samples, mask)
    return {field: counts[field] for field in COUNT_FIELDS}


def _is_scored(step: PlayStep) -> bool:
    is_playing = step.before.state is step.after.state is State.NOT_FINISHED
    return is_playing and step.action.id != RESET and not step.wins_level and not step.after.gap


def _score_level(samples: list[_Sample], mask: Mask | None) -> Counter[str]:
    counts, tried = Counter[str](), set()
    for sample in samples:
        before, after = state_key(sample.before, mask), state_key(sample.after, mask)
        if (before, sample.action) in tried:
            continue
        tried.add((before, sample.action))
        prediction = sample.prediction
        is_exact = prediction is not None and state_key(prediction, mask) == after
        if before == after:
            counts.update(no_ops=1, exact_no_ops=int(is_exact))
        else:
            counts.update(changes=1, predicted=int(prediction is not None), exact=int(is_exact))
    return counts


def _add_rates(counts: Row) -> Row:
    return counts | {
        "predicted_rate": compute_ratio(counts["predicted"], counts["changes"]),
        "exact_rate": compute_ratio(counts["exact"], counts["changes"]),
        "exact_no_op_rate": compute_ratio(counts["exact_no_ops"], counts["no_ops"]),
    }


def _measure_play(args: argparse.Namespace, play: RecordedPlay) -> Row:
    start_time = time.process_time()
    agent = measurement.create_agent(args, "update", "observe", "predict_frame", "mask")
    row = _add_rates(count_predictions(agent, play.read_steps()))
    cpu_seconds = time.process_time() - start_time
    return {"game_id": play.game_id, "recording": str(play.path), **row, "cpu_seconds": cpu_seconds}


def main() -> None:
    args = measurement.create_parser(__doc__).parse_args()
    rows = measurement.map_tasks(_measure_play, args, measurement.select_plays(args))
    total = _add_rates(measurement.sum_fields(rows, [*COUNT_FIELDS, "cpu_seconds"]))
    measurement.report_rows(args, "prediction", rows, total, COLUMNS)


if __name__ == "__main__":
    measurement.run_script(main)
