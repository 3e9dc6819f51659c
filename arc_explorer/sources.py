"""Listing of local games, and selection by id prefix."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from game import (
    Environment,
    GameFile,
    GameInfo,
    InvalidInputError,
    LocalGame,
    find_games,
    get_short_name,
    load_engine,
)
from game.m0r0 import M0r0
from game.paths import PathArgument
from game.types import require_type

_BUILT_IN_DESCRIPTION = "the built-in games (--games-dir or ARC_API_KEY gives more)"

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Game:
    """A playable game. Each call of ``open`` returns a new play that has not been started.

    ``file`` is set for a game from a games directory. Local games can be pickled.
    """

    info: GameInfo
    open: Callable[[], Environment]
    file: GameFile | None = None

    @property
    def name(self) -> str:
        """The lower-case id without its version."""
        return self.file.name if self.file else get_short_name(self.info.game_id)

    def open_with_seed(self, seed: int) -> Environment:
        """Return a new play, passing ``seed`` if the game's constructor declares that parameter."""
        return LocalGame(self.file, seed) if self.file else self.open()


def local_games(games_dir: PathArgument | None = None, prefixes: Sequence[str] = ()) -> list[Game]:
    """Return the games in ``games_dir``, or the built-in game, whose ids match ``prefixes``.

    Of several versions that match a prefix, the latest download is returned, with a warning.
    """
    games = _list_all_versions(games_dir)
    game_by_id = {game.info.game_id: game for game in games}
    matched_ids, selected_ids = set[str](), set[str]()
    for prefix in _parse_prefixes(prefixes):
        game_ids = select_game_ids(game_by_id, [prefix], str(games_dir or _BUILT_IN_DESCRIPTION))
        # An exact id comes last, so that "walk-v1" is not replaced by a later "walk-v10".
        exact_ids = [game_id for game_id in game_ids if game_id.lower() == prefix]
        versioned_ids = [game_id for game_id in exact_ids if game_by_id[game_id].name != prefix]
        latest_id_by_name = {game_by_id[i].name: i for i in (*game_ids, *versioned_ids)}
        matched_ids.update(versioned_ids or game_ids)
        selected_ids.update(latest_id_by_name.values())
    if skipped_ids := ", ".join(sorted(matched_ids - selected_ids)):
        _logger.warning("warning: skipping older versions, unless named in full: %s", skipped_ids)
    return [game_by_id[game_id] for game_id in sorted(selected_ids)]


def find_game(name: str, games_dir: PathArgument | None = None) -> Game:
    """Return the local game with the id, name or unique id prefix ``name``, or raise GameError."""
    require_type(name, "name", str, "a string")
    games = local_games(games_dir, [name])
    games = (
        [game for game in games if game.info.game_id == name]
        or [game for game in games if name.lower() in (game.info.game_id.lower(), game.name)]
        or games
    )
    if len(games) > 1:
        game_ids = ", ".join(game.info.game_id for game in games)
        raise InvalidInputError(f"name {name!r} is ambiguous: it matches {game_ids}")
    return games[0]


def select_game_ids(
    game_ids: Iterable[str], prefixes: Sequence[str], source_description: str
) -> list[str]:
    """Return the ``game_ids`` that start with a prefix, case-insensitively, in their order.

    Empty ``prefixes`` select all. A prefix without a match raises GameError.
    """
    all_ids = list(game_ids)
    lower_prefixes = _parse_prefixes(prefixes)
    for prefix in lower_prefixes:
        if not any(game_id.lower().startswith(prefix) for game_id in all_ids):
            available_ids = ", ".join(sorted(set(all_ids))) or "none"
            raise InvalidInputError(
                f"no game starts with {prefix!r} in {source_description}; "
                f"there are: {available_ids}"
            )
    return [game_id for game_id in all_ids if game_id.lower().startswith(lower_prefixes)]


def find_closest_version(game_id: str, games_dir: PathArgument | None = None) -> Game:
    """Return the local game ``game_id``, or else the latest version of the same game.

    The built-in game is considered if ``games_dir`` has no version of ``game_id``.
    """
    lower_id = game_id.lower()
    games = _list_all_versions(None) + (_list_all_versions(games_dir) if games_dir else [])
    versions = [game for game in games if f"{lower_id}-".startswith(f"{game.name}-")]
    versions = [game for game in versions if game.file] or versions
    related = [game for game in games if get_short_name(game.name) == get_short_name(game_id)]
    matches = (
        [game for game in games if game.info.game_id == game_id != game.name]
        or [game for game in versions if game.info.game_id.lower().startswith(lower_id)]
        or sorted(versions, key=lambda game: len(game.name))
        or (related if len(related) == 1 else [])
    )
    if not matches:
        raise InvalidInputError(
            f"no game is named {get_short_name(game_id)!r} with an id like {game_id!r} in "
            f"{games_dir or _BUILT_IN_DESCRIPTION}"
        )
    return matches[-1]


def _list_all_versions(games_dir: PathArgument | None) -> list[Game]:
    if games_dir is None:
        return [Game(M0r0().info, M0r0)]
    load_engine()
    return [Game(file.info, partial(LocalGame, file), file) for file in find_games(games_dir)]


def _parse_prefixes(prefixes: Sequence[str] | None) -> tuple[str, ...]:
    """Return lower-case prefixes. A single string is one prefix, and none matches every id."""
    require_type(prefixes, "prefixes", Iterable | None, "a list of strings")
    items = [prefixes] if isinstance(prefixes, str) else list(prefixes or ())
    for item in items:
        require_type(item, "each of prefixes", str, "a string")
    return tuple(item.lower() for item in items) or ("",)
