"""The rules of ``benchmarks.diagnose``, and how it combines its input files."""

import json
import sys
from dataclasses import replace

import pytest

from arc_explorer.bench.runs import Run
from benchmarks import diagnose
from benchmarks.diagnose import Evidence, diagnose_stage

HEALTHY = Evidence(2, False, 0.5, 0.1, 1.0, 0.9, 1.0, 0.0)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "search"),
        ({"wins_with_assistance": True, "exact_rate": 0.0}, "search"),
        ({"new_state_share": 1.0, "exact_rate": 0.0}, "perception"),
        ({"no_change_share": 0.95}, "perception"),
        ({"predicted_rate": 0.0}, "perception"),
        ({"exact_rate": 0.0, "level": 1}, "prediction"),
        ({"exact_rate": None}, "unknown"),
        ({"level": 1}, "goal"),
        ({"falling_share": 0.0}, "goal"),
        ({"failed_goal_share": 0.3}, "goal"),
    ],
)
def test_diagnose_stage_applies_first_matching_rule(changes, expected):
    assert diagnose_stage(replace(HEALTHY, **changes))[0] == expected


def test_diagnose_uses_measurements_of_unsolved_level(tmp_path, monkeypatch, capsys):
    metrics = {"exact_predictions": 9, "novel_changing_transitions": 10}
    run = Run("a", "g", 0, None, 1, 3, 50, [5], stopped="max_actions", metrics=metrics)
    runs = [run, replace(run, game_id="h"), replace(run, game_id="won", stopped="win")]
    settings = {"max_actions": 50, "time_limit": None, "disguise": False}
    levels = [{"level": 2, "falls": False}, {"level": 3, "falls": True}]
    games = [{"game_id": "g", "levels": levels}]
    files = {
        "bench": {"settings": settings, "runs": [run.to_json() for run in runs]},
        "goals": {"measurement": "goal_heuristics", "agent": "a", "games": games},
    }
    monkeypatch.chdir(tmp_path)
    for name, data in files.items():
        (tmp_path / name).write_text(json.dumps(data))
    monkeypatch.setattr(sys, "argv", ["diagnose", *files, "--json=out"])
    diagnose.main()
    rows = json.loads((tmp_path / "out").read_text())["games"]
    assert {row["game_id"]: row["stage"] for row in rows} == {"g": "goal", "h": "search"}
    assert "Unsolved: 2 of 3" in capsys.readouterr().out
