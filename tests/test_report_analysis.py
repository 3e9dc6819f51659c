"""The report's timeline, outcome classification, note validation and diagnosis."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from report_plays import (
    RULE_PICTURE,
    make_frame,
    make_observation,
    write_recording,
    write_two_level_recording,
)

from arc_explorer import CLICK, LEFT, RESET, RIGHT, UP, Action, GameInfo, Report, State
from arc_explorer.report.analysis import analyse_timeline
from arc_explorer.report.chunk_store import FrameStore, JsonStore
from arc_explorer.report.json_report import build_json_report
from arc_explorer.report.notes import parse_notes
from arc_explorer.report.source import RecordingSource
from arc_explorer.report.summary import summarise_levels
from arc_explorer.report.timeline import read_timeline
from game import LostCommand

INITIAL = make_observation(make_frame(8))


def analyse_recording(path):
    timeline = read_timeline(RecordingSource(path, None))
    return timeline, analyse_timeline(timeline)


def test_analysis_classifies_actions_and_ignores_status_bar(tmp_path):
    timeline, analysis = analyse_recording(write_two_level_recording(tmp_path / "play.gz"))
    assert " ".join(analysis.outcomes) == (
        "new_state revisit no_effect death reset revisit new_state no_effect"
    )
    assert analysis.nodes == [0, 1, 0, 0, -1, 0, 1, 0, 0]
    assert [level.winning_node for level in analysis.levels.values()] == [1, None]
    assert [step.is_prediction_correct for step in timeline.steps[:3]] == [True, False, None]


def test_frontier_drops_state_once_keys_and_segments_are_tried(tmp_path):
    observation = make_observation(make_frame(8), available=(LEFT, CLICK))
    clicks = [(0, 0), (1, 1), (5, 63), (9, 21), (41, 41)]  # background twice, bar, object, button
    actions = [Action(LEFT), *(Action(CLICK, x, y) for x, y in clicks)]
    path = write_recording(tmp_path / "play.gz", observation, [(a, observation) for a in actions])
    assert analyse_recording(path)[1].frontier_sizes == [1, 1, 1, 1, 1, 1, 0]
    assert "Possible cause: the game has hidden state" in Report(path).format_diagnosis()


def test_final_mask_applies_to_whole_level_and_persists(tmp_path):
    steps = [
        (Action(RIGHT, notes={"mask": []}), make_observation(make_frame(12))),
        (Action(RIGHT, notes={"mask": [[0, 20, 64, 4]]}), make_observation(make_frame(16))),
        (Action(UP), make_observation(make_frame(8, background=5), level=1)),
        (Action(RIGHT), make_observation(make_frame(12, background=5), level=1)),
        (Action(RIGHT), make_observation(make_frame(12, 1, background=5), level=1)),
    ]
    _, analysis = analyse_recording(write_recording(tmp_path / "play.gz", INITIAL, steps))
    assert " ".join(analysis.outcomes) == "no_effect no_effect new_state no_effect new_state"


def test_lost_and_rejected_commands_count_as_on_scorecard_and_add_no_edges(tmp_path):
    steps = [
        (Action(RIGHT), make_observation(gap=True), LostCommand.DROPPED),
        (Action(RIGHT), make_observation(gap=True), LostCommand.APPLIED),
        (Action(LEFT), make_observation(make_frame(30), gap=True)),
        (Action(LEFT), make_observation(make_frame(26), state=State.GAME_OVER)),
        (Action(LEFT), make_observation(state=State.GAME_OVER)),
    ]
    _, analysis = analyse_recording(write_recording(tmp_path / "play.gz", INITIAL, steps))
    assert " ".join(analysis.outcomes) == "lost_reply lost_reply death"
    assert analysis.levels[0].graph.to_networkx().number_of_edges() == 0


def test_report_warns_of_game_exceptions_and_snapshots(tmp_path):
    crashed = make_observation(make_frame(8), state=State.GAME_OVER, error="KeyError: 1")
    steps = [(Action(UP), crashed), (Action(RESET), INITIAL), (Action(UP), INITIAL, None, "", True)]
    exception, snapshot = Report(write_recording(tmp_path / "play.gz", INITIAL, steps)).warnings
    assert exception.startswith("step 0: ACTION1 raised an exception in the game (KeyError: 1)")
    assert snapshot.startswith("step 1: the play uses snapshots")


def test_actions_all_logged_as_reset_are_unidentified(tmp_path):
    steps = [(Action(RESET), make_observation(make_frame(x))) for x in (12, 12, 8)]
    path = write_recording(tmp_path / "play.gz", INITIAL, steps)
    timeline, analysis = analyse_recording(path)
    assert " ".join(analysis.outcomes) == "new_state no_effect revisit"
    assert not timeline.has_actions
    assert Report(path).to_dict()["levels"][0]["frontier"] is None


@pytest.mark.parametrize("opening_actions", [[], [RESET]])
def test_recording_without_frames_is_replayed(tmp_path, opening_actions):
    entries = [
        {"data": {"action_input": {"id": action_id, "data": {"game_id": "m0r0"}}}}
        for action_id in [*opening_actions, 1, 2, RESET]
    ]
    path = tmp_path / "actions.jsonl"
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    assert " ".join(analyse_recording(path)[1].outcomes) == "new_state revisit reset"


@pytest.mark.parametrize(
    ("game_id", "has_baselines"), [("m0r0-492f87ba", True), ("m0r0-0ld", False), ("zz99-1", False)]
)
def test_baselines_come_only_from_recorded_version(tmp_path, game_id, has_baselines):
    path = write_recording(tmp_path / "play.gz", INITIAL, [], game_id)
    assert bool(Report(path).info.baseline_actions) is has_baselines


def test_diagnosis_names_cause_from_commonest_outcome(tmp_path):
    moved = make_observation(make_frame(12))
    path = write_recording(tmp_path / "p.gz", INITIAL, [(Action(RIGHT), moved)] * 200, "m0r0")
    report = Report(path)
    assert report.format_diagnosis() == (
        f"Level 1: Not won after 200 actions (human baseline {report.info.baseline_actions[0]}): "
        ">99% no effect, <1% new state. 2 states, 2 with an untried action. "
        "The last 199 actions found no new state. "
        "Possible cause: actions are ranked poorly, or the mask covers the playfield."
    )


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("mask", [[1, 2, 3]]),
        ("rules", "one"),
        ("predicted", [[0, 0, 1, 1, 16]]),
        ("objects", [[0, 0, -1, 1, "a"]]),
        ("rule_pictures", [RULE_PICTURE] * 25),
        ("rule_pictures", RULE_PICTURE),
        ("rule_pictures", [RULE_PICTURE | {"label": 1}]),
        ("rule_pictures", [{"label": "", "before": ["0"]}]),
        *(
            ("rule_pictures", [RULE_PICTURE | {"after": rows}])
            for rows in ([], [""], "00", ["g"], ["0\n"], ["0", "00"], ["0" * 41], ["0"] * 41, [0])
        ),
    ],
)
def test_parse_notes_treats_invalid_standard_note_as_custom(key, value):
    notes = parse_notes({key: value})
    assert (notes.standard, notes.custom, list(notes.errors)) == ({}, {key: value}, [key])


def test_parse_notes_accepts_largest_rule_pictures():
    pictures = [{"label": "", "before": ["f." * 20] * 40, "after": ["0"]}] * 24
    notes = parse_notes({"rule_pictures": pictures, "goals": None})
    assert (notes.standard, notes.custom) == ({"rule_pictures": pictures}, {})


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-70, 70) | st.floats() | st.text("0f.g", max_size=2),
    lambda inner: (
        st.lists(inner, max_size=5)
        | st.fixed_dictionaries({"label": inner, "before": inner, "after": inner})
    ),
    max_leaves=12,
)
rectangles = st.lists(
    st.lists(st.integers(-3, 70) | st.integers(), min_size=4, max_size=5), max_size=2
)
note_keys = st.sampled_from(["mask", "rules", "objects", "predicted", "rule_pictures", "custom"])
frames = st.builds(
    np.full, st.sampled_from([(1, 1), (3, 5), (64, 64)]), st.integers(0, 2).map(np.uint8)
)
observations = st.builds(
    lambda animation, **fields: make_observation(*animation, **fields),
    st.lists(frames, max_size=3),
    state=st.sampled_from([State.NOT_FINISHED] * 4 + list(State)),
    level=st.integers(0, 2),
    available=st.sets(st.integers(1, 7)).map(tuple),
    gap=st.sampled_from([False, False, True]),
)
actions = st.none() | st.builds(
    Action,
    st.integers(0, 7),
    st.integers(0, 63),
    st.integers(0, 63),
    notes=st.dictionaries(note_keys, json_values | rectangles, max_size=2),
)


@settings(max_examples=60)
@given(st.lists(st.tuples(actions, observations), max_size=15))
def test_any_play_with_any_notes_gives_consistent_strict_json(steps):
    timeline = read_timeline([(None, INITIAL), *steps])
    analysis = analyse_timeline(timeline)
    sizes = zip(analysis.frontier_sizes, analysis.state_counts, strict=True)
    assert all(0 <= frontier_size <= state_count for frontier_size, state_count in sizes)
    summaries = summarise_levels(GameInfo("tiny", (5, 0)), timeline, analysis)
    report = build_json_report("tiny", timeline, analysis, summaries, [])
    report = json.loads(json.dumps(report, allow_nan=False))
    assert len(report["steps"]) == len(steps)
    assert sum(sum(level["outcomes"].values()) for level in report["levels"]) == len(steps)


def test_stores_return_items_across_chunks():
    random, frame_store, json_store = np.random.default_rng(0), FrameStore(), JsonStore()
    expected = [random.integers(0, 16, (9, 7 + i // 300), dtype=np.uint8) for i in range(700)]
    assert [frame_store.add_frame(frame) for frame in expected * 2] == [*range(700)] * 2
    assert all(np.array_equal(*pair) for pair in zip(frame_store, expected, strict=True))
    for index in range(700):
        json_store.add_value([index])
    assert list(json_store) == [[index] for index in range(700)]


def test_timeline_drops_animations_over_budget():
    noise = np.random.default_rng(0).integers(0, 16, (5, 372, 64, 64), dtype=np.uint8)
    steps = [(Action(UP), make_observation(*animation, make_frame(8))) for animation in noise]
    assert len(list(read_timeline([(None, INITIAL), *steps]).animation_frames)) == 372
