"""Fits a rule set to examples, relearning only the effects that they contradict."""

from collections import Counter
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from explorer.models.tiles.config import InductionConfig
from explorer.models.tiles.explanation import Example, Layer
from explorer.models.tiles.feature_priors import list_features
from explorer.models.tiles.features import ClassTables, Rows, Snapshot
from explorer.models.tiles.induction import RuleInducer
from explorer.models.tiles.rules import Effect, EffectKind, Rule, find_subjects
from explorer.models.tiles.simulator import RuleSet
from explorer.models.tiles.state import MAX_CLASSES, OUTSIDE, Flags, Indices, Plane, get_geometry


class _Batch(NamedTuple):
    """Snapshots with their outcomes. ``planes`` is indexed ``[Layer, flat cell]``."""

    snapshot: Snapshot
    planes: Plane
    is_terminal: Flags


class Trainer:
    """Revises ``rule_set`` in place."""

    def __init__(self, rule_set: RuleSet, config: InductionConfig) -> None:
        self._rule_set, self._config = rule_set, config
        self._random = np.random.default_rng(0)
        self._tolerated_errors: Counter[Effect] = Counter()
        self._unblocked_rules: dict[Effect, list[Rule]] = {}
        self._unblocked_errors: Counter[Effect] = Counter()
        self._is_rigid = False
        self.compute_cost = 0
        """The cost of training so far, in units of about a microsecond."""
        self.cost_limit = inf
        """Once ``compute_cost`` exceeds this, contradicted effects keep their rules."""

    def fit_examples(self, examples: Sequence[Example], tables: ClassTables) -> None:
        """Make the rules reproduce ``examples``, as far as short rules can.

        ``tables`` has what perception knows about classes, and gets the rest.
        """
        rule_set = self._rule_set
        rule_set.results = {}
        previous_obstacles = rule_set.tables.is_obstacle
        rule_set.tables = tables
        first = self._make_batch([(e, e.rounds[0]) for e in examples])
        later = [(e, snapshot) for e in examples for snapshot in e.rounds[1:]]
        repeats = [self._make_batch(later)] if later else []
        self._order_families(first)
        was_entered = self._learn_entries([first, *repeats])
        tables.is_obstacle = previous_obstacles & ~was_entered.any(axis=0)
        effects = self._fit_first_moves(first, was_entered)
        for batch in repeats:
            effects += self._fit_moves(EffectKind.REPEAT, batch, was_entered, batch.is_terminal)
        tables.is_obstacle = tables.is_blocked.any(axis=0) & ~was_entered.any(axis=0)
        tables.is_obstacle[OUTSIDE] = True
        tables.is_blocked |= tables.is_obstacle
        if tables.order:
            tables.is_blocked |= tables.is_blocked[tables.avatar_family] & ~was_entered
        if first.is_terminal.any() and tables.order:
            effects.append(effect := Effect(EffectKind.TERMINATE, tables.avatar_family))
            cells = find_subjects(effect, first.snapshot)
            labels = first.is_terminal[cells // first.snapshot.geometry.size]
            self._fit_effect(effect, first.snapshot, cells, labels)
        if finals := [(e, e.final) for e in examples if not e.is_terminal]:
            effects += self._fit_changes(self._make_batch(finals))
        rule_set.rules = {e: rule_set.rules[e] for e in effects if rule_set.rules.get(e)}

    def _make_batch(self, items: Sequence[tuple[Example, Plane]]) -> _Batch:
        shapes = {snapshot.shape[1:] for _, snapshot in items}
        geometry = get_geometry(*map(max, zip(*shapes, strict=True)))
        planes = geometry.pad_boards([snapshot for _, snapshot in items]).reshape(len(Layer), -1)
        keys, memory, is_terminal = np.array([example[:3] for example, _ in items]).T
        self.compute_cost += 200 + 6 * len(items)
        snapshot = Snapshot(
            geometry,
            self._rule_set.tables,
            keys,
            memory.astype(np.uint8),
            planes[Layer.BACKGROUND],
            planes[Layer.FOREGROUND],
            planes[Layer.PREVIOUS],
            planes[Layer.ARRIVAL],
            planes[Layer.DEPARTURE],
            planes[Layer.INITIAL],
            planes[Layer.MOTION].copy(),
        )
        return _Batch(snapshot, planes, is_terminal.astype(bool))

    def _order_families(self, first: _Batch) -> None:
        """Rank families by the number of steps in which they moved, above all along the key."""
        tables, snapshot = self._rule_set.tables, first.snapshot
        cells = np.flatnonzero(snapshot.motion)
        boards = cells // snapshot.geometry.size
        is_along = snapshot.motion[cells] == snapshot.keys[boards] + 1
        movers = tables.families[snapshot.foreground[cells]]
        scores = Counter[int]()
        for family, _, along in set(
            zip(movers.tolist(), boards.tolist(), is_along.tolist(), strict=True)
        ):
            scores[family] += 1 + 3 * along
        tables.order = sorted(scores, key=lambda family: (-scores[family], family))
        family_ranks = np.full(MAX_CLASSES, MAX_CLASSES - 1, np.uint8)
        family_ranks[tables.order] = range(len(tables.order))
        tables.ranks = family_ranks[tables.families]

    def _learn_entries(self, batches: list[_Batch]) -> Flags:
        """Record which objects were replaced or passed, and return what each family entered."""
        tables = self._rule_set.tables
        was_entered = np.zeros_like(tables.is_blocked)
        for snapshot, _, _ in batches:
            cells = np.flatnonzero(snapshot.motion)
            targets = cells + snapshot.geometry.steps[snapshot.motion[cells] - 1]
            movers = tables.families[snapshot.foreground[cells]]
            was_entered[movers, snapshot.background[targets]] = True
            is_still = snapshot.motion[targets] == 0
            tables.can_replace[movers[is_still], snapshot.foreground[targets[is_still]]] = True
            is_swap = (snapshot.motion[targets] - 1) ^ (snapshot.motion[cells] - 1) == 2
            tables.can_swap[movers[is_swap], snapshot.foreground[targets[is_swap]]] = True
        tables.can_replace[:, 0] = True
        return was_entered

    def _fit_first_moves(self, batch: _Batch, was_entered: Flags) -> list[Effect]:
        """Fit the first round, apart from the boards on which one blocked move cancelled all."""
        rule_set, tables = self._rule_set, self._rule_set.tables
        effects = [Effect(EffectKind.MOVE, family) for family in tables.order]
        is_ignored = batch.is_terminal
        exception_count = sum(
            len(r.exceptions) + 1 for e in effects for r in rule_set.rules.get(e, ())
        )
        if self._is_rigid or exception_count > len(effects) + 1:
            is_board_cancelled = self._find_cancellations(batch, was_entered)
            self._is_rigid = int(is_board_cancelled.sum()) >= self._config.min_cancellation_count
            if self._is_rigid:
                is_ignored = is_ignored | is_board_cancelled
                rule_set.rules |= self._unblocked_rules
            else:
                tables.rigid_families = []
        return self._fit_moves(EffectKind.MOVE, batch, was_entered, is_ignored)

    def _find_cancellations(self, batch: _Batch, was_entered: Flags) -> Flags:
        """Return the boards without moves that only an all-or-nothing cancellation explains.

        The intended moves come from rules that are fitted to the boards with moves alone.
        """
        rule_set, tables, snapshot = self._rule_set, self._rule_set.tables, batch.snapshot
        size, actual = snapshot.geometry.size, batch.planes[Layer.MOTION]
        is_still = ~np.asarray(actual.reshape(-1, size).any(axis=1))
        saved = rule_set.rules, self._tolerated_errors
        rule_set.rules, self._tolerated_errors = self._unblocked_rules, self._unblocked_errors
        self._fit_moves(EffectKind.MOVE, batch, was_entered, is_still)
        tables.is_blocked = ~was_entered
        snapshot.motion[:] = 0
        cells = rule_set.propagate_intentions(EffectKind.MOVE, snapshot)
        is_cancelled = rule_set.resolve_collisions(snapshot, cells)[1]
        families = tables.families[snapshot.foreground[cells]]
        flexible = families[is_cancelled & ~is_still[cells // size]].tolist()
        tables.rigid_families = [family for family in tables.order if family not in flexible]
        is_board_cancelled = (
            rule_set.find_cancelled_boards(snapshot, cells[is_cancelled]) & is_still
        )
        has_free_move = np.bincount(cells[~is_cancelled] // size, minlength=len(is_still)) > 0
        is_board_cancelled &= has_free_move
        tables.is_blocked = np.zeros_like(was_entered)
        rule_set.rules, self._tolerated_errors = saved
        snapshot.motion[:] = actual
        return is_board_cancelled

    def _fit_moves(
        self, kind: EffectKind, batch: _Batch, was_entered: Flags, is_ignored: Flags
    ) -> list[Effect]:
        """Fit the moves of each family. A move that a collision would cancel is unlabelled."""
        rule_set, tables, snapshot = self._rule_set, self._rule_set.tables, batch.snapshot
        actual, geometry = batch.planes[Layer.MOTION], snapshot.geometry
        effects = [Effect(kind, family) for family in tables.order]
        for rank, effect in enumerate(effects):
            rows = Rows.from_cells(find_subjects(effect, snapshot))
            rows = rows.select_rows(~batch.is_terminal[rows.cells // geometry.size])
            targets = (rows.cells + geometry.steps[rows.directions]) % len(actual)
            labels = actual[rows.cells] == rows.directions + 1
            if not labels.any():
                rule_set.rules.pop(effect, None)
                continue
            occupants, backgrounds = snapshot.foreground[targets], snapshot.background[targets]
            is_new_background = ~was_entered[effect.subject, backgrounds]
            is_occupied = ~tables.can_replace[effect.subject, occupants] & (actual[targets] == 0)
            has_moved = actual[rows.cells] != 0
            is_unlabelled = (is_new_background | is_occupied) & ~has_moved
            is_unlabelled |= is_ignored[rows.cells // geometry.size]
            cases = (4 * rows.cells + rows.directions)[~is_unlabelled]
            snapshot.rank = rank
            for _ in range(self._config.max_propagation_rounds):
                self._fit_effect(effect, snapshot, cases, labels[~is_unlabelled])
                has_fired = self._mark_firings(effect, snapshot)[4 * rows.cells + rows.directions]
                is_intended = has_fired & is_unlabelled
                is_new = is_intended & (snapshot.motion[rows.cells] == 0)
                snapshot.motion[rows.cells[is_new]] = rows.directions[is_new] + 1
                if not is_new.any() or not rank:
                    break
            is_stopped = is_intended & is_new_background & (occupants == 0)
            tables.is_blocked[effect.subject, backgrounds[is_stopped]] = True
        snapshot.rank = 0
        return effects

    def _fit_changes(self, batch: _Batch) -> list[Effect]:
        snapshot, effects = batch.snapshot, []
        families = self._rule_set.tables.families
        for kind, old, new in (
            (EffectKind.SET_SPRITE, snapshot.foreground, batch.planes[Layer.NEW_FOREGROUND]),
            (EffectKind.SET_BACKGROUND, snapshot.background, batch.planes[Layer.NEW_BACKGROUND]),
        ):
            changed = np.flatnonzero(old != new)
            subjects = families[old[changed]] if kind is EffectKind.SET_SPRITE else old[changed]
            for subject, _ in Counter(subjects.tolist()).most_common(self._config.max_effects):
                effects += self._fit_change(
                    Effect(kind, subject), snapshot, changed[subjects == subject], old, new
                )
        return effects

    def _fit_change(
        self, effect: Effect, snapshot: Snapshot, changing: Indices, old: Plane, new: Plane
    ) -> list[Effect]:
        """Fit when cells of one class change, and then which result the ``changing`` ones get.

        An object's sprites are fitted one by one instead, since a rule such as "face the key"
        also fires, with no effect, on an object that already has that sprite.
        """
        counts = Counter(new[changing].tolist()).most_common(self._config.max_results)
        results, cells = [result for result, _ in counts], find_subjects(effect, snapshot)
        effects = [effect._replace(result=result) for result in results]
        if effect.kind is EffectKind.SET_SPRITE and effect.subject:
            for part, result in zip(effects, results, strict=True):
                self._rule_set.results[part] = [result]
                cases = cells[(old[cells] != result) | (new[cells] != result)]
                self._fit_effect(part, snapshot, cases, new[cases] == result)
            return effects[::-1]
        self._rule_set.results[effect] = results
        self._fit_effect(effect, snapshot, cells, old[cells] != new[cells])
        for part in effects[:0:-1]:
            self._fit_effect(part, snapshot, changing, new[changing] == part.result)
            changing = changing[new[changing] != part.result]
        return [effect, *effects[1:]]

    def _mark_firings(self, effect: Effect, snapshot: Snapshot) -> Flags:
        """Return whether ``effect`` fires, by case: 4 * cell + direction for a move, else cell."""
        rows = self._rule_set.find_firings(effect, snapshot)
        has_fired = np.zeros(len(snapshot.background) * (4 if effect.is_move else 1), bool)
        has_fired[4 * rows.cells + rows.directions if effect.is_move else rows.cells] = True
        return has_fired

    def _fit_effect(
        self, effect: Effect, snapshot: Snapshot, cases: Indices, labels: Flags
    ) -> None:
        """Induce rules on a sample of ``cases``, adding the misclassified ones in each round."""
        config, rules = self._config, self._rule_set.rules
        is_wrong = self._mark_firings(effect, snapshot)[cases] != labels
        error_count = int(is_wrong.sum())
        self.compute_cost += 100 + len(cases) // 50
        is_tolerated = error_count <= self._tolerated_errors[effect] * config.error_growth
        if is_tolerated or self.compute_cost > self.cost_limit:
            return
        best = (error_count, rules.get(effect, []))
        if self._transfer_rules(effect, snapshot, cases, labels):
            return
        is_sampled = self._sample_cases(labels) | self._sample_cases(~labels)
        for _ in range(config.max_sampling_rounds):
            is_sampled |= self._sample_cases(is_wrong)
            inducer = self._make_inducer(effect, snapshot, cases[is_sampled])
            rules[effect] = inducer.induce_rules(labels[is_sampled])
            self.compute_cost += inducer.compute_cost
            is_wrong = self._mark_firings(effect, snapshot)[cases] != labels
            if is_wrong.sum() <= best[0]:
                best = (int(is_wrong.sum()), rules[effect])
            if not (is_wrong & ~is_sampled).any():
                break
        self._tolerated_errors[effect], rules[effect] = best

    def _transfer_rules(
        self, effect: Effect, snapshot: Snapshot, cases: Indices, labels: Flags
    ) -> bool:
        """Adopt the rules of the same effect on another class, if they fit every case."""
        rules = self._rule_set.rules
        own = rules.get(effect, [])
        avatar = self._rule_set.tables.avatar_family if effect.is_move else None
        donors = [
            candidate
            for other, candidate in rules.items()
            if (other.kind, other.result) == (effect.kind, effect.result)
            and candidate
            and candidate != own
            and avatar not in (other.subject, effect.subject)
            and not self._tolerated_errors[other]
        ]
        for rules[effect] in donors[: self._config.max_transfers]:
            if np.array_equal(self._mark_firings(effect, snapshot)[cases], labels):
                self._tolerated_errors[effect] = 0
                return True
        rules[effect] = own
        return False

    def _sample_cases(self, is_eligible: Flags) -> Flags:
        indices = np.flatnonzero(is_eligible)
        if len(indices) <= self._config.sample_size:
            return is_eligible
        is_sampled = np.zeros_like(is_eligible)
        is_sampled[self._random.choice(indices, self._config.sample_size, replace=False)] = True
        return is_sampled

    def _make_inducer(self, effect: Effect, snapshot: Snapshot, cases: Indices) -> RuleInducer:
        if effect.is_move:
            rows = Rows(cases >> 2, cases & 3)
        else:
            rows = Rows(np.tile(cases, 4), np.arange(4).repeat(len(cases)))
        features, costs = zip(
            *list_features(effect.kind, snapshot, self._config.features), strict=True
        )
        values = np.empty((len(features), len(rows.cells)), np.uint8)
        located: dict[object, Indices] = {}
        for index, feature in enumerate(features):
            position = feature.location, feature.ahead, feature.right
            if position not in located:
                located[position] = snapshot.locate_cells(feature, rows)
            values[index] = snapshot.read_feature(feature, rows, located[position])
        self.compute_cost += 2500 + values.size // 60
        return RuleInducer(
            features, costs, values.reshape(len(features), -1, len(cases)), self._config
        )
