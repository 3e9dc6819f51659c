"""Figure-ground separation by colour, by outline and by motion between two images."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from frame_processor.bitboards import (
    ALL_PIXELS,
    FRAME_SIZE,
    UNKNOWN_COLOUR,
    Bitboard,
    Layers,
    Vector,
    bitboard_to_mask,
    diff_layers,
    get_bounds,
    get_outline,
    iterate_points,
    layers_to_frame,
    make_box,
    mask_to_bitboard,
    shift_bitboard,
)
from frame_processor.frame_difference import Move, Rotation
from frame_processor.frame_difference.difference import detect_motions
from frame_processor.frame_difference.frame_pair import FramePair, split_components
from frame_processor.segmentation import segment
from frame_processor.sprites import PixelColours, points_to_bitboard

MIN_EXPLAINED_FRACTION = 0.8
"""A displacement must explain this fraction of the remaining changes of a colour."""
MAX_FRAGMENT_GAP = 4
"""The distance in pixels that an occluder may put between two parts of a figure."""


class MovingFigure(NamedTuple):
    """A figure at its position in the earlier image, and its ``displacement``."""

    colours: PixelColours
    """Every pixel that either image shows, also if it is occluded or outside the earlier one."""
    displacement: Vector
    is_rotated: bool


@lru_cache(maxsize=256)
def find_moving_figures(before: Layers, after: Layers) -> tuple[MovingFigure, ...]:
    """Return the moves and rotations of the frame difference. Unknown pixels count as ground."""
    if not any(old & ~new and new & ~old for old, new in zip(before, after, strict=True)):
        return ()
    ground_colour = get_ground_colour(before)
    frames = layers_to_frame(before), layers_to_frame(after)
    old, new = (np.where(frame == UNKNOWN_COLOUR, ground_colour, frame) for frame in frames)
    figures = [_convert_motion(motion) for motion in detect_motions(FramePair(old, new))]
    for figure in figures:
        if not figure.is_rotated:
            _correct_shape(figure, before, after)
    unexplained = ALL_PIXELS
    for colours, displacement, _ in figures:
        source = points_to_bitboard(colours)
        unexplained &= ~source & ~shift_bitboard(source, *displacement)
    for colour, layers in enumerate(zip(before, after, strict=True)):
        for colours, displacement, _ in figures if colour != ground_colour else ():
            if pixels := _find_translated_pixels(*layers, unexplained, displacement):
                rest = dict.fromkeys(iterate_points(pixels), colour)
                if colour in colours.values():
                    colours.update(rest)
                else:
                    figures.append(MovingFigure(rest, displacement, is_rotated=False))
                break
    return tuple(_merge_figures([figure for figure in figures if figure.colours]))


def _correct_shape(figure: MovingFigure, before: Layers, after: Layers) -> None:
    """Remove the pixels of ``figure`` that stay behind, and add the enclosed ones that move."""
    (dx, dy), pixels = figure.displacement, points_to_bitboard(figure.colours)
    ground = after[get_ground_colour(after)]
    static = pixels & ~diff_layers(before, after) & ~ground & shift_bitboard(ground, -dx, -dy)
    for point in iterate_points(static):
        del figure.colours[point]
    filled = fill_holes(pixels)
    if filled != pixels:
        outline = get_outline(filled)
        for colour, (old, new) in enumerate(zip(before, after, strict=True)):
            if 2 * (old & outline).bit_count() < outline.bit_count():
                carried = old & filled & ~pixels & shift_bitboard(new, -dx, -dy)
                figure.colours.update(dict.fromkeys(iterate_points(carried), colour))


def _find_translated_pixels(
    before: Bitboard, after: Bitboard, unexplained: Bitboard, displacement: Vector
) -> Bitboard:
    """Return the pixels whose ``displacement`` explains the ``unexplained`` changes of one colour.

    This finds a figure that has no outline of its own, because it crosses others of its colour.
    """
    lost, gained = before & ~after & unexplained, after & ~before & unexplained
    (dx, dy), change_count = displacement, (lost | gained).bit_count()
    if not lost or not gained:
        return 0
    matching = before & shift_bitboard(after, -dx, -dy)
    forward, backward = lost & matching, shift_bitboard(gained, -dx, -dy) & matching
    if forward.bit_count() + backward.bit_count() < MIN_EXPLAINED_FRACTION * change_count:
        return 0
    changed = forward | backward
    for _ in range(FRAME_SIZE // max(abs(dx), abs(dy))):  # unchanged pixels lie between these
        forward |= shift_bitboard(forward, dx, dy) & matching
        backward |= shift_bitboard(backward, -dx, -dy) & matching
    return changed | forward & backward


def _merge_figures(figures: list[MovingFigure]) -> list[MovingFigure]:
    """Merge each figure into a larger one with its displacement, of which it may be a fragment.

    A fragment lies in the larger figure's bounding box, or near it and in its colours.
    """
    merged: list[MovingFigure] = []
    for figure in sorted(figures, key=lambda figure: -len(figure.colours)):
        pixels = points_to_bitboard(figure.colours)
        for whole in merged if not figure.is_rotated else ():
            if whole.displacement == figure.displacement and len(whole.colours) > len(
                figure.colours
            ):
                gap = MAX_FRAGMENT_GAP * ({*figure.colours.values()} <= {*whole.colours.values()})
                x, y, width, height = get_bounds(points_to_bitboard(whole.colours))
                if pixels & make_box(x - gap, y - gap, width + 2 * gap, height + 2 * gap):
                    whole.colours.update(figure.colours)
                    break
        else:
            merged.append(figure)
    return merged


def get_ground_colour(image: Layers) -> int:
    """Return the most frequent colour of ``image``."""
    return image.index(max(image, key=int.bit_count))


def find_figures(pixels: Bitboard) -> list[Bitboard]:
    """Return the 8-connected components of ``pixels``."""
    return [mask_to_bitboard(mask) for mask in split_components(bitboard_to_mask(pixels))]


def is_figure(pixels: Bitboard, image: Layers, outline_ratio: int) -> bool:
    """Return whether ``pixels`` have an outline in ``image``, unlike part of a larger area.

    Their colours may continue into at most 1 in ``outline_ratio`` of the adjacent pixels.
    """
    outline = get_outline(pixels)
    continued_count = sum(
        (get_outline(layer & pixels) & outline & layer).bit_count()
        for layer in image
        if layer & pixels
    )
    return outline_ratio * continued_count <= outline.bit_count()


@lru_cache(maxsize=256)
def fill_holes(bitboard: Bitboard) -> Bitboard:
    """Return ``bitboard`` together with all pixels that it encloses."""
    segments = segment(bitboard_to_mask(bitboard).view(np.uint8))
    is_enclosed = (np.minimum(segments.top, segments.left) > 0) & (
        np.maximum(segments.bottom, segments.right) < FRAME_SIZE
    )
    return bitboard | mask_to_bitboard(is_enclosed.take(segments.labels))


def _convert_motion(motion: Move | Rotation) -> MovingFigure:
    sprite = motion.sprite
    rows, columns = sprite.mask.nonzero()
    points = zip((columns + sprite.x).tolist(), (rows + sprite.y).tolist(), strict=True)
    colours = dict(zip(points, sprite.colours[sprite.mask].tolist(), strict=True))
    return MovingFigure(colours, (motion.dx, motion.dy), isinstance(motion, Rotation))
