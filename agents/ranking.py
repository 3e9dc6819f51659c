"""Compares models by the predictions that each made for the same transitions."""

from collections.abc import Sequence

from explorer.config import ArbiterConfig
from explorer.level import Level
from explorer.policy import Policy
from explorer.protocols import Prediction
from explorer.transitions import Transition, TransitionKind
from game.types import Action


class ModelRanking:
    """Keeps, per policy, a running rate of exactly predicted frames over a whole game.

    A model's own accuracy may give partial credit, so only this rate compares across models.
    """

    def __init__(self, config: ArbiterConfig) -> None:
        self._config = config
        self._rates: dict[str, float] = {}
        self._pending: dict[str, Prediction | None] = {}

    def collect_predictions(
        self, policies: Sequence[Policy], level: Level, action: Action
    ) -> Prediction | None:
        """Store each model's prediction for the untried ``action``, and return the best model's."""
        self._pending = {
            policy.name: policy.predict_outcome(level, action)
            for policy in self.sort_policies(policies)
        }
        return next(filter(None, self._pending.values()), None)

    def score_predictions(self, transition: Transition) -> None:
        """Score the stored predictions, if ``transition`` is a step that changed the state."""
        pending, self._pending = self._pending, {}
        after, config = transition.after, self._config
        if not pending or transition.kind is not TransitionKind.STEP:
            return
        if after.state_key != transition.before.state_key:
            for name, prediction in pending.items():
                is_exact = prediction is not None and prediction.is_exact(after)
                rate = self._rates.get(name, config.initial_exact_rate)
                self._rates[name] = rate + config.exact_rate_weight * (is_exact - rate)

    def compute_scores(self, policies: Sequence[Policy]) -> list[float]:
        """Return the rates of ``policies``, or their own accuracies if no rate is high."""
        config, statuses = self._config, [policy.get_model_status() for policy in policies]
        rates = [
            self._rates.get(policy.name, config.initial_exact_rate) if status else 0.0
            for policy, status in zip(policies, statuses, strict=True)
        ]
        if max(rates, default=0.0) >= config.min_exact_rate:
            return rates
        return [status.accuracy if status else 0.0 for status in statuses]

    def sort_policies(self, policies: Sequence[Policy]) -> list[Policy]:
        """Return ``policies`` by score, the highest first."""
        scores = self.compute_scores(policies)
        return [policies[i] for i in sorted(range(len(policies)), key=lambda i: -scores[i])]
