"""Exponential backoff for searches that keep failing."""


class Backoff:
    """Doubles the delay after each consecutive failure, up to ``max_delay`` actions."""

    def __init__(self, max_delay: int) -> None:
        self.ready_time = 0
        """The action count from which the next search may run."""
        self._delay, self._max_delay = 1, max_delay

    def record_failure(self, time: int) -> None:
        self.ready_time = time + self._delay
        self._delay = min(2 * self._delay, self._max_delay)

    def record_success(self) -> None:
        self._delay = 1

    def cancel_delay(self) -> None:
        """Allow a search now. The next failure still gets the doubled delay."""
        self.ready_time = 0
