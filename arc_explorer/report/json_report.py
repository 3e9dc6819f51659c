"""The report as JSON data. ``docs/report.md`` specifies the keys."""

import json
from collections import defaultdict
from dataclasses import asdict
from typing import Any

from arc_explorer.report.analysis import NO_NODE, Analysis
from arc_explorer.report.notes import BELIEF_KEYS
from arc_explorer.report.summary import LevelSummary, diagnose_level
from arc_explorer.report.timeline import Timeline
from game.types import CLICK

FORMAT_VERSION = 1


def build_json_report(
    game_id: str,
    timeline: Timeline,
    analysis: Analysis,
    summaries: list[LevelSummary],
    warnings: list[str],
) -> dict[str, Any]:
    """Return the totals, an object per level and an object per action."""
    steps = []
    latest_notes: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    # There is one outcome fewer than steps, so the final frame gets no entry.
    rows = zip(analysis.outcomes, timeline.steps, timeline.details, strict=False)
    for index, (outcome, step, details) in enumerate(rows):
        notes = {key: details[key] for key in BELIEF_KEYS if key in details}
        # NaN and the infinities become strings, since JSON has no such numbers.
        notes |= {k: json.loads(text, parse_constant=str) for k, text in details.get("custom", ())}
        latest_notes[step.level_index + 1] |= {
            key: {"step": index, "value": value} for key, value in notes.items()
        }
        entry = {
            "step": index,
            "level": step.level_index + 1,
            "state": None if analysis.nodes[index] == NO_NODE else analysis.nodes[index],
            "action": step.action.name if step.action else None,
            "reason": details.get("reason", ""),
            "outcome": outcome,
            "prediction_correct": step.is_prediction_correct,
            "notes": notes,
        }
        if step.action and step.action.id == CLICK:
            entry |= {"x": step.action.x, "y": step.action.y}
        steps.append(entry)
    return {
        "format_version": FORMAT_VERSION,
        "game_id": game_id,
        "actions": len(analysis.outcomes),
        "levels_completed": sum(summary.won for summary in summaries),
        "win_levels": timeline.win_levels,
        "warnings": warnings,
        "levels": [
            asdict(summary)
            | {"diagnosis": diagnose_level(summary), "notes": latest_notes[summary.level]}
            for summary in summaries
        ],
        "steps": steps,
    }
