"""Optimistic variants of the rules, for when the learned ones leave no way to the goal."""

from collections.abc import Iterator

from explorer.models.tiles.model import TileModel
from explorer.models.tiles.rules import Effect, EffectKind, Rule


def relax_rules(model: TileModel, max_conflicts: int) -> dict[Effect, list[Rule]]:
    """Return the rules without the restrictions that at most ``max_conflicts`` steps support.

    A restriction is a clause of a move rule, or a rule that ends the episode.
    """
    rules, conflict_count = dict(model.rule_set.rules), model.conflict_count
    for effect in list(rules):
        if effect.kind not in (EffectKind.MOVE, EffectKind.TERMINATE):
            continue
        for index in reversed(range(len(rules[effect]))):
            variants = []
            for replacement in _list_replacements(effect, rules[effect][index]):
                changed = rules[effect][:index] + replacement + rules[effect][index + 1 :]
                with model.assume_rules(rules | {effect: changed}) as count:
                    variants.append((count, changed))
            allowed = [item for item in variants if item[0] <= conflict_count + max_conflicts]
            if allowed:
                conflict_count, rules[effect] = min(allowed, key=lambda item: item[0])
    return rules


def _list_replacements(effect: Effect, rule: Rule) -> Iterator[list[Rule]]:
    if effect.kind is EffectKind.TERMINATE:
        yield []
        return
    for index in range(1, len(rule.conditions)):
        yield [rule._replace(conditions=rule.conditions[:index] + rule.conditions[index + 1 :])]
    for index in range(len(rule.exceptions)):
        yield [rule._replace(exceptions=rule.exceptions[:index] + rule.exceptions[index + 1 :])]
