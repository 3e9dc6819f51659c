"""The report's exports and command line."""

import errno
import json
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageSequence
from report_plays import STATE_HASH, make_frame, write_notes_recording, write_two_level_recording

from arc_explorer import RGB, GameError, Report
from arc_explorer.report.gif import subsample_evenly

SAMPLES_DIRECTORY = Path(__file__).parents[2] / "shared" / "recordings"


@pytest.fixture
def recording(tmp_path):
    return write_two_level_recording(tmp_path / "play.gz")


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def read_gif_frames(path):
    with Image.open(path) as image:
        frames = ImageSequence.Iterator(image)
        return [np.array(frame.convert("RGB"))[:256:4, ::4] for frame in frames]


def test_report_prints_diagnosis_per_level(cli, recording):
    assert cli("report", recording).out.splitlines() == [
        "Level 1: Won in 7 actions: 29% new state, 29% revisit, 14% no effect, 14% death, "
        "14% reset. 1 of 2 predictions correct.",
        "Level 2: Not won after 1 action: 100% no effect. 1 state, 1 with an untried action. "
        "The last 1 action found no new state.",
        "wrote play.html",
    ]


def test_json_has_levels_steps_and_notes(cli, recording):
    assert cli("report", recording, "-o", "report.json").status == 0
    report = json.loads(Path("report.json").read_text())
    assert report == Report(recording).to_dict()
    assert (report["actions"], report["levels_completed"], report["win_levels"]) == (8, 1, 2)
    first_level, second_level = report["levels"]
    assert (first_level["won"], first_level["actions"], first_level["states"]) == (True, 7, 2)
    assert first_level["outcomes"]["revisit"] == 2
    assert first_level["notes"]["goals"] == {"step": 2, "value": ["red"]}
    assert (second_level["first_step"], second_level["notes"]) == (7, {})
    assert report["steps"][2] == {
        "step": 2,
        "level": 1,
        "state": 0,
        "action": "ACTION6",
        "x": 41,
        "y": 42,
        "reason": "button",
        "outcome": "no_effect",
        "prediction_correct": None,
        "notes": {"goals": ["red"], "search": {"hash": STATE_HASH}},
    }


def test_graphml_has_states_edges_and_deaths(cli, recording):
    assert cli("report", recording, "--level=1", "-o", "new directory/level.graphml").status == 0
    graph = nx.read_graphml("new directory/level.graphml", force_multigraph=True)
    assert dict(graph.nodes(data=True)) == {
        "0": {"first_seen": 0, "deaths": 1, "wins": False},
        "1": {"first_seen": 1, "deaths": 0, "wins": True},
    }
    assert sorted(
        (source, target, edge["action"], edge["count"], edge.get("x"))
        for source, target, edge in graph.edges.data()
    ) == [
        ("0", "0", "ACTION6", 1, 41),
        ("0", "1", "ACTION4", 2, None),
        ("1", "0", "ACTION3", 1, None),
    ]


def test_gif_shows_steps_and_solved_level_in_official_colours(recording, tmp_path):
    report = Report(recording)
    report.save_gif(tmp_path / "all.gif", scale=4)
    frames = read_gif_frames(tmp_path / "all.gif")
    assert len(frames) == 10
    for index, expected in {0: make_frame(8), 1: make_frame(12, 1), 7: make_frame(16, 2)}.items():
        assert np.array_equal(frames[index], RGB[expected])
    report.save_gif(tmp_path / "one.gif", scale=4, level=2, max_frames=1)
    assert np.array_equal(read_gif_frames(tmp_path / "one.gif"), [RGB[make_frame(8, 1, 5)]])


@pytest.mark.parametrize(
    "arguments", [{"scale": 0}, {"fps": 0}, {"fps": "12"}, {"max_frames": 0.5}, {"level": "1"}]
)
def test_save_gif_rejects_invalid_argument_by_name(recording, tmp_path, arguments):
    with pytest.raises(GameError, match=f"{next(iter(arguments))} must be"):
        Report(recording).save_gif(tmp_path / "play.gif", **arguments)


@settings(max_examples=50)
@given(st.integers(1, 300), st.integers(1, 40))
def test_subsample_evenly_is_bounded_and_ends_on_last_item(item_count, max_count):
    samples = subsample_evenly(range(item_count), max_count)
    assert min(item_count, max_count) / 2 <= len(samples) <= max_count
    assert samples[-1] == item_count - 1
    assert len(set(np.diff(samples[:-1]))) <= 1
    assert item_count > max_count or samples == list(range(item_count))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--level=3", "-o", "a.gif"], "does not reach level 3"),
        (["--level=3", "-o", "a.graphml"], "does not reach level 3"),
        (["-o", "play.json"], "input file"),
        (["-o", "link.html"], "input file"),
        (["-o", "directory.html"], "is a directory"),
        (["--games-dir=missing"], "Python 3.12|missing"),
    ],
)
def test_report_rejects_bad_input_and_changes_no_file(cli, tmp_path, arguments, message):
    write_notes_recording(Path("play.json"), [None])
    Path("link.html").symlink_to("play.json")
    Path("directory.html").mkdir()
    Path("old.html").write_text("old")
    expected_files = read_files(tmp_path)
    outcome = cli("report", "play.json", "-o", "old.html", *arguments)
    assert any(outcome.fails_with(text) for text in message.split("|")), outcome.err
    assert (outcome.out, read_files(tmp_path)) == ("", expected_files)


def test_report_refuses_to_overwrite_game_metadata(cli, recording, games_dir):
    metadata_path = next(games_dir.rglob("metadata.json"))
    outcome = cli("report", recording, "--games-dir", games_dir, "-o", metadata_path)
    assert outcome.fails_with("input file")


def test_report_keeps_old_outputs_on_full_disk(cli, recording, tmp_path, monkeypatch):
    def write_until_full(path, content):
        path.write_text("partial")
        if path.suffix == ".json":
            raise OSError(errno.ENOSPC, "No space left on device")

    for name in ("old.html", "old.json"):
        Path(name).write_text("old")
    expected_files = read_files(tmp_path)
    monkeypatch.setattr(Path, "write_bytes", write_until_full)
    outcome = cli("report", recording, "-o", "old.html", "-o", "old.json")
    assert outcome.fails_with("No space left", "old.json")
    assert (outcome.out, read_files(tmp_path)) == ("", expected_files)


def test_report_warns_once_of_invalid_note_unless_notes_are_ignored(cli):
    write_notes_recording(Path("a.b.jsonl.gz"), [None, {"goals": "a string"}, {"goals": 1}])
    outcome = cli("report", "a.b.jsonl.gz")
    assert outcome.status == 0
    assert outcome.err.count('step 1: the note "goals" is not a list of strings') == 1
    assert Path("a.b.html").read_text(encoding="utf-8").startswith("<!doctype html>")
    assert "goals" not in cli("report", "a.b.jsonl.gz", "--ignore-notes").err


@pytest.mark.skipif(
    not SAMPLES_DIRECTORY.is_dir(), reason="needs other tools' recordings in ../shared"
)
def test_report_reads_other_tools_recordings_or_asks_for_game(cli):
    statuses = Counter()
    for path in SAMPLES_DIRECTORY.glob("*.jsonl"):
        outcome = cli("report", path, "-o", "page.html", "-o", "report.json")
        assert ("stores no frames" in outcome.err) == bool(outcome.status)
        statuses[outcome.status] += 1
    assert statuses == {0: 4, 1: 3}
