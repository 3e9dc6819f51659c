"""Describes the object model's objects, predictions and rules, for ``Action.notes``."""

from collections.abc import Hashable
from typing import Any

from explorer.models.objects.level_model import LevelModel
from explorer.models.objects.rule_text import format_rules
from explorer.models.objects.state import ModelState
from explorer.planning.config import NotesConfig
from explorer.policy import Beliefs
from frame_processor.bitboards import iterate_rectangles


class BeliefFormatter:
    """Formats rules as text, and caches them until they change."""

    def __init__(self, config: NotesConfig) -> None:
        self._config = config
        self._cache_key: Hashable = None
        self._rules: list[str] = []

    def describe_beliefs(self, model: LevelModel) -> Beliefs:
        if self._cache_key != (key := (model, model.statistics.rule_version)):
            self._cache_key, self._rules = key, format_rules(model.dynamics, self._config.max_rules)
        return Beliefs(self._rules)


def build_notes(config: NotesConfig, model: LevelModel, expected: ModelState) -> dict[str, Any]:
    """Return the notes of an action that is predicted to lead to the state ``expected``."""
    assert model.episode.state is not None
    notes: dict[str, Any] = {
        "objects": [
            [item.x, item.y, item.sprite.width, item.sprite.height, f"{index}: {item.sprite}"]
            for index, item in enumerate(model.episode.state.objects)
            if item
        ]
    }
    if len(changes := _list_changed_rectangles(model, expected)) <= config.max_rectangles:
        notes["predicted"] = changes
    return notes


def _list_changed_rectangles(model: LevelModel, expected: ModelState) -> list[list[int]]:
    """Return [x, y, width, height, colour] where ``expected`` differs from the current image."""
    image = model.episode.image
    return [
        [*rectangle, colour]
        for colour, (new, old) in enumerate(zip(expected.render(sum(image)), image, strict=True))
        if new != old
        for rectangle in iterate_rectangles(new & ~old)
    ]
