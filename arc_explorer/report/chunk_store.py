"""Append-only compressed lists, split into chunks so that the page decompresses on demand."""

import base64
import json
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from frame_processor.hashing import state_key
from game.types import Frame

CHUNK_LENGTH = 256


def compress_json(value: object) -> str:
    """Return ``value`` as deflated JSON in Base64, which is inert in HTML whatever it contains."""
    return _encode_base64(zlib.compress(json.dumps(value, separators=(",", ":")).encode()))


def _encode_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


class JsonStore:
    """JSON values, indexed in insertion order."""

    def __init__(self) -> None:
        self._chunks: list[dict[str, Any]] = []
        self._buffer: list[object] = []
        self._length = 0

    def add_value(self, value: object) -> None:
        self._buffer.append(value)
        self._length += 1
        if len(self._buffer) == CHUNK_LENGTH:
            self._flush()

    def __iter__(self) -> Iterator[Any]:
        for chunk in self.export_chunks():
            yield from json.loads(zlib.decompress(base64.b64decode(chunk["data"])))

    def export_chunks(self) -> list[dict[str, Any]]:
        """Return each chunk's ``start`` index and compressed ``data``."""
        self._flush()
        return self._chunks

    def _flush(self) -> None:
        if self._buffer:
            start = self._length - len(self._buffer)
            self._chunks.append({"start": start, "data": compress_json(self._buffer)})
            self._buffer = []


class FrameStore:
    """Distinct frames, indexed in insertion order. Each is XORed with its predecessor in a chunk.

    ``compressed_bytes`` is the size of all completed chunks.
    """

    def __init__(self) -> None:
        self.compressed_bytes = 0
        self._indices: dict[int, int] = {}
        self._chunks: list[tuple[int, tuple[int, ...], bytes]] = []
        self._buffer: list[Frame] = []

    def add_frame(self, frame: Frame) -> int:
        """Store ``frame`` unless an equal one is stored, and return its index."""
        key = state_key(frame)
        if key not in self._indices:
            if self._buffer and (
                len(self._buffer) == CHUNK_LENGTH or frame.shape != self._buffer[0].shape
            ):
                self._flush()
            self._indices[key] = len(self._indices)
            self._buffer.append(frame)
        return self._indices[key]

    def __iter__(self) -> Iterator[Frame]:
        self._flush()
        for _, shape, data in self._chunks:
            frames = np.frombuffer(zlib.decompress(data), np.uint8).reshape(-1, *shape).copy()
            for index in range(1, len(frames)):  # much faster than bitwise_xor.accumulate
                frames[index] ^= frames[index - 1]
            yield from frames

    def export_chunks(self) -> list[dict[str, Any]]:
        """Return each chunk's ``start`` index, frame ``height`` and ``width``, and ``data``."""
        self._flush()
        return [
            {"start": start, "height": height, "width": width, "data": _encode_base64(data)}
            for start, (height, width), data in self._chunks
        ]

    def _flush(self) -> None:
        if self._buffer:
            frames = np.stack(self._buffer)
            frames[1:] ^= frames[:-1].copy()
            data = zlib.compress(frames.tobytes(), 4)
            self._chunks.append((len(self._indices) - len(frames), frames.shape[1:], data))
            self.compressed_bytes += len(data)
            self._buffer = []
