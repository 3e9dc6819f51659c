"""Identifies the object types that move independently of the key pressed."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TypeAlias

from frame_processor.bitboards import Vector
from frame_processor.sprites import ColourSignature

_ObjectId: TypeAlias = tuple[int, int]
"""A level index and an object index."""


@dataclass(slots=True)
class _KeyEvidence:
    """The latest steps of one object during which keys and directions corresponded one to one."""

    keys: dict[Vector, int] = field(default_factory=dict)
    last_key: int | None = None
    key_change_count: int = 0
    has_repeated_key: bool = False

    def contradicts_step(self, direction: Vector, key: int) -> bool:
        return any((d == direction) != (k == key) for d, k in self.keys.items())

    def add_step(self, direction: Vector, key: int) -> None:
        self.keys[direction] = key
        self.key_change_count += self.last_key not in (None, key)
        self.has_repeated_key |= self.last_key == key
        self.last_key = key


class AutonomousObjects:
    """Lasts for a game. Rules for ``signatures`` depend on the object's sprite, not on keys.

    A signature is added when one object has moved in one direction under two different keys. It
    is removed when keys and directions correspond one to one over ``min_key_changes`` changes of
    key. One repeated key is required too, which excludes an object that merely oscillates.
    Each removal doubles the changes required, since relearning a mistracked object is expensive.
    """

    def __init__(self, min_key_changes: int) -> None:
        self.signatures: set[ColourSignature] = set()
        self._min_key_changes = min_key_changes
        self._removal_counts: Counter[ColourSignature] = Counter()
        self._evidence: dict[ColourSignature, dict[_ObjectId, _KeyEvidence]] = {}

    def record_step(
        self, signature: ColourSignature, object_id: _ObjectId, direction: Vector, key: int
    ) -> bool:
        """Record a step under ``key``. Return whether ``signature`` was added or removed."""
        objects = self._evidence.setdefault(signature, {})
        evidence = objects.setdefault(object_id, _KeyEvidence())
        if signature in self.signatures:
            if evidence.contradicts_step(direction, key):
                evidence = objects[object_id] = _KeyEvidence()
            evidence.add_step(direction, key)
            required_count = self._min_key_changes * 2 ** self._removal_counts[signature]
            has_changed = evidence.key_change_count >= required_count and evidence.has_repeated_key
            self._removal_counts[signature] += has_changed
        else:
            has_changed = evidence.keys.setdefault(direction, key) != key
        if has_changed:
            self.signatures ^= {signature}
            objects.clear()
        return has_changed
