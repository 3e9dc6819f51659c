"""``play --resume``."""

import gzip
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from faulty_plays import WINS_AT_RANDOM, write_agent, write_games
from helpers import KEY, WINNING_ACTIONS, ScriptedAgent
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_explorer import M0r0, Recorder, Recording, load_agent, local_games, play_game
from arc_explorer.resume import replay_into_session
from arc_explorer.session import PlaySession


def record_play(path, agent, max_actions, game=None):
    game = game or M0r0()
    with Recorder(path, game.info.game_id) as recorder:
        return play_game(game, agent, max_actions=max_actions, recorder=recorder)


def read_steps(path):
    return [
        (step.action, step.action.reason, [frame.tobytes() for frame in step.observation.frames])
        for step in Recording(path)
    ]


def read_result(path="out.json"):
    [result] = json.loads(Path(path).read_text())["games"]
    return result


@pytest.mark.parametrize("agent_name", ["heuristicagent", "justexplore", "random"])
@settings(max_examples=4)
@given(seed=st.integers(0, 99), interruption=st.integers(0, 39))
def test_resumed_play_equals_an_uninterrupted_one(agent_name, seed, interruption):
    create_agent = load_agent(agent_name)
    with tempfile.TemporaryDirectory() as directory:
        whole_path, resumed_path = Path(directory, "whole.gz"), Path(directory, "resumed.gz")
        expected = record_play(whole_path, create_agent(seed), 40)
        record_play(resumed_path, create_agent(seed), interruption)
        session, recording = PlaySession(M0r0(), max_actions=40), Recording(resumed_path)
        agent = replay_into_session(session, recording, create_agent(seed), None)
        with Recorder.reopen_recording(recording) as session.recorder:
            result = session.get_result(session.run_agent(agent))
        assert read_steps(resumed_path) == read_steps(whole_path)
    assert replace(result, think_seconds=expected.think_seconds, recording=whole_path) == expected


def test_resume_shows_each_step_to_an_observing_agent_without_asking_it(tmp_path):
    class ObservingAgent:
        def __init__(self):
            self.observed = []

        def observe(self, observation, action):
            self.observed.append((observation.frame.tobytes(), action.id))

    recorded = ScriptedAgent([1, 3, 0, 2])
    record_play(tmp_path / "play.gz", recorded, 4)
    agent, recording = ObservingAgent(), Recording(tmp_path / "play.gz")
    assert replay_into_session(PlaySession(M0r0()), recording, agent, None) is agent
    frames = [observation.frame.tobytes() for observation in recorded.seen]
    assert agent.observed == list(zip(frames, [1, 3, 0, 2], strict=True))


def test_resume_replaces_an_agent_that_can_neither_observe_nor_reproduce(tmp_path, caplog):
    record_play(tmp_path / "play.gz", ScriptedAgent([1, 3, 2]), 3)
    session, new_agent = PlaySession(M0r0()), ScriptedAgent([4])
    recording = Recording(tmp_path / "play.gz")
    agent = replay_into_session(session, recording, ScriptedAgent([1, 4]), lambda: new_agent)
    session.run_agent(agent)
    assert [observation.gap for observation in new_agent.seen] == [True, False]
    assert session.counter.actions == 4
    assert "at step 2" in caplog.text


def test_resume_continues_a_truncated_recording_in_the_same_file_offline(cli, engine, stub_server):
    flags = write_games(game=WINS_AT_RANDOM), write_agent("self.key = random.randint(1, 4)")
    cli(*flags, "--seed=1", "--json=whole.json")
    expected = read_result("whole.json")
    lines = gzip.decompress(Path(expected["recording"]).read_bytes()).splitlines(keepends=True)
    Path("cut.gz").write_bytes(gzip.compress(b"".join(lines[:4])[:-9])[:-8])
    run = cli(*flags, "--seed=1", "--resume=cut.gz", "--json=out.json")
    assert (run.status, run.err) == (0, "")
    assert read_result() | {"think_seconds": 0} == expected | {
        "think_seconds": 0,
        "recording": "cut.gz",
    }
    assert read_steps("cut.gz") == read_steps(expected["recording"])
    assert stub_server.requests == [] and KEY not in run.out


def edit_step(index, **fields):
    entries = [
        json.loads(line) for line in gzip.decompress(Path("play.gz").read_bytes()).split(b"\n")[:-1]
    ]
    entries[index]["data"] |= fields
    Path("play.gz").write_text("".join(json.dumps(entry) + "\n" for entry in entries))


@pytest.mark.parametrize(
    ("index", "fields", "flag", "message"),
    [
        (3, {"state": "WIN"}, "--seed=0", "already won"),
        (2, {"lost": "unknown"}, "--seed=0", "step 2 is a lost remote command"),
        (2, {"unscored": True}, "--seed=0", "snapshot"),
        (0, {"frame": []}, "--seed=0", "stores no frames"),
        (2, {"frame": [[[1] * 64] * 64]}, "--seed=0", "step 2 differs"),
        (0, {}, "--max-actions=3", "it has 3 actions"),
        (0, {}, "--json=play.gz", "is the input file"),
        (0, {}, "--competition", "local plays only"),
        (0, {}, "--agent=play.gz", "cannot be combined"),
    ],
)
def test_resume_names_the_obstacle_and_keeps_the_recording(cli, index, fields, flag, message):
    record_play("play.gz", load_agent("random")(0), 3)
    edit_step(index, **fields)
    content = Path("play.gz").read_bytes()
    assert cli("-arandom", "--resume=play.gz", "--max-actions=9", flag).fails_with(message)
    assert Path("play.gz").read_bytes() == content


def test_resume_counts_the_levels_of_both_parts(cli, games_dir):
    game = local_games(games_dir, ["walk"])[0].open()
    record_play("play.gz", ScriptedAgent(WINNING_ACTIONS), 5, game)
    cli(write_agent(key=4), "--games-dir", games_dir, "--resume=play.gz", "--json=out.json")
    assert (read_result()["level_actions"], read_result()["stopped"]) == ([3, 4, 5], "win")
    assert cli("replay", "play.gz", "--games-dir", games_dir).status == 0


def test_resume_keeps_an_uncompressed_recording_and_its_other_lines(cli):
    record_play("whole.gz", load_agent("random")(0), 3)
    content = b'{"comment": "from another tool"}\n' + gzip.decompress(Path("whole.gz").read_bytes())
    Path("play.jsonl").write_bytes(content + b'{"timestamp": "20')
    assert cli("-arandom", "--resume=play.jsonl", "--max-actions=5", "-j0").status == 0
    assert Path("play.jsonl").read_bytes().startswith(content)
    assert len(list(map(json.loads, Path("play.jsonl").read_bytes().splitlines()))) == 7
