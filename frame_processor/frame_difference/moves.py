"""Detects translated objects by matching segment outlines.

An object takes its outline with it, also when it is partly occluded. The ground does not: where
an object leaves or arrives, ground segments merge or split. So a segment moves by a displacement
if most of its outline is found there, and more of it than at its old position.
"""

import numpy as np

from frame_processor.frame_difference.frame_pair import (
    FramePair,
    compute_distance_weights,
    encode_differing_sides,
    find_surrounding_colour,
    split_components,
)
from frame_processor.frame_difference.operations import (
    Move,
    Sprite,
    find_bounding_window,
    shift_array,
)
from frame_processor.segmentation import Ints, Mask

MIN_OUTLINE_FRACTION = 0.55
MIN_RELATIVE_MATCH = 0.75
"""A segment joins a displacement only with this share of its best match."""
MIN_SMALL_OBJECT_AREA = 4
MAX_SMALL_OBJECT_DISTANCE = 12
"""An object under ``MIN_SMALL_OBJECT_AREA`` pixels that matches further away is a coincidence."""
GROUND_RATIO = 4
"""A colour is mostly static if it has this many unchanged pixels for each changed one."""
MAX_OBJECT_FRACTION = 1 / 3
"""A segment that covers more of the frame is ground."""
VACATED_EDGE_PENALTY = 2.0
LEADING_EDGE_PENALTY = 0.4
"""Lower, because a leading edge also vanishes where two objects of one colour meet."""
MAX_ROUNDS = 24


class MoveDetector:
    """Assigns displacements to segments greedily, the best supported displacement first.

    ``sources`` and ``targets`` are the pixels of the first and of the second frame that belong to
    objects already explained. They are updated in place.
    """

    def __init__(self, pair: FramePair, sources: Mask, targets: Mask) -> None:
        self._pair = pair
        self._sources, self._targets = sources, targets
        self._found: list[tuple[Mask, Mask, int, int]] = []

    def detect_moves(self) -> list[Move]:
        pair = self._pair
        is_candidate = pair.before.changed_counts > 0
        is_candidate &= pair.before.count_pixels(self._sources) == 0
        is_candidate &= pair.before.segments.area <= MAX_OBJECT_FRACTION * pair.changed.size
        if not (is_candidate.any() and len(pair.displacements)):
            return []
        indices, gains = self._score_displacements(is_candidate)
        for _ in range(MAX_ROUNDS):
            best = int(gains.sum(axis=1).argmax())
            selected = np.zeros_like(is_candidate)
            selected[indices[gains[best] > 0]] = True
            if not selected.any():
                break
            gains[best] = 0
            self._accept_segments(selected, *pair.displacements[best].tolist())
            gains[:, pair.before.count_pixels(self._sources)[indices] > 0] = 0
        return [self._build_move(*found) for found in self._found]

    def _score_displacements(self, is_candidate: Mask) -> tuple[Ints, np.ndarray]:
        """Return segment indices, and the evidence for each [displacement, segment], or 0."""
        before, after = self._pair.before, self._pair.after
        height, width = before.labels.shape
        pixels = np.flatnonzero(is_candidate.take(before.labels) & (before.outlines != 0))
        pixels = pixels[np.argsort(before.labels.take(pixels), kind="stable")]
        indices, starts = np.unique(before.labels.take(pixels), return_index=True)
        outlines = before.outlines.take(pixels)

        def count_edges(others: np.ndarray) -> Ints:
            return np.add.reduceat(np.bitwise_count(outlines & others), starts, -1, dtype=np.intp)

        dx, dy = self._pair.displacements.T[:, :, None]
        x, y = pixels % width + dx, pixels // width + dy
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        targets = (y * width + x) * inside
        found = after.outlines.take(targets) * inside
        matched = count_edges(found)
        static = count_edges(after.outlines.take(pixels))
        perimeters = count_edges(outlines)
        supported = (matched >= MIN_OUTLINE_FRACTION * perimeters) & (matched > static)
        supported &= matched >= MIN_RELATIVE_MATCH * matched.max(axis=0)
        # Occlusion cannot explain an edge that is missing on a pixel which the object vacated, or
        # a leading edge, which faces a pixel that the object goes on to cover.
        colours = before.colours.take(pixels)
        is_present = after.colours.take(targets) == colours
        is_vacated = ~is_present & (before.colours.take(targets) == colours)
        leading = ~encode_differing_sides(before.colours, after.colours).take(pixels)
        penalties = VACATED_EDGE_PENALTY * count_edges(outlines * is_vacated)
        penalties += LEADING_EDGE_PENALTY * count_edges((leading & ~found) * is_present)
        gains = (2 * matched - perimeters) / (1 + penalties / perimeters)
        gains *= supported * compute_distance_weights(dx, dy)
        # Prefer rare colours: of an object and the ground that it swaps with, the object is rarer.
        static_counts = self._pair.static_colour_counts[before.segments.colour[indices]]
        return indices, gains / np.log2(4 + static_counts / before.segments.area[indices])

    def _accept_segments(self, selected: Mask, dx: int, dy: int) -> None:
        """Accept the ``selected`` segments whose targets are free, grouped into objects."""
        pair = self._pair
        before = pair.before
        matched = shift_array(pair.after.colours + 1, -dx, -dy) == before.colours + 1
        matched &= ~shift_array(self._targets, -dx, -dy)
        matched_counts = before.count_pixels(matched)
        selected &= 2 * matched_counts >= before.segments.area
        selected &= before.count_pixels(matched & shift_array(pair.changed, -dx, -dy)) > 0
        is_carried = (matched_counts == before.segments.area) & ~selected
        for mask in split_components(selected.take(before.labels), bridge_gaps=True):
            if is_carried.any():
                mask |= self._find_enclosed_segments(mask, is_carried) & ~self._sources
            mask = self._remove_ground_colour(mask)
            if self._is_coincidence(mask, dx, dy) or self._is_revealed_ground(mask, dx, dy):
                continue
            visible = shift_array(mask & matched, dx, dy)
            self._sources |= mask
            self._targets |= visible
            self._found.append((mask, visible, dx, dy))

    def _find_enclosed_segments(self, mask: Mask, is_carried: Mask) -> Mask:
        """Return the segments in the box of ``mask`` that match, but are no evidence of a move.

        They are parts of a repeating pattern that moved by its period.
        """
        before = self._pair.before
        box = np.zeros_like(mask)
        box[find_bounding_window(mask)] = True
        is_enclosed: Mask = is_carried & (before.count_pixels(box) == before.segments.area)
        return is_enclosed.take(before.labels)

    def _remove_ground_colour(self, mask: Mask) -> Mask:
        """Treat the colour that surrounds an object as transparent inside it."""
        colours = self._pair.before.colours
        opaque: Mask = mask & (colours != find_surrounding_colour(colours, mask))
        return opaque if opaque.any() else mask

    @staticmethod
    def _is_coincidence(mask: Mask, dx: int, dy: int) -> bool:
        is_small = np.count_nonzero(mask) < MIN_SMALL_OBJECT_AREA
        return bool(is_small) and abs(dx) + abs(dy) > MAX_SMALL_OBJECT_DISTANCE

    def _is_revealed_ground(self, mask: Mask, dx: int, dy: int) -> bool:
        """Whether ``mask`` has a mostly static colour, and another object covers or uncovers it."""
        pair = self._pair
        colour = np.bincount(pair.before.colours[mask]).argmax()
        changed_count = np.count_nonzero(pair.before.colours[pair.changed] == colour)
        if pair.static_colour_counts[colour] < GROUND_RATIO * changed_count:
            return False
        source, target = mask & pair.changed, shift_array(mask, dx, dy) & pair.changed
        is_covered = 2 * np.count_nonzero(source & self._targets) > np.count_nonzero(source)
        is_uncovered = 2 * np.count_nonzero(target & self._sources) > np.count_nonzero(target)
        return bool(is_covered or is_uncovered)

    def _build_move(self, mask: Mask, visible: Mask, dx: int, dy: int) -> Move:
        """Add the parts that emerge from behind other objects, and record the uncovered ground."""
        pair = self._pair
        after = pair.after
        is_part = 2 * after.count_pixels(visible) > after.segments.area
        emerged = is_part.take(after.labels) & (pair.changed | mask) & ~self._targets
        emerged = shift_array(emerged, -dx, -dy) & ~mask
        visible = visible | shift_array(emerged, dx, dy)
        self._targets |= visible
        colours = np.where(emerged, shift_array(after.colours, -dx, -dy), pair.before.colours)
        sprite = Sprite.from_mask(colours, mask | emerged)
        occluded = sprite.mask & ~shift_array(visible, -dx, -dy)[sprite.window]
        vacated = mask & ~self._targets & ~shift_array(mask, dx, dy)
        return Move(sprite, dx, dy, occluded, Sprite.from_mask(after.colours, vacated))
