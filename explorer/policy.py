"""The contract between the arbiter and the policies that propose actions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

from explorer.level import Level
from explorer.protocols import Prediction
from explorer.transitions import Transition
from frame_processor.percept import Percept
from frame_processor.segmentation import Mask
from game.types import Action, InvalidInputError


class PlanStep(NamedTuple):
    """One action of a plan, which carries its own ``reason`` and ``notes``."""

    action: Action
    is_expected: Callable[[Percept], bool] | None = None
    """Whether the percept after ``action`` is the predicted one. None accepts any."""


@dataclass(frozen=True, slots=True)
class Proposal:
    """A plan that a policy offers to the arbiter.

    Once selected, it runs until it ends or a step's prediction fails. A policy that repairs its
    own plans proposes one step, and continues in ``Policy.resume_plan``.
    """

    steps: Sequence[PlanStep]
    """At least one step."""
    value: float = 1.0
    """The expected value per action, where 1 is a certain new state for one action."""
    is_goal_directed: bool = False
    """Whether the plan pursues a goal, as opposed to exploring."""

    def __post_init__(self) -> None:
        if not self.steps or not all(isinstance(step, PlanStep) for step in self.steps):
            raise InvalidInputError("steps must be a non-empty sequence of PlanStep")


class PlanOutcome(Enum):
    """Why a proposed plan is over."""

    COMPLETED = auto()  # every step was played as predicted, and the level was not won
    MISPREDICTED = auto()  # a step's prediction failed, or the episode ended
    INTERRUPTED = auto()  # outbid, or cut short by another player, a gap, a replay or availability
    WON = auto()


class Budget(NamedTuple):
    """What the arbiter allows a policy in one decision."""

    is_scheduled: bool = True
    """False outside the policy's time slice: only a quick plan to a likely goal is welcome."""
    min_value: float = 0.0
    """An exploring plan with a lower value per action will not be selected."""


class ModelStatus(NamedTuple):
    """What the arbiter schedules a model-based policy by."""

    accuracy: float
    """The model's measured accuracy, from 0 to 1."""
    has_control: bool = True
    """Whether the model has found something that the actions control."""
    training_cost: int = 0
    """The cost of training in this level so far, in units of a few microseconds."""


class ClickCoverage(NamedTuple):
    """The clicks that a model experiments with itself, so the arbiter need not try them."""

    mask: Mask
    """True at the covered pixels."""
    has_tiles: bool = False
    """Whether the background consists of tiles that may each react to a click."""


class Beliefs(NamedTuple):
    """What a policy believes, as text for people: one rule or goal per item, best goal first."""

    rules: Sequence[str] = ()
    goals: Sequence[str] = ()


class Policy(Protocol):
    """Proposes plans. A subclass needs only ``name`` and ``propose_plan``.

    Per level the calls are ``start_level``, then for each action ``observe_transition``, whoever
    chose the action. The last transition has the kind LEVEL_WON.
    """

    name: str
    can_catch_up: bool = False
    """Whether ``start_level`` may come late and learn from ``level.log``, or not at all in a
    level. Such a policy costs no time while another model is winning."""

    def propose_plan(self, level: Level, budget: Budget) -> Proposal | None:
        """Return a plan from ``level.percept``, or None to leave the choice to other policies."""
        ...

    def resume_plan(self, level: Level) -> Proposal | None:
        """Return the continuation of an earlier plan. It has priority over every new plan."""
        return None

    def start_level(self, level: Level) -> None:
        """Prepare for ``level``. Its log holds only the first frame, unless ``can_catch_up``."""
        return None

    def observe_transition(self, level: Level, transition: Transition) -> None:
        """Learn from the newest transition. For LEVEL_WON, ``after`` is the solved frame."""
        return None

    def replay_transitions(self, level: Level) -> None:
        """Relearn the level from ``level.log``, after a revision of perception or of its labels.

        It follows the ``observe_transition`` call of the transition that caused the revision.
        """
        return None

    def finish_plan(self, proposal: Proposal, outcome: PlanOutcome) -> None:
        """Learn how ``proposal`` ended. It precedes ``observe_transition`` for its last step."""
        return None

    def get_model_status(self) -> ModelStatus | None:
        """Return the status of the policy's model. A policy without one is never rationed."""
        return None

    def suspend_model(self) -> None:
        """Note that no plan will be requested again in this level, so training may stop."""
        return None

    def get_click_coverage(self) -> ClickCoverage | None:
        """Return the clicks that the model covers, to let untried clicks elsewhere compete."""
        return None

    def predict_outcome(self, level: Level, action: Action) -> Prediction | None:
        """Return the outcome of ``action`` in the current state, if known. No side effects."""
        return None

    def compute_goal_distance(self, level: Level) -> float | None:
        """Return the best goal's distance in the current state, if any. No side effects."""
        return None

    def describe_beliefs(self) -> Beliefs:
        """Return the current rules and goals. No side effects."""
        return Beliefs()
