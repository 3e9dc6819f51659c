"""Settings from environment variables, with the names and meanings of the official toolkit."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Self

from game import InvalidInputError
from game.directory import METADATA
from game.paths import parse_path
from game.remote import HOSTED_URL

PLACEHOLDER_KEY = "your_arc_api_key_here"
DEFAULT_ENVIRONMENTS_DIR = Path("environment_files")
_DEFAULT_PORT_BY_SCHEME = {"http": "80", "https": "443"}


class OperationMode(StrEnum):
    """The values of ``OPERATION_MODE``."""

    NORMAL = "normal"
    ONLINE = "online"
    OFFLINE = "offline"
    COMPETITION = "competition"


@dataclass(frozen=True, slots=True)
class GameSource:
    """Where a command gets its games: the remote API, ``games_dir``, or else the built-in game.

    ``needs_download`` means that the server's games are first saved in ``games_dir``.
    """

    is_remote: bool = False
    competition: bool = False
    games_dir: Path | None = None
    needs_download: bool = False


@dataclass(frozen=True, slots=True)
class Settings:
    """``api_key`` is empty, and ``operation_mode`` and ``environments_dir`` are None, if unset."""

    api_key: str = field(repr=False)
    base_url: str
    recordings_dir: Path
    debug: bool
    operation_mode: OperationMode | None = None
    environments_dir: Path | None = None

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> Self:
        """Parse environment ``variables``. An empty value is equivalent to an unset variable."""
        values = {name: value.strip() for name, value in variables.items() if value.strip()}
        api_key = values.get("ARC_API_KEY", "")
        return cls(
            api_key="" if api_key == PLACEHOLDER_KEY else api_key,
            base_url=(values.get("ARC_BASE_URL") or _build_base_url(values)).rstrip("/"),
            recordings_dir=_parse_directory(values, "RECORDINGS_DIR") or Path("recordings"),
            debug=values.get("DEBUG", "").lower() in ("true", "1"),
            operation_mode=_parse_operation_mode(values.get("OPERATION_MODE")),
            environments_dir=_parse_directory(values, "ENVIRONMENTS_DIR"),
        )

    @property
    def download_dir(self) -> Path:
        """``ENVIRONMENTS_DIR``, or the toolkit's default for it."""
        return self.environments_dir or DEFAULT_ENVIRONMENTS_DIR

    def resolve_games_dir(self, games_dir: Path | None = None) -> Path | None:
        """Return the directory of local games given the flag ``games_dir``; None is built-in.

        The toolkit's default directory applies only if it contains a game and either
        ``OPERATION_MODE`` or ``ENVIRONMENTS_DIR`` is set, since playing a game executes its code.
        """
        if games_dir or not (self.operation_mode or self.environments_dir):
            return games_dir
        directory = self.download_dir
        if directory == DEFAULT_ENVIRONMENTS_DIR and not _contains_games(directory):
            return None
        return directory

    def select_source(
        self, games_dir: Path | None = None, *, offline: bool = False, competition: bool = False
    ) -> GameSource:
        """Return the source of games. The arguments are flags, and override the variables."""
        if games_dir or offline:
            if competition:
                raise InvalidInputError(
                    "--competition needs ARC_API_KEY, and no --games-dir or --offline"
                )
            return GameSource(games_dir=self.resolve_games_dir(games_dir))
        mode = OperationMode.COMPETITION if competition else self.operation_mode
        if mode is None:
            is_online = self.api_key and not self.environments_dir
            mode = OperationMode.ONLINE if is_online else OperationMode.NORMAL
        if mode in (OperationMode.ONLINE, OperationMode.COMPETITION):
            if not self.api_key:
                cause = "--competition" if competition else f"OPERATION_MODE={mode}"
                raise InvalidInputError(f"{cause} needs ARC_API_KEY, in the shell or in .env")
            return GameSource(is_remote=True, competition=mode is OperationMode.COMPETITION)
        if mode is OperationMode.NORMAL and self.api_key:
            return GameSource(games_dir=self.download_dir, needs_download=True)
        return GameSource(games_dir=self.resolve_games_dir())


def _contains_games(directory: Path) -> bool:
    return any(METADATA in names for _, _, names in os.walk(directory, followlinks=True))


def _parse_directory(values: Mapping[str, str], name: str) -> Path | None:
    """Reject the invisible characters of a pasted path, or of backslashes in double quotes."""
    if name not in values:
        return None
    if re.search(r"[\x00-\x1f]", values[name]):
        raise InvalidInputError(
            f"{name} has a control character: {values[name]!r}; "
            "in .env, write a path with backslashes without double quotes"
        )
    directory = parse_path(values[name], name)
    if "\N{NO-BREAK SPACE}" in values[name] and not directory.is_dir():
        raise InvalidInputError(
            f"{name} has a no-break space: {values[name]!r}; type a space, or create the directory"
        )
    return directory


def _parse_operation_mode(text: str | None) -> OperationMode | None:
    """Reject an unknown mode, which the toolkit reads as ``normal``: a typo must not go online."""
    try:
        return OperationMode(text.lower()) if text else None
    except ValueError:
        modes = ", ".join(OperationMode)
        raise InvalidInputError(f"OPERATION_MODE must be one of {modes}, not {text!r}") from None


def _build_base_url(values: Mapping[str, str]) -> str:
    """Join SCHEME, HOST and PORT. Other programs set HOST and PORT, so SCHEME is required too."""
    if "SCHEME" not in values or "HOST" not in values:
        return HOSTED_URL
    scheme = values["SCHEME"].lower().rstrip(":/")
    host = values["HOST"].rpartition("://")[2].rstrip("/")
    port = values.get("PORT")
    has_default_port = port in (None, _DEFAULT_PORT_BY_SCHEME.get(scheme))
    return f"{scheme}://{host}" if has_default_port else f"{scheme}://{host}:{port}"
