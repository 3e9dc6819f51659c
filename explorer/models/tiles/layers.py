"""Splits each token into a sprite and the background that it covers."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from explorer.models.tiles.config import SpriteConfig
from explorer.models.tiles.state import MAX_CLASSES, OUTSIDE, Plane
from explorer.models.tiles.tokens import PATTERN_SIZE, TokenTable
from frame_processor.segmentation import Mask, Pixels

_TRANSPARENT = 255


class ComplexityError(Exception):
    """The game has more sprites, backgrounds or revisions than the model allows."""


class Sprite(NamedTuple):
    """One appearance of an object: where the tile ``token`` differs from ``background_token``."""

    token: int
    background_token: int
    opaque: Mask
    family: int
    """Shared by the appearances of one kind of object. Families are numbered from 1."""
    is_tentative: bool
    """It was inferred from another sprite's disappearance, and has not been seen to move."""


@dataclass
class SpriteKnowledge:
    """What has been learned about the tokens of a game."""

    sprites: dict[int, Sprite] = field(default_factory=dict)
    """By sprite id, from 1."""
    next_sprite_id: int = 1
    background_tokens: list[int] = field(default_factory=lambda: [-1])
    """By background id."""
    token_counts: Counter[int] = field(default_factory=Counter)
    """The most cells that each token has filled in one frame."""
    reveal_scores: Counter[int] = field(default_factory=Counter)
    """By sprite id: 2 per time that a departing object revealed it, less 1 per move of its own."""
    idle_scores: Counter[int] = field(default_factory=Counter)
    """By sprite id: 1 per step in which only its siblings moved, less 2 per move of its own."""
    step_counts: Counter[int] = field(default_factory=Counter)
    """By family, the steps in which it moved; by 0, those in which any did."""
    transparent_families: set[int] = field(default_factory=set)
    """The families through whose sprites different backgrounds have been seen."""
    retracted_tokens: set[int] = field(default_factory=set)
    """The tokens of retracted sprites, which are never sprites again."""
    walkable_tokens: set[int] = field(default_factory=set)
    """Tokens that reappeared after an object had covered them, and so are not sprites."""
    trail_tokens: set[int] = field(default_factory=set)
    """Tokens that an object left behind on another background."""

    def copy_knowledge(self) -> "SpriteKnowledge":
        """Return an independent copy."""
        containers = {k: v.copy() for k, v in vars(self).items() if not isinstance(v, int)}
        return replace(self, **containers)


class LayerParser:
    """Maps a token to (sprite id, background id), given the known sprites."""

    def __init__(self, tokens: TokenTable, knowledge: SpriteKnowledge, config: SpriteConfig):
        self.knowledge, self._tokens, self._config = knowledge, tokens, config
        self._background_ids = {t: i for i, t in enumerate(knowledge.background_tokens)}
        self._matches: dict[int, list[int]] = {}
        self._rotations: dict[tuple[int, int], dict[bytes, int]] = {}
        """By a sprite's token and background token, the quarter turns of each rotated pattern."""
        self.unrotated_tokens: dict[int, int] = {}
        """For each token, a sprite id below which it is known to be no rotation of a sprite."""
        self.hidden_pairs: set[tuple[int, int]] = set()
        """The (sprite id, background id) pairs in which the background hides the sprite."""
        self._parses: dict[tuple[int, int], tuple[int, int]] = {}
        self.families: Plane = np.zeros(MAX_CLASSES, np.uint8)
        """The family of each sprite id. Replaced by a new array whenever it changes."""
        self._reset_caches()

    def parse_token(self, token: int, remembered: int = OUTSIDE) -> tuple[int, int]:
        """Return the layers of ``token`` in a cell whose background was ``remembered``."""
        parse = self._parses.get((token, remembered))
        if parse is None:
            parse = self._parses[token, remembered] = self._find_layers(token, remembered)
        return parse

    def make_sprite(self, token: int, background_token: int, family: int = 0) -> Sprite:
        """Return a candidate sprite: a tentative one of ``family``, or one of a new family."""
        patterns = self._tokens.patterns
        common = [
            other for other, _ in self.knowledge.token_counts.most_common(2) if other != token
        ]
        background_token = min(  # the cell may have held an object that is not yet known
            [background_token, *common],
            key=lambda t: np.count_nonzero(patterns[t] != patterns[token]),
        )
        opaque = patterns[token] != patterns[background_token]
        new_family = int(self.families.max()) + 1
        return Sprite(token, background_token, opaque, family or new_family, bool(family))

    def shows_sprite(self, token: int, sprite: Sprite) -> bool:
        """Return whether ``token`` has all the opaque pixels of ``sprite``."""
        patterns = self._tokens.patterns
        return not (sprite.opaque & (patterns[token] != patterns[sprite.token])).any()

    def find_rotation(self, token: int, sprite: Sprite) -> int | None:
        """Return the clockwise quarter turns after which ``sprite`` is ``token``, if there are any.

        A mirror image counts as a half turn. The rest of ``token`` must be the sprite's background.
        """
        patterns, key = self._tokens.patterns, (sprite.token, sprite.background_token)
        if key not in self._rotations:
            drawn = np.where(sprite.opaque, patterns[sprite.token], _TRANSPARENT)
            drawn = drawn.reshape(PATTERN_SIZE, -1)
            turned = [*(np.rot90(drawn, -turns) for turns in range(4)), drawn[:, ::-1]]
            variants = np.reshape(turned, (len(turned), -1))
            variants = np.where(variants == _TRANSPARENT, patterns[key[1]], variants)
            self._rotations[key] = {}
            for turns, variant in zip((0, 1, 2, 3, 2), variants, strict=True):
                self._rotations[key].setdefault(variant.tobytes(), turns)
        return self._rotations[key].get(patterns[token].tobytes())

    def add_sprite(self, sprite: Sprite) -> None:
        """Register ``sprite``. Earlier parses are then outdated."""
        knowledge = self.knowledge
        if knowledge.next_sprite_id > self._config.max_sprites:
            raise ComplexityError
        for other in knowledge.sprites.values():
            if not sprite.is_tentative and self.find_rotation(sprite.token, other) is not None:
                sprite = sprite._replace(family=other.family)
        knowledge.sprites[knowledge.next_sprite_id] = sprite
        knowledge.next_sprite_id += 1
        self._reset_caches()

    def mark_transparent(self, family: int) -> None:
        """Note that backgrounds show through the sprites of ``family``."""
        self.knowledge.transparent_families.add(family)
        self._reset_caches()

    def separate_sprite(self, sprite_id: int) -> None:
        """Give ``sprite_id`` a family of its own."""
        sprites, family = self.knowledge.sprites, int(self.families.max()) + 1
        sprites[sprite_id] = sprites[sprite_id]._replace(family=family, is_tentative=False)
        self._reset_caches()

    def retract_sprite(self, sprite_id: int) -> None:
        """Treat the token of ``sprite_id`` as a background from now on."""
        self.knowledge.retracted_tokens.add(self.knowledge.sprites.pop(sprite_id).token)
        self._reset_caches()

    def render_cell(self, sprite_id: int, background: int) -> Pixels:
        """Return the pattern of ``sprite_id`` drawn over ``background``."""
        patterns = self._tokens.patterns
        below = patterns[self.knowledge.background_tokens[background]]
        sprite = self.knowledge.sprites.get(sprite_id)
        if not sprite or (sprite_id, background) in self.hidden_pairs:
            return below
        for (token, _), parse in self._parses.items():
            if parse == (sprite_id, background):
                return patterns[token]
        return np.where(sprite.opaque, patterns[sprite.token], below)

    def _reset_caches(self) -> None:
        self._matches.clear()
        self._parses.clear()
        self.families = np.zeros(MAX_CLASSES, np.uint8)
        for sprite_id, sprite in self.knowledge.sprites.items():
            self.families[sprite_id] = sprite.family

    def _get_background_id(self, token: int) -> int:
        if token not in self._background_ids:
            if len(self._background_ids) >= MAX_CLASSES:
                raise ComplexityError
            self._background_ids[token] = len(self._background_ids)
            self.knowledge.background_tokens.append(token)
        return self._background_ids[token]

    def _match_sprites(self, token: int) -> list[int]:
        """Return the ids of the sprites that ``token`` shows, the most specific first."""
        if token not in self._matches:
            sprites = self.knowledge.sprites
            exact = [i for i, sprite in sprites.items() if sprite.token == token]
            partial = [i for i, sprite in sprites.items() if self.shows_sprite(token, sprite)]
            if token in self.knowledge.walkable_tokens or token in self.knowledge.retracted_tokens:
                partial = []
            self._matches[token] = exact or sorted(partial, key=lambda i: -sprites[i].opaque.sum())
        return self._matches[token]

    def _find_layers(self, token: int, remembered: int) -> tuple[int, int]:
        knowledge, patterns = self.knowledge, self._tokens.patterns
        packed, counts = self._tokens.packed_patterns, knowledge.token_counts
        for sprite_id in self._match_sprites(token):
            sprite = knowledge.sprites[sprite_id]
            transparent = 0xFF * int.from_bytes(
                (patterns[token] != patterns[sprite.token]).tobytes()
            )
            candidates = [knowledge.background_tokens[remembered]] if remembered else []
            if (
                remembered
                and token == sprite.token
                and sprite.family in knowledge.transparent_families
            ):
                missing = ~sprite.opaque & (patterns[candidates[0]] != patterns[token])
                if missing.mean() >= self._config.min_missing_fraction:
                    candidates.clear()  # the remembered background would show through
            candidates.append(sprite.background_token)
            candidates += sorted(counts, key=counts.__getitem__, reverse=True)
            for other in candidates:
                if other == token or transparent & (packed[other] ^ packed[token]):
                    continue
                if other == sprite.background_token or not self._match_sprites(other):
                    return sprite_id, self._get_background_id(other)
            colours = patterns[token][sprite.opaque]
            if sprite.opaque.mean() >= self._config.min_opaque_fraction and np.ptp(colours):
                return sprite_id, self._get_background_id(token)  # on a background never seen bare
        return 0, self._get_background_id(token)
