"""Induces rules from labelled cases by sequential covering, with a beam search per conjunction."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from explorer.models.tiles.config import InductionConfig
from explorer.models.tiles.features import Feature
from explorer.models.tiles.rules import Literal, Rule
from explorer.models.tiles.state import Flags, Indices

Bits: TypeAlias = NDArray[np.uint64]
"""Sets of rows, indexed ``[..., variant, word, set]``. A case is covered if any variant of it is.

The sets are the last axis because numpy is fastest along it, and there are few variants and words.
"""


class _Conjunction(NamedTuple):
    cost: float
    tests: tuple[int, ...]
    """Indices of literals; an index from the literal count on is a negation."""
    covered: Bits
    positive_count: int
    negative_count: int


class _Theory(NamedTuple):
    cost: float
    """The description length of the rules and of their errors."""
    rules: list[Rule]


class RuleInducer:
    """Learns from ``values[feature, variant, case]``; ``costs`` has one entry per feature."""

    def __init__(
        self,
        features: Sequence[Feature],
        costs: Sequence[float],
        values: NDArray[np.uint8],
        config: InductionConfig,
    ) -> None:
        self._config = config
        self.compute_cost = 0
        """The cost of induction so far, in units of about a microsecond."""
        flat = values.reshape(len(values), -1)
        varying = np.flatnonzero(flat.min(axis=1) != flat.max(axis=1))
        counts = np.bincount((flat[varying] + 256 * np.arange(len(varying))[:, None]).ravel())
        positions, constants = np.divmod(np.flatnonzero(counts != 0), 256)
        indices = varying[positions]
        bits = _pack_bits(values[indices] == constants.astype(np.uint8)[:, None, None])
        self._everything = _pack_bits(np.ones(values.shape[1:], bool))
        cheapest: dict[bytes, int] = {}
        literal_costs = np.array(costs)[indices]
        for index in np.argsort(literal_costs, kind="stable").tolist():
            cheapest.setdefault(bits[index].tobytes(), index)
        kept = list(cheapest.values())
        tests = bits[kept, ..., 0].transpose(1, 2, 0).copy()
        self._tests = np.concatenate([tests, tests ^ self._everything], axis=-1)
        row_counts = np.arange(flat.shape[1] + 1, dtype=np.float32)
        self._negative_costs = (
            config.negative_cost * (np.log2(1 + row_counts) + (row_counts > 0))
        ).astype(float)
        """By the number of negatives covered: an estimate of the cost of excluding them."""
        self._coverages = (np.maximum(row_counts, 1e-9) ** config.coverage_exponent).astype(float)
        """By the number of positives covered: the divisor of a conjunction's cost."""
        self._costs = np.append(literal_costs[kept], literal_costs[kept] + config.negation_cost)
        self._features, self._literals = features, (indices[kept], constants[kept])

    def induce_rules(self, is_positive: Flags) -> list[Rule]:
        """Return the shorter of two theories: a list of cases, or a rule with exceptions.

        Cases that no short rule fits are left as errors.
        """
        positives, negatives = _pack_bits(is_positive), _pack_bits(~is_positive)
        cases, cost = self._cover_cases(positives, negatives, self._everything, slice(None))
        theory = _Theory(cost, [self._make_rule(case.tests, ()) for case in cases])
        if len(cases) != 1 or cost > self._config.max_base_cost:
            theory = min(
                theory, self._induce_general_rule(positives, negatives), key=lambda t: t.cost
            )
        return theory.rules

    def _induce_general_rule(self, positives: Bits, negatives: Bits) -> _Theory:
        """Return one rule whose conditions keep nearly all positives, with any exceptions."""
        config, covered, cost = self._config, self._everything, self._config.rule_cost
        tests: list[int] = []
        required = config.min_general_coverage * np.float32(_count_rows(positives))
        labels = np.array([positives, negatives])
        while len(self._costs):
            kept = _count_bits(_merge_variants(self._tests & covered) & labels).astype(np.float32)
            before = _count_rows(_merge_variants(covered) & negatives)
            gains = np.log2((1 + before) / (1 + kept[1])) / self._costs
            gains[kept[0] < required] = 0
            test = int(gains.argmax())
            if gains[test] < config.min_condition_gain:
                break
            tests.append(test)
            covered, cost = covered & self._tests[..., test, None], cost + self._costs[test]
        exceptions, exception_cost = self._cover_rows(covered & negatives, covered & positives)
        for exception in exceptions:
            covered = covered & ~exception.covered.reshape(covered.shape)
        remaining = positives & ~_merge_variants(covered)
        cases, case_cost = self._cover_cases(remaining, negatives, self._everything, slice(None))
        rules = [self._make_rule(tests, exceptions), *(self._make_rule(c.tests, ()) for c in cases)]
        return _Theory(cost + exception_cost + case_cost, rules)

    def _cover_rows(self, positives: Bits, negatives: Bits) -> tuple[list[_Conjunction], float]:
        """Cover each variant on its own, without negations, as exceptions must."""
        positives, negatives = positives.reshape(-1, 1), negatives.reshape(-1, 1)
        everything = (positives | negatives)[None]
        return self._cover_cases(positives, negatives, everything, slice(len(self._costs) // 2))

    def _cover_cases(
        self, positives: Bits, negatives: Bits, everything: Bits, allowed: slice
    ) -> tuple[list[_Conjunction], float]:
        """Return conjunctions of ``allowed`` tests that cover ``positives``, and their cost."""
        config, cost = self._config, 0.0
        tests = self._tests[..., allowed].reshape(*everything.shape[:2], len(self._costs[allowed]))
        found: list[_Conjunction] = []
        while positives.any() and len(found) < config.max_rules:
            best = self._find_conjunction(tests, everything, positives, negatives)
            if best is None:
                break
            found.append(best)
            cost += config.rule_cost + best.cost + config.error_cost * best.negative_count
            positives = positives & ~_merge_variants(best.covered)
        return found, cost + config.error_cost * _count_rows(positives)

    def _make_rule(self, tests: Sequence[int], exceptions: Sequence[_Conjunction]) -> Rule:
        indices, constants = self._literals

        def get_literal(test: int) -> Literal:
            test %= len(indices)
            return Literal(self._features[indices[test]], int(constants[test]))

        parts = [(test,) for test in tests if test >= len(indices)] + [e.tests for e in exceptions]
        conditions = tuple(get_literal(test) for test in tests if test < len(indices))
        return Rule(conditions, tuple(tuple(map(get_literal, part)) for part in parts))

    def _find_conjunction(
        self, tests: Bits, everything: Bits, positives: Bits, negatives: Bits
    ) -> _Conjunction | None:
        config = self._config
        counts = _count_rows(positives), _count_rows(negatives)
        best = _Conjunction(0.0, (), everything, *counts)
        best_score, beam = self._score_finished(best.cost, *counts), [best] if counts[1] else []
        useful = (_merge_variants(tests) & positives).any(axis=0).nonzero()[0]
        tests, labels = tests.take(useful, axis=-1), np.array([positives, negatives])
        for _ in range(config.max_conditions * bool(len(useful))):
            if not beam:
                break
            ranked = self._refine_beam(beam, tests, useful, labels)
            for candidate in ranked:
                counts = candidate.positive_count, candidate.negative_count
                if (score := self._score_finished(candidate.cost, *counts)) < best_score:
                    best, best_score = candidate, score
            beam = [
                candidate
                for candidate in ranked
                if candidate.negative_count
                and self._score_finished(candidate.cost + 1, candidate.positive_count, 0)
                < best_score
            ][: config.beam_width]
        return best if best_score < np.inf else None

    def _score_finished(self, cost: float, positive_count: int, negative_count: int) -> float:
        """Return the cost per positive of a finished conjunction; infinite if it is no use."""
        config = self._config
        cost = config.rule_cost + cost + config.error_cost * negative_count
        if cost > config.max_base_cost + config.max_cost_per_positive * positive_count:
            return np.inf
        return float(cost / positive_count**config.coverage_exponent)

    def _refine_beam(
        self, beam: list[_Conjunction], tests: Bits, ids: Indices, labels: Bits
    ) -> list[_Conjunction]:
        """Return the best conjunctions that add one test to one of ``beam``, best first.

        ``labels`` stacks the positives and the negatives.
        """
        config = self._config
        covered = np.array([parent.covered for parent in beam]) & tests
        self.compute_cost += 120 + covered.size // 150
        positive_counts, negative_counts = _count_bits(_merge_variants(covered) & labels[:, None])
        costs = np.array([[parent.cost] for parent in beam]) + self._costs.take(ids)
        scores = config.rule_cost + costs + self._negative_costs.take(negative_counts)
        scores /= self._coverages.take(positive_counts)
        limits = np.array([[parent.negative_count] for parent in beam], negative_counts.dtype)
        scores = np.where((negative_counts >= limits) | (positive_counts == 0), np.inf, scores)
        count = min(2 * config.beam_width, scores.size - 1)
        chosen = scores.argpartition(count, axis=None)[: count + 1].tolist()
        chosen.append(int(np.where(negative_counts, np.inf, scores).argmin()))
        distinct: dict[bytes, _Conjunction] = {}
        for score, index in sorted([(scores.item(index), index) for index in chosen]):
            parent, test = divmod(index, len(ids))
            rows = covered[parent, :, :, test, None]
            if score < np.inf and (key := rows.tobytes()) not in distinct:
                counts = positive_counts.item(index), negative_counts.item(index)
                path = (*beam[parent].tests, ids.item(test))
                distinct[key] = _Conjunction(costs.item(index), path, rows, *counts)
        return list(distinct.values())


def _pack_bits(flags: Flags) -> Bits:
    """Return the last axis of ``flags`` as ``[word, set]``, with a single set."""
    packed = np.packbits(flags, axis=-1)
    words = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8) * 8), np.uint8)
    words[..., : packed.shape[-1]] = packed
    return words.view(np.uint64)[..., None]


def _merge_variants(bits: Bits) -> Bits:
    return bits[..., 0, :, :] if bits.shape[-3] == 1 else np.bitwise_or.reduce(bits, axis=-3)


def _count_bits(bits: Bits) -> NDArray[np.uint32]:
    """Return the size of each set of ``bits``, which is indexed ``[..., word, set]``."""
    counts: NDArray[np.uint32] = np.add.reduce(np.bitwise_count(bits), axis=-2, dtype=np.uint32)
    return counts


def _count_rows(bits: Bits) -> int:
    """Return the size of the single set ``bits``."""
    return int.from_bytes(bits.tobytes()).bit_count()
