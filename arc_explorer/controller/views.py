"""Views of a frame: a text grid, an object list, a PNG, and a description of an animation."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from numbers import Integral
from typing import TypeAlias

import numpy as np

from arc_explorer.palette import RGB
from frame_processor.click_tiers import click_tiers
from frame_processor.frame_difference import compute_frame_difference
from frame_processor.segmentation import Mask, segment
from game import Frame, InvalidInputError

Crop: TypeAlias = Sequence[int]
"""(left, top, right, bottom), all inclusive."""

MAX_OBJECT_LINES = 40
MAX_POINTS_PER_LINE = 32
MAX_ANIMATION_LINES = 12
IMAGE_SIZE = 512
"""The length in pixels to which an image's longer side is scaled, at most."""
RULER_MARGIN = 20
MIN_TICK_SPACING = 32


@dataclass(frozen=True, slots=True)
class FrameObject:
    """A 4-connected region of one colour. (``x``, ``y``) is the top left of its bounding box."""

    colour: int
    x: int
    y: int
    width: int
    height: int
    area: int
    click_point: tuple[int, int]
    """The (x, y) of the object's own pixel that is nearest to its centre."""
    is_status_bar: bool


def resolve_crop(frame: Frame, crop: Crop | None) -> tuple[range, range]:
    """Return the rows and the columns of ``crop``, or of the whole frame if it is None."""
    height, width = frame.shape
    if crop is None:
        return range(height), range(width)
    if isinstance(crop, Sequence) and len(crop) == 4 and all(isinstance(v, Integral) for v in crop):
        left, top, right, bottom = crop
        if 0 <= left <= right < width and 0 <= top <= bottom < height:
            return range(top, bottom + 1), range(left, right + 1)
    raise InvalidInputError(
        f"crop must be (left, top, right, bottom) with 0 <= left <= right <= {width - 1} and "
        f"0 <= top <= bottom <= {height - 1}, not {crop!r}"
    )


def render_grid(frame: Frame, crop: Crop | None = None) -> str:
    """Return one hex digit per pixel under an x ruler. Equal adjacent rows share one line."""
    rows, columns = resolve_crop(frame, crop)
    lines = [
        "x     " + "".join(str(x // 10) for x in columns),
        "y     " + "".join(str(x % 10) for x in columns),
    ]
    pixels = frame[:, columns.start : columns.stop]
    for digits, group in groupby(rows, key=lambda y: pixels[y].tobytes().hex()[1::2]):
        first, *others = group
        label = f"{first}-{others[-1]}" if others else str(first)
        lines.append(f"{label:5} {digits}")
    return "\n".join(lines)


def list_objects(frame: Frame, status_bar: Mask, crop: Crop | None = None) -> list[FrameObject]:
    """Return the objects that have a pixel in ``crop``, the most button-like first."""
    rows, columns = resolve_crop(frame, crop)
    segments = segment(frame)
    indices = np.unique(segments.labels[rows.start : rows.stop, columns.start : columns.stop])
    tiers = click_tiers(segments, status_bar)
    indices = indices[np.lexsort((-segments.area[indices], tiers[indices]))]
    masked_areas = np.bincount(segments.labels[status_bar], minlength=len(segments))
    click_x, click_y = segments.click_points()
    fields = (segments.colour, segments.left, segments.top, segments.width, segments.height)
    table = np.column_stack((*fields, segments.area, click_x, click_y, masked_areas))
    return [
        FrameObject(colour, x, y, width, height, area, (point_x, point_y), masked_area == area)
        for colour, x, y, width, height, area, point_x, point_y, masked_area in table[
            indices
        ].tolist()
    ]


def format_objects(objects: Sequence[FrameObject]) -> str:
    """Return one line for each group of objects with the same colour, size and area."""
    groups: dict[str, list[FrameObject]] = {}
    for item in objects:
        shape = "" if item.area == item.width * item.height else f" ({item.area} pixels)"
        role = " status bar" if item.is_status_bar else ""
        subject = f"{item.width}x{item.height} colour {item.colour:x}{shape}{role}"
        groups.setdefault(subject, []).append(item)
    lines = []
    for subject, group in list(groups.items())[:MAX_OBJECT_LINES]:
        points = ["({},{})".format(*item.click_point) for item in group[:MAX_POINTS_PER_LINE]]
        prefix = f"{len(group)} of " if len(group) > 1 else ""
        suffix = " .. (crop to list the rest)" if len(group) > len(points) else ""
        lines.append(f"{prefix}{subject}: click {' '.join(points)}{suffix}")
    if len(groups) > MAX_OBJECT_LINES:
        lines.append(f"{len(groups) - MAX_OBJECT_LINES} more kinds (crop to list them)")
    return "\n".join(lines)


def render_png(frame: Frame, crop: Crop | None = None, *, rulers: bool = True) -> bytes:
    """Return an enlarged image, with coordinates in a top and a left margin if ``rulers``."""
    from PIL import Image, ImageDraw, ImageFont

    rows, columns = resolve_crop(frame, crop)
    scale = max(1, IMAGE_SIZE // max(len(rows), len(columns)))
    margin = RULER_MARGIN if rulers else 0
    pixels = frame[rows.start : rows.stop, columns.start : columns.stop]
    # Palette index 0 is white and 5 is black.
    image = Image.fromarray(np.pad(pixels.repeat(scale, 0).repeat(scale, 1), (margin, 0)))
    image.putpalette(RGB.tobytes())
    if rulers:
        draw, font = ImageDraw.Draw(image), ImageFont.load_default_imagefont()
        interval = -(-MIN_TICK_SPACING // scale)
        for x in columns[::interval]:
            offset = margin + (x - columns.start) * scale
            draw.line((offset, 4, offset, margin - 1), fill=5)
            draw.text((offset + 3, 4), str(x), fill=5, font=font)
        for y in rows[::interval]:
            offset = margin + (y - rows.start) * scale
            draw.line((4, offset, margin - 1, offset), fill=5)
            draw.text((4, offset + 1), str(y), fill=5, font=font)
    output = io.BytesIO()
    image.save(output, "PNG", compress_level=1)
    return output.getvalue()


def describe_animation(previous: Frame | None, frames: Sequence[Frame]) -> str:
    """Return the changes from ``previous`` through ``frames``, in evenly spaced intervals."""
    sequence = [frames[0] if previous is None else previous, *frames]
    changes = [i for i, pair in enumerate(pairwise(sequence)) if not np.array_equal(*pair)]
    heading = f"{len(frames)} frames" if len(frames) > 1 else "1 frame"
    lines = [heading if changes else f"{heading}, no change"]
    line_count = min(len(changes), MAX_ANIMATION_LINES)
    for interval in np.array_split(changes, line_count) if changes else ():
        first, last = interval[0], interval[-1]
        label = f"frame {first}" if first == last else f"frames {first}-{last}"
        difference = compute_frame_difference(sequence[first], sequence[last + 1])
        lines.append(f"{label}: {difference or 'a change that is undone'}")
    return "\n".join(lines)
