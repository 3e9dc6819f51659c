"""Describes rules as text."""

from collections.abc import Sequence

from explorer.models.tiles.features import Location, Quantity
from explorer.models.tiles.rules import Effect, EffectKind, Literal, Rule

_EFFECTS = {
    EffectKind.TERMINATE: "object {0} ends the episode",
    EffectKind.MOVE: "object {0} moves",
    EffectKind.REPEAT: "object {0} then moves",
    EffectKind.SET_SPRITE: "object {0} becomes sprite {1}",
    EffectKind.SET_BACKGROUND: "tile {0} becomes tile {1}",
}
_RELATIVE_QUANTITIES = (
    Quantity.MOTION,
    Quantity.INCOMING,
    Quantity.ARRIVAL,
    Quantity.DEPARTURE,
    Quantity.KEY,
    Quantity.LAST_KEY,
)
_RELATIVE_VALUES = ("none", "forward", "sideways", "backward", "interact")


def describe_rule(effect: Effect, rule: Rule, results: Sequence[int] = ()) -> str:
    """Return ``rule`` as one line. Offsets are (ahead, right) in the rule's direction.

    ``results`` are what the effect can lead to, for an effect without a result of its own.
    """
    result = " or ".join(map(str, results)) if effect.result is None else effect.result
    text = _EFFECTS[effect.kind].format(effect.subject, result)
    text = text.replace("object 0", "an empty cell").replace("becomes sprite 0", "vanishes")
    if rule.conditions:
        text += f" if {_describe_conjunction(rule.conditions)}"
    return text + "".join(f", unless {_describe_conjunction(part)}" for part in rule.exceptions)


def _describe_conjunction(literals: tuple[Literal, ...]) -> str:
    parts = []
    for (quantity, ahead, right, location, parameter), value in literals:
        name = quantity.name.lower() + (f" {parameter}" if parameter else "")
        if location is not Location.OFFSET:
            name += f" at {location.name.lower()}"
        if ahead or right:
            name += f" ({ahead},{right})"
        is_relative = quantity in _RELATIVE_QUANTITIES
        parts.append(
            f"{name.replace('_', ' ')} is {_RELATIVE_VALUES[value] if is_relative else value}"
        )
    return " and ".join(parts)
