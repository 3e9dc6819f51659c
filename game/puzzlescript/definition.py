"""The data file of an imported game: everything that a play needs except the engine."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from game.puzzlescript.rendering import Sprite
from game.types import GameError

DEFINITION_FILE = "puzzlescript.json"
FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class LevelDefinition:
    """One level. ``index`` is its position in the source's level list, counting messages."""

    index: int
    column_count: int
    action_limit: int
    initial_board: str


@dataclass(frozen=True, slots=True)
class GameDefinition:
    """A game's source text, levels and sprites. Colours are indices of the official palette."""

    source: str
    syntax_tree: str
    actions: list[int]
    levels: list[LevelDefinition]
    sprites: list[Sprite]
    background_colour: int
    bar_colour: int


def encode_definition(definition: GameDefinition, package_directory: Path | None = None) -> str:
    """Return the text of ``DEFINITION_FILE``, which records where the npm package was found."""
    header = {"format_version": FORMAT_VERSION, "package_directory": str(package_directory)}
    return json.dumps({**header, "game": asdict(definition)})


def decode_definition(text: bytes) -> tuple[GameDefinition, Path]:
    """Return the definition and the package directory that ``encode_definition`` stored."""
    try:
        fields = json.loads(text)
        if fields["format_version"] != FORMAT_VERSION:
            raise ValueError(f"unsupported format_version {fields['format_version']!r}")
        levels = [LevelDefinition(**level) for level in fields["game"]["levels"]]
        definition = GameDefinition(**{**fields["game"], "levels": levels})
        return definition, Path(fields["package_directory"])
    except (KeyError, TypeError, ValueError) as error:
        raise GameError(f"{DEFINITION_FILE} is invalid ({error}): import the game again") from None
