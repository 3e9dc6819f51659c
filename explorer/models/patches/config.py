"""Settings of the patch model. Distances are in pixels."""

from dataclasses import dataclass
from typing import Annotated

from frame_processor.config import Bounds, Fraction, PositiveInt

MAX_MARGIN = 15
"""The farthest that a rule can read beyond its patch."""


@dataclass(frozen=True, slots=True)
class PatchModelConfig:
    """How patch rules are formed, restricted by conditions, and selected."""

    max_changed_pixels: int = 1500
    """A transition that changes more pixels, such as a scroll, creates no rules."""
    max_patches: int = 12
    """Nor does one with more separate patches."""
    max_rules: PositiveInt = 100
    """The most rules per key or clicked colour. The least recently confirmed one is deleted."""
    max_button_size: int = 20
    """A click on a larger segment is identified by its pixel, and not by the segment."""
    click_radius: int = 3
    """A patch this near to the clicked segment is positioned relative to it."""
    max_remote_buttons: int = 2
    """A remote patch that more segments of one colour have triggered is triggered by all."""
    min_recoloured_area: int = 4
    """The colours of a recoloured figure of this area are assumed to be interchangeable."""
    max_exchange_mismatch: Fraction = 0.15
    """A rule applies with exchanged colours only if less of its context differs."""
    context_margin: Annotated[int, Bounds(0, MAX_MARGIN)] = 4
    """The context that selects among overlapping rules extends this far around a patch."""
    area_weight: float = 0.1
    """The weight of a patch's log area against the fraction of its context that differs."""
    condition_margin: Annotated[int, Bounds(0, MAX_MARGIN)] = 8
    """Relative conditions test pixels up to this far from the patch."""
    distance_penalty: float = 0.05
    """The prior of such a condition is 1 / (1 + this times its distance)."""
    absolute_prior: Fraction = 0.4
    """The prior of a condition on a fixed pixel of the frame."""
    position_prior: Fraction = 0.45
    """The prior of a condition on the patch's row or column."""
    max_conditions: int = 8
    """The most pixel conditions per rule."""
    max_examples: PositiveInt = 16
    """The positive and the negative examples that a rule keeps."""
    history_length: PositiveInt = 30
    """The latest transitions per key or clicked colour in which negative examples are sought."""
    max_matches: PositiveInt = 40
    """The most positions at which a rule matches one frame."""
    accuracy_rate: Fraction = 0.08
    """The weight of the newest prediction in the accuracy."""
    selection_rate: Fraction = 0.25
    """The weight of the newest disagreement when ``predict_frame`` selects a model."""
