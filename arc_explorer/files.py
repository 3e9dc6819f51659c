"""Atomic output files: a crash or a full disk leaves the previous content intact."""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from game import GameError


def prepare_directory(output_directory: Path) -> None:
    """Create ``output_directory`` and check that it is writable, before any work depends on it."""
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise GameError(
            f"cannot create output directory {output_directory}: {error.strerror}"
        ) from None
    if not os.access(output_directory, os.W_OK):
        raise GameError(f"output directory {output_directory} is not writable")


def prepare_file(output_path: Path, inputs: Iterable[Path] = ()) -> None:
    """Check that ``output_path`` can be written and is none of the files in ``inputs``.

    Symbolic and hard links to an input count as that input. Creates the parent directory.
    """
    if output_path.is_dir():
        raise GameError(f"cannot write {output_path}: it is a directory")
    if _is_stream(output_path):
        return
    if output_path.exists():
        for input_path in inputs:
            if input_path.exists() and output_path.samefile(input_path):
                raise GameError(f"cannot write {output_path}: it is the input file {input_path}")
        if not os.access(output_path, os.W_OK):
            raise GameError(f"cannot write {output_path}: it is read-only")
    prepare_directory(output_path.parent)
    prepare_directory(output_path.resolve().parent)


@contextmanager
def replace_atomically(output_path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces ``output_path`` on success.

    A symbolic link is followed and the permissions of an existing file are kept. A device or a
    pipe, such as ``/dev/stdout``, is yielded itself. An OSError is raised with ``output_path`` as
    its ``filename``.
    """
    if _is_stream(output_path):
        yield output_path
        return
    target_path = output_path.resolve()
    temporary_path = target_path.with_name(f".{uuid.uuid4().hex}.tmp{output_path.suffix}")
    try:
        yield temporary_path
        if target_path.exists():
            shutil.copymode(target_path, temporary_path)
        temporary_path.replace(target_path)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary_path)):
            raise OSError(error.errno, error.strerror, str(output_path)) from error
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def write_file(output_path: Path, content: str | bytes) -> None:
    """Write ``content`` atomically. Text is encoded as UTF-8."""
    with replace_atomically(output_path) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(output_path: Path, data: Any) -> None:
    """Write ``data`` atomically, as indented JSON."""
    write_file(output_path, json.dumps(data, indent=2) + "\n")


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()
