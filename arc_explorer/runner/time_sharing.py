"""Divides the time until a deadline among more plays than there are workers."""

import math
from dataclasses import dataclass, field
from statistics import fmean

MIN_SLICE_SECONDS = 0.05


@dataclass(slots=True)
class TimeSharing:
    """Computes time slices, in proportion to a play's weight: ``1 + level_weight * levels``.

    A waiting play is assumed to reach the mean weight of the plays whose first slice has ended.
    Time that a play leaves unused goes to the later slices.
    """

    deadline: float
    worker_count: int
    level_weight: float = 0.0
    _weights: list[float] = field(default_factory=lambda: [1.0])

    def compute_slice_end(self, start_time: float, waiting_count: int, level_count: int) -> float:
        """Return when a slice that began at ``start_time`` ends, on the deadline's clock.

        ``waiting_count`` is the number of plays that waited at ``start_time``, and
        ``level_count`` the levels that the play has completed by now.
        """
        round_count = math.ceil(waiting_count / self.worker_count)
        weight = self._compute_weight(level_count)
        share = weight / (weight + round_count * fmean(self._weights))
        return start_time + max(MIN_SLICE_SECONDS, (self.deadline - start_time) * share)

    def record_first_slice(self, level_count: int) -> None:
        """Record that a play's first slice ended with ``level_count`` levels completed."""
        self._weights.append(self._compute_weight(level_count))

    def _compute_weight(self, level_count: int) -> float:
        return 1 + self.level_weight * level_count
