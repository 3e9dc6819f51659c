"""The output of the perception pipeline for one frame."""

from dataclasses import dataclass
from functools import cached_property

from frame_processor.hashing import state_key
from frame_processor.segmentation import Mask, Pixels, Segments, segment_outside
from frame_processor.tile_grid import TileGrid


@dataclass(frozen=True, eq=False)
class Percept:
    """A frame under one version of perception. Derived values are computed on first use."""

    frame: Pixels
    """Colours indexed ``[y, x]``, with any click cursor erased."""
    mask: Mask
    """True at the pixels that are not part of the state, such as action counters."""
    tile_grid: TileGrid | None = None
    """The level's tile grid, if one was found."""
    version: int = 0
    """Rises when ``mask`` or ``tile_grid`` is revised. State keys compare within one version."""

    @cached_property
    def state_key(self) -> int:
        """A 64-bit hash of the unmasked pixels."""
        return state_key(self.frame, self.mask)

    @cached_property
    def objects(self) -> Segments:
        """The connected regions of one colour. Masked pixels have the colour ``MASKED``."""
        return segment_outside(self.frame, self.mask)

    def has_same_state(self, other: "Percept") -> bool:
        """Return whether ``other``, of the same version, differs only under the mask."""
        return self.state_key == other.state_key

    def replace_frame(self, frame: Pixels) -> "Percept":
        """Return the percept of ``frame``, such as a predicted one, under the same perception."""
        return Percept(frame, self.mask, self.tile_grid, self.version)
