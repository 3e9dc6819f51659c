"""Draws each learned effect as the before and after pictures of a step in which it occurred."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np

from explorer.models.tiles.description import describe_rule
from explorer.models.tiles.explanation import Example, Layer
from explorer.models.tiles.model import TileModel
from explorer.models.tiles.rules import Effect, EffectKind
from explorer.models.tiles.state import OUTSIDE, Cell, Plane
from explorer.models.tiles.tokens import PATTERN_SIZE, resample_tile

MAX_PICTURES = 24
_MAX_TILE_PIXELS = 8
_DIGITS = np.frombuffer(b"0123456789abcdef.", np.uint8)


class RulePicture(TypedDict):
    """An item of the note ``rule_pictures``. A row has a hex digit per pixel, or "." for none."""

    label: str
    before: list[str]
    after: list[str]


def draw_rule_pictures(model: TileModel) -> list[RulePicture]:
    """Return a picture of the 3 by 3 cells around the latest example of each effect."""
    rule_set, sites = model.rule_set, dict[Effect, tuple[Example, Cell]]()
    for example in model.training_examples:
        for effect, cell in _list_effects(example, rule_set.tables.families):
            sites[effect] = example, cell
    pictures = []
    for effect, rules in rule_set.rules.items():
        if effect in sites:
            example, cell = sites[effect]
            before, after = (
                example.rounds[0][: Layer.PREVIOUS],
                example.final[Layer.NEW_BACKGROUND :],
            )
            label = describe_rule(effect, rules[0], rule_set.results.get(effect, ()))
            pictures.append(
                RulePicture(
                    label=label,
                    before=_draw_cells(model, before, cell),
                    after=_draw_cells(model, after, cell),
                )
            )
    return pictures[:MAX_PICTURES]


def _list_effects(example: Example, families: Plane) -> Iterator[tuple[Effect, Cell]]:
    """Yield the effects that ``example`` shows, each with its cell."""
    for kind, snapshot in zip((EffectKind.MOVE, EffectKind.REPEAT), example.rounds, strict=False):
        for row, column in np.argwhere(snapshot[Layer.MOTION]).tolist():
            yield (
                Effect(kind, int(families[snapshot[Layer.FOREGROUND, row, column]])),
                (row, column),
            )
    old, new = example.final[: Layer.PREVIOUS], example.final[Layer.NEW_BACKGROUND :]
    for layer, row, column in np.argwhere((old != new) & (not example.is_terminal)).tolist():
        effect = Effect(EffectKind.SET_BACKGROUND, int(old[layer, row, column]))
        if layer == Layer.FOREGROUND:
            effect = Effect(EffectKind.SET_SPRITE, int(families[effect.subject]))
        yield effect, (row, column)
        yield effect._replace(result=int(new[layer, row, column])), (row, column)


def _draw_cells(model: TileModel, layers: Plane, centre: Cell) -> list[str]:
    size = min(model.level.grid.tile_size, _MAX_TILE_PIXELS)
    row, column = centre
    window = np.pad(layers, ((0, 0), (1, 1), (1, 1)))[:, row : row + 3, column : column + 3]
    pixels = np.full((3, size, 3, size), len(_DIGITS) - 1)
    for y, x in np.argwhere(window[Layer.BACKGROUND] != OUTSIDE).tolist():
        background, sprite_id = window[:, y, x].tolist()
        pattern = model.perception.parser.render_cell(sprite_id, background)
        pixels[y, :, x] = resample_tile(pattern, PATTERN_SIZE, size) & 15
    return [digits.tobytes().decode() for digits in _DIGITS[pixels.reshape(3 * size, -1)]]
