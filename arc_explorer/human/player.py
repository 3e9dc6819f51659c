"""The full-screen application for one game: layout, keys, animation and the agent's turns."""

import asyncio
import errno
import os
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from threading import Event

from prompt_toolkit.application import Application
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import FormattedTextControl, HSplit, Layout, VSplit, Window
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.patch_stdout import patch_stdout

from arc_explorer.controller import GameController, StepReport
from arc_explorer.controller.reports import format_result
from arc_explorer.human.board import Board
from game import (
    CLICK,
    DOWN,
    INTERACT,
    LEFT,
    RESET,
    RIGHT,
    UNDO,
    UP,
    Action,
    Frame,
    InvalidInputError,
)

ACTION_KEYS = {
    UP: ("up", "w"),
    DOWN: ("down", "s"),
    LEFT: ("left", "a"),
    RIGHT: ("right", "d"),
    INTERACT: (" ",),
    UNDO: ("z",),
    RESET: ("r",),
}
CURSOR_KEYS = {"h": (-1, 0), "j": (0, 1), "k": (0, -1), "l": (1, 0)}
FAST_CURSOR_STEP = 8
KEY_HELP = """\
arrows move
space  interact
z      undo
r      reset
mouse  click
hjkl   cursor
HJKL   8 pixels
enter  click it
tab    agent
q q    end game
ctrl-c end all"""
PANEL_WIDTH = 16
STATUS_HEIGHT, MESSAGE_HEIGHT = 2, 2
TICK_SECONDS = 0.03
MAX_ANIMATION_TICKS = 40
MAX_OBSERVING_SECONDS = 0.2
"""Per tick, so that keys still work during a long handover."""


class TerminalPlayer:
    """Drives ``controller`` from keys and mouse until the person leaves or ``stop`` is set."""

    def __init__(self, controller: GameController, stop: Event) -> None:
        self._controller = controller
        self._stop = stop
        self._board = Board(controller.get_frame(), self._click_pixel)
        self._board_width = 0
        self._animation = deque[Frame]()
        self._message = ""
        self._is_agent_playing = self._is_quit_pending = False
        is_true_colour = os.environ.get("COLORTERM") in ("truecolor", "24bit")
        self._application = Application[None](
            self._create_layout(),
            key_bindings=self._create_key_bindings(),
            full_screen=True,
            mouse_support=True,
            color_depth=ColorDepth.TRUE_COLOR if is_true_colour else ColorDepth.DEPTH_8_BIT,
            before_render=lambda _: self._fit_board(),
        )

    def run(self) -> None:
        """Block until the play is left. An exception from the game or the agent propagates."""
        application = self._application
        try:
            with patch_stdout():
                application.run(
                    pre_run=self._start_ticks,
                    handle_sigint=False,
                    set_exception_handler=False,
                )
        except (EOFError, OSError) as error:
            is_terminal_closed = isinstance(error, EOFError) or error.errno == errno.EIO
            if not is_terminal_closed:
                raise
            self._stop.set()

    def _create_layout(self) -> Layout:
        status = Window(
            FormattedTextControl(self._format_status), height=STATUS_HEIGHT, style="bold"
        )
        board = Window(self._board, height=lambda: self._board.line_count)
        panel = Window(FormattedTextControl(self._format_panel))
        message = Window(
            FormattedTextControl(self._format_message), height=MESSAGE_HEIGHT, wrap_lines=True
        )
        # The board's window ends with its last line, so that a click below it plays nothing.
        body = VSplit(
            [HSplit([board, Window()], width=lambda: self._board_width), panel], padding=1
        )
        return Layout(HSplit([status, body, message]))

    def _create_key_bindings(self) -> KeyBindings:
        board = self._board
        handlers: dict[str, Callable[[], None]] = {
            "enter": self._click_cursor,
            "tab": self._toggle_agent,
            "q": self._request_quit,
            "c-c": self._stop.set,
            "pageup": lambda: board.scroll_rows(-len(board.visible_rows)),
            "pagedown": lambda: board.scroll_rows(len(board.visible_rows)),
        }
        for action_id, keys in ACTION_KEYS.items():
            handlers |= dict.fromkeys(keys, partial(self._play_action, Action(action_id)))
        for key, (dx, dy) in CURSOR_KEYS.items():
            handlers[key] = partial(board.move_cursor, dx, dy)
            handlers[key.upper()] = partial(
                board.move_cursor, FAST_CURSOR_STEP * dx, FAST_CURSOR_STEP * dy
            )
        bindings = KeyBindings()
        for key, handler in handlers.items():
            bindings.add(key)(partial(self._handle_key, key, handler))
        return bindings

    def _handle_key(self, key: str, handler: Callable[[], None], _event: object) -> None:
        self._is_quit_pending &= key == "q"
        handler()

    def _fit_board(self) -> None:
        rows, columns = self._application.output.get_size()
        self._board_width = self._board.fit_terminal(
            columns - PANEL_WIDTH, rows - STATUS_HEIGHT - MESSAGE_HEIGHT
        )

    def _format_status(self) -> str:
        game_id = self._controller.get_result().game_id
        return f"{game_id}: {self._controller.describe_status()}".replace(". ", ".\n", 1)

    def _format_panel(self) -> str:
        board = self._board
        lines = ["AGENT PLAYS" if self._is_agent_playing else "YOU PLAY", "", KEY_HELP, ""]
        if board.cursor:
            lines.append("cursor ({},{})".format(*board.cursor))
        if len(board.visible_rows) < len(board.frame):
            lines += [f"rows {board.visible_rows[0]}-{board.visible_rows[-1]}", "wheel scrolls"]
        return "\n".join(lines)

    def _format_message(self) -> str:
        if self._controller.stop_reason:
            return f"{format_result(self._controller.get_result())} Press q."
        return "Press q again to end this game." if self._is_quit_pending else self._message

    def _click_cursor(self) -> None:
        if self._board.cursor:
            self._click_pixel(*self._board.cursor)
        else:
            self._board.move_cursor(0, 0)

    def _click_pixel(self, x: int, y: int) -> None:
        self._is_quit_pending = False
        self._play_action(Action(CLICK, x, y))

    def _toggle_agent(self) -> None:
        self._is_agent_playing = not (self._is_agent_playing or self._controller.stop_reason)

    def _request_quit(self) -> None:
        if self._is_quit_pending or self._controller.stop_reason:
            self._exit_application()
        self._is_quit_pending = True

    def _play_action(self, action: Action) -> None:
        if self._controller.stop_reason or self._application.is_done:
            return
        if self._is_agent_playing:
            self._message = "The agent is playing: press tab to take over."
            return
        try:
            for step in self._controller.send_actions(action, reason="human").steps:
                self._show_step(step, str(step))
        except InvalidInputError as error:
            self._message = str(error)
        except Exception as error:  # the event loop would only log it
            self._exit_application(error)

    def _show_step(self, step: StepReport, message: str) -> None:
        frames = step.observation.frames or (step.frame,)
        stride = -(-len(frames) // MAX_ANIMATION_TICKS)
        self._animation = deque(frames[::-stride][::-1])
        self._board.frame = self._animation.popleft()
        self._message = message

    def _start_ticks(self) -> None:
        self._application.create_background_task(self._run_ticks())

    async def _run_ticks(self) -> None:
        """Advance the animation or the agent, and watch for the end of the play."""
        stop_reason = None
        try:
            while not self._stop.is_set():
                await asyncio.sleep(TICK_SECONDS)
                if self._animation:
                    self._board.frame = self._animation.popleft()
                elif stop_reason != self._controller.stop_reason:
                    stop_reason, self._is_agent_playing = self._controller.stop_reason, False
                elif self._is_agent_playing and not self._application.is_done:
                    self._run_agent_tick()
                else:
                    continue
                self._application.invalidate()
        except Exception as error:  # the event loop would only log it
            self._exit_application(error)
        else:
            self._exit_application()

    def _run_agent_tick(self) -> None:
        """Play one action, once the agent has observed the person's steps."""
        deadline = time.monotonic() + MAX_OBSERVING_SECONDS
        while self._controller.observe_next_step():
            if time.monotonic() >= deadline:
                self._message = "The agent is observing your steps."
                return
        if step := self._controller.step_agent():
            self._show_step(step, f"{step} | {step.action.reason}")

    def _exit_application(self, error: Exception | None = None) -> None:
        if self._application.is_done:
            return
        if error:
            self._application.exit(exception=error)
        else:
            self._application.exit()
