"""Finds sprites in the changes that the known ones do not explain."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from explorer.models.tiles.config import SpriteConfig
from explorer.models.tiles.layers import LayerParser, Sprite
from explorer.models.tiles.state import VECTORS, Cell, TileState
from explorer.models.tiles.tokens import Tokens


class _Change(NamedTuple):
    """A cell in which ``token`` appeared over, or disappeared from, the token ``below``."""

    cell: Cell
    token: int
    below: int | None
    """None if an object hides it."""


def discover_sprites(
    parser: LayerParser,
    before: TileState,
    after: TileState,
    tokens: Tokens,
    key: int,
    config: SpriteConfig,
) -> bool:
    """Revise the parser's sprites from one step, and return whether they changed.

    ``tokens`` is the frame before the step, and ``key`` the index of the key pressed.
    """
    gains, losses = (
        list(_list_changes(parser, *pair)) for pair in ((before, after), (after, before))
    )
    for row, column in np.argwhere(before.foreground).tolist():
        known = parser.knowledge.sprites[before.foreground[row, column]]
        below = parser.knowledge.background_tokens[before.background[row, column]]
        is_composite = tokens[row, column] not in (known.token, below)
        if is_composite and known.family not in parser.knowledge.transparent_families:
            parser.mark_transparent(known.family)
            return True
    if sprite := _find_rotated_token(parser, after):
        parser.add_sprite(sprite)
        return True
    if not gains and not losses:
        return False
    counts = np.bincount(tokens.ravel(), minlength=max(parser.knowledge.token_counts) + 1)
    vector = VECTORS[key] if key < len(VECTORS) else (0, 0)
    sprites = (
        _find_moved_token(parser, gains, losses, counts, after, vector)
        or _find_new_appearance(parser, gains, before, after, vector)
        or _find_new_appearance(parser, losses, after, before, (-vector[0], -vector[1]))
        or _find_turned_token(parser, gains, losses, counts, vector)
    )
    excluded = parser.knowledge.retracted_tokens | {
        s.token for s in parser.knowledge.sprites.values()
    }
    limit = max(2, config.max_sprite_fraction * tokens.size)
    sprites = [s for s in sprites if s.token not in excluded and counts[s.token] <= limit]
    for sprite in sprites:
        parser.add_sprite(sprite)
    return bool(sprites)


def review_sprites(
    parser: LayerParser, before: TileState, after: TileState, config: SpriteConfig
) -> bool:
    """Retract a sprite that objects cover and reveal more often than it moves."""
    knowledge, families = parser.knowledge, parser.families
    old, new = families[before.foreground], families[after.foreground]
    changed = np.nonzero(old != new)
    if not len(changed[0]):
        return False
    old_families, new_families = old[changed].tolist(), new[changed].tolist()
    growth = Counter(new_families)
    growth.subtract(old_families)
    departed, covered, revealed = set(), set(), set()
    old_sprites, new_sprites = (
        before.foreground[changed].tolist(),
        after.foreground[changed].tolist(),
    )
    for old_family, new_family, old_sprite, new_sprite in zip(
        old_families, new_families, old_sprites, new_sprites, strict=True
    ):
        if not growth[old_family]:
            departed.add(old_sprite)
            if old_family and growth[new_family] > 0:
                revealed.add(new_sprite)
        elif new_family and growth[old_family] < 0 and not growth[new_family]:
            covered.add(old_sprite)
    has_changes = (before.background != after.background).any()
    for sprite_id, sprite in knowledge.sprites.items():
        if sprite_id in departed:
            knowledge.sprites[sprite_id] = sprite._replace(is_tentative=False)
        knowledge.reveal_scores[sprite_id] += 2 * (sprite_id in revealed) - (sprite_id in departed)
        is_refuted = sprite.is_tentative and sprite_id in covered and not has_changes
        if is_refuted or knowledge.reveal_scores[sprite_id] >= 2 * config.max_reveals:
            parser.retract_sprite(sprite_id)
            return True
    return _separate_idle_sprite(parser, before, departed - {0}, config)


def _separate_idle_sprite(
    parser: LayerParser, before: TileState, departed: set[int], config: SpriteConfig
) -> bool:
    """Take out of a family that nearly always moves a sprite that mostly stands still beside it."""
    knowledge = parser.knowledge
    movers = {knowledge.sprites[sprite_id].family for sprite_id in departed}
    knowledge.step_counts.update([0, *movers])
    for sprite_id in set(before.foreground.ravel().tolist()) - {0}:
        family = knowledge.sprites[sprite_id].family
        if family in movers:
            knowledge.idle_scores[sprite_id] += -2 if sprite_id in departed else 1
            is_avatar = 3 * knowledge.step_counts[family] > 2 * knowledge.step_counts[0]
            if is_avatar and knowledge.idle_scores[sprite_id] >= config.max_idle_steps:
                parser.separate_sprite(sprite_id)
                knowledge.idle_scores[sprite_id] = 0
                return True
    return False


def _find_rotated_token(parser: LayerParser, state: TileState) -> Sprite | None:
    """Return a background of ``state`` that is a known sprite facing another way."""
    knowledge = parser.knowledge
    excluded = knowledge.walkable_tokens | knowledge.retracted_tokens
    excluded |= {sprite.token for sprite in knowledge.sprites.values()}
    for background in set(state.background[state.foreground == 0].tolist()):
        token = knowledge.background_tokens[background]
        if token in excluded or parser.unrotated_tokens.get(token) == knowledge.next_sprite_id:
            continue
        for sprite in knowledge.sprites.values():
            if parser.find_rotation(token, sprite) is not None:
                return parser.make_sprite(token, sprite.background_token, sprite.family)
        parser.unrotated_tokens[token] = knowledge.next_sprite_id
    return None


def _list_changes(parser: LayerParser, before: TileState, after: TileState) -> Iterator[_Change]:
    """Yield the backgrounds that ``after`` shows and ``before`` did not."""
    tokens, walkable = parser.knowledge.background_tokens, parser.knowledge.walkable_tokens
    differs = (before.background != after.background) | (before.foreground != 0)
    for row, column in np.argwhere(differs & (after.foreground == 0)).tolist():
        token, below = (tokens[state.background[row, column]] for state in (after, before))
        if token not in walkable:
            yield _Change((row, column), token, None if below == token else below)


def _find_moved_token(
    parser: LayerParser,
    gains: list[_Change],
    losses: list[_Change],
    counts: np.ndarray,
    after: TileState,
    vector: Cell,
) -> list[Sprite]:
    """Return the sprite of a pattern that left one cell and appeared in another in line with it."""
    pairs = [
        (abs(gain.cell[0] - loss.cell[0]) + abs(gain.cell[1] - loss.cell[1]), gain, loss)
        for gain in gains
        for loss in losses
        if (gain.cell[0] == loss.cell[0]) != (gain.cell[1] == loss.cell[1])
        and gain.below is not None
    ]
    for distance, gain, loss in sorted(pairs, key=lambda pair: pair[0]):
        for change, other in sorted(
            ((gain, loss), (loss, gain)), key=lambda pair: -counts[pair[0].below or 0]
        ):
            if change.below is None:
                continue
            is_ahead = gain.cell == (loss.cell[0] + vector[0], loss.cell[1] + vector[1])
            is_pushed = is_ahead and gain.token == loss.token and after.foreground[loss.cell]
            is_walkable = change.below in parser.knowledge.walkable_tokens
            if counts[change.token] >= counts[change.below] and not (is_pushed or is_walkable):
                continue
            sprite = parser.make_sprite(change.token, change.below)
            if gain.token == loss.token or (
                distance == 1 and parser.shows_sprite(other.token, sprite)
            ):
                return [sprite]
    return []


def _find_new_appearance(
    parser: LayerParser, gains: list[_Change], before: TileState, after: TileState, vector: Cell
) -> list[Sprite]:
    """Return a token that appeared where a vanished object was heading, as its new sprite."""
    old, new = parser.families[before.foreground], parser.families[after.foreground]
    vanished = [
        (int(old[row, column]), row, column)
        for row, column in np.argwhere((old != 0) & (old != new)).tolist()
        if np.count_nonzero(old == old[row, column]) > np.count_nonzero(new == old[row, column])
    ]
    rarity = parser.knowledge.token_counts
    for step in (vector, (0, 0)):
        for family, row, column in vanished:
            for cell, token, below in gains:
                if below is None or cell != (row + step[0], column + step[1]):
                    continue
                if step != (0, 0) or rarity[token] <= 1:
                    return [parser.make_sprite(token, below, family)]
    return []


def _find_turned_token(
    parser: LayerParser,
    gains: list[_Change],
    losses: list[_Change],
    counts: np.ndarray,
    vector: Cell,
) -> list[Sprite]:
    """Return two sprites of one new family, for a rare token that changed as it took a step."""
    for cell, token, below in losses:
        for gain in gains:
            if below is None or gain.below is None or vector == (0, 0):
                continue
            is_ahead = gain.cell == (cell[0] + vector[0], cell[1] + vector[1])
            if (
                is_ahead
                and counts[token] < counts[below]
                and counts[gain.token] < counts[gain.below]
            ):
                first = parser.make_sprite(token, below)
                return [first, parser.make_sprite(gain.token, gain.below, first.family)]
    return []
