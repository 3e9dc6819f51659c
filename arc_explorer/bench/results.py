"""A whole benchmark's runs, its file, and the comparison of several benchmarks."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import combinations, product
from pathlib import Path
from typing import Any, Self

from arc_explorer.bench.jobs import BenchSettings
from arc_explorer.bench.metrics import (
    Difference,
    aggregate_runs,
    compute_paired_difference,
    group_runs,
)
from arc_explorer.bench.runs import Run
from game import GameError


@dataclass(frozen=True, slots=True)
class BenchResults:
    settings: BenchSettings
    runs: list[Run]

    @property
    def has_failures(self) -> bool:
        return any(run.error for run in self.runs)

    def group_by_agent(self) -> dict[str, list[Run]]:
        return group_runs(self.runs, lambda run: run.agent)

    def compute_differences(self) -> list[Difference]:
        """Return each agent minus each later one."""
        pairs = combinations(self.group_by_agent().values(), 2)
        return [difference for pair in pairs if (difference := compute_paired_difference(*pair))]

    def add_label(self, label: str) -> Self:
        """Return a copy with ``label`` after each agent's name."""
        return replace(self, runs=[replace(r, agent=f"{r.agent} ({label})") for r in self.runs])

    def to_json(self) -> dict[str, Any]:
        groups = self.group_by_agent()
        return {
            "settings": asdict(self.settings),
            "totals": {agent: self._serialise_totals(runs) for agent, runs in groups.items()},
            "differences": [asdict(difference) for difference in self.compute_differences()],
            "runs": [run.to_json() for run in self.runs],
        }

    @classmethod
    def read_file(cls, path: Path) -> Self:
        """Raises GameError if ``path`` does not contain the data of ``to_json``."""
        try:
            data = json.loads(path.read_bytes())
            saved = data["settings"]
            settings = BenchSettings(
                int(saved["max_actions"]),
                saved["time_limit"],
                saved["disguise"],
                dict(saved.get("agent_options", {})),
            )
            return cls(settings, [Run.from_json(run) for run in data["runs"]])
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise GameError(f"{path} is not a result of bench --json: {cause}") from error

    def _serialise_totals(self, runs: list[Run]) -> dict[str, Any]:
        aggregate = aggregate_runs(runs, self.settings.max_actions)
        counts = {
            "runs": len(runs),
            "failed": sum(bool(run.error) for run in runs),
            "excluded": sum(run.is_excluded for run in runs),
        }
        return counts | (asdict(aggregate) if aggregate else {})


def compare_benchmarks(benchmarks: Mapping[str, BenchResults]) -> Iterator[Difference]:
    """Yield each of the labelled ``benchmarks`` minus each later one.

    Agents that two benchmarks share are compared with themselves. Without any, all pairs are.
    """
    groups = [_group_labelled_runs(results, label) for label, results in benchmarks.items()]
    for first, second in combinations(groups, 2):
        shared_pairs = [(name, name) for name in first if name in second]
        for first_name, second_name in shared_pairs or product(first, second):
            if difference := compute_paired_difference(first[first_name], second[second_name]):
                yield difference


def _group_labelled_runs(results: BenchResults, label: str) -> dict[str, list[Run]]:
    """Return the labelled runs by their agent's unlabelled name."""
    labelled_groups = results.add_label(label).group_by_agent().values()
    return dict(zip(results.group_by_agent(), labelled_groups, strict=True))
