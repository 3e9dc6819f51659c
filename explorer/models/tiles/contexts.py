"""Count-based exploration over the local contexts in which the avatar has pressed a key."""

from dataclasses import astuple

import numpy as np
from numpy.typing import NDArray

from explorer.models.tiles.features import Feature, Quantity, Rows
from explorer.models.tiles.model import TileModel
from explorer.models.tiles.rules import Effect, EffectKind
from explorer.models.tiles.simulator import RuleSet
from explorer.models.tiles.state import MAX_CLASSES, Indices, StateBatch

_MULTIPLIER = np.int64(0x2545F4914F6CDD1D)
_MAX_CHANGING_CLASSES = 6


class ContextCounter:
    """The contexts that have been tested in the game of ``model``."""

    def __init__(self, model: TileModel) -> None:
        self._model = model
        self._values = np.array(astuple(model.config.planning.contexts))
        self._tested = np.zeros(1, np.int64)
        self._signature: object = None
        self._counted = 0
        self._visited: set[int] = set()
        self._visited_signature: object = None
        self._visited_count = 0
        self.compute_cost = 0
        """The cost of computing contexts so far."""

    def compute_values(self, states: StateBatch, keys: Indices) -> NDArray[np.float64]:
        """Return the value of pressing each of ``keys`` in each state, as ``[state, key]``."""
        self._count_new_steps()
        pairs = states.select_states(np.arange(states.state_count).repeat(len(keys)))
        boards, contexts = self._compute_contexts(pairs, np.resize(keys, pairs.state_count))
        is_new = self._tested.take(np.searchsorted(self._tested, contexts), mode="clip") != contexts
        values = np.zeros(pairs.state_count)
        np.maximum.at(values, boards, self._values @ is_new)
        return values.reshape(-1, len(keys))

    def collect_visited_hashes(self) -> set[int]:
        """Return the hashes of the states that this level has shown."""
        model = self._model
        signature = model.level, model.perception.version, model.memory_bits
        if signature != self._visited_signature:
            self._visited_signature, self._visited, self._visited_count = signature, set(), 0
        if states := model.level.states[self._visited_count :]:
            hashes = StateBatch.from_states(states).compute_hashes(model.memory_bits)
            self._visited.update(hashes.tolist())
            self._visited_count += len(states)
        return self._visited

    def _count_new_steps(self) -> None:
        """Add the steps since the last call, or all if the contexts are now defined differently."""
        model = self._model
        rules, tables = model.rule_set.rules, model.rule_set.tables
        moves = [rules.get(Effect(EffectKind.MOVE, family)) for family in tables.order]
        signature = (
            model.perception,
            model.perception.version,
            tables.is_obstacle.tobytes(),
            tables.order,
            moves,
        )
        if signature != self._signature:
            self._signature, self._tested, self._counted = signature, np.zeros(1, np.int64), 0
        first, self._counted = self._counted, len(model.level.steps)
        played = [
            (state, step.key)
            for level in model.perception.levels[-1 if first else 0 :]
            for state, step in zip(
                level.states[max(first - 1, 0) :], level.steps[max(first, 1) :], strict=False
            )
            if step.key is not None
        ]
        if played:
            states, keys = zip(*played, strict=True)
            contexts = self._compute_contexts(StateBatch.from_states(states), np.array(keys))[1]
            self._tested = np.union1d(self._tested, contexts)
            self.compute_cost += 6 * len(played)

    def _compute_contexts(
        self, states: StateBatch, keys: Indices
    ) -> tuple[Indices, NDArray[np.int64]]:
        boards, contexts = _compute_contexts(states, keys, self._model.rule_set)
        self.compute_cost += 700 + 3 * len(boards) // 2
        return boards, contexts


def _compute_contexts(
    states: StateBatch, keys: Indices, rule_set: RuleSet
) -> tuple[Indices, NDArray[np.int64]]:
    """Return each avatar's board, and hashes of its contexts as ``[kind, avatar]``.

    The kinds are the fields of ``ContextValues``, in order.
    """
    tables, snapshot = rule_set.tables, rule_set.make_snapshot(states, keys)
    cells = snapshot.find_objects(tables.avatar_family)
    boards = cells // states.geometry.size
    keys, steps = keys.take(boards), states.geometry.steps
    forward, right = steps.take(keys % 4), steps.take((keys + 1) % 4)
    # Rows of the arrays below: the own cell, ahead, two ahead, behind, right and left.
    offsets = np.array([0 * forward, forward, 2 * forward, -forward, right, -right])
    backgrounds = states.background.take(cells + offsets, mode="wrap").astype(np.int64)
    sprites = states.foreground.take(cells + offsets, mode="wrap").astype(np.int64)
    objects = tables.families.take(sprites).astype(np.int64)
    visible = np.where(sprites != 0, MAX_CLASSES + objects, backgrounds)
    coarse = np.where(sprites != 0, visible, tables.is_obstacle.take(backgrounds))
    own, ahead, beyond, behind = backgrounds[0], visible[1], visible[2], visible[3]
    is_arrow = keys < 4
    around = _mix_hash(visible[[1, 3, 4, 5]]).sum(axis=0)
    nearest = objects[[1, 3, 4, 5]].max(axis=0)
    has_object = sprites[1] != 0
    conditions = np.zeros((2, len(cells)), np.int64)
    for rank, family in enumerate(tables.order):
        selection = np.flatnonzero(objects[1] == family) if rank else slice(None)
        rows = Rows((cells + forward * bool(rank))[selection], keys[selection] % 4)
        signature = np.full(len(rows.cells), family)
        for feature, value in rule_set.list_literals(Effect(EffectKind.MOVE, family)):
            signature = _mix_hash(signature) + (snapshot.read_feature(feature, rows) == value)
        conditions[int(bool(rank)), selection] = _mix_hash(signature)
    changing = {e.subject for e in rule_set.results if e.kind is EffectKind.SET_BACKGROUND}
    situation = np.zeros(len(cells), np.int64)
    for background in sorted(changing)[:_MAX_CHANGING_CLASSES]:
        feature = Feature(Quantity.HAS_BACKGROUND, parameter=background)
        situation += background**2 * (1 - snapshot.read_feature(feature, Rows(cells, keys)))
    is_blocked, is_blocked_beyond = coarse[1] == 1, coarse[2] == 1
    second = np.where(has_object, beyond, coarse[2] != 0)
    contexts = [
        _combine_hashes(situation, ahead * is_arrow, sprites[0]),
        np.where(is_blocked, 0, conditions[0] + has_object),
        np.where(is_blocked_beyond, 0, conditions[1]),
        np.where(is_arrow, ahead, _combine_hashes(own, nearest)),
        np.where(is_arrow, _combine_hashes(ahead, second), around),
        _combine_hashes(keys, sprites[0], coarse[1] == 0),
        np.where(is_arrow, _combine_hashes(objects[3], coarse[1]), 0),
        _combine_hashes(own, ahead, sprites[0]),
        _combine_hashes(
            objects[4] + objects[5], coarse[1], sprites[1], backgrounds[1] * has_object
        ),
        _combine_hashes(ahead, beyond, keys),
        _combine_hashes(ahead, beyond, behind, around),
        _combine_hashes(cells % states.geometry.size, around, keys) + states.geometry.size,
    ]
    kinds = 2 * np.arange(len(contexts))[:, None] + is_arrow
    return boards, _combine_hashes(np.array(contexts), kinds)


def _combine_hashes(*parts: np.ndarray) -> NDArray[np.int64]:
    combined = parts[0]
    for part in parts[1:]:
        combined = _mix_hash(combined) + part
    return combined


def _mix_hash(values: np.ndarray) -> NDArray[np.int64]:
    """A multiplicative hash; overflow is part of it."""
    mixed: NDArray[np.int64] = ((values + 1) ^ (values >> 29)) * _MULTIPLIER
    return mixed
