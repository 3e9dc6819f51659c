"""Settings of the perception pipeline, and the bounded number types that every config uses."""

from dataclasses import dataclass
from math import inf
from typing import Annotated, NamedTuple, TypeAlias


class Bounds(NamedTuple):
    """The inclusive range of a config field. A plain ``int`` or ``float`` must not be negative."""

    minimum: float = 0
    maximum: float = inf


PositiveInt: TypeAlias = Annotated[int, Bounds(1)]
PositiveFloat: TypeAlias = Annotated[float, Bounds(1e-9)]
Fraction: TypeAlias = Annotated[float, Bounds(0, 1)]


@dataclass(frozen=True, slots=True)
class CounterConfig:
    """Detection of action counters. A tick is one rectangle of a counter changing colour."""

    max_thickness: int = 3
    """The largest thickness of a counter, in pixels."""
    max_tick_length: int = 8
    """The largest extent of one tick along the counter, in pixels."""
    max_tick_gap: int = 2
    """The largest gap between consecutive ticks, as in a dotted counter."""
    border_width: int = 4
    """Within this many pixels of the frame's edge, two ticks confirm a counter."""
    ticks_per_thickness: int = 3
    """Elsewhere, this many ticks per pixel of thickness confirm it."""
    min_length: int = 10
    """A shorter strip more likely shows progress, and adds few states if it does not."""
    detection_actions: int = 100
    """Frame-changing actions per level during which further counters are detected."""
    first_detection_actions: int = 400
    """The same while no counter is known."""
    max_changed_segments: int = 200
    """A change with more segments is a new screen, and is not searched for ticks."""
    min_initial_fill: Fraction = 0.3
    """A counter carries over to a level whose first frame shows it at least this full."""
    stall_periods: int = 4
    """A counter is retracted after this many of its tick periods without a tick..."""
    stall_margin: int = 30
    """...plus this many frame-changing actions."""
    reversal_penalty: int = 4
    """Added to a counter's penalty by a backward tick; every change subtracts 1."""
    max_penalty: int = 8
    """A counter whose penalty exceeds this is retracted."""


@dataclass(frozen=True, slots=True)
class CursorConfig:
    """Detection of a cursor that the game draws at the last click."""

    radius: PositiveInt = 3
    """A cursor lies within this many pixels of the click."""
    min_area: PositiveInt = 5
    """The fewest pixels of a cursor."""
    max_area: int = 21
    """The most pixels of a cursor."""
    max_solid_blocks: int = 4
    """A pattern with more filled 2 by 2 blocks is a game object."""
    sample_count: Annotated[int, Bounds(2)] = 3
    """How many clicks, each far from the previous one, must have drawn the same pattern."""


@dataclass(frozen=True, slots=True)
class TileConfig:
    """Estimation of the tile grid."""

    min_tile_size: PositiveInt = 3
    """The smallest tile size estimated from a single frame."""
    max_tile_size: int = 21
    """The largest tile size estimated from a single frame."""
    min_edge_alignment: Fraction = 0.8
    """The fraction of colour edges that must lie on the grid; the rest may be status displays."""
    min_uniform_fraction: Fraction = 0.93
    """On a clickable grid, the fraction of pixels that must have their tile's colour."""
    min_visible_fraction: Fraction = 0.4
    """The fraction of a recoloured tile that must be visible: a click marker may hide the rest."""
    max_click_samples: int = 12
    """How many clicks with an effect are examined per level."""


@dataclass(frozen=True, slots=True)
class RegionConfig:
    """Detection of region pairs, where one region may be the target pattern of the other."""

    min_side: PositiveInt = 3
    """The shortest side of a region, in pixels."""
    background_count: int = 3
    """How many of the most frequent colours are each tried as the background."""
    max_regions: int = 40
    """Only this many of the largest regions are paired."""
    max_equal_regions: int = 3
    """More regions of one size than this are tiles, and are not paired."""
    glyph_area: int = 16
    """Twice as many equal regions are allowed below this area."""


@dataclass(frozen=True, slots=True)
class PerceptionConfig:
    """One section per stage of the perception pipeline."""

    counters: CounterConfig = CounterConfig()
    cursor: CursorConfig = CursorConfig()
    tiles: TileConfig = TileConfig()
    regions: RegionConfig = RegionConfig()
