"""Draws a frame in terminal cells, and maps mouse events back to pixels."""

from collections.abc import Callable
from itertools import groupby

from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.layout import UIContent, UIControl
from prompt_toolkit.mouse_events import MouseButton, MouseEvent, MouseEventType

from arc_explorer.palette import PALETTE, RGB
from game import Frame

UPPER_HALF_BLOCK = "\u2580"
SCROLL_ROWS = 4
"""Pixel rows per step of the mouse wheel."""
_CURSOR_COLOURS = ["#ff0000" if sum(rgb) > 380 else "#00ffff" for rgb in RGB.tolist()]
"""For each colour, one outside the palette that contrasts with it."""


class Board(UIControl):
    """Shows ``frame`` with a pixel as two whole cells if that fits, and otherwise as half a cell.

    If the terminal is too short even for that, the view scrolls. ``cursor`` is the (x, y) of the
    keyboard's click cursor, or None while it is hidden.
    """

    def __init__(self, frame: Frame, on_click: Callable[[int, int], None]) -> None:
        self.frame = frame
        self.cursor: tuple[int, int] | None = None
        self.visible_rows = range(frame.shape[0])
        self._on_click = on_click
        self._is_large = False

    @property
    def line_count(self) -> int:
        return len(self.visible_rows[:: 1 if self._is_large else 2])

    def fit_terminal(self, width: int, height: int) -> int:
        """Choose the scale for an area of ``width`` by ``height`` cells. Return the width used."""
        row_count, column_count = self.frame.shape
        self._is_large = width >= 2 * column_count and height >= row_count
        visible_count = min(row_count, 2 * max(height, 1))
        top = min(self.visible_rows.start, row_count - visible_count)
        self.visible_rows = range(top, top + visible_count)
        return int(column_count * (1 + self._is_large))

    def scroll_rows(self, offset: int) -> None:
        count = len(self.visible_rows)
        top = max(0, min(self.visible_rows.start + offset, self.frame.shape[0] - count))
        self.visible_rows = range(top, top + count)

    def move_cursor(self, dx: int, dy: int) -> None:
        """Move the cursor, which first appears at the centre, and scroll it into view."""
        height, width = self.frame.shape
        x, y = self.cursor or (width // 2, height // 2)
        x, y = max(0, min(x + dx, width - 1)), max(0, min(y + dy, height - 1))
        self.cursor = (x, y)
        self.scroll_rows(min(0, y - self.visible_rows[0]) + max(0, y - self.visible_rows[-1]))

    def create_content(self, width: int, height: int) -> UIContent:
        colours = [[PALETTE[colour] for colour in row] for row in self.frame.tolist()]
        if self.cursor:
            x, y = self.cursor
            colours[y][x] = _CURSOR_COLOURS[self.frame[y, x]]
        rows = colours[self.visible_rows.start : self.visible_rows.stop]
        if self._is_large:
            lines = [_draw_line(row, row, 2) for row in rows]
        else:
            lower_rows = [*rows[1::2], rows[-1]]
            lines = [_draw_line(*pair, 1) for pair in zip(rows[::2], lower_rows, strict=False)]
        return UIContent(lines.__getitem__, len(lines), show_cursor=False)

    def mouse_handler(self, mouse_event: MouseEvent) -> None:
        """Click the pixel under the mouse: of two in a cell, the right button takes the lower."""
        if mouse_event.event_type is MouseEventType.SCROLL_UP:
            self.scroll_rows(-SCROLL_ROWS)
        elif mouse_event.event_type is MouseEventType.SCROLL_DOWN:
            self.scroll_rows(SCROLL_ROWS)
        elif mouse_event.event_type is MouseEventType.MOUSE_DOWN:
            x, y = mouse_event.position.x, mouse_event.position.y
            if self._is_large:
                x //= 2
            else:
                y = 2 * y + (mouse_event.button is MouseButton.RIGHT)
            if y < len(self.visible_rows) and x < self.frame.shape[1]:
                self._on_click(x, self.visible_rows[y])


def _draw_line(upper: list[str], lower: list[str], cells_per_pixel: int) -> StyleAndTextTuples:
    return [
        (
            f"fg:{top} bg:{bottom}",
            (" " if top == bottom else UPPER_HALF_BLOCK) * (cells_per_pixel * len(list(run))),
        )
        for (top, bottom), run in groupby(zip(upper, lower, strict=True))
    ]
