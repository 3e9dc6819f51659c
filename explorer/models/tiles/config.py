"""Settings of the tile model and of the policy that plans in it.

Computation is counted, never timed, so that a seed fixes a run. One unit is about a microsecond.
"""

# The sections are frozen, so their instances are safe defaults.
# ruff: noqa: RUF009

from dataclasses import dataclass

from explorer.models.tiles.priors import ContextValues, FeatureCosts, RelationCosts
from frame_processor.config import Fraction, PositiveFloat, PositiveInt


@dataclass(frozen=True, slots=True)
class GridConfig:
    """Estimation of the tile grid. Costs are in units of one colour edge inside a tile."""

    min_tile_size: PositiveInt = 2
    """The smallest tile size, in pixels."""
    unconfirmed_sizes: tuple[PositiveInt, PositiveInt] = (3, 12)
    """The range that is tried without an object having moved by exactly that distance."""
    max_tile_size: PositiveInt = 21
    """The largest tile size, in pixels."""
    tile_cost: int = 6
    """The cost of one distinct tile, apart from its edges."""
    cell_cost: int = 3
    """The cost of a cell that differs from its left and upper neighbours."""
    change_cost: int = 6
    """The cost of a cell that changes between two frames."""
    previous_size_factor: Fraction = 0.75
    """Scales the cost of the previous level's tile size."""
    divisor_factor: Fraction = 0.5
    """Scales the cost of a tile size that divides every distance that an object has moved."""
    display_width: int = 4
    """A change in place within this many pixels of the frame's edge may be a status display."""
    min_display_fraction: Fraction = 0.4
    """Its rows or columns are masked if they change in this fraction of the first steps."""
    max_frames: PositiveInt = 9
    """The grid is estimated again on 2, 3, 5, 9... distinct frames of a level, up to this many."""


@dataclass(frozen=True, slots=True)
class SpriteConfig:
    """Separation of sprites from backgrounds."""

    max_sprites: int = 40
    """The model gives up on a game with more sprites than this."""
    max_sprite_fraction: Fraction = 0.3
    """A token that fills more of the board than this is never a sprite."""
    max_reveals: PositiveInt = 3
    """A sprite that departing objects reveal this often, net of its moves, is a background."""
    min_missing_fraction: Fraction = 0.1
    """A background is gone if it fails to show through a sprite in this fraction of a tile."""
    max_idle_steps: PositiveInt = 5
    """A sprite of the avatar's family that stands still this often, net, gets its own family."""
    review_accuracy: Fraction = 0.8
    """Below this accuracy, sprites are reviewed whenever a level's length has doubled."""
    first_review: PositiveInt = 8
    """The level's length at the first review."""
    reviewed_sprites: int = 3
    """How many of the most numerous sprites a review tries to do without."""
    review_length: PositiveInt = 130
    """How many steps of the level a review parses."""
    review_margin: Fraction = 0.9
    """A retraction must shorten their description to this fraction."""
    min_opaque_fraction: Fraction = 0.3
    """A sprite must cover this fraction of a tile to be recognised on an unknown background."""


@dataclass(frozen=True, slots=True)
class MatchingConfig:
    """The costs of matching an object before a step with one after it. A one-cell move costs 1."""

    distance_exponent: float = 1.1
    """Above 1, so that a row of equal objects moves by one cell each."""
    off_axis_cost: float = 0.15
    """Per cell moved other than along the key."""
    turn_cost: float = 1.5
    """For a path that is not straight."""
    undirected_cost: float = 2.0
    """For any move after a key that has no direction."""
    sprite_change_cost: float = 0.6
    """For a change of appearance."""
    family_change_cost: float = 3.0
    """For a change of family, times the squared distance."""
    unmatched_cost: float = 18.0
    """For one disappearance and one appearance instead."""


@dataclass(frozen=True, slots=True)
class InductionConfig:
    """Rule induction. Costs are description lengths in bits."""

    features: FeatureCosts = FeatureCosts()
    """The costs of conditions."""
    rule_cost: float = 3.0
    """The cost of a rule without conditions."""
    negation_cost: float = 0.5
    """The cost of an exception, apart from its literals."""
    negative_cost: float = 1.3
    """The estimated cost of halving the negative cases that a rule covers."""
    error_cost: float = 12.0
    """The cost of leaving one negative case covered."""
    coverage_exponent: float = 0.8
    """Rules are compared by cost divided by this power of their positive cases."""
    max_base_cost: float = 14.0
    """A rule may cost this much..."""
    max_cost_per_positive: float = 5.0
    """...plus this much per positive case."""
    max_conditions: int = 5
    """The most conditions and exceptions of one rule."""
    max_rules: int = 10
    """The most rules for one effect."""
    max_effects: int = 16
    """The most changes in place that are learned per layer."""
    max_results: PositiveInt = 8
    """The most results that are learned per change."""
    max_transfers: int = 3
    """How many other classes' rules are tried for an effect before new ones are induced."""
    beam_width: PositiveInt = 3
    """How many partial rules are refined at once."""
    min_general_coverage: Fraction = 0.9
    """The conditions of a rule with exceptions keep this fraction of the positive cases."""
    min_condition_gain: PositiveFloat = 0.25
    """Each of them must halve the negative cases this many times per bit of its cost."""
    sample_size: PositiveInt = 128
    """Rules are induced on this many positive, negative and misclassified cases each."""
    max_sampling_rounds: PositiveInt = 4
    """How often misclassified cases are added to the sample."""
    max_propagation_rounds: PositiveInt = 3
    """How often moves are fitted again to the intended moves that their own rules add."""
    min_cancellation_count: PositiveInt = 2
    """How many steps must need it before one blocked move is assumed to cancel all."""
    error_growth: float = 1.2
    """An effect that no rules fit is induced again when its errors have grown by this factor."""


@dataclass(frozen=True, slots=True)
class TrainingConfig:
    """Selection of training examples, and the budget for training."""

    max_examples: PositiveInt = 300
    """The size of the training set. Mispredicted steps are kept before others."""
    max_rounds: PositiveInt = 2
    """How often training is repeated with the steps of the level that its rules contradict..."""
    conflicts_per_round: PositiveInt = 8
    """...of which this many are added each time."""
    examples_per_level: int = 40
    """This many first steps of a level are kept even if they were predicted."""
    budget_per_level: int = 600_000
    """Training is postponed while it has cost more than this per level..."""
    budget_per_action: int = 4000
    """...plus this per action, times the accuracy."""
    max_update_cost: int = 600_000
    """The most that parsing, and the most that training, may cost in one decision."""
    catch_up_length: PositiveInt = 150
    """A model that starts late in a level learns from this many of the latest transitions."""
    initial_accuracy: Fraction = 0.7
    """The accuracy assumed before any prediction."""
    partial_match_score: Fraction = 0.6
    """The accuracy of a prediction that is wrong, but has every object in the right cell."""
    min_kept_accuracy: Fraction = 0.25
    """After a level that ends below this accuracy, the game is learned anew."""
    accuracy_rate: Fraction = 0.05
    """The weight of the newest prediction in the running accuracy."""


@dataclass(frozen=True, slots=True)
class GoalInferenceConfig:
    """Priors over goals, in bits that are added to the cost of a relation's kind."""

    relations: RelationCosts = RelationCosts()
    """The cost of each kind."""
    max_goals: PositiveInt = 60
    """How many hypotheses are kept."""
    any_family_cost: float = 0.3
    """For a relation about objects of any family."""
    unequal_count_cost: float = 0.7
    """For pairing objects with tiles when there are not equally many."""
    common_cost: float = 2.5
    """For a background that fills much of the board..."""
    common_fraction: Fraction = 0.2
    """...which is more than this fraction."""
    blocked_cost: float = 3.0
    """For a background that the object cannot enter."""
    avatar_loss_cost: float = 3.0
    """For the disappearance of the avatar."""
    constant_cost: float = 5.0
    """For a relation about the size of a class, while that has never changed."""
    repetition_saving: float = 1.5
    """Subtracted for each further relation of a kind that the conjunction already has."""
    first_branching: PositiveInt = 40
    """How many relations are tried as the first of a conjunction."""
    branching_divisor: PositiveInt = 3
    """The factor by which that number falls at each further position."""
    max_conjuncts: PositiveInt = 150
    """Only this many of the cheapest relations are combined with others."""
    max_cover_steps: PositiveInt = 600
    """The most conjunctions, complete or not, that one inference examines."""
    max_relations: PositiveInt = 7
    """The length of the longest conjunction."""
    violation_cost: float = 4.0
    """The heuristic's estimate for one violation of a goal, apart from distances."""
    obstacle_cost: float = 5.0
    """The heuristic's distance through an obstacle cell."""


@dataclass(frozen=True, slots=True)
class TilePlanningConfig:
    """Goal search and exploration in the tile model."""

    inert_clicks: int = 20
    """Where clicks are available, the model starts once this many have changed nothing..."""
    changing_click_weight: int = 20
    """...and this many more for each click that changed the state."""
    min_external_actions: int = 5
    """It also starts once another player has played this many actions, for their queries."""
    budget_per_level: int = 800_000
    """The search budget granted at the start of each level."""
    budget_per_action: int = 2000
    """The search budget earned per action."""
    budget_per_win: int = 600_000
    """The further budget granted per level that a plan of this policy has won."""
    contexts: ContextValues = ContextValues()
    """The values of experiments."""
    exploration_budget: PositiveInt = 5000
    """The budget of the first breadth-first search for an experiment."""
    max_exploration_size: PositiveInt = 10_000
    """The most states of such a search."""
    quick_search_budget: PositiveInt = 25_000
    """The budget of the first search for a goal."""
    max_search_budget: PositiveInt = 1_500_000
    """The budget of all searches for goals in one decision."""
    search_growth: PositiveInt = 5
    """The factor between the budgets of successive searches."""
    max_search_bytes: PositiveInt = 120_000_000
    """The most memory for the states of one search."""
    budget_divisors: tuple[PositiveInt, int] = (2, 4)
    """A search may use the remaining budget divided by the first, plus the second per rank."""
    heuristic_weight: PositiveFloat = 2.0
    """The weight of the heuristic against the path length."""
    step_overhead: PositiveFloat = 3.0
    """A target's value is divided by its distance plus this."""
    high_value: float = 0.05
    """Experiments with this value per action come before long searches for a goal."""
    low_value: float = 0.01
    """The search for an experiment is widened while the best has a lower value per action."""
    optimism_value: float = 0.025
    """Below this value per action, a plan under relaxed rules comes before an experiment."""
    max_relaxed_conflicts: int = 3
    """A restriction is relaxed if at most this many steps of the level contradict that."""
    value_noise: float = 0.1
    """Values are scaled by a random factor up to this much, which breaks ties."""
    goal_value: float = 16.0
    """The value of reaching an unconfirmed goal, which is halved per bit of its description."""
    confirmed_goal_value: float = 8.0
    """The value of reaching the best goal that explains a win."""
    typical_plan_length: PositiveInt = 30
    """The length assumed for a plan when deciding whether a goal is worth a search."""
    novelty_value: float = 4.0
    """The same as ``goal_value``, for a relation that cannot be the goal but has never held."""
    reliable_accuracy: Fraction = 0.85
    """Below this accuracy, searches get a smaller budget: a long plan would not come true."""
    accuracy_half_range: PositiveFloat = 0.06
    """The longest search is halved for each such drop in accuracy."""
    min_value: PositiveFloat = 0.0001
    """No experiment with a lower value per action is proposed."""
    restart_cost: PositiveInt = 2
    """What a RESET counts for at the start of a plan, in actions."""
    max_backoff: PositiveInt = 32
    """The longest delay of the next search after failures, in actions."""
    searched_goals: PositiveInt = 4
    """How many of the best goal hypotheses get a search of their own."""


@dataclass(frozen=True, slots=True)
class TileModelConfig:
    """One section per stage of the tile model."""

    grid: GridConfig = GridConfig()
    sprites: SpriteConfig = SpriteConfig()
    matching: MatchingConfig = MatchingConfig()
    induction: InductionConfig = InductionConfig()
    training: TrainingConfig = TrainingConfig()
    goals: GoalInferenceConfig = GoalInferenceConfig()
    planning: TilePlanningConfig = TilePlanningConfig()
