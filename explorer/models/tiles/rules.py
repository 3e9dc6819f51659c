"""Rewrite rules: an effect on a class of cells, and the conditions under which it fires."""

from enum import IntEnum, auto
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from explorer.models.tiles.features import (
    OPPOSITE,
    SAME,
    Feature,
    Location,
    Quantity,
    Rows,
    Snapshot,
)
from explorer.models.tiles.state import OUTSIDE, Flags, Indices

_OBJECT_QUANTITIES = (Quantity.SPRITE, Quantity.FAMILY, Quantity.PREVIOUS)
_MOTION_QUANTITIES = (Quantity.MOTION, Quantity.INCOMING, Quantity.ARRIVAL, Quantity.DEPARTURE)
_DIRECTIONS = [(np.arange(5) + turn - 1) & 3 for turn in range(4)]
"""The direction by number of clockwise turns and by motion."""


class EffectKind(IntEnum):
    """What a rule does, in the order in which a step applies the kinds."""

    TERMINATE = auto()  # the episode ends or the level restarts
    MOVE = auto()  # an object intends to move one cell in the rule's direction
    REPEAT = auto()  # the same, in each further round until nothing moves
    SET_SPRITE = auto()
    SET_BACKGROUND = auto()


class Effect(NamedTuple):
    """An effect on the cells of one class."""

    kind: EffectKind
    subject: int
    """A background id for SET_BACKGROUND, and otherwise a family; family 0 is an empty cell."""
    result: int | None = None
    """For a change in place, None says that the cell changes, and a sprite id or background id
    says into what. Those rules are tested only on the cells that change."""

    @property
    def is_move(self) -> bool:
        return self.kind in (EffectKind.MOVE, EffectKind.REPEAT)


class Literal(NamedTuple):
    """The test ``feature == value``."""

    feature: Feature
    value: int


class Rule(NamedTuple):
    """Fires in each direction in which all ``conditions`` and none of the ``exceptions`` hold."""

    conditions: tuple[Literal, ...] = ()
    exceptions: tuple[tuple[Literal, ...], ...] = ()
    """Each is a conjunction."""

    def list_features(self) -> list[Feature]:
        """Return the features that the rule reads."""
        return [literal.feature for part in (self.conditions, *self.exceptions) for literal in part]


def find_subjects(effect: Effect, snapshot: Snapshot) -> Indices:
    """Return the cells of ``snapshot`` that ``effect`` could apply to."""
    if effect.kind is EffectKind.SET_BACKGROUND or not effect.subject:
        return _test_subject(effect, snapshot, slice(None)).nonzero()[0]
    return snapshot.find_objects(effect.subject)


def apply_rule(
    effect: Effect, rule: Rule, snapshot: Snapshot, cells: Indices | None = None
) -> Rows:
    """Return the rows in which ``rule`` fires, among ``cells`` or else all of ``snapshot``."""
    if cells is None:
        rows, conditions = _find_candidates(effect, rule, snapshot)
    else:
        rows, conditions = Rows.from_cells(cells), rule.conditions
    rows = _filter_rows(rows, conditions, snapshot)
    for exception in rule.exceptions:
        if not len(rows.cells):
            return rows
        differences = [
            snapshot.read_feature(feature, rows) != value for feature, value in exception
        ]
        rows = rows.select_rows(
            reduce(or_, differences) if exception else np.zeros(len(rows.cells), bool)
        )
    return rows


def _test_subject(effect: Effect, snapshot: Snapshot, cells: Indices | slice) -> Flags:
    if effect.kind is EffectKind.SET_BACKGROUND:
        return np.asarray(snapshot.background[cells] == effect.subject)
    sprites = snapshot.foreground[cells]
    if effect.subject:
        return np.asarray(snapshot.tables.families.take(sprites) == effect.subject)
    return np.asarray((sprites == 0) & (snapshot.background[cells] != OUTSIDE))


def _find_candidates(
    effect: Effect, rule: Rule, snapshot: Snapshot
) -> tuple[Rows, tuple[Literal, ...]]:
    """Return a superset of the rows in which ``rule`` fires, and the conditions left to test.

    Rules with the same subject, source and leading test of the key share the result.
    """
    source, key_tests, conditions = _plan_rule(effect, rule.conditions)
    if source and source.feature.quantity in (Quantity.MOTION, Quantity.INCOMING):
        return _generate_rows(effect, source, snapshot), rule.conditions
    signature = effect.kind is EffectKind.SET_BACKGROUND, effect.subject, source, key_tests
    if cached := snapshot.row_cache.get(signature):
        snapshot.compute_cost += cached[1]
        return cached[0], conditions
    rows, initial_cost = _generate_rows(effect, source, snapshot), snapshot.compute_cost
    rows = _filter_rows(rows, key_tests, snapshot)
    snapshot.row_cache[signature] = rows, snapshot.compute_cost - initial_cost
    return rows, conditions


def _filter_rows(rows: Rows, conditions: tuple[Literal, ...], snapshot: Snapshot) -> Rows:
    for feature, value in conditions:
        if not len(rows.cells):
            break
        rows = rows.select_rows(snapshot.read_feature(feature, rows) == value)
    return rows


@lru_cache(maxsize=4096)
def _plan_rule(
    effect: Effect, conditions: tuple[Literal, ...]
) -> tuple[Literal | None, tuple[Literal, ...], tuple[Literal, ...]]:
    """Return the first condition that few rows meet, a leading key test, and the other tests."""
    is_on_object = effect.subject and effect.kind is not EffectKind.SET_BACKGROUND

    def is_sparse(literal: Literal) -> bool:
        (quantity, _, _, location, _), value = literal
        if quantity is Quantity.KEY:
            return bool(is_on_object and value in (SAME, OPPOSITE))
        if not value or location is not Location.OFFSET:
            return False
        return quantity in _MOTION_QUANTITIES or (
            quantity in _OBJECT_QUANTITIES and not is_on_object
        )

    count = int(bool(conditions) and conditions[0].feature.quantity is Quantity.KEY)
    return next(filter(is_sparse, conditions), None), conditions[:count], conditions[count:]


def _generate_rows(effect: Effect, source: Literal | None, snapshot: Snapshot) -> Rows:
    """Return a superset of the subjects' rows in which ``source`` holds."""
    if source is None:
        return Rows.from_cells(find_subjects(effect, snapshot))
    feature, value = source
    quantity, turn = feature.quantity, 2 * (value == OPPOSITE)
    if quantity is Quantity.KEY:
        cells = snapshot.find_objects(effect.subject)
        return Rows(cells, ((snapshot.keys + turn) & 3)[cells // snapshot.geometry.size])
    cells = snapshot.find_nonzero_cells(quantity)
    if not len(cells):
        return Rows(cells, cells)
    if quantity in _MOTION_QUANTITIES and value in (SAME, OPPOSITE):
        rows = Rows(cells, _DIRECTIONS[turn].take(snapshot.get_plane(quantity)[cells]))
    else:
        rows = Rows.from_cells(cells)
    if feature.ahead or feature.right:
        cells = rows.cells - snapshot.compute_offsets(feature)[rows.directions]
        rows = Rows(cells % len(snapshot.background), rows.directions)
    return rows.select_rows(_test_subject(effect, snapshot, rows.cells))
