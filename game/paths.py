"""Conversion of path arguments."""

import os
from pathlib import Path
from typing import TypeAlias

from game.types import InvalidInputError, require_type

PathArgument: TypeAlias = str | os.PathLike[str]


def parse_path(value: PathArgument, name: str) -> Path:
    """Return the parameter ``name`` as a Path with ``~`` expanded, or raise InvalidInputError."""
    require_type(value, name, str | os.PathLike, "a string or a path")
    text = os.fspath(value)
    if not text or "\0" in text:
        raise InvalidInputError(f"{name} must be a valid path, not {text!r}")
    # Path.expanduser raises for a name such as "~draft", which is a valid relative path.
    return Path(os.path.expanduser(text))  # noqa: PTH111
