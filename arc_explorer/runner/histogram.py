"""Decision times as logarithmic histograms, which give the median of any set of plays."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

_BIN_RATIO = 1.02
"""Bin n is centred on ``_BIN_RATIO ** n`` nanoseconds, so a median is accurate to 1%."""


def get_bin(seconds: float) -> str:
    """Return the histogram key of a duration. It is a string, as JSON requires of keys."""
    return str(round(math.log(max(seconds * 1e9, 1), _BIN_RATIO)))


def compute_median_seconds(histograms: Iterable[Mapping[str, int]]) -> float:
    """Return the median of all ``histograms`` together, or 0 if they are empty."""
    counts: Counter[str] = Counter()
    for histogram in histograms:
        counts.update(histogram)
    remaining_count = counts.total() / 2
    for key in sorted(counts, key=int):
        remaining_count -= counts[key]
        if remaining_count <= 0:
            return _BIN_RATIO ** int(key) / 1e9
    return 0.0
