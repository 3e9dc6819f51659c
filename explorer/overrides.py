"""Reads, sets and validates the fields of a nested config by dotted name."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from difflib import get_close_matches
from functools import cache
from math import inf, isfinite
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from explorer.components import COMPONENTS
from explorer.config import AgentConfig
from frame_processor.config import Bounds
from game.types import InvalidInputError, require_type

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


def flatten_config(config: Any) -> dict[str, Any]:
    """Return the value of every field of ``config`` by its dotted name."""
    values: dict[str, Any] = {}
    for field in fields(config):
        value = getattr(config, field.name)
        if is_dataclass(value):
            values |= {f"{field.name}.{name}": v for name, v in flatten_config(value).items()}
        else:
            values[field.name] = value
    return values


def apply_overrides(config: AgentConfig, overrides: Mapping[str, object]) -> AgentConfig:
    """Return ``config`` with ``overrides``, such as ``{"arbiter.head_start": 50}``, applied.

    A value has the field's type or is its text, as typed on a command line. An unknown name,
    or a value of the wrong type or out of range, raises InvalidInputError.
    """
    require_type(config, "config", AgentConfig, "an AgentConfig")
    require_type(overrides, "overrides", Mapping, "a mapping of field names to values")
    names = flatten_config(config)
    for name, value in overrides.items():
        if name not in names:
            similar = [other for other in names if name in other.split(".")]
            similar = similar[:3] or get_close_matches(name, names)
            hint = f"; similar fields: {', '.join(similar)}" if similar else ""
            raise InvalidInputError(f"unknown config field {name!r}{hint}")
        config = _replace_field(config, name.split("."), name, value)
    return config


def validate_config(config: AgentConfig) -> AgentConfig:
    """Return ``config`` with each value in its field's type, or raise InvalidInputError."""
    require_type(config, "config", AgentConfig, "an AgentConfig")
    defaults, values = flatten_config(AgentConfig()), flatten_config(config)
    changed = {name: value for name, value in values.items() if value is not defaults.get(name)}
    return apply_overrides(AgentConfig(), changed)


def disable_components(config: AgentConfig, names: Iterable[str]) -> AgentConfig:
    """Return ``config`` with the ``COMPONENTS`` in ``names`` off, or raise InvalidInputError."""
    for name in names:
        if name not in COMPONENTS:
            raise InvalidInputError(
                f"unknown component {name!r}: choose from {', '.join(COMPONENTS)}"
            )
        config = apply_overrides(config, {f"components.{name}": False})
    return config


@cache
def _get_field_types(section_type: type) -> dict[str, Any]:
    return get_type_hints(section_type, include_extras=True)


def _replace_field(section: Any, path: list[str], name: str, value: object) -> Any:
    head, *rest = path
    if rest:
        value = _replace_field(getattr(section, head), rest, name, value)
    else:
        value = _convert_value(name, _get_field_types(section.__class__)[head], value)
    return replace(section, **{head: value})


def _convert_value(name: str, annotation: Any, value: object) -> object:
    """Return ``value`` as the type ``annotation``, within its ``Bounds``."""
    bounds = Bounds()
    if get_origin(annotation) is Annotated:
        annotation, bounds = get_args(annotation)
    if annotation is bool:
        if (text := str(value).strip().lower()) not in _BOOLEANS:
            raise InvalidInputError(f"{name} must be true or false, not {value!r}")
        return _BOOLEANS[text]
    if get_origin(annotation) is tuple:
        return _convert_tuple(name, get_args(annotation), value)
    if annotation not in (int, float):
        raise InvalidInputError(f"{name} has the type {annotation}, which cannot be overridden")
    try:
        number = float(str(value))
    except ValueError:
        number = inf
    in_range = isfinite(number) and bounds.minimum <= number <= bounds.maximum
    if not in_range or (annotation is int and not number.is_integer()):
        kind = "an integer" if annotation is int else "a number"
        upper = f"to {bounds.maximum:g}" if bounds.maximum < inf else "up"
        raise InvalidInputError(
            f"{name} must be {kind} from {bounds.minimum:g} {upper}, not {value!r}"
        )
    return annotation(number)


def _convert_tuple(name: str, item_types: tuple[Any, ...], value: object) -> tuple[object, ...]:
    """Convert a sequence, or comma-separated text, item by item."""
    items = value.strip("()[] ").split(",") if isinstance(value, str) else value
    if isinstance(items, list | tuple):
        if item_types[-1] is ...:
            item_types = item_types[:1] * len(items)
        if len(items) == len(item_types):
            return tuple(map(_convert_value, [name] * len(items), item_types, items))
    raise InvalidInputError(
        f"{name} must be {len(item_types)} comma-separated values, not {value!r}"
    )
