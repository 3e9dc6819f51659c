"""Formats rules as text for people. Nothing parses this text or uses it as a key."""

from functools import lru_cache

from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.facts import Effect, EffectKind, Fact, FactArgument, Predicate
from explorer.models.objects.rule_induction import Rule

_DIRECTION_NAMES: dict[FactArgument, str] = {
    (0, -1): "up",
    (0, 1): "down",
    (-1, 0): "left",
    (1, 0): "right",
}


def format_rules(dynamics: Dynamics, max_count: int) -> list[str]:
    """Return up to ``max_count`` rules per prediction target and for ``max_count`` regions."""
    lists = [(name, learner.rules) for name, learner in dynamics.rules.learners.items()]
    regions = dynamics.dynamic_regions.regions[:max_count]
    lists += [(f"dynamic_region {index}", region.rules) for index, region in enumerate(regions)]
    return [_format_rule(name, rule) for name, rules in lists for rule in rules[-max_count:]]


@lru_cache(maxsize=1024)
def _format_rule(target: str, rule: Rule) -> str:
    condition = " and ".join(sorted(map(_format_fact, rule.condition)))
    suffix = f"if {condition}" if condition else "otherwise"
    return f"{target}: {_format_effect(rule.effect)} {suffix}"


def _format_fact(fact: Fact) -> str:
    predicate, *arguments = fact
    format_argument = _format_direction if predicate is Predicate.DIRECTION else _format_argument
    return " ".join(filter(None, [predicate.name.lower(), *map(format_argument, arguments)]))


def _format_effect(effect: Effect) -> str:
    if effect.kind is EffectKind.STEP:
        arguments = [_format_direction(effect.vector)]
    elif effect.kind in (EffectKind.MOVE_BY, EffectKind.MOVE_TO, EffectKind.MOVE_TO_CLICK):
        arguments = [_format_argument(effect.vector)]
    elif effect.sprite:
        arguments = [str(effect.sprite)]
    else:
        arguments = [str(value) for value in (effect.source, effect.colour) if value >= 0]
    return " ".join([effect.kind.name.lower(), *arguments])


def _format_direction(direction: FactArgument) -> str:
    return _DIRECTION_NAMES.get(direction) or _format_argument(direction)


def _format_argument(argument: FactArgument) -> str:
    return "/".join(map(str, argument)) if isinstance(argument, tuple) else str(argument)
