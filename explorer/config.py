"""Every tunable number and component switch of the agent, as one frozen, nested value.

Each package defines the sections for its own code, and ``AgentConfig`` nests them.
"""

# The sections are frozen, so their instances are safe defaults.
# ruff: noqa: RUF009

from dataclasses import dataclass
from typing import Annotated

from explorer.components import Components
from explorer.goals.config import BeliefConfig, FrameGoalConfig
from explorer.graph.config import GraphConfig
from explorer.models.patches.config import PatchModelConfig
from explorer.models.tiles.config import TileModelConfig
from explorer.planning.config import ModelPolicyConfig
from frame_processor.config import Bounds, Fraction, PerceptionConfig, PositiveInt


@dataclass(frozen=True, slots=True)
class ActionLimitConfig:
    """Estimation of how many actions an episode lasts. Fractions are of a counter's length."""

    empty_fraction: Fraction = 0.07
    """A counter with at most this fraction left is about to run out."""
    empty_ticks: float = 1.3
    """So is a counter with at most this many ticks left."""
    max_tick_fraction: Fraction = 0.13
    """A counter that loses a larger fraction in one action has not merely ticked."""
    refill_fraction: Fraction = 0.2
    """A counter that gains this fraction has been refilled."""
    short_episode_length: int = 20
    """Shorter episodes often end at the same length by chance."""
    min_causes: int = 2
    """This many different fatal actions at one episode length show a limit..."""
    min_causes_if_short: int = 4
    """...or this many, if the episodes are short."""
    max_lives_display_area: int = 12
    """The most pixels that the display of one life fewer may change."""


@dataclass(frozen=True, slots=True)
class LogConfig:
    """The transition log of a level, and its replay."""

    max_length: Annotated[int, Bounds(2)] = 5000
    """At this length, logging stops and perception is not revised, until the next restart."""
    max_replays: int = 3
    """How often, on average, a transition may be replayed after revisions of perception."""
    replay_margin: int = 50
    """Added to the log's length in that limit, so that a short log can be replayed more often."""
    max_retests_with_mask: int = 20
    """After this many retests in a row, counters that never ran out are unmasked."""


@dataclass(frozen=True, slots=True)
class ArbiterConfig:
    """Scheduling between model-based policies and graph search. Times are actions in a level."""

    min_accuracy: Fraction = 0.4
    """A model below this accuracy is not used for planning."""
    accuracy_margin: Fraction = 0.1
    """A model that predicts this much worse than the best is asked after it."""
    initial_exact_rate: Fraction = 0.5
    """A model's rate of exactly predicted frames, before any prediction."""
    exact_rate_weight: Fraction = 0.1
    """The weight of the newest prediction in that rate."""
    min_exact_rate: Fraction = 0.3
    """While no model has this rate, models are compared by their own accuracies."""
    dominant_accuracy: Fraction = 0.8
    """A model that wins a level with this accuracy starts the next one alone..."""
    max_deferred_actions: int = 500
    """...for at most this many actions, while it keeps that accuracy or has its head start."""
    head_start_accuracy: Fraction = 0.6
    """A model with this accuracy may choose every action of the head start."""
    head_start: int = 150
    """The length of the head start."""
    cycle_length: PositiveInt = 200
    """Afterwards, a model gets a share of each cycle of this length, and the graph the rest."""
    reliable_accuracy: Fraction = 0.8
    """A model above this accuracy is reliable."""
    reliable_share: Fraction = 0.75
    """The share of a reliable model that has found something to control."""
    unreliable_share: Fraction = 0.3
    """The share of any other model."""
    decay_start: PositiveInt = 500
    """From then on the share falls quadratically, since the model is probably wrong."""
    max_low_accuracy_actions: int = 150
    """A model is suspended for the level after this many actions below ``min_accuracy``."""
    restart_interval: PositiveInt = 4000
    """A level is restarted with fresh beliefs after this many actions. Its state graph is kept."""
    training_cost_per_level: int = 60_000
    """An unreliable model is suspended once its training cost exceeds this..."""
    training_cost_per_action: int = 100
    """...plus this per action, which means that no rules fit."""
    click_discount: Fraction = 0.5
    """The factor on an untried click's value when it competes with a model's experiment."""
    click_delay: int = 10
    """After a level won without clicks, untried clicks wait for this many actions."""


@dataclass(frozen=True, slots=True)
class FramePlannerConfig:
    """The planner for transition models that the user supplies."""

    max_predictions: int = 2000
    """The most predicted states per search."""
    heuristic_weight: float = 1.5
    """The weight of a goal's distance against the length of a plan."""
    searched_goals: PositiveInt = 3
    """After a failed search, the next is for the next of this many best goals."""
    max_backoff: PositiveInt = 64
    """The longest delay of the next search after failures, in actions."""


@dataclass(frozen=True, slots=True)
class AgentConfig:
    """The settings of ``HeuristicAgent``. ``apply_overrides`` sets fields by dotted name."""

    components: Components = Components()
    perception: PerceptionConfig = PerceptionConfig()
    action_limit: ActionLimitConfig = ActionLimitConfig()
    log: LogConfig = LogConfig()
    belief: BeliefConfig = BeliefConfig()
    frame_goals: FrameGoalConfig = FrameGoalConfig()
    graph: GraphConfig = GraphConfig()
    objects: ModelPolicyConfig = ModelPolicyConfig()
    tiles: TileModelConfig = TileModelConfig()
    patches: PatchModelConfig = PatchModelConfig()
    arbiter: ArbiterConfig = ArbiterConfig()
    frame_planner: FramePlannerConfig = FramePlannerConfig()
