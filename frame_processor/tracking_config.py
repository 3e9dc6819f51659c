"""Settings of motion detection and object tracking."""

from dataclasses import dataclass

from frame_processor.config import Fraction


@dataclass(frozen=True, slots=True)
class TrackingConfig:
    """Limits and thresholds of ``ObjectTracker``. Areas are in pixels."""

    max_objects: int = 16
    """The maximum number of objects tracked at once."""
    max_sprites: int = 40
    """The maximum number of sprites known in one level."""
    texture_match_count: int = 100
    """A sprite that matches at this many positions is a texture, not an object."""
    min_visible_fraction: Fraction = 0.4
    """The fraction of a partly occluded object that must match its sprite."""
    certain_visible_fraction: Fraction = 0.8
    """If less of an object matches near its old position, the frame difference locates it."""
    max_decoration_fraction: Fraction = 1 / 3
    """Sprites of one shape and colour set that differ in this fraction of pixels count as one."""
    min_recoloured_fraction: Fraction = 0.85
    """The fraction of an object that must differ from the background to be recoloured in situ."""
    outline_ratio: int = 5
    """A figure's own colours may continue into at most 1 in this many of its outline pixels."""
    max_figure_area: int = 500
    """A larger figure is background."""
    max_unverified_jump: int = 2
    """A figure that moves further than this multiple of its size must arrive with an outline."""
