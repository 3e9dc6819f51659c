"""Settings of the state graph and of the policies that search it."""

from dataclasses import dataclass

from frame_processor.config import Fraction, PositiveFloat, PositiveInt


@dataclass(frozen=True, slots=True)
class CandidateConfig:
    """Which actions a state offers, and the prior probability that each leads to a new state."""

    max_segments: int = 256
    """Only this many of the largest segments are clicked."""
    background_spacing: PositiveInt = 8
    """The distance between background clicks where the frame has no usable tile grid."""
    min_tile_size: int = 4
    """Background clicks follow the tile grid if its tiles are at least this large."""
    focus_radius: int = 8
    """Clicks this near to an object that just moved are described by their distance from it."""
    focus_bin_width: PositiveInt = 3
    """The resolution of that distance, in pixels."""
    max_focus_area: int = 120
    """A change of more pixels than this is not the move of one small object."""
    key_prior: Fraction = 0.8
    """The prior of a key other than undo."""
    undo_prior: Fraction = 0.05
    """The prior of undo."""
    object_prior: Fraction = 0.5
    """The prior of a click on a segment that is neither large nor thin."""
    large_segment_prior: Fraction = 0.3
    """The prior of a click on a segment that spans more than half of the screen."""
    thin_segment_prior: Fraction = 0.2
    """The prior of a click on a segment that is one pixel thick."""
    background_prior: Fraction = 0.1
    """The prior of a background click."""


@dataclass(frozen=True, slots=True)
class ActionValueConfig:
    """The hierarchical estimate of an untested action's reward."""

    prior_weight: PositiveFloat = 2.0
    """How many trials a coarser feature's estimate counts for against the next finer one."""
    min_value: PositiveFloat = 0.002
    """Added to every estimate, because an inactive button may become active later."""
    transferred_trials: PositiveFloat = 2.0
    """The most trials that earlier levels count for."""
    known_state_reward: Fraction = 0.2
    """The reward for reaching another known state. A new state earns 1, and no change 0."""
    tested_weight: PositiveFloat = 0.003
    """The weight of an action after one test: hidden state may give it another outcome."""
    fatal_weight: PositiveFloat = 0.1
    """A further factor on that weight if the action ended the game."""
    predicted_weight: PositiveFloat = 0.02
    """The weight of an untested action that is predicted to reach a known state."""


@dataclass(frozen=True, slots=True)
class EdgePredictionConfig:
    """Prediction of untested edges between known states."""

    max_states: int = 20_000
    """Later states of a level get no predicted edges."""
    max_differences: int = 2000
    """The most frame differences that are stored per level."""
    min_accuracy: Fraction = 0.6
    """Predictions for an action id stop while their accuracy is below this."""


@dataclass(frozen=True, slots=True)
class HistoryConfig:
    """Selection of a history feature that resolves state aliasing."""

    max_length: int = 5000
    """How many recent transitions the features are evaluated on."""
    first_review: int = 3
    """The number of inconsistent outcomes at which features are first evaluated."""
    review_growth: float = 1.5
    """The factor by which that number grows after each evaluation."""
    max_error_ratio: Fraction = 0.3
    """A feature must reduce the error rate to this fraction of the rate without one."""
    complexity_discount: Fraction = 0.7
    """A more complex feature must reduce it to this fraction of the best simpler one's."""


@dataclass(frozen=True, slots=True)
class FrontierConfig:
    """The search for the untested action with the highest value per action spent."""

    value_noise: float = 0.3
    """Values are scaled by a random factor from 1 to 1 plus this, which breaks ties and cycles."""
    min_click_value: float = 0.125
    """A click on an object never clicked competes with the models above this value."""
    value_lifetime: int = 200
    """For how many actions a node's cached value is trusted as an upper bound."""
    max_nodes: int = 600
    """The nodes to search once one of them has a value above ``min_useful_value``."""
    max_nodes_without_value: int = 4800
    """The nodes to search otherwise."""
    min_useful_value: float = 0.02
    """See ``max_nodes``."""
    reset_cost: PositiveInt = 5
    """The cost of a test after RESET. It takes two actions, but also discards all progress."""
    nodes_per_refresh_action: PositiveInt = 8
    """After a restart, a goal and a cached value last at least one action per this many nodes..."""
    max_refresh_interval: int = 1000
    """...up to this many actions."""


@dataclass(frozen=True, slots=True)
class GuidanceConfig:
    """How the selected goal steers graph search."""

    initial_unguided_actions: int = 15
    """Actions of unguided exploration at the start of a level."""
    timeout: int = 100
    """Actions without a new minimum after which another goal is sampled."""
    decrease_reward: PositiveFloat = 1.0
    """The reward for an action that lowered the goal distance."""
    plateau_reward: PositiveFloat = 0.4
    """The reward for an action that left it unchanged."""
    increase_reward: PositiveFloat = 0.1
    """The reward for an action that raised it."""
    mismatch_bonus: PositiveFloat = 10.0
    """The factor on a click at a pixel where the two regions of a pair differ."""
    repetition_exponent: float = 0.4
    """The exponent by which an action loses value with use, so that descent tries them all."""
    submit_fraction: Fraction = 0.25
    """In the minimal state a key keeps this fraction of its prior: it may submit the answer."""
    unguided_weight: PositiveFloat = 0.75
    """The weight of exploring without a goal, against the weights of the goal belief."""
    goals_per_model: int = 1
    """How many of each model's best goals are sampled. Each parses every state again."""
    probe_size: PositiveInt = 24
    """A sampled goal is rejected if it has one distance in this many states..."""
    max_draws: PositiveInt = 4
    """...and after this many rejections, exploration is unguided."""
    refuted_timeout: int = 25
    """The actions left to submit an unconfirmed goal once it holds."""
    ranked_nodes: PositiveInt = 1000
    """A newly selected goal is measured in this many recent states. Older ones rank last."""
    replayed_edges: int = 1500
    """A newly selected goal learns action rewards from this many recent edges."""


@dataclass(frozen=True, slots=True)
class GraphConfig:
    """One section per part of model-free exploration."""

    max_nodes: PositiveInt = 20_000
    """A graph of this size is discarded, which bounds memory."""
    candidates: CandidateConfig = CandidateConfig()
    action_values: ActionValueConfig = ActionValueConfig()
    edge_prediction: EdgePredictionConfig = EdgePredictionConfig()
    history: HistoryConfig = HistoryConfig()
    frontier: FrontierConfig = FrontierConfig()
    guidance: GuidanceConfig = GuidanceConfig()
