"""Settings of planning in the object model.

Times count actions in a level. Budgets are in the cost units of ``ObjectModelConfig``.
"""

from dataclasses import dataclass, field, replace

from explorer.components import Components
from explorer.goals.config import ObjectGoalConfig
from explorer.models.objects.config import ObjectModelConfig
from frame_processor.config import Fraction, PositiveInt


@dataclass(frozen=True, slots=True)
class SearchConfig:
    """Priorities of best-first search in the model. A planned action costs 1."""

    heuristic_weight: float = 1.5
    """The weight of the goal distance."""
    reset_cost: float = 3.0
    """The cost of starting with a RESET."""
    repetition_cost: float = 80
    """The cost, times the square root of the count, of a change that search has seen before."""
    retrace_cost: int = 30
    """The cost of a step that visits no new pixel, for goals with their own state key."""
    death_cost: int = 3
    """The cost of continuing past a predicted death."""
    reopen_margin: PositiveInt = 4
    """A state is expanded again if it is reached with this many more actions left."""
    quick_budget: PositiveInt = 12_000
    """The budget of a quick search, and the minimum budget of any search."""


@dataclass(frozen=True, slots=True)
class AccountConfig:
    """The search budget that each purpose receives per level and per action."""

    likely_goals_per_level: int = 250_000
    """For confirmed goals, and for all thorough searches while no goal is confirmed."""
    likely_goals_per_action: int = 200
    """For the same goals."""
    likely_goals_per_win: int = 25_000
    """Added per level, times the squared support of the best goal."""
    other_goals_per_level: int = 60_000
    """For all other goals."""
    other_goals_per_action: int = 40
    """For the same goals."""
    experiments_per_level: int = 100_000
    """For experiments."""
    experiments_per_action: int = 200
    """For experiments."""
    decay_start: PositiveInt = 500
    """From this time, the grants per action fall quadratically, so their sum is bounded."""


@dataclass(frozen=True, slots=True)
class GoalPolicyConfig:
    """Planning towards goal candidates."""

    enabled: bool = True
    """Whether goals are proposed, planned for and learned from wins."""
    max_searches: PositiveInt = 3
    """The maximum number of failed searches per stage of one decision."""
    reliable_accuracy: Fraction = 0.8
    """Above this model accuracy, partial plans are accepted for unconfirmed goals too."""
    max_quick_rank: int = 2
    """Before any win, goals up to this rank get a quick search..."""
    quick_accuracy: Fraction = 0.6
    """...if the model's accuracy is above this."""
    confirmed_budget: PositiveInt = 100_000
    """The budget of a thorough search for a confirmed goal. A stage ends once it has spent this."""
    unconfirmed_budget: int = 30_000
    """The budget of a thorough search for any other goal."""
    probe_budget: int = 3000
    """The budget of a quick search for an unconfirmed goal, or on an overdrawn account."""
    promising_ratio: Fraction = 0.6
    """A thorough search follows a quick one that lowers a confirmed distance to this ratio."""
    max_balance_fraction: Fraction = 2 / 3
    """The fraction of an account's balance that one search may spend."""
    cost_per_relation: int = 2
    """The search cost of evaluating one relation in one state."""
    min_progress: float = 5
    """A partial plan must reduce the goal distance by this much."""
    min_search_delay: int = 3
    """The minimum time between thorough searches for one goal."""
    confirmed_cost_per_delay: PositiveInt = 4000
    """A failed search for a confirmed goal adds one action of delay per this much cost."""
    candidate_cost_per_delay: PositiveInt = 300
    """The same for an unconfirmed goal."""
    user_goal_budget: int = 150_000
    """The largest budget of one search for the user's goals."""
    render_cost: int = 25
    """The search cost of rendering a state and evaluating the user's goals on it."""


@dataclass(frozen=True, slots=True)
class ExperimentConfig:
    """Planning towards novel transitions. Factors apply to ``SearchConfig.quick_budget``."""

    high_novelty: Fraction = 0.25
    """An experiment of this novelty precedes thorough goal searches."""
    min_novelty: Fraction = 0.001
    """An experiment below this novelty is not run."""
    max_budget_factor: int = 5
    """The largest budget of one search."""
    resume_budget_factor: int = 3
    """After the account is overdrawn, searches resume at this balance."""
    local_budget_divisor: PositiveInt = 12
    """A local search stops at its best experiment after the quick budget divided by this."""
    wide_search_interval: int = 12
    """The minimum time between wide searches while the rules and background are unchanged."""
    cost_per_delay: PositiveInt = 1500
    """A wide search delays the next one by one action per this much cost."""
    scoring_cost: int = 3
    """The search cost of scoring one transition."""
    hold_count: int = 9
    """The number of repetitions that hold a key."""
    max_idle_time: int = 32
    """When nothing is worth planning, the pause doubles up to this time."""


@dataclass(frozen=True, slots=True)
class NoveltyConfig:
    """The novelty, from 0 to 1, of each class of transition and of its variations.

    A ``new_`` value applies to a class that the game has not shown, and a ``familiar_`` value to
    one that only earlier levels have shown. The names are those of ``ExperimentKind``.
    """

    new_key: Fraction = 1.0
    familiar_key: Fraction = 0.1
    new_motion: Fraction = 0.4
    familiar_motion: Fraction = 0.01
    new_click: Fraction = 0.8
    familiar_click: Fraction = 0.2
    new_interaction: Fraction = 0.2
    familiar_interaction: Fraction = 0.1
    new_interaction_on: Fraction = 0.6
    familiar_interaction_on: Fraction = 0.15
    new_interaction_beside: Fraction = 0.5
    familiar_interaction_beside: Fraction = 0.1
    new_contact: Fraction = 1.0
    familiar_contact: Fraction = 0.3
    new_contact_variant: Fraction = 0.24
    familiar_contact_variant: Fraction = 0.2
    obstacle_variation: Fraction = 0.8
    """A contact with another segment size, or with a small obstacle after a background change."""
    retest_variation: Fraction = 0.4
    """A fatal key at other object positions, or a tile click in another segment."""
    instance_variation: Fraction = 0.24
    """The same click, interaction or contact on another object or at another position."""
    context_variation: Fraction = 0.2
    """A contact after a background change, or a click with an object on another colour."""
    combined_variation: Fraction = 0.1
    """The same action at the same position after a background change."""
    minor_variation: Fraction = 0.05
    """Another direction or surrounding, a held key, or a new background."""
    position_variation: Fraction = 0.02
    """A new object position, another part of a wall, or a plain interaction after a change."""
    state_variation: Fraction = 0.004
    """Any other new state."""
    unnecessary_factor: Fraction = 0.1
    """The factor for an action that has never had an effect, although a level has been won."""
    fatal_class_factor: Fraction = 0.3
    """The factor on a class's novelty if the transition is predicted to end the episode."""
    fatal_count_factor: PositiveInt = 4
    """Its variations are then divided by this, times the squared count of the class."""
    max_attempts: int = 3
    """A transition that this many plans failed to produce counts as observed."""
    max_salient_area: int = 500
    """A colour with more initial pixels is not tested cell by cell."""
    max_gate_cells: int = 3
    """A blocking segment with more cells is a wall."""


@dataclass(frozen=True, slots=True)
class NotesConfig:
    """Size limits of the notes attached to actions."""

    max_rules: PositiveInt = 8
    """Rules per prediction target, and dynamic regions with rules."""
    max_rectangles: int = 60
    """A prediction with more changed rectangles is omitted."""


@dataclass(frozen=True, slots=True)
class ModelPolicyConfig:
    """All settings of ``ObjectPolicy``, except those of its scheduling."""

    model: ObjectModelConfig = field(default_factory=ObjectModelConfig)
    goals: ObjectGoalConfig = field(default_factory=ObjectGoalConfig)
    search: SearchConfig = field(default_factory=SearchConfig)
    accounts: AccountConfig = field(default_factory=AccountConfig)
    goal_policy: GoalPolicyConfig = field(default_factory=GoalPolicyConfig)
    experiments: ExperimentConfig = field(default_factory=ExperimentConfig)
    novelty: NoveltyConfig = field(default_factory=NoveltyConfig)
    notes: NotesConfig = field(default_factory=NotesConfig)
    hold_keys: bool = True
    """Whether the interact key is held, in experiments and to submit a goal."""

    def apply_components(self, components: Components) -> "ModelPolicyConfig":
        """Return this config with the parts disabled that ``components`` disables."""
        model, goal_policy = self.model, self.goal_policy
        if not components.dynamic_regions:
            model = replace(model, dynamic_regions=replace(model.dynamic_regions, enabled=False))
        if not components.autonomous_objects:
            model = replace(model, autonomous_objects=False)
        if not components.action_repeats:
            model = replace(model, retry=replace(model.retry, enabled=False))
        if not components.goal_inference:
            goal_policy = replace(goal_policy, enabled=False)
        hold_keys = self.hold_keys and components.action_repeats
        return replace(self, model=model, goal_policy=goal_policy, hold_keys=hold_keys)
