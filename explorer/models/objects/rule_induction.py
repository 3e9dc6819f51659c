"""Induces decision lists by sequential covering.

An example is a set of facts with *every* effect that is consistent with the observation. An object
that did not move beside a wall may have had no intended motion, or may have been blocked; later
examples disambiguate. A set of examples is an integer with one bit per example.
"""

from collections.abc import Mapping
from functools import lru_cache
from itertools import compress
from math import log2
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from explorer.models.objects.config import RuleConfig
from explorer.models.objects.facts import NO_EFFECT, Effect, EffectKind, Fact, Facts, Predicate

ExampleSet: TypeAlias = int

_REQUIRED_PREDICATES = {
    EffectKind.COPY_REGION: Predicate.CLICKED_TARGET,
    EffectKind.STEP: Predicate.KEY,
    EffectKind.PAINT_TILE: Predicate.TILE_OFFSET,
}
"""A rule for one of these effects includes the predicate whenever its seed example has it."""
_SELECTED_PREDICATES = {Predicate.LEVEL, *_REQUIRED_PREDICATES.values()}

_Literal: TypeAlias = tuple[Fact, ExampleSet, float]
"""A fact, the examples that contain it, and its weight."""


class Rule(NamedTuple):
    """Predicts ``effect`` for any superset of ``condition``."""

    condition: Facts
    effect: Effect


class ScoredRule(NamedTuple):
    rule: Rule
    covered: ExampleSet
    score: float


class _Literals(NamedTuple):
    """The facts of one example."""

    fact_count: int
    candidates: list[tuple[ExampleSet, float, int, _Literal]]
    """(examples, weight, index in tie-breaking order, literal), by falling weight.

    A literal is left out if an earlier one has the same examples and at least its weight.
    """
    by_predicate: dict[Predicate, list[_Literal]]
    """The literals of ``_SELECTED_PREDICATES``."""

    def add_literals(self, literals: list[_Literal]) -> "_Literals":
        """Return a copy with ``literals`` at the end of the tie-breaking order."""
        candidates, by_predicate = self.candidates[:], dict(self.by_predicate)
        weights: dict[ExampleSet, float] = {}
        for index, literal in enumerate(literals, self.fact_count):
            fact, examples, weight = literal
            if fact[0] in _SELECTED_PREDICATES:
                by_predicate[fact[0]] = [*by_predicate.get(fact[0], ()), literal]
            if weight > weights.get(examples, 0.0):
                weights[examples] = weight
                candidates.append((examples, weight, index, literal))
        candidates.sort(key=itemgetter(1), reverse=True)
        return _Literals(self.fact_count + len(literals), candidates, by_predicate)


class ExampleIndex:
    """Fact sets, with an inverted index from each fact to its examples."""

    def __init__(self, config: RuleConfig) -> None:
        self.fact_sets: list[Facts] = []
        self.weights = _get_weights(config)
        self.max_weight = max(self.weights.values())
        self._examples_by_fact: dict[Fact, ExampleSet] = {}
        self._literals: dict[ExampleSet, _Literals] = {}

    def add_example(self, facts: Facts) -> ExampleSet:
        """Store ``facts`` and return the new example's bit."""
        bit = 1 << len(self.fact_sets)
        self.fact_sets.append(facts)
        self._literals.clear()
        index = self._examples_by_fact
        for fact in facts:
            index[fact] = index.get(fact, 0) | bit
        return bit

    def truncate_examples(self, count: int) -> None:
        """Keep only the first ``count`` examples."""
        if count < len(self.fact_sets):
            kept = (1 << count) - 1
            self._examples_by_fact = {
                fact: examples
                for fact, old in self._examples_by_fact.items()
                if (examples := old & kept)
            }
            del self.fact_sets[count:]
            self._literals.clear()

    def get_literals(self, example: ExampleSet) -> _Literals:
        """Return the literals that hold in the single ``example``."""
        if example not in self._literals:
            index, weights = self._examples_by_fact, self.weights
            facts = _sort_facts(self.fact_sets[example.bit_length() - 1])
            self._literals[example] = _Literals(0, [], {}).add_literals(
                [(fact, index[fact], weights[fact[0]]) for fact in facts]
            )
        return self._literals[example]


class RuleInducer:
    """Induces rules for one training set.

    ``examples_by_effect`` maps each effect, preferred ones first, to the examples consistent with
    it. ``extra_facts`` indexes further facts about the same ``examples``; they lose ties.
    """

    def __init__(
        self,
        config: RuleConfig,
        examples: ExampleIndex,
        examples_by_effect: Mapping[Effect, ExampleSet],
        extra_facts: Mapping[Fact, ExampleSet],
    ) -> None:
        self._config, self._weights = config, examples.weights
        self._examples, self._extra_facts = examples, extra_facts
        self._examples_by_effect = examples_by_effect
        self._max_discount = max(1.0, config.length_discount * examples.max_weight) ** (
            config.max_condition_length + len(_SELECTED_PREDICATES)
        )
        """An upper bound on the factor by which the literals of a condition scale its score."""
        self._literals: dict[ExampleSet, _Literals] = {}
        self._effects: dict[ExampleSet, list[tuple[Effect, ExampleSet]]] = {}
        self._conditions: dict[object, list[_Literal]] = {}

    def induce_rules(
        self, remaining: ExampleSet, default: Effect, allow_exceptions: bool = True
    ) -> list[Rule]:
        """Return a decision list for the ``remaining`` examples that falls back to ``default``.

        With ``allow_exceptions``, a general rule may follow specific rules for its exceptions.
        """
        rules: list[Rule] = []
        uncovered = remaining & ~self._examples_by_effect.get(default, 0)
        while uncovered and len(rules) < self._config.max_rules:
            candidates: list[ScoredRule] = []
            seeds = uncovered
            while seeds and len(candidates) < self._config.seed_count:
                seed = 1 << seeds.bit_length() - 1
                candidates.append(self.find_best_rule(seed, uncovered, remaining, allow_exceptions))
                seeds &= ~self._examples_by_effect[candidates[-1].rule.effect]
            rule, covered, _ = max(candidates, key=lambda candidate: candidate.score)
            if allow_exceptions and covered & ~self._examples_by_effect[rule.effect]:
                exceptions = self.induce_rules(covered, rule.effect, allow_exceptions=False)
                rules += [
                    Rule(rule.condition | condition, effect)
                    for condition, effect in exceptions
                    if condition
                ]
            rules.append(rule)
            remaining &= ~covered
            uncovered &= ~covered
        return rules if default is NO_EFFECT else [*rules, Rule(frozenset(), default)]

    def compute_description_length(self, rules: list[Rule]) -> float:
        """Return the length of ``rules``, in which implausible predicates count for more."""
        return sum(
            self._config.rule_description_length
            + sum(1 / self._weights[fact[0]] for fact in rule.condition)
            for rule in rules
        )

    def find_best_rule(
        self, seed: ExampleSet, uncovered: ExampleSet, remaining: ExampleSet, allow_exceptions: bool
    ) -> ScoredRule:
        """Return the best rule for the example ``seed``.

        Its score rises with the ``uncovered`` examples that it explains, and falls with the
        ``remaining`` examples that it contradicts.
        """
        config, best_score, best = self._config, -1.0, None
        for effect, consistent in self._get_effects(seed):
            positives, negatives = consistent & uncovered, remaining & ~consistent
            max_bonus = config.consistency_bonus * (remaining & consistent).bit_count()
            max_score = max(positives.bit_count(), config.min_score) + max_bonus
            if max_score * self._max_discount <= best_score:
                continue
            for condition in self._propose_conditions(
                effect, seed, positives, negatives, remaining, allow_exceptions
            ):
                covered, discount = remaining, 1.0
                for _, examples, weight in condition:
                    covered &= examples
                    discount *= config.length_discount * weight
                hit_count = (covered & positives).bit_count()
                error_count = (covered & negatives).bit_count()
                score = max(
                    hit_count - config.exception_penalty * error_count,
                    config.min_score / (1 + error_count),
                )
                if not error_count:
                    score += config.consistency_bonus * covered.bit_count()
                if best is None or score * discount > best_score:
                    best_score, best = score * discount, (condition, effect, covered)
        assert best is not None
        condition, effect, covered = best
        rule = Rule(frozenset([fact for fact, _, _ in condition]), effect)
        return ScoredRule(rule, covered, best_score)

    def _get_effects(self, seed: ExampleSet) -> list[tuple[Effect, ExampleSet]]:
        """Return the most promising effects that are consistent with the example ``seed``."""
        if seed not in self._effects:
            by_effect, max_count = self._examples_by_effect, self._config.max_effects_per_seed
            effects = list(compress(by_effect.items(), map(seed.__and__, by_effect.values())))
            if len(effects) > max_count:
                effects = _rank_effects(effects, self._get_literals(seed))[:max_count]
            self._effects[seed] = effects
        return self._effects[seed]

    def _get_literals(self, seed: ExampleSet) -> _Literals:
        """Return the literals of the example ``seed``, with the extra facts."""
        if seed not in self._literals:
            extra = [
                (fact, examples, self._weights[fact[0]])
                for fact, examples in self._extra_facts.items()
                if examples & seed
            ]
            self._literals[seed] = self._examples.get_literals(seed).add_literals(extra)
        return self._literals[seed]

    def _propose_conditions(
        self,
        effect: Effect,
        seed: ExampleSet,
        positives: ExampleSet,
        negatives: ExampleSet,
        remaining: ExampleSet,
        allow_exceptions: bool,
    ) -> list[list[_Literal]]:
        """Return the greedy condition, then its level-specific and more general alternatives."""
        weak_weight, literals = self._config.weak_weight, self._get_literals(seed)
        predicate = _REQUIRED_PREDICATES.get(effect.kind)
        required = literals.by_predicate.get(predicate, []) if predicate else []

        def find_condition(start: list[_Literal], min_weight: float = 0.0) -> list[_Literal]:
            key = (seed, positives, negatives, min_weight, *start)
            if (condition := self._conditions.get(key)) is None:
                grown = self._grow_condition(literals, min_weight, positives, negatives, start)
                condition = self._conditions[key] = _prune_condition(grown, negatives, start)
            return condition

        general = find_condition(required)
        conditions = [general]
        if general and min([weight for _, _, weight in general]) < weak_weight:
            # A whole level may differ from earlier ones, which no single greedy step reveals.
            levels = literals.by_predicate.get(Predicate.LEVEL, ())
            if level := [literal for literal in levels if remaining & ~literal[1]]:
                conditions.append(find_condition(required + level))
            if allow_exceptions:
                general = find_condition(required, weak_weight)
        if allow_exceptions:
            max_length = len(general) - (general is conditions[0])
            conditions += [general[:length] for length in range(1, max_length + 1)]
        return conditions

    def _grow_condition(
        self,
        literals: _Literals,
        min_weight: float,
        positives: ExampleSet,
        negatives: ExampleSet,
        required: list[_Literal],
    ) -> list[_Literal]:
        """Extend ``required`` by weighted FOIL gain to exclude ``negatives``."""
        condition = required[:]
        hits, errors = _filter_examples(required, positives), _filter_examples(required, negatives)
        while len(condition) < self._config.max_condition_length and (errors or not condition):
            max_hit_count, error_count = hits.bit_count(), errors.bit_count()
            # The two small constants keep the gain positive when nothing is left to exclude.
            baseline = log2(max_hit_count / (max_hit_count + error_count + 0.01))
            best_literal, best_gain, best_index = None, 0.0, -1
            max_information = max(1e-3, -baseline)
            for examples, weight, index, literal in literals.candidates:
                hit_count = (hits & examples).bit_count()
                if weight * hit_count * max_information < best_gain:
                    # Even excluding every error would not reach best_gain.
                    if weight * max_hit_count * max_information < best_gain:
                        break
                    continue
                if weight < min_weight:
                    break
                new_error_count = (errors & examples).bit_count()
                if new_error_count < error_count or not condition:
                    information = log2(hit_count / (hit_count + new_error_count)) - baseline
                    gain = weight * hit_count * (information if information > 1e-3 else 1e-3)
                    if gain > best_gain or (gain == best_gain and index < best_index):
                        best_literal, best_gain, best_index = literal, gain, index
            if best_literal is None:
                break
            condition.append(best_literal)
            hits, errors = hits & best_literal[1], errors & best_literal[1]
        return condition


def _prune_condition(
    condition: list[_Literal], negatives: ExampleSet, required: list[_Literal]
) -> list[_Literal]:
    """Remove the literals that exclude no further ``negatives``, those of low weight first."""
    if len(condition) <= 1:
        return condition
    errors = _filter_examples(condition, negatives)
    for literal in sorted(condition[len(required) :], key=itemgetter(2)):
        pruned = [other for other in condition if other is not literal]
        if pruned and _filter_examples(pruned, negatives) == errors:
            condition = pruned
    return condition


def _rank_effects(
    effects: list[tuple[Effect, ExampleSet]], literals: _Literals
) -> list[tuple[Effect, ExampleSet]]:
    """Sort ``effects`` by how many examples with the action of ``literals`` they explain."""
    same_action = -1
    for predicate in (Predicate.KEY, Predicate.CLICKED_TARGET):
        same_action = _filter_examples(literals.by_predicate.get(predicate, []), same_action)
    return sorted(effects, key=lambda item: -(item[1] & same_action).bit_count())


def _filter_examples(condition: list[_Literal], examples: ExampleSet) -> ExampleSet:
    """Return the ``examples`` that satisfy ``condition``."""
    for _, satisfying, _ in condition:
        examples &= satisfying
    return examples


@lru_cache(maxsize=8)
def _get_weights(config: RuleConfig) -> dict[Predicate, float]:
    return {predicate: getattr(config.weights, predicate.name.lower()) for predicate in Predicate}


@lru_cache(maxsize=1024)
def _sort_facts(facts: Facts) -> list[Fact]:
    return sorted(facts, key=_get_sort_key)


@lru_cache(maxsize=1 << 14)
def _get_sort_key(fact: Fact) -> tuple[Predicate, str]:
    """Return a key for ``fact`` that, unlike set iteration order, is equal in every process."""
    return fact[0], repr(fact[1:])
