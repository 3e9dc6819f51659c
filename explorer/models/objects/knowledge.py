"""The part of the object model that persists across the levels of one game."""

from explorer.models.objects.autonomous import AutonomousObjects
from explorer.models.objects.config import ObjectModelConfig
from explorer.models.objects.retry import RetryPolicy
from explorer.models.objects.rules import RuleSets
from frame_processor.sprites import ColourSignature, Sprite, SpriteRegistry


class GameKnowledge:
    """Rules, sprites and priors that every ``LevelModel`` of one game reads and updates."""

    def __init__(self, config: ObjectModelConfig) -> None:
        self.config = config
        self.rules = RuleSets(config.rules)
        self.registry = SpriteRegistry()
        self.autonomous_objects = AutonomousObjects(config.min_controlled_key_changes)
        self.retry_policy = RetryPolicy(config.retry)
        self.previous_sprites: list[Sprite] = []
        """The sprites of the initial objects of the last level won."""
        self.previous_step_size = 1
        """The step size of the last level won."""
        self.floor_colours: dict[ColourSignature, int] = {}
        """The first background colour observed under each object family."""
        self.tile_click_score = config.initial_tile_click_score
        """The tile click model is used while this is not negative."""

    def start_level(self) -> None:
        """Give the tile click model another trial, if an earlier level rejected it."""
        self.tile_click_score = max(self.tile_click_score, self.config.min_level_tile_click_score)

    def record_tile_click(self, was_predicted: bool) -> None:
        """Raise or lower ``tile_click_score`` by 1."""
        score = self.tile_click_score + (1 if was_predicted else -1)
        self.tile_click_score = min(score, self.config.max_tile_click_score)
