"""Revises the objects of a level's first frame, whose shapes only their later motion reveals."""

from frame_processor.bitboards import (
    Bitboard,
    Layers,
    Point,
    diff_layers,
    iterate_points,
    layers_to_frame,
    make_box,
    shift_bitboard,
)
from frame_processor.motion import get_ground_colour
from frame_processor.sprites import GameObject, PixelColours, SpriteRegistry
from frame_processor.tracking import Objects, ObjectTracker, get_occupied_pixels


class InitialObjects:
    """The objects of ``initial_image`` that were seen to move, even if it occludes parts of them.

    Every revision registers the new sprite with ``tracker``, and requires a replay of the log.
    """

    def __init__(
        self, initial_image: Layers, tracker: ObjectTracker, registry: SpriteRegistry
    ) -> None:
        self._image, self._frame = initial_image, layers_to_frame(initial_image)
        self._tracker, self._registry = tracker, registry
        self._objects: list[GameObject] = []
        self._pruned_points: set[Point] = set()

    def list_unchanged(self, image: Layers) -> list[GameObject]:
        """Return the objects at whose initial pixels ``image`` equals the initial image."""
        changed = diff_layers(image, self._image) & sum(image)
        return [item for item in self._objects if not item.footprint & changed]

    def add_object(self, item: GameObject, image: Layers, others: Objects) -> None:
        """Add ``item`` of ``image`` in its initial colours, unless it has moved since the start.

        ``others`` are the initial objects that are already known.
        """
        pixels = item.footprint & ~get_occupied_pixels([*others, *self._objects])
        matching = item.sprite.match_pixels(self._image, item.x, item.y) & pixels
        recoloured = pixels & diff_layers(image, self._image)
        # A recolouring replaces a colour entirely, and a translation only in part.
        has_moved = any(layer & recoloured and layer & matching for layer in image)
        if 2 * matching.bit_count() > item.sprite.area and not has_moved:
            colours = item.get_pixel_colours()
            colours |= {(x, y): int(self._frame[y, x]) for x, y in iterate_points(recoloured)}
            initial = self._registry.build_object(colours)
            self._registry.merge_families(item.sprite.signature, initial.sprite.signature)
            self._replace_objects([], initial)

    def complete_object(
        self, initial: GameObject, item: GameObject, figure: PixelColours, others: Objects
    ) -> bool:
        """Extend ``initial`` by the pixels of ``figure``, which moved with it as ``item``.

        A pixel in the object's colours must not be ground in the initial image. One in another
        colour is a marker, and must lie within the object's bounding box. The ``others`` that the
        result contains were fragments of it. Return whether the object grew.
        """
        sprite, colours = initial.sprite, initial.get_pixel_colours()
        dx, dy = initial.x - item.x, initial.y - item.y
        box = make_box(initial.x, initial.y, sprite.width, sprite.height)
        ground, rejected_count = self._image[get_ground_colour(self._image)], 0
        for (x, y), colour in (((x + dx, y + dy), c) for (x, y), c in figure.items()):
            if (x, y) in colours or (x, y) in self._pruned_points:
                continue
            pixel = make_box(x, y, 1, 1)
            if colour in sprite.signature and not pixel & ground:
                colours[x, y] = colour
            elif colour not in sprite.signature and pixel & box:
                colours[x, y] = int(self._frame[y, x])
            else:
                rejected_count += 1
        whole = self._registry.build_object(colours)
        if whole.sprite.area - sprite.area <= rejected_count:
            return False
        outside = ~whole.footprint
        self._replace_objects([o for o in others if o and not o.footprint & outside], whole)
        return True

    def prune_object(
        self,
        initial: GameObject,
        old: GameObject,
        new: GameObject,
        next_image: Layers,
        floor: Bitboard,
    ) -> bool:
        """Remove from ``initial`` the pixels that stayed behind when it moved from ``old``.

        ``next_image`` shows it as ``new``, and has the object's floor colour at ``floor``, where
        nothing occludes it. Return whether the object shrank.
        """
        ground = next_image[get_ground_colour(next_image)] | floor
        static = old.sprite.match_pixels(next_image, old.x, old.y) & ~ground
        static &= shift_bitboard(ground, old.x - new.x, old.y - new.y) & ~new.footprint
        points = set(iterate_points(shift_bitboard(static, initial.x - old.x, initial.y - old.y)))
        if not 0 < len(points) < initial.sprite.area:
            return False
        self._pruned_points |= points
        colours = {
            p: colour for p, colour in initial.get_pixel_colours().items() if p not in points
        }
        self._replace_objects([initial], self._registry.build_object(colours))
        return True

    def _replace_objects(self, parts: list[GameObject], whole: GameObject) -> None:
        for part in parts:
            self._registry.merge_families(part.sprite.signature, whole.sprite.signature)
            self._tracker.remove_shape(part.sprite.shape)
        self._objects = [item for item in self._objects if item not in (*parts, whole)] + [whole]
        self._tracker.register_sprite(whole.sprite)
