"""The server's list of games, and scorecards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any, Self
from urllib.parse import quote, urlsplit

from game import parsing
from game.remote.client import ApiError, Client
from game.types import GameError, GameInfo, State, require_type

_WEBSITE_HOST = "arcprize.org"
_HOSTED_API_HOSTS = (_WEBSITE_HOST, f"three.{_WEBSITE_HOST}")


def list_games(client: Client) -> list[GameInfo]:
    """Return the account's games, sorted by id. An id is validated only when its game is used."""
    require_type(client, "client", Client, "a Client")
    with client.expect_response("a list of games"):
        game_by_id = {str(game["game_id"]): game for game in client.request_json("/api/games")}
        return [
            GameInfo(game_id, parsing.parse_baselines(game.get("baseline_actions")))
            for game_id, game in sorted(game_by_id.items())
        ]


@dataclass(frozen=True, slots=True)
class PlayStatus:
    """The server's counts for a play on an open scorecard."""

    actions: int
    levels_completed: int
    won: bool


@dataclass(frozen=True, slots=True)
class ScoredRun:
    """A game's best run on a closed scorecard.

    ``level_actions`` has one count per completed level. ``has_baselines`` is False if the server
    has no human baselines for the game, in which case ``score`` is 0.
    """

    score: float
    actions: int
    level_actions: tuple[int, ...]
    won: bool
    has_baselines: bool = True


@dataclass(frozen=True, slots=True)
class Summary:
    """A closed scorecard. ``data`` is the server's full response, which is not available again."""

    score: float
    games: dict[str, ScoredRun]
    data: dict[str, Any]


class Scorecard:
    """An open scorecard. Any command of any of its plays postpones its expiry."""

    def __init__(self, client: Client, card_id: str, *, competition: bool = False) -> None:
        self.client = client
        self.card_id = card_id
        self.competition = competition
        self._path = f"/api/scorecard/{card_id}"

    @classmethod
    def open(cls, client: Client, tags: Sequence[str] = (), *, competition: bool = False) -> Self:
        """Open a scorecard with ``tags``. A single string is one tag."""
        require_type(client, "client", Client, "a Client")
        require_type(tags, "tags", Iterable, "a list of strings")
        body: dict[str, Any] = {"tags": [tags] if isinstance(tags, str) else list(tags)}
        for tag in body["tags"]:
            require_type(tag, "each of tags", str, "a string")
        if competition:  # the server enables the mode for any value, including false
            body["competition_mode"] = True
        with client.expect_response("a scorecard"):
            card_id = client.request_json("/api/scorecard/open", body)["card_id"]
            return cls(client, parsing.parse_safe_id(card_id, "card id"), competition=competition)

    @property
    def link(self) -> str:
        """The URL of the scorecard's web page."""
        is_hosted = urlsplit(self.client.base_url).hostname in _HOSTED_API_HOSTS
        website_url = f"https://{_WEBSITE_HOST}" if is_hosted else self.client.base_url
        return f"{website_url}/scorecards/{self.card_id}"

    def close(self) -> Summary:
        """Close the scorecard and return its summary, or raise GameError if that is unavailable.

        The server returns the summary only once. If that response is lost, the result is the
        summary read immediately before closing, which competition mode does not allow.
        """
        last_summary = self._read_open_summary()
        try:
            body = {"card_id": self.card_id}
            return self._parse_summary(self.client.request_json("/api/scorecard/close", body))
        except GameError as error:
            is_not_found = isinstance(error, ApiError) and error.status == 404
            if last_summary and (is_not_found or self.is_closed(retry_for=0)):
                return last_summary
            if is_not_found:
                cause = "the response was lost, or the scorecard had expired"
                raise GameError(f"the scorecard is already closed: {cause} ({error})") from None
            raise

    def is_closed(self, stop: Event | None = None, retry_for: float | None = None) -> bool:
        """Return whether the server reports the scorecard as closed or expired."""
        try:
            self.client.request_bytes(self._path, retry_for=retry_for, stop=stop)
        except GameError as error:
            return isinstance(error, ApiError) and error.status == 404
        return False

    def get_play_status(
        self, game_id: str, guid: str, stop: Event | None = None, retry_for: float | None = None
    ) -> PlayStatus | None:
        """Return the counts of the play ``guid``, or None if the server does not provide them.

        The request is sent in competition mode too, where it is rejected, so that this method
        returns only once an outage has ended, ``retry_for`` has elapsed or ``stop`` is set.
        """
        path = f"{self._path}/{quote(game_id, safe='')}"
        try:
            data = self.client.request_json(path, retry_for=retry_for, stop=stop)
            with self.client.expect_response("a game's scorecard"):
                return _parse_play_status(data, game_id, guid)
        except GameError as error:
            # This rejection is the only indication of server-wide competition mode.
            self.competition |= (
                isinstance(error, ApiError) and error.status == 403 and "competition" in str(error)
            )
            return None

    def _read_open_summary(self) -> Summary | None:
        if self.competition:
            return None
        try:
            return self._parse_summary(self.client.request_json(self._path, retry_for=0))
        except GameError:
            return None

    def _parse_summary(self, data: Any) -> Summary:
        with self.client.expect_response("a scorecard summary"):
            data.pop("api_key", None)
            played_games = (game for game in data["environments"] if game["runs"])
            games = {game["id"]: _parse_best_run(game["runs"]) for game in played_games}
            return Summary(float(data["score"]), games, self.client.redact_key(data))


def _parse_play_status(data: Any, game_id: str, guid: str) -> PlayStatus:
    """Parse the toolkit's per-play lists, or the summary that the API specification describes."""
    if "cards" in data:
        card = data["cards"][game_id]
        columns = (card[name] for name in ("actions", "levels_completed", "states"))
        plays = dict(zip(card["guids"], zip(*columns, strict=True), strict=True))
    else:
        runs = (run for game in data["environments"] for run in game["runs"])
        plays = {
            run["guid"]: (run["actions"], run["levels_completed"], run["state"]) for run in runs
        }
    action_count, levels_completed, state = plays[guid]
    return PlayStatus(
        parsing.parse_count(action_count, "actions"),
        parsing.parse_count(levels_completed, "levels_completed", parsing.MAX_LEVELS),
        state == State.WIN,
    )


def _parse_best_run(runs: list[dict[str, Any]]) -> ScoredRun:
    run = max(runs, key=lambda run: (run["score"], run["levels_completed"], run["actions"]))
    level_actions = parsing.parse_counts(run.get("level_actions"), "level_actions")
    return ScoredRun(
        float(run["score"]),
        parsing.parse_count(run["actions"], "actions"),
        level_actions[: run["levels_completed"]],
        run.get("state") == State.WIN,
        has_baselines="not available" not in str(run.get("message")),
    )
