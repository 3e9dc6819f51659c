"""The inputs of a ``LevelModel``, and their conversion from frames to masked images."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from explorer.transitions import Transition
from frame_processor.bitboards import Layers, frame_to_layers, mask_to_bitboard
from frame_processor.regions import RegionPair
from frame_processor.segmentation import Mask
from frame_processor.tile_grid import TileGrid
from frame_processor.tiles import flatten_tiles, get_tile_aligned_mask
from game.types import Frame


class LevelInputs(NamedTuple):
    """The inputs that are fixed for a level."""

    level_index: int
    initial_frame: Frame
    tile_grid: TileGrid | None
    """The grid that ``initial_frame`` was scaled up from."""
    region_pairs: list[RegionPair]
    """The region pairs of ``initial_frame``."""
    find_region_pairs: Callable[[Frame], list[RegionPair]]
    """Finds them again once the frame's tiles are flattened."""
    log: Sequence[Transition]
    """The level's transitions. Its owner appends each one before the model is updated."""


class Perception(NamedTuple):
    """The inputs that may be revised during a level."""

    mask: Mask
    """The pixels to ignore. A revised mask must be a new array: masks compare by identity."""
    click_grid: TileGrid | None = None
    """The grid whose tiles clicks have been observed to recolour."""
    is_log_complete: bool = True
    """False once transitions are no longer logged, which rules out a replay."""


class FrameView:
    """Converts frames under one ``mask``. With a ``click_grid``, each tile gets one colour."""

    def __init__(self, level: LevelInputs, mask: Mask, click_grid: TileGrid | None) -> None:
        self.mask, self.click_grid = mask, click_grid
        self.tile_grid = click_grid or level.tile_grid
        self.initial_frame = self._flatten_frame(level.initial_frame)
        if click_grid:
            self.region_pairs = level.find_region_pairs(self.initial_frame)
            is_visible = get_tile_aligned_mask(level.initial_frame, mask, click_grid)
        else:
            self.region_pairs, is_visible = level.region_pairs, ~mask
        self.visible_pixels = mask_to_bitboard(is_visible)
        self.initial_image = self.convert_frame(level.initial_frame)

    def convert_frame(self, frame: Frame) -> Layers:
        """Return ``frame`` as an image whose masked pixels are unknown."""
        return frame_to_layers(self._flatten_frame(frame), self.visible_pixels)

    def _flatten_frame(self, frame: Frame) -> Frame:
        return flatten_tiles(frame, self.click_grid) if self.click_grid else frame
