"""Writing and reading recordings, valid and corrupt."""

import gzip
import json
import subprocess
import sys
import time
import uuid
import zlib
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from agents import RandomAgent
from arc_explorer.play import play_game
from game import (
    Action,
    GameError,
    LostCommand,
    Observation,
    Recorder,
    Recording,
    State,
    Step,
    make_recording_path,
    parsing,
)
from game.m0r0 import M0r0

ROOT = Path(__file__).parents[1]
DATA = {
    "game_id": "walk-0001",
    "state": "NOT_FINISHED",
    "levels_completed": 0,
    "win_levels": 3,
    "available_actions": [6],
    "action_input": {"id": "ACTION6", "data": {"x": 1, "y": 2}, "reasoning": None},
    "frame": [[[1, 12], [3, 4]], [[0, 0], [0, 15]]],
}


def make_line(separators=(",", ":"), **fields):
    return json.dumps({"timestamp": "", "data": DATA | fields}, separators=separators) + "\n"


@pytest.fixture(scope="module")
def make_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recordings")
    return lambda: directory / f"{uuid.uuid4()}.jsonl"


@pytest.fixture(scope="module")
def read_steps(make_path):
    path = make_path()

    def write_and_read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [to_comparable(step) for step in Recording(path)]

    return write_and_read


def to_comparable(step):
    action, observation = step.action, step.observation
    fields = observation and {
        **asdict(observation),
        "frames": [frame.tolist() for frame in observation.frames],
    }
    return action, action.reason, action.notes or None, step.lost, fields


texts = st.text(max_size=8) | st.sampled_from([',"frame":[[[1]]]}}\n', "\ud800", "</script>"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
notes = st.none() | st.dictionaries(st.sampled_from(["plan", "frame"]), values)
keys = st.builds(Action, st.sampled_from([0, 1, 5, 7]), reason=texts, notes=notes)
clicks = st.builds(Action, st.just(6), st.integers(0, 63), st.integers(0, 63), texts, notes)
frames = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 15))
observations = st.builds(
    Observation,
    st.lists(frames, max_size=3).map(tuple),
    st.sampled_from([State.NOT_FINISHED, State.WIN, State.GAME_OVER]),
    st.integers(0, 9),
    st.integers(0, 9),
    st.lists(st.integers(1, 7), max_size=3).map(tuple),
    st.booleans(),
    texts,
)
steps = st.builds(Step, keys | clicks, observations, st.none() | st.sampled_from(LostCommand))


@settings(max_examples=60)
@given(st.lists(steps, min_size=1, max_size=4))
def test_recording_round_trips_written_steps(make_path, written):
    with Recorder(make_path(), "walk-0001") as recorder:
        for step in written:
            recorder.write(step)
    recording = Recording(recorder.path)
    assert list(map(to_comparable, recording)) == list(map(to_comparable, written))
    assert (recording.game_id, recording.truncated) == ("walk-0001", False)


def test_recorder_writes_official_format_compactly(make_path):
    with Recorder(make_path(), "m0r0") as recorder:
        play_game(M0r0(), RandomAgent(0), max_actions=200, recorder=recorder)
    entries = [
        json.loads(text) for text in gzip.decompress(recorder.path.read_bytes()).splitlines()
    ]
    assert len(entries) == 201 and list(entries[0]) == ["timestamp", "data"]
    first = entries[0]["data"]
    assert first.keys() == DATA.keys() | {"guid", "full_reset"}
    assert first["action_input"] == {"id": "RESET", "data": {}, "reasoning": {"reason": "start"}}
    assert first["frame"] == [M0r0().start().frame.tolist()]
    assert [entry["data"]["full_reset"] for entry in entries] == [True] + [False] * 200
    assert recorder.path.stat().st_size < 200 * 1000


def test_recorder_snapshots_notes_and_accepts_numpy_values(make_path):
    belief = {"at": np.array([1, 2]), "n": np.int64(3)}
    with Recorder(make_path(), "m0r0") as recorder:
        recorder.write(Step(Action(6, np.int64(4), np.uint8(5), notes=belief), M0r0().start()))
        belief.clear()
    [step] = Recording(recorder.path)
    assert (step.action, step.action.notes) == (Action(6, 4, 5), {"at": [1, 2], "n": 3})


def test_recorder_stays_in_directory_and_never_overwrites(tmp_path):
    path = make_recording_path(tmp_path, "../../x", "C:\\a/b.py:C")
    assert path.parent == tmp_path
    with Recorder(path, "x"), pytest.raises(FileExistsError):
        Recorder(path, "x")


def test_recorder_flushes_while_play_is_blocked(make_path):
    with Recorder(make_path(), "m0r0") as recorder:
        recorder.write(Step(Action(0), M0r0().start()))
        for _ in range(3000):
            if recorder.path.stat().st_size:
                break
            time.sleep(0.01)
        unfinished = Recording(recorder.path)
        assert (len(list(unfinished)), unfinished.truncated) == (1, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_full_disk_fails_play_and_leaves_replayable_recording(cli):
    code = (
        "import resource, sys; from arc_explorer.cli import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))\n"
        "sys.exit(main(['-a', 'random']))"
    )
    command = [sys.executable, "-B", "-c", f"import sys; sys.path.append({str(ROOT)!r}); {code}"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (
        process.returncode == 1
        and "cannot write" in process.stderr
        and "Traceback" not in process.stderr
    )
    [path] = Path("recordings").iterdir()
    run = cli("replay", path)
    assert run.status == 0 and "truncated" in run.out


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_recording_truncated_anywhere_yields_complete_lines(read_steps, compress):
    content, all_steps = compress((make_line() * 3).encode()), read_steps(make_line() * 3)
    counts = []
    for size in range(len(content) + 1):
        try:
            parsed = read_steps(content[:size])
        except GameError:
            parsed = []
        assert parsed == all_steps[: len(parsed)]
        counts.append(len(parsed))
    assert counts == sorted(counts) and counts[-1] == 3


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + make_line() * 2,
        (make_line() * 2).replace("\n", "\r\n"),
        (make_line() * 2).replace("\n", "\r"),
        f"\n{make_line()}  \n\n{make_line()}\n",
        (make_line() * 2).rstrip(),
        make_line(separators=(", ", ": ")) * 2,
        make_line() + '{"data": {"test": 1}}\n{"data": {"won": 1}}\n' + make_line(),
    ],
)
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_recording_ignores_formatting_variants(read_steps, text, compress):
    assert read_steps(compress(text.encode())) == read_steps(make_line() * 2)


def test_recording_accepts_2025_field_names(read_steps):
    old = {"score": 0, "win_score": 3, "action_input": {"id": 6, "data": {"x": 1, "y": 2}}}
    text = make_line(**old).replace('"levels_completed":0,"win_levels":3,', "")
    assert read_steps(text) == read_steps(make_line())


@pytest.mark.parametrize(
    ("invalid_line", "message"),
    [
        ("{oops\n", "not JSON"),
        ("[" * 100_000 + "\n", "not JSON"),
        (make_line(action_input={"id": 8}), "action id"),
        (make_line(action_input={"id": ["RESET"]}), "action id"),
        (make_line(action_input={"id": 6, "data": {"x": 64, "y": 0}}), "0 to 63"),
        (make_line(action_input={"id": 6}), "click"),
        (make_line(state=["WIN"]), "unknown state"),
        (make_line(levels_completed=10**12), "levels_completed"),
        (make_line(lost={}), "Lost"),
        (make_line(frame=[[10**12]]), "list of rows"),
        (make_line(frame=[[[]]]), "equal, non-zero length"),
        (make_line(frame=[[[1], [1, 2]]]), "equal, non-zero length"),
        (make_line(frame=[[[-1]]]), "colours"),
        (make_line(frame=[[[16]]]), "colours"),
        (make_line(frame=[[[1.5]]]), "colours"),
        (make_line(frame=[[[0] * 257]]), "limit of 256"),
        (make_line(frame=[[[0]]] * 2001), "limit of 2000"),
    ],
    ids=lambda value: value[-30:],
)
def test_recording_error_names_line_and_cause(read_steps, invalid_line, message):
    with pytest.raises(GameError, match=f"line 2: .*{message}"):
        read_steps(make_line() + invalid_line + make_line())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no actions"),
        (make_line().encode("utf-16"), "UTF-8"),
        (make_line(game_id="a\x1b[2J").encode(), "game_id"),
        (b"\x1f\x8b" + bytes(30), "damaged gzip"),
    ],
)
def test_recording_rejects_other_files(read_steps, content, message):
    with pytest.raises(GameError, match=message):
        read_steps(content)


@pytest.mark.parametrize(
    "filler", [b"0", b"\n", b" " * 9999 + b"\n"], ids=["line", "lines", "wide"]
)
def test_recording_rejects_decompression_bomb_early(read_steps, filler):
    compressor = zlib.compressobj(1, wbits=31)
    bomb = compressor.compress(filler * (2 * parsing.MAX_BYTES // len(filler)))
    with pytest.raises(GameError, match="over the limit"):
        read_steps(bomb + compressor.flush(zlib.Z_SYNC_FLUSH) + b"\xff" * 99)


def read_or_get_error_type(read_steps, content):
    try:
        return read_steps(content)
    except GameError as error:
        return type(error)


@given(st.dictionaries(st.sampled_from([*DATA, "lost", "gap", "guid", "score"]), values))
def test_compact_and_general_parsers_agree_on_fuzzed_fields(read_steps, fields):
    assert read_or_get_error_type(read_steps, make_line(**fields)) == read_or_get_error_type(
        read_steps, make_line((", ", ": "), **fields)
    )


@settings(max_examples=300)
@given(st.integers(0, len(make_line())), st.integers(0, 3), st.text('[]{},:"01 -e\n\\', max_size=4))
@example(make_line().index("1,12"), 1, "true")
def test_compact_and_general_parsers_agree_on_fuzzed_text(read_steps, start, length, insert):
    text = make_line()[:start] + insert + make_line()[start + length :]
    assert read_or_get_error_type(read_steps, text) == read_or_get_error_type(
        read_steps, text.replace(',"frame":[', ', "frame":[')
    )


def write_steps(recorder, actions):
    with recorder:
        for action_id in actions:
            recorder.write(Step(Action(action_id), M0r0().start()))


@pytest.mark.parametrize("removed_size", [0, 8, 30])
@pytest.mark.parametrize("is_compressed", [True, False])
def test_reopen_recording_appends_after_last_complete_line(make_path, removed_size, is_compressed):
    path = make_path()
    write_steps(Recorder(path, "m0r0"), [0, 1, 2])
    content = path.read_bytes() if is_compressed else gzip.decompress(path.read_bytes())
    path.write_bytes(content[: len(content) - removed_size])
    original = list(Recording(path))
    write_steps(Recorder.reopen_recording(Recording(path)), [4, 5])
    resumed = Recording(path)
    assert [step.action.id for step in resumed] == [step.action.id for step in original] + [4, 5]
    assert {step.guid for step in resumed} == {original[0].guid} and not resumed.truncated
    content = gzip.decompress(path.read_bytes()) if is_compressed else path.read_bytes()
    assert content.count(b'"full_reset":true') == 1


def test_reopen_recording_leaves_corrupt_recording_unchanged(tmp_path):
    path = tmp_path / "play.jsonl"
    path.write_text(content := make_line() + "{oops\n")
    with pytest.raises(GameError, match="line 2"):
        Recorder.reopen_recording(Recording(path))
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], content)


def test_mark_unscored_applies_to_later_steps_only(make_path):
    step = Step(Action(0), M0r0().start())
    with Recorder(make_path(), "m0r0") as recorder:
        recorder.write(step)
        recorder.mark_unscored()
        recorder.write(replace(step, action=Action(1)))
    assert [step.unscored for step in Recording(recorder.path)] == [False, True]
