"""Applies learned rules to a batch of states."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from explorer.models.tiles.features import ClassTables, Quantity, Rows, Snapshot
from explorer.models.tiles.rules import Effect, EffectKind, Literal, Rule, apply_rule
from explorer.models.tiles.state import (
    LAST_KEY_BITS,
    MAX_CLASSES,
    PARITY_BIT,
    Flags,
    Indices,
    Plane,
    StateBatch,
    update_memory,
)

_NO_ROWS = Rows(np.zeros(0, np.intp), np.zeros(0, np.intp))


@dataclass
class RuleSet:
    """The dynamics of a game: rules per effect, and the tables that their features use."""

    tables: ClassTables = field(default_factory=ClassTables)
    rules: dict[Effect, list[Rule]] = field(default_factory=dict)
    results: dict[Effect, list[int]] = field(default_factory=dict)
    """What each change in place can lead to. The first is the default; later ones override it."""
    initial_background: Plane = field(default_factory=lambda: np.zeros(1, np.uint8))
    """The padded background at the start of the current level."""
    compute_cost: int = 0
    """The cost of simulation so far, in units of about a microsecond."""

    def compute_memory_bits(self) -> int:
        """Return the bits of a state's memory that some rule reads."""
        quantities = {
            feature.quantity
            for rules in self.rules.values()
            for rule in rules
            for feature in rule.list_features()
        }
        has_last_key, has_parity = Quantity.LAST_KEY in quantities, Quantity.PARITY in quantities
        return LAST_KEY_BITS * has_last_key | PARITY_BIT * has_parity

    def list_literals(self, effect: Effect) -> list[Literal]:
        """Return the distinct literals of the rules for ``effect``."""
        parts = [
            part
            for rule in self.rules.get(effect, ())
            for part in (rule.conditions, *rule.exceptions)
        ]
        return list(dict.fromkeys(literal for part in parts for literal in part))

    def make_snapshot(self, states: StateBatch, keys: Indices) -> Snapshot:
        """Return the snapshot of ``states`` before anything has moved."""
        background, foreground = states.background.ravel(), states.foreground.ravel()
        arrival, departure, motion = np.zeros((3, foreground.size), np.uint8)
        return Snapshot(
            states.geometry,
            self.tables,
            keys,
            states.memory,
            background,
            foreground,
            foreground,
            arrival,
            departure,
            self.initial_background,
            motion,
        )

    def simulate_step(self, states: StateBatch, keys: Indices) -> tuple[StateBatch, Flags]:
        """Return the successor of each state under its key, and whether the episode ends."""
        geometry, shape = states.geometry, states.background.shape
        self.compute_cost += 150 + states.background.size // 300
        snapshot = self.make_snapshot(states, keys)
        is_terminal = np.zeros(len(keys), bool)
        for effect in self.rules:
            if effect.kind is EffectKind.TERMINATE:
                is_terminal[self.find_firings(effect, snapshot).cells // geometry.size] = True
        snapshot = self._move_objects(snapshot)
        background, foreground = snapshot.background.copy(), snapshot.foreground.copy()
        for effect in self.rules:
            if effect in self.results and len(cells := self.find_firings(effect, snapshot).cells):
                plane = foreground if effect.kind is EffectKind.SET_SPRITE else background
                plane[cells], *others = self.results[effect]
                for result in others:
                    plane[
                        self.find_firings(effect._replace(result=result), snapshot, cells).cells
                    ] = result
        after = StateBatch(
            geometry, background.reshape(shape), foreground.reshape(shape), states.memory
        )
        differs = (after.background != states.background) | (after.foreground != states.foreground)
        memory = update_memory(states.memory, keys, np.asarray(differs.any(axis=1)))
        return after._replace(memory=memory), is_terminal

    def find_firings(
        self, effect: Effect, snapshot: Snapshot, cells: Indices | None = None
    ) -> Rows:
        """Return the rows in which any rule for ``effect`` fires."""
        initial_cost = snapshot.compute_cost
        parts = [apply_rule(effect, rule, snapshot, cells) for rule in self.rules.get(effect, ())]
        self.compute_cost += (
            snapshot.compute_cost
            - initial_cost
            + len(parts) * (15 + len(snapshot.foreground) // 5000)
        )
        fired = [rows for rows in reversed(parts) if len(rows.cells)]
        if len(fired) <= 1:
            return fired[0] if fired else _NO_ROWS
        return Rows(*map(np.concatenate, zip(*fired, strict=True)))

    def propagate_intentions(self, kind: EffectKind, snapshot: Snapshot) -> Indices:
        """Add intended moves to ``snapshot.motion`` until no more fire, and return their cells."""
        effects = [Effect(kind, family) for family in self.tables.order]
        pending = [(rank, effect) for rank, effect in enumerate(effects) if self.rules.get(effect)]
        found, motion = [_NO_ROWS.cells], snapshot.motion
        while pending:
            count = len(found)
            for snapshot.rank, effect in pending:
                rows = self.find_firings(effect, snapshot)
                if not len(rows.cells):
                    continue
                cells, directions = rows.select_rows(motion[rows.cells] == 0)
                if len(cells):  # a cell is listed once, with the direction that was kept
                    motion[cells] = motions = directions + 1
                    found.append(cells.compress(motion[cells] == motions))
            if len(found) == count:
                break
            pending = [
                (rank, effect) for rank, effect in pending if rank and self._is_triggered(effect)
            ]
        snapshot.rank = 0
        return np.concatenate(found)

    def _is_triggered(self, effect: Effect) -> bool:
        return any(map(_reads_motion, self.rules[effect]))

    def _move_objects(self, snapshot: Snapshot) -> Snapshot:
        """Play rounds of moves on the boards that still move, and return the final snapshot."""
        geometry, size = snapshot.geometry, snapshot.geometry.size
        start = StateBatch(geometry, snapshot.background, snapshot.foreground, snapshot.memory)
        result = self.make_snapshot(start, snapshot.keys)
        result.foreground = result.foreground.copy()
        repeats = any(e.kind is EffectKind.REPEAT and rules for e, rules in self.rules.items())
        boards, kind = np.arange(len(snapshot.keys)), EffectKind.MOVE
        for _ in range(geometry.height + geometry.width):
            cells = self.propagate_intentions(kind, snapshot)
            targets, is_cancelled = self.resolve_collisions(snapshot, cells)
            if kind is EffectKind.MOVE and self.tables.rigid_families:
                is_cancelled |= self.find_cancelled_boards(snapshot, cells[is_cancelled]).take(
                    cells // size
                )
            kept = (~is_cancelled).nonzero()[0]
            cells, targets = cells[kept], targets[kept]
            motions, sprites = snapshot.motion[cells], snapshot.foreground[cells]
            if kind is EffectKind.REPEAT:
                shifts = (boards - np.arange(len(boards)))[cells // size] * size
                cells, targets = cells + shifts, targets + shifts
            result.foreground[cells] = result.arrival[cells] = 0
            result.foreground[targets[::-1]] = sprites[::-1]
            result.arrival[targets] = result.departure[cells] = motions
            if not repeats or not len(cells):
                break
            boards, positions = np.unique(targets // size, return_inverse=True)
            snapshot, kind = _copy_boards(result, boards), EffectKind.REPEAT
            snapshot.arrival[:] = 0
            snapshot.arrival[positions * size + targets % size] = motions
            self.compute_cost += 150 + snapshot.background.size // 300
        return result

    def find_cancelled_boards(self, snapshot: Snapshot, cancelled: Indices) -> Flags:
        """Return, per board, whether one of the ``cancelled`` moves is of a rigid family."""
        families = self.tables.families.take(snapshot.foreground.take(cancelled))
        is_board_cancelled = np.zeros(len(snapshot.keys), bool)
        is_rigid = np.zeros(MAX_CLASSES, bool)
        is_rigid[self.tables.rigid_families] = True
        is_board_cancelled[cancelled[is_rigid.take(families)] // snapshot.geometry.size] = True
        return is_board_cancelled

    def resolve_collisions(self, snapshot: Snapshot, cells: Indices) -> tuple[Indices, Flags]:
        """Return the target of each move from ``cells``, and whether it cannot end there."""
        tables, motion = self.tables, snapshot.motion
        motions, sprites = motion[cells], snapshot.foreground[cells]
        targets = cells + snapshot.geometry.motion_steps.take(motions)
        table_rows = tables.families.astype(np.intp) * MAX_CLASSES  # by sprite id
        starts = table_rows.take(sprites)
        occupants = snapshot.foreground.take(targets, mode="wrap")
        pairs = starts + occupants
        is_cancelled = tables.is_blocked.take(
            starts + snapshot.background.take(targets, mode="wrap")
        )
        needs_vacancy = (occupants != 0) & ~tables.can_replace.take(pairs)
        is_head_on = (motion.take(targets, mode="wrap") - 1) ^ (motions - 1) == 2
        is_cancelled |= is_head_on & needs_vacancy & ~tables.can_swap.take(pairs)
        claims = np.empty(len(motion) + 2 * snapshot.geometry.stride, np.int32)
        free = (~is_cancelled).nonzero()[0][::-1]
        claimed, claimants = targets[free], cells[free]
        claims[claimed] = claimants
        winners = claims[claimed]  # of several moves into one cell, the earliest
        if (has_lost := winners != claimants).any():
            losers, others = free[has_lost], snapshot.foreground.take(winners[has_lost])
            can_merge = tables.can_replace.take(starts[losers] + others)
            can_merge |= tables.can_replace.take(table_rows.take(others) + sprites[losers])
            is_cancelled[losers] = ~can_merge
        while True:
            motion[cells.compress(is_cancelled)] = 0
            is_stuck = needs_vacancy & ~is_cancelled & (motion.take(targets, mode="wrap") == 0)
            if not is_stuck.any():
                return targets, is_cancelled
            is_cancelled |= is_stuck


@lru_cache(maxsize=4096)
def _reads_motion(rule: Rule) -> bool:
    return any(f.quantity in (Quantity.MOTION, Quantity.INCOMING) for f in rule.list_features())


def _copy_boards(snapshot: Snapshot, boards: Indices) -> Snapshot:
    """Return a copy of ``boards`` of ``snapshot``, with no intended moves."""

    def copy_plane(plane: Plane) -> Plane:
        return plane.reshape(len(snapshot.keys), -1).take(boards, axis=0).ravel()

    background = copy_plane(snapshot.background)
    return Snapshot(
        snapshot.geometry,
        snapshot.tables,
        snapshot.keys[boards],
        snapshot.memory[boards],
        background,
        copy_plane(snapshot.foreground),
        copy_plane(snapshot.previous),
        copy_plane(snapshot.arrival),
        copy_plane(snapshot.departure),
        snapshot.initial,
        np.zeros(len(background), np.uint8),
    )
