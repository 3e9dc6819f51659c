"""The report as one self-contained HTML file."""

import base64
import hashlib
import json
from dataclasses import asdict
from importlib.resources import files
from string import Template

from arc_explorer.palette import PALETTE
from arc_explorer.report.analysis import Analysis, LevelAnalysis
from arc_explorer.report.chunk_store import compress_json
from arc_explorer.report.summary import LevelSummary, diagnose_level
from arc_explorer.report.timeline import Timeline

_SCRIPT_NAMES = (
    "dom.js",
    "data.js",
    "frame_view.js",
    "step_view.js",
    "notes_view.js",
    "graph_view.js",
    "level_view.js",
    "player.js",
)
"""Concatenated in this order into one module."""


def render_page(
    game_id: str,
    recording_name: str,
    timeline: Timeline,
    analysis: Analysis,
    summaries: list[LevelSummary],
    warnings: list[str],
) -> bytes:
    """Return the page. All text from the recording is in compressed data, never in markup."""
    steps = timeline.steps
    play = {
        "gameId": game_id,
        "recordingName": recording_name,
        "warnings": warnings,
        "palette": PALETTE,
        "winLevels": timeline.win_levels,
        "levels": [_serialise_level(s, analysis.levels[s.level - 1]) for s in summaries],
        "hasActions": timeline.has_actions,
        "standardKeys": sorted(timeline.standard_keys),
        "beliefSteps": timeline.belief_steps,
        "customNoteSteps": list(timeline.custom_note_steps.items()),
        "levelNumbers": [step.level_index + 1 for step in steps],
        "gameStates": [step.state for step in steps],
        "frameIndices": [step.frame_index for step in steps],
        "predictionResults": [step.is_prediction_correct for step in steps],
        "nodes": analysis.nodes,
        "stateCounts": analysis.state_counts,
        "frontierSizes": analysis.frontier_sizes,
        "outcomes": analysis.outcomes,
    }
    data = {
        "play": compress_json(play),
        "frames": timeline.frames.export_chunks(),
        "animationFrames": timeline.animation_frames.export_chunks(),
        "details": timeline.details.export_chunks(),
    }
    script = "\n".join(map(_read_asset, _SCRIPT_NAMES))
    html = Template(_read_asset("page.html")).substitute(
        style=_read_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, separators=(",", ":")),
    )
    return html.encode()


def _serialise_level(summary: LevelSummary, level: LevelAnalysis) -> dict[str, object]:
    graph = level.graph
    return {
        "summary": asdict(summary),
        "diagnosis": diagnose_level(summary),
        "discoverySteps": level.discovery_steps,
        "winningNode": level.winning_node,
        "deathNodes": [node for node in graph if level.count_deaths(node)],
        "successors": [
            sorted(
                target
                for target in set[int | None]().union(*graph.tested(node).values())
                if target is not None and target != node
            )
            for node in graph
        ],
    }


def _read_asset(name: str) -> str:
    return (files("arc_explorer.report") / "web" / name).read_text(encoding="utf-8")
