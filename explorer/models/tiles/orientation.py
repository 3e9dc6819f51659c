"""Relates sprites and tiles that are rotations of one another, so that they can share rules."""

import numpy as np

from explorer.models.tiles.features import ClassTables
from explorer.models.tiles.layers import LayerParser
from explorer.models.tiles.tokens import PATTERN_SIZE, TokenTable


def make_class_tables(parser: LayerParser, tokens: TokenTable) -> ClassTables:
    """Return tables with the families, shapes and orientations that ``parser`` knows."""
    tables, sprites = ClassTables(parser.families), parser.knowledge.sprites
    for sprite_id, sprite in sprites.items():
        for base_id, base in sprites.items():
            if base_id >= sprite_id or base.family != sprite.family:
                continue
            if turns := parser.find_rotation(sprite.token, base):
                tables.sprite_turns[[base_id, sprite_id]] = 1, 1 + turns
                break
    rotations: dict[bytes, tuple[int, int]] = {}
    for background, token in enumerate(parser.knowledge.background_tokens[1:], 1):
        pattern = tokens.patterns[token].reshape(PATTERN_SIZE, -1)
        if match := rotations.get(pattern.tobytes()):
            shape, turns = match
            tables.tile_shapes[[shape, background]] = shape
            tables.tile_turns[[shape, background]] = 1, 1 + turns
        else:
            for turns in range(1, 4):
                rotations.setdefault(np.rot90(pattern, -turns).tobytes(), (background, turns))
    return tables
