"""Imported PuzzleScript games: frames, rules, interfaces and the lifetime of Node.js."""

import copy
import gc
import json
import logging
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from puzzlescript_games import (
    FLASH_RULES,
    PUSH_RULE,
    SPARK,
    make_endless_source,
    make_source,
    play_actions,
    require_engine,
    write_sources,
)

from arc_explorer import State, open_game
from arc_explorer.cli import main
from game.puzzlescript import node
from game.puzzlescript.definition import DEFINITION_FILE
from game.puzzlescript.engine import Engine

ROOT = Path(__file__).parents[1]
BLACK, BLUE, ORANGE, GREEN, LIGHT_GREY, DARK_GREY, WHITE = 5, 9, 12, 14, 1, 4, 0
SOURCES = {
    "crates": make_source(),
    "endless": make_endless_source("P.G........."),
    "falling": make_source(
        prelude="noaction\nrun_rules_on_level_start",
        rules=f"{PUSH_RULE} again\n[ stationary Crate ] -> [ down Crate ] again",
        levels="PC.C\n##..\n##..\n##..\nG#..",
    ),
    "flashing": make_source(objects=SPARK, layers="Spark", rules=FLASH_RULES, levels="G\nP"),
    "order": make_source(
        rules="[ action Player ] [ Crate ] -> [ Player ] [ Wall ]\n" + PUSH_RULE,
        levels="G....\n.C.C.\n..P..",
    ),
    "trap": make_source(
        rules="late [ Player Goal ] -> restart\nlate down [ Player | Wall ] -> checkpoint",
        levels="G.P..G\n...#..",
    ),
}


@pytest.fixture(scope="module")
def imported_directory(tmp_path_factory):
    require_engine()
    root = tmp_path_factory.mktemp("puzzlescript")
    source_directory = write_sources(root / "source", **SOURCES)
    assert main(["import-puzzlescript", str(source_directory), f"--out={root / 'games'}"]) == 0
    return root / "games"


@pytest.fixture
def node_processes(monkeypatch):
    """Return the list of Node.js processes that the test has started."""
    processes = []

    class RecordedPopen(subprocess.Popen):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            processes.append(self)

    gc.collect()
    monkeypatch.setattr(node.subprocess, "Popen", RecordedPopen)
    return processes


def start_game(name, directory):
    game = open_game(name, directory)
    return game, game.start()


def find_left_column(observation, colour):
    return int(np.nonzero(observation.frame == colour)[1].min())


def test_frame_shows_centred_layered_board_above_full_bar(imported_directory):
    _, observation = start_game("crates", imported_directory)
    cells = np.full((3, 6), DARK_GREY)
    cells[1, 1:5] = LIGHT_GREY, ORANGE, LIGHT_GREY, GREEN
    expected = np.full((64, 64), BLACK)
    expected[24:39, 17:47] = np.kron(cells, np.ones((5, 5)))
    expected[30:33, 23:26] = BLUE
    expected[63] = WHITE
    assert np.array_equal(observation.frame, expected)
    assert (observation.win_levels, observation.available_actions) == (2, (1, 2, 3, 4, 5))


def test_win_shows_solved_level_then_next_level(imported_directory):
    game, _ = start_game("crates", imported_directory)
    _, first_win, after_reset, last_win = play_actions(game, "4402")
    solved, next_level = first_win.frames
    assert GREEN not in solved and GREEN in next_level
    assert after_reset.levels_completed == 1 and np.array_equal(after_reset.frame, next_level)
    assert (last_win.state, last_win.levels_completed) == (State.WIN, 2)


def test_action_limit_empties_bar_and_reset_refills_it(imported_directory):
    game, initial = start_game("crates", imported_directory)
    *observations, after_reset = play_actions(game, "4" + "1" * 254 + "7" + "0")
    assert np.count_nonzero(observations[127].frame[63] == WHITE) == 32
    assert [each.state for each in observations[-2:]] == [State.NOT_FINISHED, State.GAME_OVER]
    assert WHITE not in observations[-1].frame
    assert np.array_equal(after_reset.frame, initial.frame)


def test_again_ticks_are_frames_and_run_before_level_starts(imported_directory):
    game, initial = start_game("falling", imported_directory)
    assert initial.available_actions == (1, 2, 3, 4)
    assert initial.frame[41, 39] == ORANGE
    (observation,) = play_actions(game, "4")
    rows = [int(np.flatnonzero(frame[:63, 34] == ORANGE)[0]) for frame in observation.frames]
    assert rows[:5] == [19, 24, 29, 34, 39]


def test_endless_again_stops_with_twenty_frames(imported_directory):
    game, _ = start_game("flashing", imported_directory)
    assert [len(each.frames) for each in play_actions(game, "33")] == [20, 20]


def test_restart_command_returns_to_start_or_checkpoint(imported_directory):
    game, initial = start_game("trap", imported_directory)
    start_column = find_left_column(initial, BLUE)
    columns = [find_left_column(each, BLUE) for each in play_actions(game, "33" + "444" + "0")]
    assert [(column - start_column) // 5 for column in columns] == [-1, 0, 1, 2, 1, 0]


def test_turn_does_not_depend_on_earlier_turns(imported_directory):
    text = (imported_directory / "order" / DEFINITION_FILE).read_bytes()
    forward, backward = Engine(text), Engine(text)
    board, turns = forward.definition.levels[0].initial_board, {}
    for action_id in np.random.default_rng(0).choice([1, 2, 3, 4] * 4 + [5], 200).tolist():
        turn = turns[board, action_id] = forward.play_turn(0, board, action_id)
        board = turn.boards[-1]
    assert {key: backward.play_turn(0, *key) for key in reversed(turns)} == turns


def test_deep_copy_plays_independently_in_the_same_process(imported_directory, node_processes):
    game, _ = start_game("crates", imported_directory)
    play_actions(game, "4")
    duplicate = copy.deepcopy(game)
    assert play_actions(game, "3")[0].levels_completed == 0
    assert play_actions(duplicate, "4")[0].levels_completed == 1
    assert len(node_processes) == 1


def test_commands_accept_imported_games(imported_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    games = [f"--games-dir={imported_directory}", "--game=crates"]
    flags = [*games, "--agent=justexplore", "--max-actions=200"]
    assert main([*flags, "--json=play.json"]) == 0
    (result,) = json.loads(Path("play.json").read_text())["games"]
    assert len(result["level_actions"]) == 2
    assert main(["replay", result["recording"], games[0]]) == 0
    assert main(["report", result["recording"], games[0], "--out=page.html"]) == 0
    assert main(["bench", *flags, "--seeds=1", "--disguise", "--json=bench.json"]) == 0
    (run,) = json.loads(Path("bench.json").read_text())["runs"]
    assert len(run["level_actions"]) == 2


def test_official_toolkit_loads_imported_game(imported_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arc_agi = pytest.importorskip("arc_agi")
    arcade = arc_agi.Arcade(
        operation_mode=arc_agi.OperationMode.OFFLINE,
        environments_dir=str(imported_directory),
        logger=logging.getLogger("toolkit"),
    )
    _, expected = start_game("crates", imported_directory)
    assert np.array_equal(arcade.make("crates").reset().frame[-1], expected.frame)


def test_node_process_ends_with_last_open_play(imported_directory, node_processes):
    first, second = (start_game("trap", imported_directory)[0] for _ in range(2))
    play_actions(first, "4")
    first.close()
    (process,) = node_processes
    assert process.poll() is None
    del second
    gc.collect()
    assert process.poll() is not None


def test_killed_node_process_is_reported_and_restarted(imported_directory, node_processes, caplog):
    game, _ = start_game("order", imported_directory)
    play_actions(game, "3")
    node_processes[0].kill()
    assert play_actions(game, "3")[0].state is State.GAME_OVER
    assert "Node.js exited" in caplog.text
    assert play_actions(game, "04")[-1].state is State.NOT_FINISHED


def read_process_state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("state", ["S", "R"], ids=["idle", "looping"])
def test_node_process_ends_after_parent_is_killed(imported_directory, state):
    script = f"""
import sys
from arc_explorer import Action, open_game
from game.puzzlescript import node
node.CPU_TIMEOUT_SECONDS = 1000
game = open_game("endless", sys.argv[1])
game.start()
game.step(Action(4))
print(flush=True)
game.step(Action(4)) if {state == "R"} else input()
"""
    command = [sys.executable, "-c", script, imported_directory]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as parent:
        try:
            parent.stdout.readline()
            node_pid = int(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text())
            wait_until(lambda: read_process_state(node_pid) == state)
        finally:
            os.kill(parent.pid, signal.SIGKILL)
    wait_until(lambda: read_process_state(node_pid) == "Z")
