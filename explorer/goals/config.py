"""Settings of the goal belief and of its sources. Distances and times count actions."""

from dataclasses import dataclass, field

from frame_processor.config import Fraction, PositiveFloat, PositiveInt


@dataclass(frozen=True, slots=True)
class DistanceConfig:
    """The relaxed-distance heuristic, in which obstacles are expensive but passable."""

    wall_cost: PositiveInt = 100
    """The cost of a cell with a colour that no object has entered."""
    gate_cost: PositiveInt = 15
    """The cost of such a cell in a dynamic region, which may open."""
    obstruction_cost: int = 4
    """The cost of each other object on the shortest path."""
    clearing_step_cost: int = 2
    """The cost of each step that moves such an object off the path."""
    max_clearing_steps: int = 20
    """The radius within which an off-path cell is searched for."""
    max_off_path_cells: int = 6
    """The number of off-path cells considered for one object."""
    max_distance_maps: int = 8
    """Distances reflect the predicted background for this many (object, background) pairs."""


@dataclass(frozen=True, slots=True)
class BeliefConfig:
    """Support, ranking and suspension of goals. Costs are description lengths in bits."""

    contradiction_discount: Fraction = 0.4
    """The factor on a goal's support after a win at which it did not hold. It loses at most 1."""
    min_support: PositiveFloat = 0.5
    """A confirmed goal has at least this support..."""
    min_support_ratio: Fraction = 0.9
    """...and this fraction of the highest support among the goals of its source."""
    supported_weight: float = 10.0
    """The sampling weight that a source's supported goals share. A cost of 0 has the weight 1."""
    support_exponent: PositiveFloat = 2.0
    """How steeply a goal's share of that weight falls with a support below 1."""
    prior_exponent: Fraction = 0.5
    """How much that share depends on its prior."""
    reliability_exponent: PositiveFloat = 2.0
    """How steeply a goal's sampling weight falls with the accuracy of its model."""
    unconfirmed_actions: int = 150
    """An unconfirmed goal gets at most this many actions in a level..."""
    unconfirmed_share: Fraction = 0.25
    """...plus this fraction of the level's actions."""
    max_missed_wins: int = 2
    """A model that was deferred learns from this many of the latest wins..."""
    max_missed_transitions: PositiveInt = 152
    """...and a deferred or suspended model from this many transitions before each."""
    held_submit_count: int = 12
    """The interact presses after a plan, if the last win ended with repeated presses."""
    update_interval: PositiveInt = 4
    """While someone else plays, candidates are renewed at this interval, for the queries."""
    max_described: int = 8
    """How many candidates the agent's description of its beliefs lists."""
    confirmed_suspension: int = 4
    """The suspension of the best confirmed goal when it holds without a win; it doubles."""
    candidate_suspension: int = 60
    """The same for any other goal."""
    repetition_penalty: int = 4
    """A failed attempt adds 1 to a goal's penalty, and this per earlier failure of its plan."""
    penalty_per_doubling: PositiveInt = 4
    """The penalty that doubles the suspension after a failed plan."""
    free_doublings: int = 3
    """That suspension reaches one action after this many doublings."""
    max_doublings: int = 20
    """It is at most 2 to this power."""
    refutation_cost: float = 4.0
    """The cost that each refutation adds to an unconfirmed goal."""
    max_search_failure_cost: int = 4
    """Each failed search adds 1 to the cost of an unconfirmed goal, up to this."""
    penalty_per_bit: PositiveInt = 6
    """The penalty that adds 1 to a goal's cost."""


@dataclass(frozen=True, slots=True)
class FrameGoalConfig:
    """Goals over single frames. A weight is a prior, where 1 is a cost of 0 bits."""

    reliability: Fraction = 0.7
    """The accuracy of a model whose goals count as much as these."""
    sample_size: PositiveInt = 300
    """Goals are judged on at most this many states of a level."""
    max_cached_states: PositiveInt = 20_000
    """The most cached distance vectors. A state has one per kind of measurement."""
    max_object_area: int = 250
    """The largest area of a target or of a moved object."""
    min_shape_side: int = 3
    """The shortest side of an object that is matched to targets by its size."""
    max_objects: int = 200
    """The most targets, and the most moved objects, that are considered."""
    max_distance_pairs: PositiveInt = 20_000
    """Moved pixels are subsampled to about this many (pixel, target) pairs."""
    same_colour_weight: float = 1.0
    """Per colour, the weight of the distance from objects to targets of their colour."""
    alignment_weight: float = 0.15
    """Per colour, the weight of that distance along one axis."""
    max_colours: int = 4
    """The most colours that add to those two weights."""
    region_weight: float = 1.0
    """The weight shared by the region pair mismatches."""
    shape_weight: float = 0.3
    """The weight of the distance from objects to targets of their size."""
    pixel_count_weight: float = 0.3
    """The weight shared by the pixel counts of the colours."""
    growth_weight: float = 0.03
    """The weight shared by the goals that one colour replaces all others."""
    distance_weight: float = 0.3
    """The weight shared by the distances between any two colours."""
    segment_count_weight: float = 0.2
    """The weight of the segment count."""
    distance_scale: PositiveFloat = 6.0
    """A distance of this many pixels at a win gives half the evidence of a distance of 0."""
    max_region_mismatch: Fraction = 0.2
    """A region pair that differed by this fraction at a win gains no evidence."""
    trend_discount: Fraction = 0.4
    """The factor on the evidence for a pixel count that did not reach 0."""


@dataclass(frozen=True, slots=True)
class ObjectGoalConfig:
    """Goals in the object model. A target colour is one that is rare enough to mark a goal."""

    distance: DistanceConfig = field(default_factory=DistanceConfig)
    base_cost: float = 3.0
    """The cost of a goal of rank 0. Each rank adds 1."""
    partial_goal_rank: PositiveInt = 4
    """The rank of the first confirmed relation on its own."""
    max_unchecked: PositiveInt = 100
    """The most outcomes that are kept until goals are next tested on them."""
    max_target_area: int = 500
    """A colour with more pixels, both initially and now, is not a target colour."""
    min_border_target_area: int = 16
    """A colour that appears only on the frame's border needs this many pixels to be one."""
    max_enclosure_margin: int = 6
    """The maximum difference in pixels between the sizes of an enclosure and its content."""
    max_enclosure_segments: int = 80
    """A colour with more segments forms no enclosures."""
    subgoal_cost: PositiveInt = 6
    """The cost of each remaining subgoal, in addition to the distance to it."""
    mismatch_cost: PositiveInt = 30
    """The cost of two regions that differ; it doubles when all their pixels do."""
    trail_cost: PositiveInt = 2
    """The cost of each cell that remains to be visited."""
    max_trail_cells: int = 40
    """The maximum number of cells that a trail has to cover."""
    max_fill_positions: int = 24
    """An object with more target positions is left out of a fill goal."""
    max_contact_positions: PositiveInt = 4
    """The number of target positions that a contact goal measures the distance to."""
    max_pairs: int = 6
    """A contact goal with more object pairs is not proposed, but a confirmed one still applies."""
    min_cover_subgoals: PositiveInt = 4
    """The pixels of a cover goal count as at least this many subgoals."""
    max_tile_violations: int = 500
    """A tile goal with more violations in the current state does not apply."""
    max_terminal_tiles: int = 24
    """A colour with more tiles is not a terminal of a connect goal."""
    max_tree_starts: int = 4
    """The number of terminals tried as the first branch of a connecting tree."""
