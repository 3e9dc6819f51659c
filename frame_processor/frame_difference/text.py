"""Renders operations as one line. Colours are hex digits, and positions are (x,y) top lefts."""

from collections.abc import Sequence
from typing import assert_never

from frame_processor.frame_difference.operations import (
    Appearance,
    Disappearance,
    Fill,
    Move,
    Operation,
    Recolouring,
    Rotation,
    Scroll,
    Sprite,
    SpriteOperation,
)

MAX_LISTED_COLOURS = 3
MAX_LISTED_POSITIONS = 4
MIN_REPORTED_OCCLUSION = 0.25
_TURNS = {1: "turned 90 cw", 2: "turned 180", 3: "turned 90 ccw"}
_FLIPS = {0: "flipped left-right", 2: "flipped up-down"}


def format_operations(operations: Sequence[Operation], max_length: int) -> str:
    """Return one clause per group of like operations, and a count of those past ``max_length``."""
    clauses: list[str] = []
    groups: dict[str, list[SpriteOperation]] = {}
    for operation in operations:
        if isinstance(operation, Scroll):
            clauses.append(_format_scroll(operation))
        else:
            subject = f"{format_sprite(operation.sprite)} {_format_verb(operation)}"
            groups.setdefault(subject, []).append(operation)
    omitted: list[Sprite] = []
    for subject, group in groups.items():
        clause = _format_group(subject, group)
        if clauses and len("; ".join([*clauses, clause])) > max_length:
            omitted += [operation.sprite for operation in group]
        else:
            clauses.append(clause)
    if omitted:
        left, top = min(s.x for s in omitted), min(s.y for s in omitted)
        right, bottom = max(s.x + s.width for s in omitted), max(s.y + s.height for s in omitted)
        clauses.append(f"{len(omitted)} more in ({left},{top})..({right - 1},{bottom - 1})")
    return "; ".join(clauses) or "no change"


def format_sprite(sprite: Sprite) -> str:
    """Return the size as width x height and the most frequent colours: ``5x3 colour 9/c``."""
    colours = sprite.list_colours()
    listed = "/".join(f"{colour:x}" for colour in colours[:MAX_LISTED_COLOURS])
    suffix = "/.." if len(colours) > MAX_LISTED_COLOURS else ""
    return f"{sprite.width}x{sprite.height} colour {listed}{suffix}"


def _format_group(subject: str, group: list[SpriteOperation]) -> str:
    positions = ", ".join(map(_format_position, group[:MAX_LISTED_POSITIONS]))
    suffix = ", .." if len(group) > MAX_LISTED_POSITIONS else ""
    prefix = f"{len(group)} of " if len(group) > 1 else ""
    return f"{prefix}{subject} {positions}{suffix}"


def _format_verb(operation: SpriteOperation) -> str:
    match operation:
        case Move():
            return "moved"
        case Rotation(quarter_turns=turns, mirrored=True):
            return _FLIPS.get(turns, "flipped diagonally")
        case Rotation(quarter_turns=turns):
            return _TURNS[turns]
        case Recolouring(colour=colour):
            return f"recoloured to {colour:x}"
        case Fill(colour=colour):
            return f"filled with {colour:x}"
        case Appearance():
            return "appeared"
        case Disappearance():
            return "disappeared"
    assert_never(operation)


def _format_position(operation: SpriteOperation) -> str:
    sprite = operation.sprite
    origin = f"({sprite.x},{sprite.y})"
    if not (isinstance(operation, Move | Rotation) and (operation.dx or operation.dy)):
        return f"at {origin}"
    text = f"{origin} -> ({sprite.x + operation.dx},{sprite.y + operation.dy})"
    if isinstance(operation, Move):
        is_occluded = operation.occluded.sum() >= MIN_REPORTED_OCCLUSION * sprite.area
        return f"{text} partly hidden" if is_occluded else text
    return text


def _format_scroll(scroll: Scroll) -> str:
    rows, columns = scroll.viewport
    viewport = f"({columns.start},{rows.start})..({columns.stop - 1},{rows.stop - 1})"
    return f"content of {viewport} scrolled by ({scroll.dx:+},{scroll.dy:+})"
