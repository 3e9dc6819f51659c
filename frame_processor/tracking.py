"""Multi-object tracking through contact, occlusion, rotation and recolouring."""

from collections.abc import Sequence
from itertools import islice
from math import inf
from typing import TypeAlias

import numpy as np
from scipy.optimize import linear_sum_assignment

from frame_processor.bitboards import (
    INTERIOR,
    Bitboard,
    Layers,
    Point,
    diff_layers,
    erase_pixels,
    paint_pixels,
    shift_bitboard,
)
from frame_processor.motion import find_moving_figures, get_ground_colour, is_figure
from frame_processor.sprites import (
    GameObject,
    Sprite,
    SpriteRegistry,
    points_to_bitboard,
)
from frame_processor.tracking_config import TrackingConfig

Objects: TypeAlias = tuple[GameObject | None, ...]
"""An object keeps its index for a whole episode. Its entry is None while it is absent."""

_INFEASIBLE_COST = 1e9


def get_occupied_pixels(objects: Sequence[GameObject | None]) -> Bitboard:
    """Return the union of the footprints of ``objects``."""
    pixels = 0
    for game_object in objects:
        if game_object:
            pixels |= game_object.footprint
    return pixels


class ObjectTracker:
    """Locates the registered sprites of one level in its images, and learns their variants."""

    def __init__(self, registry: SpriteRegistry, config: TrackingConfig) -> None:
        self.sprites: list[Sprite] = []
        """The registered sprites and their variants, largest first."""
        self.registered_sprites: set[Sprite] = set()
        """The sprites that start a new track wherever they appear. Variants only continue one."""
        self._registry, self._config = registry, config

    def is_figure(self, pixels: Bitboard, image: Layers) -> bool:
        """Return whether ``pixels`` have an outline in ``image``, unlike part of a larger area."""
        return is_figure(pixels, image, self._config.outline_ratio)

    def register_sprite(self, sprite: Sprite) -> bool:
        """Track ``sprite``. Return False if it is registered already or exceeds ``max_sprites``."""
        if sprite in self.registered_sprites or not self._add_variant(sprite):
            return False
        self.registered_sprites.add(sprite)
        return True

    def remove_shape(self, shape: Bitboard) -> None:
        """Stop tracking the sprites with ``shape``, which has proved to be incomplete."""
        self.sprites = [sprite for sprite in self.sprites if sprite.shape != shape]
        self.registered_sprites.intersection_update(self.sprites)

    def detect_objects(self, image: Layers, known: Sequence[GameObject] = ()) -> Objects:
        """Return ``known`` and the other registered objects in ``image``, sorted by (x, y)."""
        objects = list(known)
        for sprite in filter(self.registered_sprites.__contains__, self.sprites):
            capacity = self._config.max_objects - len(objects)
            matches = _drop_overlapping(self._find_matches(sprite, image), objects)
            if len(matches) > capacity or not self.is_figure(get_occupied_pixels(matches), image):
                matches = [match for match in matches if self.is_figure(match.footprint, image)]
            if len(matches) <= capacity:
                objects += matches
        return tuple(sorted(objects, key=lambda game_object: game_object.position))

    def track_objects(
        self,
        objects: Objects,
        expected: Objects,
        background: Layers,
        before: Layers,
        after: Layers,
        step_size: int,
        may_select: bool,
    ) -> Objects:
        """Locate ``objects`` of the image ``before`` in the image ``after``; append new ones.

        ``expected`` holds one predicted object per index and resolves ambiguity. ``background``
        is the image without objects, and ``step_size`` the usual displacement in pixels. If
        ``may_select`` is set, a figure with unchanged position and shape keeps its identity in
        any colours.
        """
        changed = diff_layers(before, after)
        if not changed and all(
            item and item.sprite.match_pixels(after, item.x, item.y) for item in objects
        ):
            return objects
        if may_select:
            foreground = diff_layers(background, after)
            for pixels in [item.footprint for item in objects if item]:
                if _list_colours(background, pixels) == _list_colours(after, pixels):
                    foreground &= ~pixels  # the object has uncovered a pattern that changes
            objects = tuple(
                item and self._recolour_stationary(item, changed, foreground, after, objects)
                for item in objects
            )
        detections = self._find_detections([*expected, *objects], background, after, changed)
        tracked = self._assign_detections(objects, expected, detections)
        unassigned = [detection for detection in detections if detection not in tracked]
        for index, item in enumerate(objects):
            if item and not tracked[index]:
                others = [new or old for new, old in zip(tracked, objects, strict=True)]
                del others[index]
                other_colours = {c for other in others if other for c in other.sprite.signature}
                tracked[index] = self._recover_object(
                    item,
                    expected[index] or item,
                    step_size,
                    background,
                    before,
                    after,
                    changed,
                    get_occupied_pixels(tracked),
                    sum(after[colour] for colour in other_colours - {*item.sprite.signature}),
                )
        for detection in unassigned:
            pixels, occupied = detection.footprint, get_occupied_pixels(tracked)
            if pixels & occupied or not self.is_figure(pixels, erase_pixels(after, occupied)):
                continue
            if None in tracked and not objects[tracked.index(None)]:
                tracked[tracked.index(None)] = detection
            elif (
                len(tracked) < self._config.max_objects
                and detection.sprite in self.registered_sprites
            ):
                tracked.append(detection)
        return tuple(tracked)

    def _add_variant(self, sprite: Sprite) -> bool:
        """Add ``sprite`` to ``sprites`` if there is capacity. Return whether it is listed."""
        if sprite not in self.sprites and len(self.sprites) < self._config.max_sprites:
            self.sprites.append(sprite)
            self.sprites.sort(key=lambda known: -known.area)
        return sprite in self.sprites

    def _find_matches(self, sprite: Sprite, image: Layers) -> list[GameObject]:
        """Return all occurrences of ``sprite``, or none if their count indicates a texture."""
        limit = self._config.texture_match_count
        matches = [GameObject(sprite, x, y) for x, y in islice(sprite.find_positions(image), limit)]
        return matches if len(matches) < limit else []

    def _recolour_stationary(
        self,
        item: GameObject,
        changed: Bitboard,
        foreground: Bitboard,
        image: Layers,
        objects: Objects,
    ) -> GameObject:
        """Return ``item`` in the colours of ``image``, if its footprint is still a figure there."""
        occupied = get_occupied_pixels([other for other in objects if other != item])
        pixels = item.footprint & ~occupied
        min_count = self._config.min_recoloured_fraction * pixels.bit_count()
        if (
            (pixels & changed & INTERIOR or not pixels & ~changed)
            and (pixels & foreground).bit_count() >= min_count
            and self.is_figure(pixels & foreground, erase_pixels(image, occupied))
        ):
            # A pixel that now shows the background is transparent, whatever lies under it.
            image = paint_pixels(image, pixels & ~foreground, get_ground_colour(image))
            return self._recolour_object(item, pixels & changed, image) or item
        return item

    def _find_detections(
        self,
        candidates: list[GameObject | None],
        background: Layers,
        image: Layers,
        changed: Bitboard,
    ) -> list[GameObject]:
        """Return the ``candidates`` that ``image`` shows, then whole sprites on ``changed`` pixels.

        Other candidates and background figures may occlude a small part of a candidate.
        """
        min_fraction = self._config.certain_visible_fraction
        visible = _select_visible(candidates, background, image, min_fraction)
        detections = _drop_overlapping(visible, [], tolerance=1 - min_fraction)
        for sprite in self.sprites:
            unexplained = changed & ~get_occupied_pixels(detections)
            if any(image[colour] & unexplained for colour in sprite.signature):
                matches = self._find_matches(sprite, image)
                detections += _drop_overlapping(
                    [match for match in matches if match.footprint & unexplained], detections
                )
        return detections

    def _assign_detections(
        self, objects: Objects, expected: Objects, detections: list[GameObject]
    ) -> list[GameObject | None]:
        """Match ``objects`` to ``detections`` of their own family at minimum total cost."""
        assigned: list[GameObject | None] = [None] * len(objects)
        get_family = self._registry.get_family

        def compute_cost(
            item: GameObject | None, predicted: GameObject | None, detection: GameObject
        ) -> float:
            if not item or detection.sprite.area != item.sprite.area:
                return _INFEASIBLE_COST
            if get_family(detection.sprite.signature) != get_family(item.sprite.signature):
                return _INFEASIBLE_COST
            if predicted and predicted.position == detection.position:
                return float(detection.sprite is not predicted.sprite)
            return 2 + (detection.x - item.x) ** 2 + (detection.y - item.y) ** 2

        if objects and detections:
            costs = np.array(
                [
                    [compute_cost(item, predicted, detection) for detection in detections]
                    for item, predicted in zip(objects, expected, strict=True)
                ]
            )
            for row, column in zip(*linear_sum_assignment(costs), strict=True):
                if costs[row, column] < _INFEASIBLE_COST:
                    assigned[row] = detections[column]
        return assigned

    def _recover_object(
        self,
        item: GameObject,
        expected: GameObject,
        step_size: int,
        background: Layers,
        before: Layers,
        image: Layers,
        changed: Bitboard,
        occupied: Bitboard,
        other_colour_pixels: Bitboard,
    ) -> GameObject | None:
        """Locate an ``item`` without an exact match: it is rotated, occluded or recoloured.

        Other objects cover ``occupied``, and ``other_colour_pixels`` have their colours.
        """
        offsets = ((0, 0), (step_size, 0), (-step_size, 0), (0, step_size), (0, -step_size))
        positions = list(
            dict.fromkeys([expected.position, *((item.x + dx, item.y + dy) for dx, dy in offsets)])
        )
        free = sum(image) & ~occupied
        foreground = diff_layers(background, image) & free
        match = self._find_partial_match(item, expected, positions, image, free, foreground)
        if not match or not self._is_mostly_visible(match, image, free):
            footprint = item.footprint
            targets = [
                (item.x + dx, item.y + dy)
                for colours, (dx, dy), _ in find_moving_figures(before, image)
                if 2 * (points_to_bitboard(colours) & footprint).bit_count() > len(colours)
            ]
            if targets:
                targets += positions
                match = self._find_partial_match(item, expected, targets, image, free, foreground)
        if match:
            matching = match.sprite.match_pixels(image, match.x, match.y)
            mismatched = match.footprint & foreground & ~other_colour_pixels & ~matching
            if mismatched & INTERIOR & ~sum(image[colour] for colour in match.sprite.signature):
                return self._recolour_object(match, mismatched, image) or match
            return match
        candidates = [GameObject(item.sprite, x, y) for x, y in positions]
        for candidate in candidates:
            pixels = candidate.footprint
            if (
                2 * (pixels & changed).bit_count() > pixels.bit_count()
                and pixels & foreground == pixels
                and self.is_figure(pixels, erase_pixels(image, occupied))
            ):
                return self._recolour_object(candidate, pixels, image)
        if not expected.footprint & free:
            return expected
        # The object may be fully occluded by unchanged pixels that are not the dominant colour.
        exposed = changed | max(image, key=int.bit_count)
        for candidate in candidates:
            pixels = candidate.footprint
            if (
                pixels & free
                and not pixels & exposed
                and (candidate.position == expected.position or self.is_figure(pixels, image))
            ):
                return candidate
        return None

    def _is_mostly_visible(self, item: GameObject, image: Layers, free: Bitboard) -> bool:
        matching = item.sprite.match_pixels(image, item.x, item.y) & free
        free_count = (item.footprint & free).bit_count()
        return matching.bit_count() >= self._config.certain_visible_fraction * free_count

    def _find_partial_match(
        self,
        item: GameObject,
        expected: GameObject,
        positions: list[Point],
        image: Layers,
        free: Bitboard,
        foreground: Bitboard,
    ) -> GameObject | None:
        """Return the orientation and position of ``item`` that best fit the ``free`` pixels."""
        known_sprites = (expected.sprite, item.sprite)
        rotated_sprites = map(self._registry.intern_sprite, item.sprite.orientations)
        best_match, best_score = None, -inf
        for sprite in dict.fromkeys([*known_sprites, *rotated_sprites]):
            if best_match and sprite not in known_sprites:
                matching = best_match.sprite.match_pixels(image, best_match.x, best_match.y)
                is_occluded = not best_match.footprint & foreground & ~matching
                if is_occluded and self._is_mostly_visible(best_match, image, free):
                    break
            min_fraction = self._config.min_visible_fraction if sprite in known_sprites else 1
            for x, y in positions:
                matching = sprite.match_pixels(image, x, y) & free
                if not matching & foreground:
                    continue
                free_count = (shift_bitboard(sprite.shape, x, y) & free).bit_count()
                match_count = matching.bit_count()
                score = match_count - (free_count - match_count) / 2
                if score > best_score and match_count >= min_fraction * free_count:
                    best_match, best_score = GameObject(sprite, x, y), score
        return best_match

    def _recolour_object(
        self, item: GameObject, pixels: Bitboard, image: Layers
    ) -> GameObject | None:
        """Return ``item`` with ``pixels`` copied from ``image``; None past ``max_sprites``."""
        patch = shift_bitboard(pixels, -item.x, -item.y)
        sprite = self._registry.intern_sprite(
            tuple(
                own & ~patch | shift_bitboard(observed & pixels, -item.x, -item.y)
                for own, observed in zip(item.sprite.layers, image, strict=True)
            )
        )
        if sprite not in self.sprites and (similar := self._find_similar_sprite(sprite)):
            return GameObject(similar, item.x, item.y)
        if not self._add_variant(sprite):
            return None
        self._registry.merge_families(item.sprite.signature, sprite.signature)
        return GameObject(sprite, item.x, item.y)

    def _find_similar_sprite(self, sprite: Sprite) -> Sprite | None:
        """Return a known sprite with the shape and colours of ``sprite`` and most of its pixels."""
        max_count = self._config.max_decoration_fraction * sprite.area
        for known in self.sprites:
            if (
                (known.shape, known.signature) == (sprite.shape, sprite.signature)
                and diff_layers(known.layers, sprite.layers).bit_count() <= max_count
                and known.layers not in sprite.orientations
            ):
                return known
        return None


def _list_colours(image: Layers, pixels: Bitboard) -> list[int]:
    return [colour for colour, layer in enumerate(image) if layer & pixels]


def _select_visible(
    candidates: list[GameObject | None], background: Layers, image: Layers, min_fraction: float
) -> list[GameObject]:
    """Return the ``candidates`` that match ``image`` in ``min_fraction``, with the rest occluded.

    An occluder is a background figure, or a candidate that is no alternative to the occluded one.
    """
    matches = {
        item: matching
        for item in filter(None, candidates)
        if (matching := item.sprite.match_pixels(image, item.x, item.y)).bit_count()
        >= min_fraction * item.sprite.area
    }
    visible = []
    for item, matching in matches.items():
        if missing := item.footprint & ~matching:
            missing &= diff_layers(background, image) | image[get_ground_colour(image)]
            for other in matches.values():
                if 2 * (other & matching).bit_count() <= item.sprite.area:
                    missing &= ~other
        if not missing:
            visible.append(item)
    return visible


def _drop_overlapping(
    candidates: list[GameObject], accepted: list[GameObject], tolerance: float = 0
) -> list[GameObject]:
    """Return the ``candidates`` that overlap neither ``accepted`` nor an earlier result.

    An overlap of up to the fraction ``tolerance`` of a candidate does not count.
    """
    kept, occupied = [], get_occupied_pixels(accepted)
    for candidate in candidates:
        if (candidate.footprint & occupied).bit_count() <= tolerance * candidate.sprite.area:
            kept.append(candidate)
            occupied |= candidate.footprint
    return kept
