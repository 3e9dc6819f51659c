"""Measures whether an agent that has observed levels 1 to k of a recording wins level k + 1."""

import argparse
import time
from typing import NamedTuple

from arc_explorer import AgentDone, Environment, Observation
from arc_explorer.cli import options
from benchmarks import measurement
from benchmarks.measurement import MeasuredAgent, Row
from benchmarks.recorded_plays import RecordedPlay

COLUMNS = {"tasks": ",", "won": ",", "cpu_seconds": ".1f", "actions_per_level": ""}


class Task(NamedTuple):
    """Observe the first ``step_count`` steps of ``play``, which reach ``level``, from 1."""

    play: RecordedPlay
    level: int
    step_count: int


def list_tasks(play: RecordedPlay) -> list[Task]:
    """Return a task for each level after the first that ``play`` reaches on the local game."""
    return [
        Task(play, step.after.levels_completed + 1, step_count)
        for step_count, step in enumerate(play.replay_steps(play.open_game()), start=1)
        if step.wins_level and step.after.levels_completed < step.after.win_levels
    ]


def run_task(agent: MeasuredAgent, task: Task, max_actions: int) -> int | None:
    """Return the actions in which ``agent`` wins ``task.level``, or None if it does not.

    An agent without ``observe`` starts the level with no knowledge, as a baseline.
    """
    environment = task.play.open_game()
    steps = task.play.replay_steps(environment)
    for _ in range(task.step_count):
        step = next(steps)
        if hasattr(agent, "observe"):
            agent.observe(step.before, step.action)
    return _play_level(agent, environment, step.after, max_actions)


def _play_level(
    agent: MeasuredAgent, environment: Environment, observation: Observation, max_actions: int
) -> int | None:
    levels_completed = observation.levels_completed
    for action_count in range(1, max_actions + 1):
        try:
            action = agent.act(observation)
        except AgentDone:
            break
        observation = environment.step(action)
        if observation.levels_completed > levels_completed:
            return action_count
    return None


def _measure_task(args: argparse.Namespace, task: Task) -> Row:
    start_time = time.process_time()
    actions = run_task(measurement.create_agent(args), task, args.max_actions)
    return {
        "level": task.level,
        "won": actions is not None,
        "actions": actions,
        "cpu_seconds": time.process_time() - start_time,
    }


def _summarise_play(play: RecordedPlay, levels: list[Row]) -> Row:
    return {
        "game_id": play.game_id,
        "recording": str(play.path),
        "tasks": len(levels),
        **measurement.sum_fields(levels, ["won", "cpu_seconds"]),
        "actions_per_level": " ".join(f"{row['level']}:{row['actions'] or '-'}" for row in levels),
        "levels": levels,
    }


def main() -> None:
    parser = measurement.create_parser(__doc__)
    parser.add_argument(
        "--max-actions",
        type=options.parse_positive_int,
        default=500,
        metavar="N",
        help="actions per task (default: %(default)s)",
    )
    args = parser.parse_args()
    levels: dict[RecordedPlay, list[Row]] = {play: [] for play in measurement.select_plays(args)}
    tasks = [task for play in levels for task in list_tasks(play)]
    for task, row in zip(tasks, measurement.map_tasks(_measure_task, args, tasks), strict=True):
        levels[task.play].append(row)
    rows = [_summarise_play(play, play_levels) for play, play_levels in levels.items()]
    total = measurement.sum_fields(rows, ["tasks", "won", "cpu_seconds"])
    measurement.report_rows(args, "assisted_play", rows, total, COLUMNS)


if __name__ == "__main__":
    measurement.run_script(main)
