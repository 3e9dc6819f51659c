"""A play as an animated GIF."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import NamedTuple, TypeVar

from PIL import Image, ImageDraw, ImageFont

from arc_explorer.palette import RGB
from arc_explorer.report.source import Exchange, iterate_steps
from game.types import CLICK, SIZE, Action, Frame, GameError, State

_WHITE, _BLACK = 0, 5
_CAPTION_ROWS = 6
_LAST_FRAME_MILLISECONDS = 1500
_CLICK_RING_RADIUS = 3
"""In cells, so that the ring surrounds a small button instead of covering it."""

_Item = TypeVar("_Item")


class _CaptionedFrame(NamedTuple):
    frame: Frame
    caption: str
    action: Action | None


def render_gif(
    exchanges: Iterable[Exchange], level: int | None, scale: int, fps: float, max_frames: int
) -> bytes:
    """Return a GIF with one captioned image per step of ``level`` (from 1), or of all levels."""
    frames = subsample_evenly(_caption_frames(exchanges, level), max_frames)
    if not frames:
        raise GameError(f"the recording does not reach level {level}")
    font = ImageFont.load_default(max(4 * scale - 4, 6))
    images = (_draw_image(frame, scale, font) for frame in frames)
    durations = [round(1000 / fps)] * (len(frames) - 1) + [_LAST_FRAME_MILLISECONDS]
    output = BytesIO()
    next(images).save(
        output,
        "GIF",
        save_all=True,
        append_images=images,
        duration=durations if len(frames) > 1 else 0,
        loop=0,
    )
    return output.getvalue()


def _caption_frames(exchanges: Iterable[Exchange], level: int | None) -> Iterator[_CaptionedFrame]:
    for index, step in enumerate(iterate_steps(exchanges)):
        level_number, result = step.level_index + 1, step.result
        if level not in (None, level_number):
            continue
        label = "won" if step.observation.state is State.WIN else f"level {level_number}"
        yield _CaptionedFrame(step.frame, f"{label}, action {index:,}", step.action)
        if result and result.levels_completed >= level_number and len(result.frames) > 1:
            caption = f"level {level_number} won, action {index + 1:,}"
            yield _CaptionedFrame(result.frames[-2], caption, None)


def subsample_evenly(items: Iterable[_Item], max_count: int) -> list[_Item]:
    """Return at most ``max_count`` items: those at a power-of-two stride, and the last one.

    Memory use is proportional to ``max_count``, not to the length of ``items``.
    """
    samples: list[_Item] = []
    latest: list[_Item] = []
    stride = 1
    for index, item in enumerate(items):
        if latest and (index - 1) % stride == 0 and max_count > 1:
            samples += latest
            if len(samples) >= max_count:
                samples, stride = samples[::2], stride * 2
        latest = [item]
    return samples + latest


def _draw_image(
    captioned: _CaptionedFrame, scale: int, font: ImageFont.ImageFont | ImageFont.FreeTypeFont
) -> Image.Image:
    frame, caption, action = captioned
    side = SIZE * scale
    image = Image.new("P", (side, side + _CAPTION_ROWS * scale), _BLACK)
    image.putpalette(RGB.tobytes())
    zoom = side / max(frame.shape)
    size = (max(1, round(frame.shape[1] * zoom)), max(1, round(frame.shape[0] * zoom)))
    frame_image = Image.frombytes("P", frame.shape[::-1], frame.tobytes())
    image.paste(frame_image.resize(size, Image.Resampling.NEAREST))
    draw = ImageDraw.Draw(image)
    if action and action.id == CLICK:
        x, y = (action.x + 0.5) * zoom, (action.y + 0.5) * zoom
        inner_radius = _CLICK_RING_RADIUS * scale
        for radius, colour in ((inner_radius + 1, _BLACK), (inner_radius, _WHITE)):
            bounds = (x - radius, y - radius, x + radius, y + radius)
            draw.ellipse(bounds, outline=colour, width=max(1, scale // 3))
    draw.text((2 * scale, side + _CAPTION_ROWS * scale / 2), caption, _WHITE, font, anchor="lm")
    return image
