"""The HTTP client against a stub server."""

import gzip
import os
import socket
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from unittest import mock

import pytest
from helpers import KEY, Proxy, Reply, lose_request, run_server
from hypothesis import given
from hypothesis import strategies as st

from game import Cancelled, GameError, parsing
from game.remote import ApiError, Client, Scorecard, list_games, rate_limiter
from game.remote.client import NoResponseError


class RecordingEvent(threading.Event):
    """A stop event that records each wait and calls ``on_wait`` instead of blocking."""

    def __init__(self, on_wait=lambda: None):
        super().__init__()
        self.seconds, self.on_wait = [], on_wait

    def record_wait(self, timeout=None):
        if timeout:
            self.seconds.append(timeout)
            self.on_wait()
        return False

    wait = record_wait


def create_client(server, *replies):
    """Return a client of ``server``, which sends ``replies`` in order and repeats the last."""
    server.handle = lambda _: replies[min(len(server.requests), len(replies)) - 1]
    return Client(server.url + "/", KEY)


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_client_retries_429_after_retry_after(stub_server):
    client = create_client(stub_server, Reply(429, headers={"Retry-After": 7}), Reply(200, [1]))
    stop = RecordingEvent()
    assert client.request_json("/a", {}, idempotent=False, stop=stop) == [1]
    assert stop.seconds[0] == 7
    assert [request.path for request in stub_server.requests] == ["/a", "/a"]


def test_client_backs_off_until_retry_for(stub_server):
    client, stop = (
        create_client(stub_server, Reply(429, {"error": "RATE_LIMIT_EXCEEDED"})),
        RecordingEvent(),
    )
    with pytest.raises(GameError, match="RATE_LIMIT_EXCEEDED"):
        client.request_json("/a", {}, idempotent=False, stop=stop)
    assert stop.seconds[:3] == [0.25, 0.5, 1]
    assert client.retry_for / 2 < sum(stop.seconds) <= client.retry_for


def test_client_fails_immediately_if_retry_after_exceeds_retry_for(stub_server):
    with pytest.raises(GameError, match="Retry-After of 86400 s"):
        create_client(stub_server, Reply(429, headers={"Retry-After": 86400})).request_json("/a")


def test_client_retries_command_after_connection_failure():
    port, contexts = find_free_port(), []

    def start_server():
        contexts.append(run_server(Proxy(handle=lambda _: Reply(200, [1]), port=port)))
        contexts[0].__enter__()

    client = Client(f"http://127.0.0.1:{port}", KEY)
    assert client.request_json("/a", {}, idempotent=False, stop=RecordingEvent(start_server)) == [1]
    contexts[0].__exit__(None, None, None)


def test_connection_failure_is_not_a_lost_response():
    with pytest.raises(GameError, match="cannot reach") as caught:
        Client(f"http://127.0.0.1:{find_free_port()}", KEY).request_json(
            "/a", {}, idempotent=False, stop=RecordingEvent()
        )
    assert not isinstance(caught.value, NoResponseError)


@pytest.mark.parametrize("fault", [None, Reply(500), Reply(504)])
def test_client_retries_only_idempotent_request_after_lost_response(stub_server, fault):
    client = create_client(stub_server, fault, fault, Reply(200, [1]))
    with pytest.raises(NoResponseError):
        client.request_json("/a", {}, idempotent=False)
    assert len(stub_server.requests) == 1
    assert client.request_json("/a", stop=RecordingEvent()) == [1]


def test_client_sends_nothing_after_stop(stub_server):
    stop = threading.Event()
    stop.set()
    with pytest.raises(Cancelled):
        create_client(stub_server, Reply()).request_json("/a", stop=stop)
    assert not stub_server.requests


def test_client_shares_cookies_between_threads(stub_server):
    client = create_client(
        stub_server, *(Reply(200, [], {"Set-Cookie": f"AWSALB={n}"}) for n in range(3))
    )
    for _ in range(3):
        thread = threading.Thread(target=client.request_json, args=("/a",))
        thread.start()
        thread.join()
    assert [r.headers.get("Cookie") for r in stub_server.requests] == [None, "AWSALB=0", "AWSALB=1"]


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_client_does_not_follow_redirect(stub_server, status):
    other = Proxy(handle=lambda _: Reply(200, []))
    with run_server(other), pytest.raises(ApiError, match=f"redirected to {other.url}"):
        create_client(stub_server, Reply(status, headers={"Location": other.url})).request_json(
            "/a", {}
        )
    assert not other.requests


@pytest.mark.parametrize(
    "reply",
    [
        Reply(401, {"error": "NO", "message": f"bad key {KEY}"}),
        Reply(400, {"error": {"key": KEY}}),
        Reply(500, f"<p>{'x' * 290} {KEY}</p>".encode()),
        Reply(200, f"hello {KEY}".encode()),
        Reply(200, [{"game_id": "a", "baseline_actions": [KEY * 3]}]),
        Reply(302, headers={"Location": f"/?key={KEY}"}),
    ],
)
def test_client_errors_never_contain_key(stub_server, reply):
    client = create_client(stub_server, reply)
    client.retry_for = 0
    with pytest.raises(GameError) as caught:
        list_games(client)
    assert KEY[:8] not in str(caught.value)


@pytest.mark.parametrize("key", ["two\nlines", "ключ", "a b"])
def test_client_rejects_invalid_key_without_quoting_it(key):
    with pytest.raises(GameError, match="API key") as caught:
        Client("http://127.0.0.1", key)
    assert key not in str(caught.value)


@pytest.mark.parametrize("url", ["localhost:8001", "ftp://localhost", "http://localhost:x", ""])
def test_client_rejects_invalid_url(url):
    with pytest.raises(GameError, match="not an address"):
        Client(url, KEY)


@pytest.mark.parametrize("is_compressed", [False, True])
def test_client_rejects_oversized_response(stub_server, is_compressed):
    body = b" " * (parsing.MAX_BYTES + 1)
    reply = Reply(200, gzip.compress(body, 1), {"Content-Encoding": "gzip"})
    with pytest.raises(GameError, match="limit of 32 MB"):
        create_client(stub_server, reply if is_compressed else Reply(200, body)).request_json("/a")
    assert len(stub_server.requests) == 1


@given(st.integers(1, 5), st.lists(st.floats(0, 40), max_size=30))
def test_rate_limiter_never_exceeds_limit_in_any_minute(limit, intervals):
    now, send_times, limiter = 0.0, [], rate_limiter.RateLimiter(limit)
    for interval in intervals:
        now += interval
        with mock.patch.object(rate_limiter, "time", mock.Mock(monotonic=lambda now=now: now)):
            send_times.append(now + limiter.reserve_slot())
    assert all(
        late - early >= 60 for early, late in zip(send_times, send_times[limit:], strict=False)
    )
    assert send_times[:limit] == pytest.approx(
        [sum(intervals[: n + 1]) for n in range(len(send_times))][:limit]
    )


def test_client_limits_requests_to_600_per_minute(monkeypatch):
    client, stop = Client("http://127.0.0.1", KEY), RecordingEvent()
    monkeypatch.setattr(client, "_send_request", lambda *_: b"[]")
    with mock.patch.object(rate_limiter, "time", mock.Mock(monotonic=lambda: 0.0)):
        for _ in range(601):
            client.request_json("/a", stop=stop)
    assert stop.seconds == [rate_limiter.WINDOW_SECONDS]


def test_parse_retry_after_accepts_seconds_and_dates():
    in_an_hour = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert rate_limiter.parse_retry_after(in_an_hour) == pytest.approx(3600, abs=300)
    assert [rate_limiter.parse_retry_after(text) for text in ("2", None, "soon", "-1", "nan")] == [
        2,
        0,
        0,
        0,
        0,
    ]


def test_client_outlasts_outage_before_first_response(stub_server):
    client, stop = create_client(stub_server, *[Reply(503)] * 9, Reply(200, [1])), RecordingEvent()
    assert client.request_json("/a", stop=stop) == [1]
    assert sum(stop.seconds) > 45


def use_http_proxy(url):
    for name in ("no_proxy", "NO_PROXY"):
        os.environ.pop(name, None)
    os.environ.update(http_proxy=url, HTTP_PROXY=url)


def test_client_does_not_resend_command_that_http_proxy_received(stub_server):
    stub_server.handle = lose_request
    use_http_proxy(stub_server.url)
    client = Client(f"http://127.0.0.1:{find_free_port()}", KEY)
    with pytest.raises(NoResponseError):
        client.request_json("/a", {}, idempotent=False, stop=RecordingEvent())
    assert len(stub_server.requests) == 1


def test_client_retries_command_if_http_proxy_is_unreachable(stub_server):
    use_http_proxy(f"http://127.0.0.1:{find_free_port()}")
    stop = RecordingEvent()
    with pytest.raises(GameError, match="cannot reach"):
        create_client(stub_server, Reply()).request_json("/a", {}, idempotent=False, stop=stop)
    assert len(stop.seconds) > 1 and not stub_server.requests


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((), "https://arcprize.org/scorecards/abc"),
        (("https://arcprize.org/",), "https://arcprize.org/scorecards/abc"),
        (("http://127.0.0.1:8001",), "http://127.0.0.1:8001/scorecards/abc"),
    ],
)
def test_scorecard_link_points_to_website_of_hosted_service(arguments, expected):
    assert Scorecard(Client(*arguments), "abc").link == expected
