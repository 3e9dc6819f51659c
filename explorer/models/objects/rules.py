"""Decision lists from facts to effects, revised online after each misprediction."""

from collections.abc import Callable, Iterable, Mapping
from itertools import starmap, takewhile
from operator import is_

from explorer.models.objects.config import RuleConfig
from explorer.models.objects.facts import NO_EFFECT, NO_FACTS, Effect, Fact, Facts
from explorer.models.objects.rule_induction import ExampleIndex, ExampleSet, Rule, RuleInducer


class DecisionList:
    """An ordered list of rules. The first rule whose condition holds determines the effect."""

    def __init__(self, config: RuleConfig) -> None:
        self.rules: list[Rule] = []
        self._config = config
        self._patch_count = 0

    def predict(self, facts: Facts) -> Effect:
        """Return the effect for ``facts``, or ``NO_EFFECT`` if no rule applies."""
        for condition, effect in self.rules:
            if condition <= facts:
                return effect
        return NO_EFFECT

    def revise_rules(
        self,
        examples: ExampleIndex,
        examples_by_effect: Mapping[Effect, ExampleSet],
        mispredicted: ExampleSet,
        extra_facts: Mapping[Fact, ExampleSet] | None = None,
        defaults: Iterable[Effect] = (NO_EFFECT,),
    ) -> int:
        """Correct the list for the example ``mispredicted``, and return the training cost.

        A long list gets one patch rule in front. A short one is induced again, with whichever of
        ``defaults`` gives the shortest description. ``RuleInducer`` documents the other arguments.
        """
        config = self._config
        inducer = RuleInducer(config, examples, examples_by_effect, extra_facts or {})
        labelled = 0
        for consistent in examples_by_effect.values():
            labelled |= consistent
        self._patch_count += 1
        if (
            config.rules_per_patch * self._patch_count
            < len(self.rules) - config.unpatched_rule_count
        ):
            patch = inducer.find_best_rule(mispredicted, labelled, labelled, allow_exceptions=False)
            self.rules.insert(0, patch.rule)
            return config.cost_per_rule
        self._patch_count = 0
        candidates = [inducer.induce_rules(labelled, default) for default in defaults]
        self.rules = min(candidates, key=inducer.compute_description_length)
        return config.cost_per_rule * (1 + sum(map(len, candidates)))


def find_tested_facts(decision_lists: Iterable[DecisionList]) -> Facts:
    """Return the facts in the conditions of ``decision_lists``. No others affect a prediction."""
    return NO_FACTS.union(*[rule.condition for item in decision_lists for rule in item.rules])


class RuleLearner(DecisionList):
    """A decision list that stores its examples. For equal facts, the latest observation wins."""

    def __init__(self, config: RuleConfig, on_revision: Callable[[], None] = lambda: None) -> None:
        super().__init__(config)
        self._on_revision = on_revision
        self._effects_by_facts: dict[Facts, tuple[Effect, ...]] = {}
        self._examples = ExampleIndex(config)
        self._last_induction: tuple[object, list[Rule]] = None, []
        """The examples that the last ``discard_examples`` left, and their rules."""
        self._rebuild_index()

    def add_example(self, facts: Facts, consistent_effects: Iterable[Effect]) -> int:
        """Train on one example. Return the training cost, which is 0 if it was predicted."""
        effects = tuple(consistent_effects)
        is_predicted = self.predict(facts) in effects
        if facts in self._effects_by_facts:
            previous = self._effects_by_facts[facts]
            effects = tuple(effect for effect in previous if effect in effects) or effects
            if is_predicted and effects == previous:
                return 0
            for effect in previous:
                self._examples_by_effect[effect] &= ~self._bits[facts]
        elif len(self._effects_by_facts) >= self._config.max_examples:
            if is_predicted:
                return 0
            newer = list(self._effects_by_facts.items())[self._config.max_examples // 2 :]
            self._effects_by_facts = dict(newer)
            self._rebuild_index()
        self._effects_by_facts[facts] = effects
        bit = self._index_example(facts, effects)
        if is_predicted:
            return 0
        self._on_revision()
        return self.revise_rules(self._examples, self._examples_by_effect, bit)

    def discard_examples(self, fact: Fact) -> None:
        """Delete the examples that contain ``fact``, and induce the rules from the others."""
        self._effects_by_facts = {
            facts: effects for facts, effects in self._effects_by_facts.items() if fact not in facts
        }
        self._rebuild_index()
        self._on_revision()
        if (examples := list(self._effects_by_facts.items())) != self._last_induction[0]:
            self.rules = []
            self.revise_rules(self._examples, self._examples_by_effect, 0)
            self._last_induction = examples, self.rules
        self.rules, self._patch_count = self._last_induction[1][:], 0

    def _rebuild_index(self) -> None:
        """Index the stored examples, keeping the leading ones that are indexed already."""
        pairs = zip(self._examples.fact_sets, self._effects_by_facts, strict=False)
        self._examples.truncate_examples(len(list(takewhile(bool, starmap(is_, pairs)))))
        self._bits = {facts: 1 << index for index, facts in enumerate(self._examples.fact_sets)}
        self._examples_by_effect: dict[Effect, ExampleSet] = {NO_EFFECT: 0}
        for facts, effects in self._effects_by_facts.items():
            self._index_example(facts, effects)

    def _index_example(self, facts: Facts, effects: tuple[Effect, ...]) -> ExampleSet:
        if facts not in self._bits:
            self._bits[facts] = self._examples.add_example(facts)
        bit = self._bits[facts]
        for effect in effects:
            self._examples_by_effect[effect] = self._examples_by_effect.get(effect, 0) | bit
        return bit


class RuleSets:
    """One learner per prediction target. They last for a whole game."""

    def __init__(self, config: RuleConfig) -> None:
        self.version = 0
        """Rises whenever the rules of a learner change."""
        self.intended_motion = RuleLearner(config, self._count_revision)
        """The motion that an object attempts in response to the action."""
        self.autonomous_motion = RuleLearner(config, self._count_revision)
        """The motion that an autonomous object attempts."""
        self.inactive = RuleLearner(config, self._count_revision)
        """Whether an object ignores its intended motion, for example while it is unselected."""
        self.collision_response = RuleLearner(config, self._count_revision)
        """Whether a step enters, is blocked, or pushes."""
        self.move_cancelled = RuleLearner(config, self._count_revision)
        """Whether a blocked step cancels the motion of all objects."""
        self.post_move_effect = RuleLearner(config, self._count_revision)
        """Whether an object stops, slides, turns or jumps after a step."""
        self.appearance_change = RuleLearner(config, self._count_revision)
        """Whether an object is recoloured, changes its sprite, or disappears."""
        self.vacated_cell_colour = RuleLearner(config, self._count_revision)
        """The colour that the background takes where an object has left it."""
        self.tile_click = RuleLearner(config, self._count_revision)
        """The colour that a click gives to each tile near it."""
        self.termination = RuleLearner(config, self._count_revision)
        """Whether the action ends the episode or restarts the level."""
        self.budget_refill = RuleLearner(config, self._count_revision)
        """Whether the action refills the episode's action budget."""

    @property
    def learners(self) -> dict[str, RuleLearner]:
        """Every learner, by the name of its prediction target."""
        return {name: item for name, item in vars(self).items() if isinstance(item, RuleLearner)}

    def _count_revision(self) -> None:
        self.version += 1

    def discard_examples(self, fact: Fact) -> None:
        """Delete the examples that contain ``fact`` from every learner."""
        for learner in self.learners.values():
            learner.discard_examples(fact)
