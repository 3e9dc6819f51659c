"""The client of the competition's gateway, and the games that it serves."""

import time
from threading import Event

from arc_explorer.kaggle.plan import GATEWAY_KEY
from game import GameError, GameInfo
from game.remote import Client, RemoteGame, Scorecard, list_games

RESPONSE_TIMEOUT_SECONDS = 90.0
"""Long, since the gateway shares the notebook's cores and a lost response costs actions."""
POLL_INTERVAL_SECONDS = 1.0
POLL_TIMEOUT_SECONDS = 30.0


def create_gateway_client(gateway: str) -> Client:
    """Return a client for the URL ``gateway``, which has no rate limit."""
    return Client(gateway, GATEWAY_KEY, rate_limit=0, timeout=RESPONSE_TIMEOUT_SECONDS)


def wait_for_games(client: Client, deadline: float, stop: Event) -> list[GameInfo]:
    """Poll the gateway at ``client.base_url`` until it lists at least one game.

    A gateway that is starting may refuse connections or return any status or body. Raises
    GameError with the last failure at ``deadline`` (``time.monotonic``), or once ``stop`` is set.
    """
    while True:
        timeout = min(max(deadline - time.monotonic(), POLL_INTERVAL_SECONDS), POLL_TIMEOUT_SECONDS)
        probe = Client(client.base_url, GATEWAY_KEY, rate_limit=0, timeout=timeout, retry_for=0)
        try:
            if games := list_games(probe):
                return games
            failure = "it lists no games"
        except GameError as error:
            failure = str(error)
        finally:
            probe.close()
        if time.monotonic() + POLL_INTERVAL_SECONDS >= deadline or stop.wait(POLL_INTERVAL_SECONDS):
            raise GameError(f"the gateway at {client.base_url} did not become ready: {failure}")


def open_gateway_game(gateway: str, card_id: str, info: GameInfo) -> RemoteGame:
    """Return a play of ``info`` on the scorecard ``card_id``, which another process opened."""
    return RemoteGame(Scorecard(create_gateway_client(gateway), card_id, competition=True), info)
