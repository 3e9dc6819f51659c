"""Files written by release c5902d0 must always open completely. Never regenerate the fixtures."""

import gzip
import hashlib
import json
from pathlib import Path

import pytest

from arc_explorer import M0r0, Recording

FIXTURES = Path(__file__).with_name("fixtures") / "format_v1"
RECORDING = FIXTURES / "m0r0.recording.jsonl.gz"


def read_json(path):
    return json.loads(Path(path).read_text())


def assert_contains(actual, expected):
    """Assert that ``actual`` equals ``expected``, except that its objects may have more keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == (pytest.approx(expected) if isinstance(expected, float) else expected)


def test_recording_yields_every_stored_field():
    lines = gzip.decompress(RECORDING.read_bytes()).splitlines()
    assert len(lines) == 61
    for step, line in zip(Recording(RECORDING), lines, strict=True):
        data, action, observation = json.loads(line)["data"], step.action, step.observation
        assert (action.name, step.guid) == (data["action_input"]["id"], data["guid"])
        assert data["action_input"]["data"] in ({}, {"x": action.x, "y": action.y})
        assert {"reason": action.reason, **(action.notes or {})} == data["action_input"][
            "reasoning"
        ]
        assert [frame.tolist() for frame in observation.frames] == data["frame"]
        assert list(observation.available_actions) == data["available_actions"]
        for name in ("state", "levels_completed", "win_levels"):
            assert getattr(observation, name) == data[name]


def test_replay_verifies_recording(cli):
    result = cli("replay", RECORDING)
    assert (result.status, result.err) == (0, "")
    assert "All 69 frames match, over 60 actions" in result.out


def test_report_shows_recording(cli):
    for output_name in ("report.html", "report.gif"):
        result = cli("report", RECORDING, "-o", output_name)
        assert (result.status, result.err) == (0, "") and Path(output_name).stat().st_size


def test_playback_reproduces_results_file(cli):
    assert cli("--agent", RECORDING, "--max-actions", 60, "--json", "results.json").status == 0
    expected, actual = read_json(FIXTURES / "results.json"), read_json("results.json")
    for results in (expected, actual):  # these values differ between runs
        del results["agent"], results["games"][0]["think_seconds"], results["games"][0]["recording"]
    assert_contains(actual, expected)


def test_bench_compare_reads_every_run_of_bench_file(cli):
    result = cli("bench", "--compare", FIXTURES / "bench.json", "--json", "bench.json")
    assert result.status == 0 and "+4.32 [+4.19, +4.46]" in result.out
    expected, actual = read_json(FIXTURES / "bench.json"), read_json("bench.json")
    assert_contains(actual["differences"], expected["differences"])
    total = expected["totals"]["heuristicagent"]
    assert f"{total['mean_decision_ms']:.3f}" in result.out


def test_m0r0_parses_and_renders_map_file():
    game = M0r0((FIXTURES / "maps.txt").read_text())
    assert game.info.baseline_actions == (11, 34)
    frames = [M0r0([level]).start().frame for level in game.levels]
    digests = [hashlib.sha256(frame.tobytes()).hexdigest()[:16] for frame in frames]
    assert digests == ["9fcb0d373b5a1d4d", "2e0548292a426d50"]
