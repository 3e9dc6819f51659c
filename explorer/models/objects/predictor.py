"""Caches predicted outcomes, and overrides them with observed ones."""

from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.facts import DEATH
from explorer.models.objects.state import Background, ModelAction, ModelState, Outcome
from explorer.search.anytime import SearchBudget


class OutcomePredictor:
    """Answers outcome queries for one ``Dynamics``."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.observed: dict[tuple[ModelState, ModelAction], Outcome] = {}
        """The latest observed outcome of each state and action."""
        self.observed_backgrounds: set[Background] = {dynamics.initial_state.background}
        self._predicted: dict[tuple[ModelState, ModelAction], Outcome] = {}
        self._dynamics, self._config = dynamics, dynamics.knowledge.config

    def predict(
        self, state: ModelState, action: ModelAction, budget: SearchBudget | None = None
    ) -> Outcome:
        """Return the observed outcome or else the predicted one, and charge ``budget`` for it."""
        key, config = (state, action), self._config
        outcome, cost = self.observed.get(key) or self._predicted.get(key), config.lookup_cost
        if outcome is None:
            outcome = self._predicted[key] = self._dynamics.predict(state, action)
            cost += config.prediction_cost + config.cost_per_object * len(state.objects)
            cost += len(self._dynamics.dynamic_regions.regions) // config.regions_per_cost
            extra_steps = len(outcome.attempts) - len(state.objects) - config.free_steps
            cost += config.cost_per_step * max(0, extra_steps)
        if budget:
            budget.spent += cost
        return outcome

    def count_conflicts(self) -> int:
        """Return how many observed outcomes the rules alone do not reproduce."""
        count = 0
        for query, observed in self.observed.items():
            predicted = self._dynamics.predict(*query)
            if DEATH in (predicted.termination, observed.termination):
                count += predicted.termination is not observed.termination
            else:
                count += predicted.state != observed.state
        return count

    def clear_caches(self) -> None:
        """Discard all predicted outcomes. Call it after the rules change."""
        self._predicted.clear()
        self._dynamics.clear_caches()

    def trim_caches(self) -> None:
        """Discard predicted outcomes and backgrounds if their caches are full."""
        was_trimmed = self._dynamics.features.trim_caches(self.observed_backgrounds)
        if was_trimmed or len(self._predicted) > self._config.caches.max_predictions:
            self.clear_caches()
