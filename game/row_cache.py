"""A cache for converting the rows of frames to and from JSON, which repeat within a play."""

from collections.abc import Callable
from typing import TypeVar

_MAX_CACHED_ROWS = 2**15
_Row = TypeVar("_Row")


class RowCache(dict[_Row, bytes]):
    """Memoises ``convert_row``, and is emptied when full. A hit is faster than ``lru_cache``."""

    def __init__(self, convert_row: Callable[[_Row], bytes]) -> None:
        self._convert_row = convert_row

    def __missing__(self, row: _Row) -> bytes:
        if len(self) >= _MAX_CACHED_ROWS:
            self.clear()
        converted = self[row] = self._convert_row(row)
        return converted
