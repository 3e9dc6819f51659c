"""The ``replay`` command."""

import gzip
import json
import os
import uuid
from pathlib import Path

import pytest
from helpers import FLAKY_GAME, GAME_SOURCE, WALK, WINNING_ACTIONS, ScriptedAgent, write_game
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_explorer import play_game
from arc_explorer.sources import local_games
from game import Action, Recorder, Recording
from game.m0r0 import M0r0
from game.replay import replay_recording

SAMPLES = Path(__file__).parents[2] / "shared" / "recordings"
actions = st.builds(Action, st.sampled_from([0, 1, 2, 3, 4, 4, 4, 5, 7])) | st.builds(
    Action, st.just(6), st.integers(0, 63), st.integers(0, 63)
)


def record_play(path, environment, script):
    with Recorder(path, environment.info.game_id) as recorder:
        return play_game(environment, ScriptedAgent(script), recorder=recorder)


@pytest.fixture(scope="module", params=["built-in", "directory"])
def open_game(request):
    if request.param == "built-in":
        return M0r0
    return local_games(request.getfixturevalue("games_dir"), [WALK])[0].open


@settings(max_examples=40)
@given(st.lists(actions, max_size=60))
def test_replay_matches_any_recorded_play(tmp_path_factory, open_game, script):
    result = record_play(tmp_path_factory.getbasetemp() / f"{uuid.uuid4()}.gz", open_game(), script)
    replayed = replay_recording(Recording(result.recording), open_game)
    assert (replayed.difference, replayed.runs[0].level_actions) == (None, result.level_actions)


@pytest.fixture
def lines(tmp_path, games_dir):
    """The ``data`` object of each line of a winning play's recording."""
    record_play(
        tmp_path / "won.gz", local_games(games_dir, [WALK])[0].open(), [1, *WINNING_ACTIONS]
    )
    text = gzip.decompress((tmp_path / "won.gz").read_bytes())
    return [json.loads(line)["data"] for line in text.splitlines()]


@pytest.fixture
def run_replay(cli, games_dir):
    def write_and_replay(lines, *arguments, name="play.jsonl"):
        Path(name).write_text("".join(json.dumps({"data": data}) + "\n" for data in lines))
        return cli("replay", name, "--games-dir", games_dir, *arguments)

    return write_and_replay


def test_replay_names_first_step_with_different_final_frame(run_replay, lines):
    assert run_replay(lines).status == 0
    lines[5]["frame"][0][0][0] = 9
    assert run_replay(lines).fails_with("step 5 (ACTION4)")
    lines[1]["frame"][-1][7][3] = 9
    assert run_replay(lines).fails_with("step 1 (ACTION1)", "final frame", "x=3, y=7")


def test_replay_detects_different_state_or_level_count(run_replay, lines):
    lines[2]["levels_completed"] = 1
    assert run_replay(lines).fails_with("step 2", "levels")
    lines[1]["state"] = "WIN"
    assert run_replay(lines).fails_with("step 1", "WIN")


@pytest.mark.parametrize("first", [0, 1], ids=["opening RESET", "none"])
def test_replay_reports_outcome_of_actions_only_recording(run_replay, lines, first):
    action_lines = [{"action_input": data["action_input"]} for data in lines[first:]]
    for result in (
        run_replay(action_lines, name="WALK.jsonl"),
        run_replay(action_lines, "-g", "walk", name="my play.jsonl"),
    ):
        assert result.status == 0 and "WIN, 3/3 levels, actions per level: 4 4 5" in result.out
    assert run_replay(action_lines, name="my play.jsonl").fails_with("--game")


def test_replay_names_version_mismatch(run_replay, lines):
    other_version = [data | {"game_id": "walk-9999"} for data in lines]
    result = run_replay(other_version)
    assert result.status == 0 and "version differs" in result.out
    assert run_replay([data | {"frame": []} for data in other_version]).fails_with(
        "version differs"
    )
    other_version[0]["frame"] = [[[1]]]
    assert run_replay(other_version).fails_with("step 0", "version differs", "walk-9999", WALK)


def test_replay_names_actions_logged_as_reset(run_replay, cli, lines):
    result = run_replay([data | {"action_input": {"id": 0}} for data in lines[1:]])
    assert result.fails_with("logged as RESET")
    assert cli("--agent", "play.jsonl").fails_with("logged as RESET")


def test_full_reset_replays_but_cannot_be_played_back(run_replay, cli, lines, games_dir):
    assert run_replay(lines[:5] + lines).status == 0
    result = cli("--agent", "play.jsonl", "--games-dir", games_dir)
    assert result.fails_with("restarts the whole game")


def test_replay_names_missing_game(cli, lines):
    assert cli("replay", "won.gz").fails_with("'walk'", "--games-dir")


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs sample recordings in ../shared/recordings")
@pytest.mark.parametrize(
    ("pattern", "game_id", "count", "frames"),
    [
        ("ft09*", "ft09-b8377d4b7815", 5, True),
        ("ls20*6.recording.jsonl", "ls20-9607627b", 5, True),
        ("ls20*7.recording.jsonl", "ls20-9607627b", 4, True),
        ("m0r0*", "m0r0-492f87ba", 4, True),
        ("re86*", "re86-c60ef4e182e7", 5, False),
        ("sb26*", "sb26-7fbdac44", 18, False),
        ("vc33*", "vc33-5430563c", 52, False),
    ],
)
def test_recording_reads_other_tools_samples(pattern, game_id, count, frames):
    recording = Recording(next(SAMPLES.glob(pattern)))
    stored = [bool(step.observation and step.observation.frames) for step in recording]
    assert (recording.game_id, stored) == (game_id, [frames] * count)
    if game_id == M0r0().info.game_id:
        assert replay_recording(recording, M0r0).difference is None


@pytest.mark.parametrize("has_frames", [True, False])
def test_replay_reports_win_and_following_run(run_replay, lines, has_frames):
    entries = lines + lines[:5]
    if not has_frames:
        entries = [{"action_input": data["action_input"]} for data in entries]
    output = run_replay(entries, "-g", "walk").out
    assert "run 1: WIN, 3/3 levels, actions per level: 4 4 5\n" in output
    assert "run 2: NOT_FINISHED, 1/3 levels, actions per level: 4\n" in output


RANDOM_ANIMATION_SOURCE = f"""{GAME_SOURCE}
import random

class Rain(Walk):
    def step(self):
        marker = self.current_level.get_sprites_by_name("marker")[0]
        rng = random.SystemRandom()
        if self.action.id == GameAction.ACTION1 and rng.random() < 0.9:
            marker.set_position(rng.randrange(8), rng.randrange(8))
        else:
            marker.set_position(7, 7)
            self.complete_action()
"""


def test_replay_accepts_random_animation_with_note(cli, engine):
    write_game("games", "rain-1", RANDOM_ANIMATION_SOURCE)
    record_play("rain.gz", local_games("games")[0].open(), [1] * 10)
    result = cli("replay", "rain.gz", "--games-dir", "games")
    assert result.status == 0 and "Note: intermediate frames differ" in result.out


def test_replay_reproduces_game_exception(cli, engine):
    write_game("games", FLAKY_GAME)
    record_play("slip.gz", local_games("games")[0].open(), [3, 0, *WINNING_ACTIONS])
    result = cli("replay", "slip.gz", "--games-dir", "games")
    assert result.status == 0 and "actions per level: 4 4 5" in result.out
    assert "raised an exception on 1 actions" in result.out


def test_replay_stops_at_unscored_step(run_replay, lines):
    result = run_replay(lines[:3] + [data | {"unscored": True} for data in lines[8:]])
    assert result.status == 0 and "snapshot after action 2" in result.out


def test_replay_uses_environments_dir_and_falls_back_to_built_in_game(cli, lines, games_dir):
    os.environ["ENVIRONMENTS_DIR"] = str(games_dir)
    record_play("m0r0.gz", M0r0(), [1])
    assert cli("replay", "won.gz").status == cli("replay", "m0r0.gz").status == 0
