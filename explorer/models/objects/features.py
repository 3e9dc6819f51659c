"""Extracts facts about objects, their surroundings and actions from model states."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from explorer.models.objects.config import ObjectModelConfig
from explorer.models.objects.facts import Fact, Facts, Predicate, select_facts
from explorer.models.objects.state import (
    OFF_SCREEN,
    Background,
    Colours,
    Contact,
    ModelAction,
    ModelState,
)
from frame_processor.bitboards import (
    FRAME_SIZE,
    Bitboard,
    Layers,
    Vector,
    get_outline,
    layers_to_frame,
    make_box,
)
from frame_processor.segmentation import segment
from frame_processor.sprites import ColourSignature, GameObject
from frame_processor.tile_grid import TileGrid
from frame_processor.tracking import Objects
from game.types import CLICK


@dataclass(frozen=True, slots=True)
class Surroundings:
    """The background colours ``under`` and ``around`` an object, and the facts about them."""

    under: Colours
    around: Colours
    facts: Facts


class _Step(NamedTuple):
    """The pixels that one step of an object samples, in any background."""

    moved: GameObject
    departed: Bitboard
    entered: Bitboard
    crossed: Bitboard
    off_screen: Colours
    """Has ``OFF_SCREEN`` if the object leaves the frame, even in part."""
    contacts: dict[tuple[Colours, Colours, Colours], Contact]
    """A cache, by the colours entered, crossed and departed."""


class FeatureExtractor:
    """Computes and caches the facts of one level, whose objects move ``step_size`` pixels."""

    def __init__(
        self,
        config: ObjectModelConfig,
        level_index: int,
        initial_background: Layers,
        initial_objects: Objects,
        step_size: int,
        tile_grid: TileGrid | None,
    ) -> None:
        self._config, self._caches = config.features, config.caches
        self.level_index, self.step_size = level_index, step_size
        has_large_tiles = tile_grid and tile_grid.tile_size >= config.detection.min_tile_size
        self.button_grid = tile_grid if has_large_tiles and not initial_objects else None
        """The tile grid, if the level has no objects and each tile is one click target."""
        self._backgrounds: dict[Layers, Background] = {}
        self.initial_state = ModelState(self.intern_background(initial_background), initial_objects)
        segments = segment(layers_to_frame(initial_background))
        self._segment_labels: list[list[int]] = segments.labels.tolist()
        self._segment_areas: list[int] = segments.area.tolist()
        self._instances: list[tuple[ColourSignature, int]] = []
        signatures = [item.sprite.signature for item in initial_objects if item]
        self._marker_colours = {c for each in signatures if len(each) > 1 for c in each}
        """The colours that may distinguish a selected object from the others."""
        if len(signatures) == 1:
            self._marker_colours.clear()
        counts: Counter[ColourSignature] = Counter()
        for item in filter(None, initial_objects):
            self._instances.append((item.sprite.signature, counts[item.sprite.signature]))
            counts[item.sprite.signature] += 1
        self._contacts: dict[tuple[Background, GameObject, Vector], Contact] = {}
        self._surroundings: dict[tuple[Background, GameObject], Surroundings] = {}
        self._steps: dict[tuple[GameObject, Vector], _Step] = {}
        self._shared_surroundings: dict[tuple[GameObject, Colours, Colours], Surroundings] = {}
        self._click_facts: dict[tuple[ModelAction, Colours], Facts] = {}
        self._identity_facts: dict[tuple[int, GameObject], Facts] = {}

    def intern_background(self, layers: Layers) -> Background:
        """Return the unique ``Background`` for ``layers``."""
        background = self._backgrounds.get(layers)
        if background is None:
            background = self._backgrounds[layers] = Background(layers)
        return background

    def trim_caches(self, retained: set[Background]) -> bool:
        """If the caches are full, clear them, keep only ``retained`` interned and return True."""
        entry_count = len(self._contacts) + len(self._surroundings)
        entry_count += self._caches.background_weight * (len(self._backgrounds) - len(retained))
        if entry_count < self._caches.max_features:
            return False
        self._backgrounds = {background.layers: background for background in retained}
        self._contacts.clear()
        self._surroundings.clear()
        self._steps.clear()
        self._shared_surroundings.clear()
        return True

    def get_segment_label(self, x: int, y: int) -> int:
        """Return the label of the initial background's segment at (``x``, ``y``)."""
        return self._segment_labels[y][x]

    def get_button_index(self, x: int, y: int) -> int | None:
        """Return the index of the tile or small segment at (``x``, ``y``); None in a large one."""
        if self.button_grid:
            tile_size, left, top = self.button_grid
            return (y - top) // tile_size * FRAME_SIZE + (x - left) // tile_size
        label = self._segment_labels[y][x]
        return label if self._segment_areas[label] <= self._config.max_button_area else None

    def get_action_facts(self, state: ModelState, action: ModelAction) -> Facts:
        """Return the facts about ``action`` and, for a click, its target in ``state``."""
        if action.id != CLICK:
            return _make_key_facts(action.id)
        if action.target >= 0 and (target := state.objects[action.target]):
            return _make_object_click_facts(target.sprite.signature)
        colours = state.background.get_colours(make_box(action.x, action.y, 1, 1))
        facts = self._click_facts.get((action, colours))
        if facts is None:
            button = self.get_button_index(action.x, action.y)
            clicked: Fact = (Predicate.CLICK_POSITION, self.level_index, action.x, action.y)
            if button is not None:
                clicked = (Predicate.CLICKED_TARGET, self.level_index, button)
            facts = _make_key_facts(CLICK) | {clicked, (Predicate.CLICKED_COLOUR, colours)}
            self._click_facts[action, colours] = facts
        return facts

    def get_identity_facts(self, index: int, item: GameObject) -> Facts:
        """Return the facts about the type and position of the object ``item`` with ``index``."""
        facts = self._identity_facts.get((index, item))
        if facts is None:
            signature, ordinal = (
                self._instances[index] if index < len(self._instances) else ((), index)
            )
            colours = set(item.sprite.signature)
            facts = self._identity_facts[index, item] = frozenset(
                {
                    (Predicate.SIGNATURE, item.sprite.signature),
                    (Predicate.SPRITE, item.sprite),
                    (Predicate.INSTANCE, signature, ordinal),
                    (Predicate.SOURCE_POSITION, self.level_index, item.x, item.y),
                    *[(Predicate.HAS_COLOUR, c) for c in colours if len(colours) > 1],
                    *[(Predicate.LACKS_COLOUR, c) for c in self._marker_colours - colours],
                }
            )
        return facts

    def get_neighbour_facts(
        self, objects: Sequence[GameObject | None], tested_facts: Facts | None = None
    ) -> dict[int, Facts]:
        """Return, by object index, the facts about nearby objects in the same row or column.

        With ``tested_facts``, all others are left out.
        """
        step_size, radius = self.step_size, self._config.neighbour_steps * self.step_size
        facts: dict[int, Facts] = {}
        earlier: list[tuple[int, GameObject]] = []
        for i, item in enumerate(objects):
            if item:
                x, y = item.position
                for j, other in earlier:
                    if x == other.x or y == other.y:
                        pair = _make_neighbour_facts(item, other, step_size, radius, tested_facts)
                        if pair:
                            facts[i] = facts[i] | pair[0] if i in facts else pair[0]
                            facts[j] = facts[j] | pair[1] if j in facts else pair[1]
                earlier.append((i, item))
        return facts

    def get_surroundings(self, background: Background, item: GameObject) -> Surroundings:
        surroundings = self._surroundings.get((background, item))
        if surroundings is None:
            under = background.get_colours(self.get_contact_pixels(item))
            around = background.get_colours(_get_object_outline(item))
            surroundings = self._make_surroundings(item, under, around)
            self._surroundings[background, item] = surroundings
        return surroundings

    def get_contact(self, background: Background, item: GameObject, direction: Vector) -> Contact:
        """Return what ``item`` meets in ``background`` on one step in ``direction``."""
        key = (background, item, direction)
        contact = self._contacts.get(key)
        if contact is None:
            contact = self._contacts[key] = self._compute_contact(background, item, direction)
        return contact

    def get_contact_pixels(self, item: GameObject) -> Bitboard:
        """Return the pixels at which ``item`` samples the background.

        A solid tile samples only its centre, so status displays over its edge have no effect.
        """
        sprite, step_size = item.sprite, self.step_size
        if not (sprite.is_solid_rectangle and sprite.width == sprite.height == step_size):
            return item.footprint
        inset = max(0, step_size - 2) // 2
        size = step_size - 2 * inset
        return make_box(item.x + inset, item.y + inset, size, size)

    def _get_segment_size(self, item: GameObject) -> int:
        """Return the capped size, in cells, of the initial segment under the centre of ``item``."""
        x, y = item.x + item.sprite.width // 2, item.y + item.sprite.height // 2
        if not (0 <= x < FRAME_SIZE and 0 <= y < FRAME_SIZE):
            return self._config.max_segment_cells
        area = self._segment_areas[self._segment_labels[y][x]]
        return min(self._config.max_segment_cells, round(area / self.step_size**2))

    def _make_surroundings(self, item: GameObject, under: Colours, around: Colours) -> Surroundings:
        """Return the surroundings with these colours, which many backgrounds share."""
        surroundings = self._shared_surroundings.get(key := (item, under, around))
        if surroundings is None:
            signature = item.sprite.signature
            facts: list[Fact] = [
                (Predicate.UNDER, under),
                (Predicate.SIZE_UNDER, under, self._get_segment_size(item)),
                (Predicate.OBJECT_POSITION, self.level_index, signature, item.x, item.y),
                *[(Predicate.UNDER_INCLUDES, signature, colour) for colour in under],
            ]
            surroundings = Surroundings(under, around, frozenset(facts))
            self._shared_surroundings[key] = surroundings
        return surroundings

    def _compute_contact(
        self, background: Background, item: GameObject, direction: Vector
    ) -> Contact:
        step = self._steps.get((item, direction))
        if step is None:
            step = self._steps[item, direction] = self._make_step(item, direction)
        entered = background.get_colours(step.entered) + step.off_screen
        crossed: Colours = ()
        if step.crossed:
            crossed = tuple([c for c in background.get_colours(step.crossed) if c not in entered])
        colours = entered, crossed, background.get_colours(step.departed)
        if colours not in step.contacts:
            step.contacts[colours] = self._make_contact(step.moved, direction, *colours)
        return step.contacts[colours]

    def _make_step(self, item: GameObject, direction: Vector) -> _Step:
        sprite, step_size = item.sprite, self.step_size
        width, height = sprite.width, sprite.height
        x, y = item.x + direction[0] * step_size, item.y + direction[1] * step_size
        moved = GameObject(sprite, x, y)
        old_pixels, new_pixels = self.get_contact_pixels(item), self.get_contact_pixels(moved)
        is_inside = 0 <= x + width // 2 < FRAME_SIZE and 0 <= y + height // 2 < FRAME_SIZE
        is_clipped = not is_inside or new_pixels.bit_count() < old_pixels.bit_count()
        swept = 0
        if 0 in direction and step_size > (width if direction[0] else height):
            swept = make_box(
                min(x, item.x), min(y, item.y), width + abs(x - item.x), height + abs(y - item.y)
            )
            swept &= ~make_box(x, y, width, height) & ~make_box(item.x, item.y, width, height)
        entered = new_pixels & ~old_pixels if is_inside else 0
        return _Step(moved, old_pixels, entered, swept, (OFF_SCREEN,) * is_clipped, {})

    def _make_contact(
        self,
        moved: GameObject,
        direction: Vector,
        entered: Colours,
        crossed: Colours,
        departed: Colours,
    ) -> Contact:
        signature, (x, y), size = (
            moved.sprite.signature,
            moved.position,
            self._get_segment_size(moved),
        )
        shared: list[Fact] = [
            (Predicate.SIZE_AHEAD, entered, size),
            (Predicate.TARGET_POSITION, self.level_index, x, y),
        ]
        own: list[Fact] = [
            (Predicate.SIGNATURE, signature),
            (Predicate.AHEAD, entered, crossed),
            (Predicate.DIRECTION, direction),
            (Predicate.DEPARTED, departed),
            *[(Predicate.AHEAD_INCLUDES, colour) for colour in entered + crossed],
        ]
        event: list[Fact] = [
            (Predicate.CONTACT, signature, entered),
            (Predicate.OBJECT_DEPARTED, signature, departed),
            *[(Predicate.CONTACT_INCLUDES, signature, colour) for colour in entered],
        ]
        own_facts, event_facts = frozenset(own + shared), frozenset(event + shared)
        return Contact(signature, entered, crossed, size, direction, moved, own_facts, event_facts)


@cache
def _make_key_facts(action_id: int) -> Facts:
    return frozenset({(Predicate.KEY, action_id)})


@lru_cache(maxsize=4096)
def _make_object_click_facts(signature: ColourSignature) -> Facts:
    return _make_key_facts(CLICK) | {(Predicate.CLICKED_OBJECT, signature)}


@lru_cache(maxsize=4096)
def _get_object_outline(item: GameObject) -> Bitboard:
    return get_outline(item.footprint)


@lru_cache(maxsize=1 << 13)
def _make_neighbour_facts(
    first: GameObject, second: GameObject, step_size: int, radius: int, tested_facts: Facts | None
) -> list[Facts] | None:
    """Return the facts for each of two aligned objects, or None if neither has any."""
    dx, dy = second.x - first.x, second.y - first.y
    if abs(dx + dy) > radius:
        return None
    dx, dy, pair = dx // step_size, dy // step_size, []
    for item, other, offset in ((first, second, (dx, dy)), (second, first, (-dx, -dy))):
        sprite, other_signature = item.sprite, other.sprite.signature
        facts: list[Fact] = [
            (Predicate.NEIGHBOUR_OFFSET, sprite, other_signature, offset),
            (Predicate.NEIGHBOUR_DISTANCE, sprite.signature, other_signature, abs(dx + dy)),
        ]
        pair.append(select_facts(facts, tested_facts))
    return pair if any(pair) else None
