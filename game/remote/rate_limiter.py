"""A sliding-window rate limiter, and parsing of the ``Retry-After`` header."""

import math
import time
from collections import deque
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from threading import Lock

WINDOW_SECONDS = 61.0
"""The server's 60 s window, plus 1 s for variation in network latency."""


class RateLimiter:
    """Allows ``requests_per_minute`` in any window, in order of reservation. 0 is unlimited."""

    def __init__(self, requests_per_minute: int) -> None:
        self._send_times = deque[float](maxlen=requests_per_minute)
        self._suspended_until = -math.inf
        self._lock = Lock()

    def reserve_slot(self) -> float:
        """Reserve the next send time, and return the delay until then in seconds."""
        with self._lock:
            now = time.monotonic()
            send_time = max(now, self._suspended_until)
            if self._send_times and len(self._send_times) == self._send_times.maxlen:
                send_time = max(send_time, self._send_times[0] + WINDOW_SECONDS)
            self._send_times.append(send_time)
            return send_time - now

    def suspend_requests(self, seconds: float) -> None:
        """Delay every new reservation until ``seconds`` from now."""
        with self._lock:
            self._suspended_until = max(self._suspended_until, time.monotonic() + seconds)


def parse_retry_after(header: str | None) -> float:
    """Return the delay in seconds of a numeric or HTTP-date ``header``, or 0 if it is invalid."""
    try:
        try:
            seconds = float(header or 0)
        except ValueError:
            retry_time = parsedate_to_datetime(header or "")
            retry_time = retry_time.replace(tzinfo=retry_time.tzinfo or UTC)
            seconds = (retry_time - datetime.now(UTC)).total_seconds()
    except ValueError:
        return 0.0
    return seconds if seconds > 0 else 0.0
