"""Writes a play as gzipped JSON lines, in the official 2026 format."""

import json
import re
import shutil
import time
import uuid
import zlib
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from struct import Struct
from threading import Event, Lock, Thread
from typing import Any, Self

import numpy as np

from game.paths import PathArgument, parse_path
from game.recording import Recording
from game.row_cache import RowCache
from game.steps import Step
from game.types import CLICK, Frame, GameError, InvalidInputError, require_type

_COMPRESSION_LEVEL = 3
"""As fast as zlib's level 1 on real games, at 60% of the size. Level 6 takes 3 times as long."""
_FLUSH_INTERVAL_SECONDS = 0.5
_MAX_PENDING_FRAMES = 128
_DECIMAL_BY_BYTE = [b"%d" % number for number in range(256)]


class RecordingExistsError(GameError, FileExistsError):
    """The path given to a Recorder already exists."""


def make_recording_path(directory: PathArgument, game_id: str, agent: str) -> Path:
    """Return a unique path directly in ``directory``, for any ``game_id`` and ``agent`` name."""
    require_type(agent, "the player's name", str, "a string")
    game_id, agent = (re.sub(r"[^\w-]+", "_", name, flags=re.A)[-60:] for name in (game_id, agent))
    file_name = f"{game_id}.{agent}.{uuid.uuid4()}.recording.jsonl.gz"
    return parse_path(directory, "recordings_dir") / file_name


class Recorder:
    """A context manager that creates the recording ``path``. It never overwrites a file.

    Steps are compressed in batches. Each batch is written within a second, even while the play is
    blocked, so after a killed process or a full disk the file is readable up to its last second.
    A write failure raises GameError from the next ``write`` or from ``close``.
    """

    def __init__(self, path: PathArgument, game_id: str) -> None:
        require_type(game_id, "game_id", str, "a string")
        self.path = parse_path(path, "path")
        try:
            with suppress(FileExistsError):  # a parent that is a file is reported by open
                self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("xb", buffering=0)
        except FileExistsError:
            raise RecordingExistsError(f"cannot create {self.path}: it exists") from None
        except OSError as error:
            raise GameError(f"cannot create {self.path}: {error.strerror}") from None
        self._game_id = game_id
        self._guid = str(uuid.uuid4())
        self._is_first_line = True
        self._is_unscored = False
        self._is_compressed = True
        self._compressor = zlib.compressobj(_COMPRESSION_LEVEL, wbits=31, memLevel=6)
        self._frame_encoder = _FrameEncoder()
        self._pending_steps = deque[tuple[float, Step, str]]()
        self._pending_frame_count = 0
        self._last_flush_time = time.monotonic()
        self._failure: GameError | None = None
        self._lock, self._closed = Lock(), Event()
        Thread(target=self._flush_periodically, daemon=True).start()

    @classmethod
    def reopen_recording(cls, recording: Recording) -> Self:
        """Return a recorder that appends to ``recording``, with the same game id and guid.

        An interrupted gzip stream cannot be extended, so the complete lines are copied to a new
        file, which then replaces the original atomically. On failure the original is unchanged.
        An uncompressed recording stays uncompressed.
        """
        path = recording.path.resolve()
        temporary_path = path.with_name(f".{uuid.uuid4().hex}.tmp")
        recorder = cls(temporary_path, recording.game_id)
        try:
            recorder._is_compressed = recording.is_compressed
            for line, step in recording.read_entries():
                recorder._write_bytes(line.rstrip("\n").encode() + b"\n", zlib.Z_NO_FLUSH)
                if step:
                    recorder._guid = step.guid or recorder._guid
                    recorder._is_unscored |= step.unscored
            recorder._write_bytes(b"", zlib.Z_SYNC_FLUSH)
            shutil.copymode(path, temporary_path)
            temporary_path.replace(path)
        except BaseException as error:
            with suppress(GameError):
                recorder.close()
            temporary_path.unlink(missing_ok=True)
            if isinstance(error, OSError):
                raise GameError(f"cannot write {recording.path}: {error.strerror}") from None
            raise
        recorder.path, recorder._is_first_line = recording.path, False
        return recorder

    @property
    def is_empty(self) -> bool:
        """Whether no step has been written."""
        with self._lock:
            return self._is_first_line and not self._pending_steps

    def mark_unscored(self) -> None:
        """Set ``unscored`` on every later step. Call it before restoring a snapshot of the game."""
        self._is_unscored = True

    def write(self, step: Step) -> None:
        require_type(step, "step", Step, "a Step")
        if step.observation is None:
            raise InvalidInputError("step.observation must not be None")
        if self._closed.is_set():
            raise GameError(f"cannot write {self.path}: the recorder is closed")
        action = step.action
        # Serialised immediately, because the agent may later mutate the objects in its notes.
        try:
            notes = _encode_json({"reason": action.reason, **action.notes}) if action.notes else ""
        except (TypeError, ValueError) as error:
            raise InvalidInputError(f"an action's notes must be JSON data: {error}") from None
        if self._is_unscored:
            step = replace(step, unscored=True)
        self._pending_steps.append((time.time(), step, notes))
        self._pending_frame_count += len(step.observation.frames) if step.observation else 0
        if self._pending_frame_count >= _MAX_PENDING_FRAMES or self._is_flush_due():
            self._flush(zlib.Z_SYNC_FLUSH)
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._closed.set()
        self._flush(zlib.Z_FINISH)
        if self._failure:
            raise self._failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _is_flush_due(self) -> bool:
        return time.monotonic() - self._last_flush_time > _FLUSH_INTERVAL_SECONDS

    def _flush_periodically(self) -> None:
        while not self._closed.wait(_FLUSH_INTERVAL_SECONDS / 2):
            if self._pending_steps and self._is_flush_due():
                self._flush(zlib.Z_SYNC_FLUSH)

    def _flush(self, flush_mode: int) -> None:
        with self._lock:
            if self._file.closed:
                return
            self._pending_frame_count, self._last_flush_time = 0, time.monotonic()
            try:
                batch = [self._pending_steps.popleft() for _ in range(len(self._pending_steps))]
                chunks = [chunk for entry in batch for chunk in self._encode_line(*entry)]
                self._write_bytes(b"".join(chunks), flush_mode)
            except Exception as error:
                self._failure = GameError(f"cannot write {self.path}: {error}")
            # Data written after a failed write would corrupt the gzip stream.
            if self._failure or flush_mode == zlib.Z_FINISH:
                self._file.close()

    def _write_bytes(self, data: bytes, flush_mode: int) -> None:
        if self._is_compressed:
            data = self._compressor.compress(data) + self._compressor.flush(flush_mode)
        while data:
            data = data[self._file.write(data) :]

    def _encode_line(self, timestamp: float, step: Step, reasoning: str) -> list[bytes]:
        """Return the line as chunks, so that the encoded frames are copied only once."""
        action, observation = step.action, step.observation
        assert observation is not None
        fields = _encode_fields(
            game_id=self._game_id,
            state=observation.state,
            levels_completed=observation.levels_completed,
            win_levels=observation.win_levels,
            guid=step.guid or self._guid,
            full_reset=self._is_first_line,
            available_actions=tuple(observation.available_actions),
        )
        self._is_first_line = False
        if step.lost:
            fields += f',"lost":"{step.lost}"'
        if observation.gap:
            fields += ',"gap":true'
        if observation.error:
            fields += f',"game_error":{_encode_json(observation.error)}'
        if step.unscored:
            fields += ',"unscored":true'
        data = f'"x":{action.x},"y":{action.y}' if action.id == CLICK else ""
        reasoning = reasoning or f'{{"reason":{_encode_json(action.reason)}}}'
        iso_time = datetime.fromtimestamp(timestamp, UTC).isoformat()
        prefix = (
            f'{{"timestamp":"{iso_time}","data":{{{fields},'
            f'"action_input":{{"id":"{action.name}","data":{{{data}}},"reasoning":{reasoning}}}'
        )
        chunks = [prefix.encode(), b',"frame":[']
        for index, frame in enumerate(observation.frames):
            chunks += b",[" if index else b"[", self._frame_encoder.encode(frame), b"]"
        return [*chunks, b"]}}\n"]


@lru_cache(maxsize=1024)
def _encode_fields(**fields: Hashable) -> str:
    """Return a JSON object without its braces. Cached, as the fields rarely change."""
    return _encode_json(fields)[1:-1]


def _convert_numpy_value(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not serialisable")


_encode_json = json.JSONEncoder(separators=(",", ":"), default=_convert_numpy_value).encode


class _FrameEncoder:
    """Encodes frames as JSON without the outer brackets, caching rows and the previous frame."""

    def __init__(self) -> None:
        self._previous_key: tuple[bytes, tuple[int, ...]] = (b"", ())
        self._previous_text = b""

    def encode(self, frame: Frame) -> bytes:
        pixels = frame.astype(np.uint8, copy=False).tobytes()
        if (pixels, frame.shape) != self._previous_key:
            rows = _get_row_struct(*frame.shape).unpack(pixels)
            self._previous_key = (pixels, frame.shape)
            self._previous_text = b",".join(map(_ROW_CACHE.__getitem__, rows))
        return self._previous_text


@lru_cache(maxsize=16)
def _get_row_struct(height: int, width: int) -> Struct:
    return Struct(f"{width}s" * height)


def _encode_row(row: bytes) -> bytes:
    return b"[%b]" % b",".join([_DECIMAL_BY_BYTE[colour] for colour in row])


_ROW_CACHE = RowCache(_encode_row)
