"""Standard streams on which printing cannot raise."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, Self, TextIO, cast


class _GuardedStream:
    """Escapes what ``stream`` cannot encode, and discards output after a write error."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Flush only: the command still prints after an agent or a game has closed the stream."""
        self.flush()

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except UnicodeEncodeError:
            encoding = self._stream.encoding
            self.write(text.encode(encoding, "backslashreplace").decode(encoding))
        except OSError:
            self._discard_output()
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError:
            self._discard_output()

    def _discard_output(self) -> None:
        """Redirect the descriptor, so that the interpreter's final flush succeeds too."""
        null_descriptor = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null_descriptor, self._stream.fileno())
        os.close(null_descriptor)


@contextmanager
def guard_standard_streams() -> Iterator[None]:
    """Make ``print`` survive a closed pipe or terminal, a full disk and a narrow encoding."""
    stdout, stderr = (
        cast(TextIO, _GuardedStream(stream or io.StringIO())) for stream in (sys.stdout, sys.stderr)
    )
    with redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            yield
        finally:
            stdout.flush()
            stderr.flush()
