"""The HTTP client: shared cookies and rate limit, timeouts, and retries where they are safe."""

import html
import logging
import math
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any
from urllib.parse import quote, urlsplit

import requests
from urllib3 import exceptions as urllib3_errors

from game import parsing
from game.remote.rate_limiter import RateLimiter, parse_retry_after
from game.steps import Cancelled
from game.types import GameError, InvalidInputError, require_integer, require_seconds, require_type

HOSTED_URL = "https://three.arcprize.org"
CONNECT_TIMEOUT_SECONDS = 10.0
MAX_BACKOFF_SECONDS = 15.0
_MIN_LOGGED_DELAY_SECONDS = 2.0
_MIN_UNIQUE_KEY_LENGTH = 8
"""A key of this length does not occur by chance, so it is removed from raw response bodies."""
_TIMEOUT_STATUSES = (408, 504, 524)

_logger = logging.getLogger(__name__)


class ApiError(GameError):
    """The server rejected a request with HTTP ``status``. ``code`` is its ``error`` field."""

    def __init__(self, message: str, status: int, code: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class NoResponseError(GameError):
    """A request may have been applied, but no valid response arrived.

    ``is_timeout`` means that the request may also be in transit still, and be applied later.
    """

    def __init__(self, message: str, *, is_timeout: bool = False) -> None:
        super().__init__(message)
        self.is_timeout = is_timeout


class _NotAppliedError(GameError):
    """A request was certainly not applied, and can be retried after ``retry_after`` seconds."""

    def __init__(self, message: str, *, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class _NoRedirectSession(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Follow no redirect, which would send the API key to another address."""


class Client:
    """A thread-safe connection to one server. Its error messages never contain ``api_key``.

    ``timeout`` bounds the wait for one response and ``retry_for`` the retries during an outage, in
    seconds. ``rate_limit`` is in requests per minute, or 0 for none. ``backoff`` is the delay
    before the first retry, and doubles with each retry.
    """

    def __init__(
        self,
        base_url: str = HOSTED_URL,
        api_key: str = "",
        *,
        timeout: float = 30.0,
        retry_for: float = 120.0,
        rate_limit: int = 600,
        backoff: float = 0.25,
    ) -> None:
        require_type(base_url, "base_url", str, "a string")
        require_type(api_key, "api_key", str, "a string")
        if not re.fullmatch(r"[!-~]*", api_key):
            raise InvalidInputError("the API key contains whitespace or a non-ASCII character")
        self._api_key = api_key
        self.base_url = base_url.strip().rstrip("/")
        if not _is_http_url(self.base_url):
            redacted_url = self.redact_key(base_url)
            raise InvalidInputError(f"{redacted_url!r} is not an address like {HOSTED_URL}")
        self.retry_for = require_seconds(retry_for, "retry_for")
        self._backoff = require_seconds(backoff, "backoff")
        self._timeout = require_seconds(timeout, "timeout")
        if not 0 < self._timeout < math.inf:
            raise InvalidInputError(f"timeout must be positive and finite, not {timeout}")
        self._rate_limiter = RateLimiter(require_integer(rate_limit, "rate_limit"))
        self._session = _NoRedirectSession()
        self._session.headers.update({"X-API-Key": api_key, "Accept": "application/json"})
        self._session.mount(self.base_url, requests.adapters.HTTPAdapter(pool_maxsize=256))

    def request_json(self, path: str, body: Any = None, **options: Any) -> Any:
        """Call ``request_bytes`` with ``options``, and parse the response as JSON."""
        content = self.request_bytes(path, body, **options)
        try:
            return parsing.parse_json(content)
        except ValueError:
            excerpt = self._format_excerpt(content.decode(errors="replace"))
            raise NoResponseError(f"the response to {path} is not JSON: {excerpt}") from None

    def request_bytes(
        self,
        path: str,
        body: Any = None,
        *,
        idempotent: bool = True,
        retry_for: float | None = None,
        stop: Event | None = None,
    ) -> bytes:
        """POST ``body`` as JSON to ``path``, or GET it if ``body`` is None.

        Every request is retried after 429 or a connection failure, and an ``idempotent`` one also
        after a lost response or 5xx. Raises ApiError if it is rejected, NoResponseError if it may
        have been applied, Cancelled if ``stop`` is set first, and otherwise GameError.
        """
        stop = stop or Event()
        remaining_seconds = self.retry_for if retry_for is None else retry_for
        failure_count = 0
        while True:
            if stop.wait(self._rate_limiter.reserve_slot()):
                raise Cancelled(f"the request to {path} was cancelled")
            start_time, retry_after = time.monotonic(), 0.0
            try:
                return self._send_request(path, body)
            except _NotAppliedError as error:
                failure, retry_after = GameError(error), error.retry_after
            except NoResponseError as error:
                if not idempotent:
                    raise
                failure = error
            remaining_seconds -= time.monotonic() - start_time
            if remaining_seconds <= retry_after:
                raise failure
            failure_count += 1
            delay = min(max(self.compute_backoff(failure_count), retry_after), remaining_seconds)
            remaining_seconds -= delay
            level = logging.WARNING if delay >= _MIN_LOGGED_DELAY_SECONDS else logging.DEBUG
            _logger.log(level, "%s; retrying in %.0f s", failure, delay)
            stop.wait(delay)

    def compute_backoff(self, failure_count: int) -> float:
        """Return the delay in seconds after ``failure_count`` consecutive failures."""
        return min(self._backoff * 2.0 ** min(failure_count - 1, 64), MAX_BACKOFF_SECONDS)

    def redact_key(self, value: Any) -> Any:
        """Return the text or JSON data ``value`` with the API key replaced by ``[key]``."""
        key = self._api_key
        if isinstance(value, str) and key:
            for encoded_key in (key, quote(key, safe=""), repr(key)[1:-1]):
                value = value.replace(encoded_key, "[key]")
        elif isinstance(value, list):
            return [self.redact_key(item) for item in value]
        elif isinstance(value, dict):
            return {self.redact_key(name): self.redact_key(item) for name, item in value.items()}
        return value

    @contextmanager
    def expect_response(self, description: str) -> Iterator[None]:
        """Raise NoResponseError if the block fails to parse a response as ``description``."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            cause = self.redact_key(f"no {error}" if isinstance(error, KeyError) else str(error))
            raise NoResponseError(f"the server's response is not {description}: {cause}") from None

    def close(self) -> None:
        self._session.close()

    def _send_request(self, path: str, body: Any) -> bytes:
        deadline = time.monotonic() + self._timeout
        try:
            with self._session.request(
                "GET" if body is None else "POST",
                self.base_url + path,
                json=body,
                timeout=(min(CONNECT_TIMEOUT_SECONDS, self._timeout), self._timeout),
                stream=True,
            ) as response:
                content = _read_body(response, deadline)
        except (requests.RequestException, urllib3_errors.HTTPError) as error:
            raise self._convert_transport_error(path, error) from None
        if len(self._api_key) >= _MIN_UNIQUE_KEY_LENGTH:
            content = content.replace(self._api_key.encode(), b"[key]")
        if response.status_code >= 300:
            raise self._convert_error_response(path, response, content)
        return content

    def _convert_transport_error(self, path: str, error: Exception) -> GameError:
        root_cause = _get_root_cause(error)
        cause = self._format_excerpt(str(root_cause))
        if isinstance(root_cause, ssl.SSLCertVerificationError):
            return GameError(f"cannot verify the certificate of {self.base_url}: {cause}")
        if _is_connection_failure(error):
            return _NotAppliedError(f"cannot reach {self.base_url}: {cause}")
        return NoResponseError(
            f"no response from {self.base_url} to {path}: {cause}",
            is_timeout=isinstance(root_cause, TimeoutError),
        )

    def _convert_error_response(
        self, path: str, response: requests.Response, content: bytes
    ) -> GameError:
        status = response.status_code
        code, text = "", content.decode(errors="replace")
        try:
            fields = parsing.parse_object(parsing.parse_json(content), "an error")
            code = str(fields.get("error") or "")
            text = ": ".join(filter(None, (code, str(fields.get("message") or "")))) or text
        except ValueError:
            text = html.unescape(re.sub(r"<[^<>]*>", " ", self.redact_key(text)[:20_000]))
        detail = f"HTTP {status} {self._format_excerpt(text)}".strip()
        if status == 429:
            retry_after = parse_retry_after(response.headers.get("Retry-After"))
            if retry_after <= self.retry_for:
                self._rate_limiter.suspend_requests(retry_after)
            suffix = f", with a Retry-After of {retry_after:.0f} s" if retry_after else ""
            message = f"the server is rate-limiting requests ({detail}){suffix}"
            return _NotAppliedError(message, retry_after=retry_after)
        if status >= 500 or status in _TIMEOUT_STATUSES:
            message = f"the server failed on {path} ({detail})"
            return NoResponseError(message, is_timeout=status in _TIMEOUT_STATUSES)
        if status < 400:
            target = self._format_excerpt(response.headers.get("Location", "another address"))
            detail = f"redirected to {target}; if you trust that server, set ARC_BASE_URL to it"
        elif status == 401:
            detail = f"the server rejected the API key ({detail}); check ARC_API_KEY"
        return ApiError(f"{path}: {detail}", status, code)

    def _format_excerpt(self, text: str) -> str:
        return " ".join(self.redact_key(text)[:2000].split())[:300]


def _read_body(response: requests.Response, deadline: float) -> bytes:
    content = bytearray()
    while chunk := response.raw.read1(2**16, decode_content=True):
        content += chunk
        if len(content) > parsing.MAX_BYTES:
            raise GameError(f"a response is over the limit of {parsing.MAX_BYTES >> 20} MB")
        if time.monotonic() > deadline:
            raise NoResponseError("reading a response timed out")
    return bytes(content)


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _is_connection_failure(error: Exception) -> bool:
    """Return whether ``error`` occurred before any byte of the request was sent."""
    reason = getattr(error.args[0], "reason", None) if error.args else None
    if isinstance(reason, urllib3_errors.ProxyError):
        # urllib3 also raises ProxyError if the proxy disconnects after receiving the request.
        reason = reason.original_error
        if str(reason).startswith("Tunnel connection failed"):
            return True
    return isinstance(
        reason, urllib3_errors.NewConnectionError | urllib3_errors.ConnectTimeoutError
    )


def _get_root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
