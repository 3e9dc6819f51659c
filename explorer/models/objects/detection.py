"""Discovers the objects of a level, their step size, and the background under them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from explorer.models.objects.initial_objects import InitialObjects
from explorer.models.objects.knowledge import GameKnowledge
from explorer.models.objects.state import ModelState
from frame_processor.bitboards import (
    COLOUR_COUNT,
    INTERIOR,
    Bitboard,
    Layers,
    diff_layers,
    erase_pixels,
    frame_to_layers,
    get_outline,
    make_box,
    paint_pixels,
    shift_bitboard,
)
from frame_processor.motion import MovingFigure, find_figures, find_moving_figures
from frame_processor.segmentation import segment
from frame_processor.sprites import (
    GameObject,
    Sprite,
    points_to_bitboard,
)
from frame_processor.tile_grid import TileGrid
from frame_processor.tracking import Objects, ObjectTracker, get_occupied_pixels
from game.types import CLICK, INTERACT, Frame


class TrackedStep(NamedTuple):
    """The states and images before and after the action with ``action_id``."""

    state: ModelState
    next_state: ModelState
    image: Layers
    next_image: Layers
    action_id: int


class ObjectDetector:
    """Registers the sprites of one level with ``tracker``, starting from the previous level's."""

    def __init__(
        self, knowledge: GameKnowledge, initial_frame: Frame, tile_grid: TileGrid | None
    ) -> None:
        self.tracker = ObjectTracker(knowledge.registry, knowledge.config.tracking)
        self._knowledge, self._registry = knowledge, knowledge.registry
        self._config, self._limits = knowledge.config.detection, knowledge.config.tracking
        self._initial_image = frame_to_layers(initial_frame)
        self._initial_objects = InitialObjects(self._initial_image, self.tracker, self._registry)
        self._tile_size = tile_grid.tile_size if tile_grid else 0
        self._step_votes: Counter[int] = Counter()
        self._prior_step_size = knowledge.previous_step_size
        for sprite in dict.fromkeys(knowledge.previous_sprites):
            if sprite.is_solid_rectangle:
                self._transfer_rectangle(sprite, initial_frame)
            else:
                self._transfer_figure(sprite)

    @property
    def step_size(self) -> int:
        """The most voted displacement, or the tile size if tile objects slide multiples of it."""
        if not self._step_votes:
            return self._prior_step_size
        displacement, tile_size = self._step_votes.most_common(1)[0][0], self._tile_size
        has_tile_objects = any(
            sprite.is_solid_rectangle and sprite.width == sprite.height == tile_size
            for sprite in self.tracker.sprites
        )
        return tile_size if has_tile_objects and displacement % tile_size == 0 else displacement

    def detect_objects(self, image: Layers) -> Objects:
        """Return the objects in ``image``, without using a previous state."""
        return self.tracker.detect_objects(image, self._initial_objects.list_unchanged(image))

    def estimate_background(self, image: Layers, objects: Objects) -> Layers:
        """Return ``image`` with each of ``objects`` replaced by its likely floor colour."""
        background, uncovered = image, erase_pixels(image, get_occupied_pixels(objects))
        for item in filter(None, objects):
            family = self._registry.get_family(item.sprite.signature)
            colour = self._knowledge.floor_colours.get(family)
            if colour is None or not uncovered[colour]:
                colour = _get_modal_colour(uncovered, get_outline(item.footprint))
            background = paint_pixels(
                background, item.sprite.match_pixels(image, item.x, item.y), colour
            )
        return background

    def record_displacements(self, before: Objects, after: Objects, action_id: int) -> None:
        """Add each object's displacement to the step size vote."""
        for old, new in zip(before, after, strict=False):
            if old and new and old.sprite.area == new.sprite.area:
                self._vote_step_size(old.sprite, new.x - old.x, new.y - old.y, action_id)

    def discover_objects(self, step: TrackedStep, initial: Objects, has_arrow_keys: bool) -> bool:
        """Revise the ``initial`` objects, or add new ones, where ``step`` changed the background.

        Return whether a replay is needed. With ``has_arrow_keys``, changes caused by clicks are
        left to the dynamic regions.
        """
        state, next_state, image, next_image, action_id = step
        background = erase_pixels(image, get_occupied_pixels(state.objects))
        has_discovered = self._discover_recoloured(state, next_state, background, action_id)
        if state.background is next_state.background or (action_id == CLICK and has_arrow_keys):
            return has_discovered
        for first, old, new in zip(initial, state.objects, next_state.objects, strict=False):
            if (
                first
                and old
                and new
                and old.position != new.position
                and first.sprite.shape == old.sprite.shape == new.sprite.shape
                and self._initial_objects.prune_object(
                    first, old, new, next_image, self._find_floor(first, next_image)
                )
            ):
                return True
        figures = find_moving_figures(image, next_image)
        for figure in figures:
            if len(figure.colours) <= self._limits.max_figure_area:
                carriers = _find_carriers(figure, state.objects, next_state.objects)
                if self._complete_carrier(figure, carriers, initial):
                    return True
                carried = {
                    point for item in carriers.values() for point in item.get_pixel_colours()
                }
                if colours := {p: c for p, c in figure.colours.items() if p not in carried}:
                    rest = figure._replace(colours=colours)
                    has_discovered |= self._register_figure(rest, step, initial, len(figures) == 1)
        return has_discovered

    def _find_floor(self, item: GameObject, image: Layers) -> Bitboard:
        """Return the pixels of ``image`` in the floor colour of ``item``, if that is known."""
        family = self._registry.get_family(item.sprite.signature)
        colour = self._knowledge.floor_colours.get(family)
        return 0 if colour is None else image[colour]

    def _complete_carrier(
        self, figure: MovingFigure, carriers: dict[int, GameObject], initial: Objects
    ) -> bool:
        """Extend the largest of ``carriers`` to ``figure``, unless another has its shape."""
        if not carriers:
            return False
        index, item = max(carriers.items(), key=lambda entry: entry[1].sprite.area)
        first, shape = initial[index] if index < len(initial) else None, item.sprite.shape
        return (
            first is not None
            and first.sprite.shape == shape
            and [other.sprite.shape for other in carriers.values()].count(shape) == 1
            and self._initial_objects.complete_object(first, item, figure.colours, initial)
        )

    def _register_figure(
        self, figure: MovingFigure, step: TrackedStep, initial: Objects, is_only_figure: bool
    ) -> bool:
        """Register ``figure`` if it is a plausible object. Return whether its sprite is new."""
        state, next_state, image, next_image, action_id = step
        item, (dx, dy) = self._registry.build_object(figure.colours), figure.displacement
        sprite, pixels, occupied = (
            item.sprite,
            item.footprint,
            get_occupied_pixels(state.objects),
        )
        target, is_arrow_key = shift_bitboard(pixels, dx, dy), action_id < INTERACT
        vacated = pixels & diff_layers(image, next_image) & ~occupied
        if not vacated or 2 * (pixels & occupied).bit_count() > sprite.area:
            return False
        if 2 * vacated.bit_count() < (pixels & ~occupied & ~target).bit_count():
            return False  # most of it is still there, so it only resembles another area
        is_tile = sprite.is_solid_rectangle and sprite.width == self._tile_size
        if action_id == CLICK and is_tile and sprite.width >= self._config.min_tile_size:
            return False  # two tiles changed colour independently
        if figure.is_rotated and not (is_arrow_key and sprite.signature[1:] and (dx or dy)):
            return False  # a symbol that changes in situ is a dynamic region
        is_figure = self.tracker.is_figure
        is_swap = not is_arrow_key and is_figure(pixels, next_image) and is_figure(target, image)
        is_trail = target & occupied and not all(
            self._initial_image[colour] & INTERIOR for colour in sprite.signature
        )
        is_noise = sprite.area < self._config.min_object_area and not (
            is_arrow_key and is_only_figure and pixels & INTERIOR
        )
        is_far = (
            max(abs(dx) / sprite.width, abs(dy) / sprite.height) > self._limits.max_unverified_jump
        )
        is_coincidence = is_far and not is_figure(target, next_image)
        if is_swap or is_trail or is_noise or is_coincidence or self._is_background(sprite, image):
            return False
        if uncovered := vacated & ~get_occupied_pixels(next_state.objects) & ~target:
            colour = _get_modal_colour(next_image, uncovered)
            if image[colour] & next_image[colour]:  # otherwise another object moved in
                family = self._registry.get_family(sprite.signature)
                self._knowledge.floor_colours.setdefault(family, colour)
        if not self.tracker.register_sprite(sprite):
            return False
        self._vote_step_size(sprite, dx, dy, action_id)
        self._initial_objects.add_object(item, image, initial)
        return True

    def _discover_recoloured(
        self, state: ModelState, next_state: ModelState, background: Layers, action_id: int
    ) -> bool:
        """Register each ``background`` figure that a new object of its shape replaced."""
        has_discovered = False
        appeared = next_state.objects[len(state.objects) :] if all(next_state.objects) else ()
        for item in filter(None, appeared):
            pixels, signature = item.footprint, item.sprite.signature
            if pixels & sum(background) == pixels and self.tracker.is_figure(pixels, background):
                sprite = self._registry.extract_object(background, pixels).sprite
                if (
                    (action_id >= INTERACT or not set(signature).isdisjoint(sprite.signature))
                    and sprite.shape == item.sprite.shape
                    and len(sprite.signature) <= len(signature) + 1
                ):
                    self._registry.merge_families(sprite.signature, signature)
                    has_discovered |= self.tracker.register_sprite(sprite)
        return has_discovered

    def _is_background(self, sprite: Sprite, image: Layers) -> bool:
        """Return whether ``sprite`` is a texture, a floor, or a fragment of a registered sprite."""
        signature, max_area = sprite.signature, self._config.background_area_ratio * sprite.area
        return (
            all(image[colour].bit_count() > max_area for colour in signature)
            or (len(signature) == 1 and signature[0] in self._knowledge.floor_colours.values())
            or any(
                {*signature} <= {*whole.signature} and 2 * sprite.area < whole.area
                for whole in self.tracker.registered_sprites
            )
        )

    def _vote_step_size(self, sprite: Sprite, dx: int, dy: int, action_id: int) -> None:
        if (dx or dy) and action_id != CLICK:
            weight = self._config.arrow_key_weight if action_id < INTERACT else 1
            self._step_votes[max(abs(dx), abs(dy))] += sprite.area * weight

    def _transfer_figure(self, previous: Sprite) -> None:
        """Register the initial figures with the colours of ``previous``, in any shape."""
        max_scale = self._config.max_scale_change
        for pixels in find_figures(sum(self._initial_image[c] for c in previous.signature)):
            if pixels.bit_count() > self._limits.max_figure_area:
                continue
            sprite = self._registry.extract_object(self._initial_image, pixels).sprite
            scale = sprite.area / previous.area
            if sprite.signature == previous.signature and 1 / max_scale <= scale <= max_scale:
                self.tracker.register_sprite(sprite)

    def _transfer_rectangle(self, previous: Sprite, frame: Frame) -> None:
        """Register the solid rectangle ``previous`` at the scale that it has in ``frame``."""
        segments, colour = segment(frame), previous.signature[0]
        width, height, max_scale = segments.width, segments.height, self._config.max_scale_change
        is_similar = (segments.colour == colour) & (segments.area == width * height)
        is_similar &= width * previous.height == height * previous.width
        is_similar &= (width < max_scale * previous.width) & (max_scale * width > previous.width)
        sizes = sorted({(int(width[i]), int(height[i])) for i in np.flatnonzero(is_similar)})
        if sizes:
            size = min(sizes, key=lambda s: (s[0] != self._tile_size, abs(s[0] - previous.width)))
            layers = paint_pixels((0,) * COLOUR_COUNT, make_box(0, 0, *size), colour)
            self.tracker.register_sprite(self._registry.intern_sprite(layers))
            if previous.width == self._knowledge.previous_step_size:
                self._prior_step_size = size[0]


def _find_carriers(figure: MovingFigure, before: Objects, after: Objects) -> dict[int, GameObject]:
    """Return, by index, the objects of ``before`` that are part of ``figure`` and move with it."""
    pixels = points_to_bitboard(figure.colours)
    return {
        index: old
        for index, (old, new) in enumerate(zip(before, after, strict=False))
        if old
        and (not new or (new.x - old.x, new.y - old.y) == figure.displacement)
        and 2 * (old.footprint & pixels).bit_count() > min(old.sprite.area, len(figure.colours))
    }


def _get_modal_colour(image: Layers, pixels: Bitboard) -> int:
    """Return the most frequent colour of ``image`` at ``pixels``."""
    return max(range(COLOUR_COUNT), key=lambda colour: (image[colour] & pixels).bit_count())
