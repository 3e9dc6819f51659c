"""The terminal player: scripted keys and mouse reports, and one run in a pseudo-terminal."""

import io
import json
import os
import select
import subprocess
import sys
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.data_structures import Size
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output.vt100 import Vt100_Output

from arc_explorer import CLICK, Action, Game, GameError, M0r0, Recording, Stop, local_games
from arc_explorer.human import play_in_terminal
from arc_explorer.human.board import Board
from arc_explorer.human.player import STATUS_HEIGHT
from arc_explorer.palette import PALETTE

ARROW_UP, ARROW_RIGHT, PAGE_DOWN, CTRL_C = "\x1b[A", "\x1b[C", "\x1b[6~", "\x03"
LEFT_BUTTON, RIGHT_BUTTON = 0, 2


def encode_mouse_click(column, row, button=LEFT_BUTTON):
    """Return the press and release reports for a 0-based cell, counted from the board's top."""
    return "".join(
        f"\x1b[<{button};{column + 1};{row + STATUS_HEIGHT + 1}{suffix}" for suffix in "Mm"
    )


def play_keys(keys, games=None, size=(40, 100), **options):
    output = Vt100_Output(io.StringIO(), lambda: Size(*size), term="xterm", enable_cpr=False)
    with create_pipe_input() as pipe, create_app_session(pipe, output):
        pipe.send_text(keys)
        return play_in_terminal(games or local_games(), **options)


def read_actions(result):
    return [step.action for step in Recording(result.recording)][1:]


def test_keys_play_and_record_their_actions(tmp_path):
    (result,) = play_keys(f"{ARROW_UP}sad rzqwqq", recordings_dir=tmp_path)
    assert [action.id for action in read_actions(result)] == [1, 2, 3, 4, 5, 0, 1]
    assert (result.actions, result.stopped) == (7, Stop.AGENT_DONE)
    assert ".human." in result.recording.name


@pytest.mark.parametrize(
    ("size", "keys", "expected"),
    [
        ((40, 100), encode_mouse_click(10, 5), [(10, 10)]),
        ((40, 100), encode_mouse_click(63, 31, RIGHT_BUTTON), [(63, 63)]),
        ((40, 100), encode_mouse_click(70, 5) + encode_mouse_click(10, 34), []),
        ((70, 150), encode_mouse_click(21, 5) + encode_mouse_click(127, 63), [(10, 5), (63, 63)]),
        ((24, 80), PAGE_DOWN + encode_mouse_click(5, 19), [(5, 62)]),
        ((40, 100), "\rHlkk\r", [(25, 30)]),
    ],
)
def test_mouse_and_cursor_click_the_pixel_that_is_shown(size, keys, expected, tmp_path):
    (result,) = play_keys(f"{keys}qq", size=size, recordings_dir=tmp_path)
    assert read_actions(result) == [Action(CLICK, x, y) for x, y in expected]


def test_ctrl_c_ends_every_game():
    stop = Event()
    results = play_keys(f"w{CTRL_C}", local_games() * 2, stop=stop)
    assert [(result.actions, result.stopped) for result in results] == [
        (1, Stop.INTERRUPTED),
        (0, Stop.NOT_STARTED),
    ]
    assert stop.is_set()


def test_failing_game_keeps_its_counts_and_the_next_one_starts():
    class FailingGame(M0r0):
        def step(self, action):
            if action.id == 2:
                raise GameError("the connection failed")
            return super().step(action)

    games = [Game(M0r0().info, FailingGame), *local_games()]
    failed, played = play_keys("wswqq", games)
    assert (failed.actions, failed.stopped, failed.error) == (
        1,
        Stop.ERROR,
        "the connection failed",
    )
    assert (played.actions, played.error) == (1, None)


def test_keys_do_nothing_once_the_budget_is_spent():
    (result,) = play_keys("wwwwq", max_actions=2)
    assert (result.actions, result.stopped) == (2, Stop.MAX_ACTIONS)


def test_board_draws_two_pixels_per_cell():
    board = Board(np.array([[8, 9, 9], [5, 9, 9]], dtype=np.uint8), print)
    assert board.fit_terminal(3, 1) == 3
    assert board.create_content(3, 1).get_line(0) == [
        (f"fg:{PALETTE[8]} bg:{PALETTE[5]}", "\u2580"),
        (f"fg:{PALETTE[9]} bg:{PALETTE[9]}", "  "),
    ]


def test_command_needs_a_terminal(cli):
    assert cli("--agent", "human").fails_with("needs a terminal")


def test_command_hands_over_to_the_agent_and_back_in_a_pseudo_terminal(tmp_path):
    pty = pytest.importorskip("pty", reason="needs a POSIX terminal")
    terminal, device = pty.openpty()
    pytest.importorskip("termios").tcsetwinsize(device, (40, 120))

    def type_until(keys, expected):
        os.write(terminal, keys.encode())
        output = b""
        while expected not in output:
            assert select.select([terminal], [], [], 120)[0], output[-500:]
            output += os.read(terminal, 65536)

    command = [
        sys.executable,
        Path(__file__).parents[1] / "main.py",
        "-a",
        "human",
        "--json",
        "r.json",
    ]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    variables = os.environ | {"TERM": "xterm-256color"}
    with subprocess.Popen(command, cwd=tmp_path, env=variables, **streams) as process:
        try:
            type_until("", b"YOU PLAY")
            type_until(ARROW_UP, b"moved")
            type_until("\t", b"AGENT")
            type_until(f"\t{ARROW_RIGHT}qq", b"Recorded in")
            assert process.wait(timeout=120) == 0
        finally:
            process.kill()
            os.close(terminal)
            os.close(device)
    (result,) = json.loads((tmp_path / "r.json").read_text())["games"]
    reasons = [step.action.reason for step in Recording(tmp_path / result["recording"])]
    assert reasons[1] == reasons[-1] == "human" and len(reasons) == result["actions"] + 1


def test_tab_lets_the_agent_play_after_the_person(tmp_path):
    stop = Event()

    class ShortGame(M0r0):
        step_count = 0

        def step(self, action):
            self.step_count += action.reason != ""
            if self.step_count == 4:
                stop.set()
            return super().step(action)

    games = [Game(M0r0().info, ShortGame)]
    (result,) = play_keys("w\tsss", games, recordings_dir=tmp_path, stop=stop)
    assert [action.reason == "human" for action in read_actions(result)] == [
        True,
        False,
        False,
        False,
    ]
