"""Turns the frames of a game into layered tile states, revising earlier ones as it learns."""

from collections import Counter

import numpy as np

from explorer.models.tiles.config import SpriteConfig, TileModelConfig
from explorer.models.tiles.history import LevelHistory, Step
from explorer.models.tiles.layers import LayerParser, SpriteKnowledge
from explorer.models.tiles.layout import LayoutEstimator
from explorer.models.tiles.sprite_discovery import discover_sprites, review_sprites
from explorer.models.tiles.tokens import TokenTable
from frame_processor.percept import Percept
from frame_processor.segmentation import Pixels

_STEP_COST = 100
"""The cost of parsing one step."""


class TilePerception:
    """The levels of one game. ``version`` rises whenever earlier states were parsed again."""

    def __init__(self, config: TileModelConfig) -> None:
        self._config = config
        self.tokens = TokenTable()
        self.parser = LayerParser(self.tokens, SpriteKnowledge(), config.sprites)
        self.levels: list[LevelHistory] = []
        self.version = 0
        self.compute_cost = 0
        """The cost of revisions so far, in units of about a microsecond."""
        self._inherited = SpriteKnowledge()

    def start_level(self, initial: Percept, is_repeated: bool) -> None:
        """Begin a level at ``initial``, in place of the latest one if ``is_repeated``."""
        if is_repeated:
            self.levels.pop()
        else:
            self._inherited = self.parser.knowledge.copy_knowledge()
        won = [level for level in self.levels if level.steps[-1].is_win]
        self.initial = initial
        self._layout = LayoutEstimator(
            initial, self._config.grid, won[-1].grid.tile_size if won else None
        )
        self._early_steps: list[tuple[Pixels, Step]] = []
        self._begin_history()

    def add_frame(self, percept: Percept, step: Step) -> None:
        """Append ``step``, whose tokens are those of ``percept``, to the latest level."""
        if not self._layout.is_settled:
            self._early_steps.append((percept.frame, step))
            if self._layout.add_frame(percept, step.key is not None and not step.is_death):
                self.levels.pop()
                self._begin_history()
                for frame, early in self._early_steps:
                    self._add_step(early._replace(tokens=self.levels[-1].encode_frame(frame)))
                return
        self._add_step(step)

    def _begin_history(self) -> None:
        knowledge, layout = self._inherited.copy_knowledge(), self._layout
        self.parser = LayerParser(self.tokens, knowledge, self._config.sprites)
        self.levels.append(
            LevelHistory(Percept(self.initial.frame, layout.mask), layout.grid, self.tokens)
        )
        self._parse_levels()

    def _parse_levels(self) -> None:
        self.version += 1
        self.compute_cost += _parse_levels(self.levels, self.parser)

    def _add_step(self, step: Step) -> None:
        compute_cost = _extend_levels(self.levels, self.parser, step, self._config.sprites)
        self.version += bool(compute_cost)
        self.compute_cost += compute_cost

    def review_sprites(self) -> None:
        """Retract a numerous sprite, if the latest level has a shorter description without it."""
        config, level = self._config.sprites, self.levels[-1]
        counts = Counter(level.states[0].foreground.ravel().tolist())
        suspects = [
            sprite_id for sprite_id, count in counts.most_common() if sprite_id and count > 2
        ]
        best = level.copy_start()
        best.steps = level.steps[: config.review_length]
        self.compute_cost += _parse_levels([best], parser := self._copy_parser())
        limit = config.review_margin * best.compute_description_length(parser)
        for sprite_id in suspects[: config.reviewed_sprites]:
            parser, trial = self._copy_parser(), level.copy_start()
            parser.retract_sprite(sprite_id)
            self.compute_cost += _parse_levels([trial], parser)
            for step in level.steps[1 : config.review_length]:
                self.compute_cost += 2 * _STEP_COST + _extend_levels([trial], parser, step, config)
            if trial.compute_description_length(parser) < limit:
                self.parser = parser
                self._parse_levels()
                return

    def _copy_parser(self) -> LayerParser:
        return LayerParser(
            self.tokens, self.parser.knowledge.copy_knowledge(), self._config.sprites
        )


def _parse_levels(levels: list[LevelHistory], parser: LayerParser) -> int:
    """Parse ``levels`` again, and return the cost."""
    parser.knowledge.walkable_tokens.clear()
    parser.knowledge.trail_tokens.clear()
    for level in levels:
        level.parse_steps(parser)
    return _STEP_COST * sum(len(level.steps) for level in levels)


def _extend_levels(
    levels: list[LevelHistory], parser: LayerParser, step: Step, config: SpriteConfig
) -> int:
    """Append ``step`` to the last of ``levels``, and return the cost of revising earlier states."""
    level, compute_cost = levels[-1], 0
    if level.add_step(step, parser):
        level.parse_steps(parser)
        compute_cost += _STEP_COST * len(level.steps)
    if step.key is None or step.is_death or np.array_equal(step.tokens, level.steps[0].tokens):
        return compute_cost
    if review_sprites(parser, level.states[-2], level.states[-1], config):
        compute_cost += _parse_levels(levels, parser)
    tokens = level.steps[-2].tokens[level.board]
    while discover_sprites(parser, level.states[-2], level.states[-1], tokens, step.key, config):
        compute_cost += _parse_levels(levels, parser)
    return compute_cost
