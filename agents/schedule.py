"""The arbiter's schedule for one model-based policy in one level."""

from explorer.config import ArbiterConfig
from explorer.policy import Budget, ModelStatus


class ModelSchedule:
    """Gives a model a share of the actions that depends on its accuracy and decays over time.

    Its clock counts only the agent's own actions, so a long demonstration does not use it up.
    """

    def __init__(self, config: ArbiterConfig) -> None:
        self.is_suspended = False
        """Whether the model is out of use for the rest of the level."""
        self._config = config
        self._time = self._transition_count = self._low_accuracy_count = 0

    def record_action(self, status: ModelStatus, is_own: bool = True) -> None:
        """Account for one action, after which the model has ``status``."""
        config = self._config
        self._time += is_own
        self._transition_count += 1
        is_inaccurate = status.accuracy < config.min_accuracy
        self._low_accuracy_count = self._low_accuracy_count + is_own if is_inaccurate else 0
        max_training_cost = (
            config.training_cost_per_level
            + config.training_cost_per_action * self._transition_count
        )
        self.is_suspended |= (
            status.training_cost > max_training_cost and status.accuracy < config.reliable_accuracy
        ) or self._low_accuracy_count > config.max_low_accuracy_actions

    def get_budget(self, status: ModelStatus) -> Budget | None:
        """Return the budget for the next decision, or None if the model may not plan."""
        config, time = self._config, self._time
        if status.accuracy < config.min_accuracy:
            return None
        is_reliable = status.accuracy > config.reliable_accuracy and status.has_control
        share = config.reliable_share if is_reliable else config.unreliable_share
        share *= (config.decay_start / max(config.decay_start, time)) ** 2
        has_head_start = time <= config.head_start and status.accuracy >= config.head_start_accuracy
        if has_head_start or time % config.cycle_length <= share * config.cycle_length:
            return Budget()
        return Budget(is_scheduled=False) if time <= config.decay_start else None
