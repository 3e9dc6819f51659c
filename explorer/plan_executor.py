"""Runs a selected plan, and checks each step against its prediction."""

from dataclasses import replace

from explorer.actions import intern_action
from explorer.policy import PlanOutcome, Policy, Proposal
from explorer.transitions import Transition, TransitionKind
from game.types import RESET, Action


class PlanExecutor:
    """Runs at most one plan, and tells its policy how it ended."""

    def __init__(self) -> None:
        self._running: tuple[Policy, Proposal] | None = None
        self._step_index = 0

    def start_plan(self, policy: Policy, proposal: Proposal) -> None:
        self.interrupt_plan()
        self._running, self._step_index = (policy, proposal), 0

    def get_next_action(self, available_actions: tuple[int, ...]) -> Action | None:
        """Return the plan's next action, if there is one. An unavailable one ends the plan."""
        if self._running is None:
            return None
        policy, proposal = self._running
        action = proposal.steps[self._step_index].action
        if action.id == RESET or action.id in available_actions:
            return action if action.reason else replace(action, reason=policy.name)
        self.interrupt_plan()
        return None

    def check_transition(self, transition: Transition, is_revised: bool = False) -> None:
        """Advance the plan past ``transition``, or end it.

        If perception ``is_revised``, the plan's predictions no longer apply.
        """
        if self._running is None:
            return
        steps, kind = self._running[1].steps, transition.kind
        action, is_expected = steps[self._step_index]
        self._step_index += 1
        if intern_action(action) != transition.action or kind is TransitionKind.GAP:
            self._finish_plan(PlanOutcome.INTERRUPTED)
        elif kind is TransitionKind.LEVEL_WON:
            self._finish_plan(PlanOutcome.WON)
        elif kind in (TransitionKind.DEATH, TransitionKind.TIMEOUT):
            self._finish_plan(PlanOutcome.MISPREDICTED)
        elif is_expected and is_revised:
            self._finish_plan(PlanOutcome.INTERRUPTED)
        elif is_expected and not is_expected(transition.after):
            self._finish_plan(PlanOutcome.MISPREDICTED)
        elif self._step_index == len(steps):
            self._finish_plan(PlanOutcome.COMPLETED)

    def interrupt_plan(self) -> None:
        self._finish_plan(PlanOutcome.INTERRUPTED)

    def _finish_plan(self, outcome: PlanOutcome) -> None:
        running, self._running = self._running, None
        if running:
            running[0].finish_plan(running[1], outcome)
