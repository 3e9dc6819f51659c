"""Decides whether to repeat a failed step, for games that allow motion only at certain times."""

from collections.abc import Hashable

from explorer.models.objects.config import RetryConfig


class RetryPolicy:
    """Learns, over a whole game, whether repeating a failed step makes it succeed."""

    def __init__(self, config: RetryConfig) -> None:
        self._config = config
        self._has_retry_succeeded = False
        self._trial_count = self._futile_retry_count = 0
        self._failed_step: Hashable = None
        self._failure_count = 0

    def record_completion(self, step: Hashable, has_moved: bool) -> None:
        """Record that ``step`` did not fail: an object moved, or none was expected to."""
        if has_moved and step == self._failed_step:
            self._has_retry_succeeded, self._futile_retry_count = True, 0
        self._failed_step, self._failure_count = None, 0

    def record_failure(self, step: Hashable, is_passable: bool) -> bool:
        """Record that ``step`` moved nothing, against the prediction. Return whether to retry."""
        config = self._config
        retry_count = self._failure_count if step == self._failed_step else 0
        self._failed_step, self._failure_count = step, retry_count + 1
        self._futile_retry_count += retry_count > 0
        self._has_retry_succeeded &= self._futile_retry_count < config.max_futile_retries
        if self._has_retry_succeeded:
            return retry_count < (config.passable_retries if is_passable else config.other_retries)
        self._trial_count += is_passable and retry_count == config.trial_retries
        return (
            is_passable
            and retry_count < config.trial_retries
            and self._trial_count < config.trial_count
        )
