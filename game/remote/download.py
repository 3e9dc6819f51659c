"""Downloads a game into the standard directory layout."""

import ast
import json
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from game import parsing
from game.directory import METADATA, get_short_name, parse_metadata
from game.paths import PathArgument, parse_path
from game.remote.client import Client
from game.types import GameError


def download_game(client: Client, game_id: str, games_dir: PathArgument) -> tuple[Path, bool]:
    """Save the latest version of ``game_id`` in ``games_dir`` atomically, without executing it.

    Returns the game's directory, and whether it was downloaded. Existing files are not modified.
    """
    root = parse_path(games_dir, "games_dir")
    with client.expect_response("a game's metadata"):
        short_name = get_short_name(parsing.parse_safe_id(game_id))
        metadata = client.request_json(f"/api/games/{short_name}")
        game_id = parsing.parse_safe_id(metadata["game_id"])
        name, _, version = game_id.partition("-")
        directory = root / name / (version or "unversioned")
        game = parse_metadata(metadata, directory)
    if game.source.exists() and (directory / METADATA).exists():
        return directory, False
    source = client.request_bytes(f"/api/games/{game_id}/source")
    if not _defines_class(source, game.class_name):
        raise GameError(f"the downloaded source is not Python with a class {game.class_name}")
    for field in ("api_key", "local_dir"):
        metadata.pop(field, None)
    metadata = client.redact_key(metadata) | {"date_downloaded": datetime.now(UTC).isoformat()}

    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=root) as temporary_directory:
        staging_directory = Path(temporary_directory, "game")
        staging_directory.mkdir()
        (staging_directory / game.source.name).write_bytes(source)
        metadata_text = json.dumps(metadata, indent=2) + "\n"
        (staging_directory / METADATA).write_text(metadata_text, encoding="utf-8")
        directory.parent.mkdir(exist_ok=True)
        if not directory.exists():
            staging_directory.rename(directory)
        else:  # an incomplete download by another tool: add the missing files
            for path in (game.source, directory / METADATA):
                if not path.exists():
                    (staging_directory / path.name).rename(path)
    return directory, True


def _defines_class(source: bytes, class_name: str) -> bool:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return any(isinstance(node, ast.ClassDef) and node.name == class_name for node in tree.body)
