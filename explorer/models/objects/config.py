"""Settings of the object model.

Lengths and areas are in pixels. Costs are counted operations of a few microseconds each, never
clock time, so that a seed determines a run.
"""

from dataclasses import dataclass, field

from frame_processor.config import Fraction, PositiveFloat, PositiveInt
from frame_processor.tracking_config import TrackingConfig


@dataclass(frozen=True, slots=True)
class PredicateWeights:
    """The prior plausibility of each ``Predicate`` as a cause, by its name in lower case.

    Where several conditions fit the examples, rule induction prefers higher weights.
    """

    clicked_self: PositiveFloat = 1.1
    clicked_target: PositiveFloat = 1.05
    object_ahead: PositiveFloat = 1.05
    under: PositiveFloat = 1.02
    key: PositiveFloat = 1.0
    ahead: PositiveFloat = 1.0
    contact: PositiveFloat = 1.0
    collision: PositiveFloat = 1.0
    hit_by: PositiveFloat = 1.0
    tile_offset: PositiveFloat = 1.0
    regions_match: PositiveFloat = 1.0
    orientation: PositiveFloat = 1.0
    signature: PositiveFloat = 0.98
    clicked_colour: PositiveFloat = 0.95
    clicked_object: PositiveFloat = 0.95
    previous_colour: PositiveFloat = 0.95
    ahead_includes: PositiveFloat = 0.9
    under_includes: PositiveFloat = 0.9
    contact_includes: PositiveFloat = 0.9
    has_colour: PositiveFloat = 0.9
    lacks_colour: PositiveFloat = 0.9
    recoloured: PositiveFloat = 0.8
    autonomous: PositiveFloat = 0.9
    size_under: PositiveFloat = 0.85
    size_ahead: PositiveFloat = 0.85
    instance: PositiveFloat = 0.8
    sprite: PositiveFloat = 0.8
    neighbour_distance: PositiveFloat = 0.8
    neighbour_offset: PositiveFloat = 0.8
    departed: PositiveFloat = 0.75
    object_departed: PositiveFloat = 0.75
    direction: PositiveFloat = 0.7
    region_colour: PositiveFloat = 0.62
    object_present: PositiveFloat = 0.6
    no_object_ahead: PositiveFloat = 0.6
    colour_absent: PositiveFloat = 0.6
    click_position: PositiveFloat = 0.55
    source_position: PositiveFloat = 0.55
    object_position: PositiveFloat = 0.55
    clicked_segment: PositiveFloat = 0.55
    target_position: PositiveFloat = 0.55
    level: PositiveFloat = 0.5


@dataclass(frozen=True, slots=True)
class RuleConfig:
    """Settings of decision list induction."""

    weights: PredicateWeights = field(default_factory=PredicateWeights)
    """The prior plausibility of each predicate."""
    weak_weight: float = 0.65
    """A condition with a predicate below this weight makes induction try alternatives."""
    max_rules: int = 48
    """The length at which sequential covering stops."""
    max_examples: PositiveInt = 3000
    """At this many examples a learner discards the older half."""
    max_condition_length: PositiveInt = 4
    """The maximum number of facts that one condition is grown to."""
    seed_count: PositiveInt = 3
    """The number of seed examples tried for each rule."""
    max_effects_per_seed: PositiveInt = 6
    """The number of candidate effects tried for each seed example."""
    exception_penalty: int = 3
    """The number of correctly covered examples that offset one exception."""
    min_score: float = 0.01
    """The score, divided by 1 + exceptions, of a rule whose exceptions outweigh its coverage."""
    consistency_bonus: float = 0.1
    """The extra score per covered example of a rule without exceptions."""
    length_discount: Fraction = 0.9
    """The factor on a rule's score for each fact in its condition."""
    rule_description_length: float = 0.5
    """The description length of a rule, to which each fact adds 1 / weight."""
    unpatched_rule_count: int = 8
    """A list of up to this many rules is always induced again, never patched."""
    rules_per_patch: int = 4
    """A longer list accepts one patch per this many further rules."""
    cost_per_rule: PositiveInt = 25
    """The training cost of inducing one rule."""


@dataclass(frozen=True, slots=True)
class DetectionConfig:
    """Settings of object discovery."""

    background_area_ratio: int = 16
    """A figure is background if each of its colours covers more than this multiple of its area."""
    min_object_area: int = 4
    """A smaller figure becomes an object only when an arrow key moves it."""
    max_scale_change: PositiveInt = 4
    """The maximum factor by which an object's size changes between levels."""
    arrow_key_weight: int = 100
    """The weight of arrow key displacements in the step size vote; other keys have weight 1."""
    min_tile_size: int = 5
    """Smaller grid cells are not treated as clickable tiles."""


@dataclass(frozen=True, slots=True)
class FeatureConfig:
    """Settings of fact extraction and of the action space."""

    max_segment_cells: int = 7
    """Segment sizes in facts are capped at this many cells."""
    max_button_area: int = 150
    """A segment up to this area is one click target; in a larger one, each pixel is."""
    neighbour_steps: int = 2
    """Aligned objects within this many steps are neighbours."""
    max_click_targets: int = 36
    """The maximum number of effective background clicks kept for search."""
    max_click_margin: int = 2
    """A click this close to an object that is smaller than its cell targets the object."""
    tile_samples_per_colour: int = 2
    """The number of segments per colour that get a sample tile click."""
    max_tile_samples: int = 12
    """The maximum number of sample tile clicks in a level."""


@dataclass(frozen=True, slots=True)
class DynamicRegionConfig:
    """Settings of the rules for background regions that change colour."""

    enabled: bool = True
    """Whether dynamic regions are learned."""
    max_regions: int = 96
    """The number of regions at which splitting stops."""
    max_examples: PositiveInt = 1500
    """The number of distinct transitions per level at which learning stops."""
    max_mispredictions: int = 48
    """A region with more mispredictions is no longer predicted."""
    min_permutation_colours: int = 4
    """A colour-conserving change of this many colours is explained by copying only."""


@dataclass(frozen=True, slots=True)
class RetryConfig:
    """Settings for repeating a step that failed although the rules predicted motion."""

    enabled: bool = True
    """Whether failed steps are repeated."""
    trial_count: int = 2
    """The number of failed steps repeated to test whether retries help in this game."""
    trial_retries: int = 4
    """The number of retries in each trial."""
    passable_retries: int = 12
    """Once a retry has succeeded: the retries for a step onto a passable cell."""
    other_retries: int = 3
    """Once a retry has succeeded: the retries for any other step."""
    max_futile_retries: int = 60
    """After this many retries without a success, retries are no longer believed to help."""


@dataclass(frozen=True, slots=True)
class CacheConfig:
    """Entry counts at which caches are cleared, which bounds memory."""

    max_predictions: int = 50_000
    """Predicted outcomes."""
    max_features: int = 60_000
    """Contacts and surroundings of objects, plus weighted backgrounds."""
    background_weight: int = 8
    """The number of feature entries that one predicted background counts as."""
    max_contexts: int = 20_000
    """Fact sets of (background, objects, action)."""
    max_backgrounds: int = 5000
    """Region colours and region mismatches per background."""


@dataclass(frozen=True, slots=True)
class ObjectModelConfig:
    """All settings of the object model."""

    tracking: TrackingConfig = field(default_factory=TrackingConfig)
    detection: DetectionConfig = field(default_factory=DetectionConfig)
    features: FeatureConfig = field(default_factory=FeatureConfig)
    rules: RuleConfig = field(default_factory=RuleConfig)
    dynamic_regions: DynamicRegionConfig = field(default_factory=DynamicRegionConfig)
    retry: RetryConfig = field(default_factory=RetryConfig)
    caches: CacheConfig = field(default_factory=CacheConfig)
    autonomous_objects: bool = True
    """Whether objects that move independently of the action are detected."""
    min_controlled_key_changes: PositiveInt = 8
    """An object stops being autonomous once its direction follows this many changes of key."""
    max_slide_steps: int = 24
    """The maximum number of steps of each object in one action."""
    passable_entry_count: int = 4
    """An obstacle is passable after this many entries, if it has never blocked an object."""
    max_restart_pixels: int = 200
    """A frame may differ from the initial one in this many pixels and still be a restart."""
    initial_accuracy: Fraction = 0.7
    """The accuracy assumed at the start of a level."""
    accuracy_step_size: Fraction = 0.05
    """The weight of the latest transition in the moving average of accuracy."""
    min_replay_length: PositiveInt = 300
    """A replay starts at the last reset that is at least this many transitions back."""
    replay_allowance: int = 600
    """Replay stops once the total replayed exceeds the log's length by this many transitions."""
    max_replay_cost: int = 30_000
    """A replay that has cost this much training skips its other transitions, and is the last."""
    max_late_cost: int = 5000
    """The most training on transitions outside the log, such as those before a missed win."""
    max_confirming_examples: int = 400
    """Past this many observed transitions, correctly predicted ones are not trained on."""
    initial_tile_click_score: int = 10
    """The tile click model gains 1 per hit, loses 1 per miss, and is unused below 0."""
    min_level_tile_click_score: int = 2
    """A new level raises the score to at least this, so a rejected model is tested again."""
    max_tile_click_score: int = 20
    """The upper limit of that score."""
    lookup_cost: PositiveInt = 1
    """The search cost of each request for an outcome."""
    prediction_cost: int = 3
    """The additional search cost of an uncached outcome."""
    cost_per_object: int = 2
    """The additional search cost of an uncached outcome, per object."""
    cost_per_step: int = 3
    """Added for each step of a slide or a chain of pushes..."""
    free_steps: int = 6
    """...beyond one per object and this many more."""
    regions_per_cost: PositiveInt = 2
    """An uncached outcome also costs 1 per this many dynamic regions."""
