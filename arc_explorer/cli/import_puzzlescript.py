"""``import-puzzlescript``: convert PuzzleScript source files into a games directory."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from arc_explorer.cli import options, sanitize_line

if TYPE_CHECKING:
    from game.puzzlescript.manifest import ManifestEntry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to ``parser``."""
    parser.add_argument(
        "source", type=options.parse_path, metavar="SOURCE", help="directory of PuzzleScript files"
    )
    parser.add_argument(
        "--out",
        type=options.parse_path,
        required=True,
        metavar="DIR",
        help="games directory to write; a game imported earlier under the same id is replaced",
    )
    parser.add_argument(
        "--manifest",
        type=options.parse_path,
        metavar="FILE",
        help="JSON list of the games, levels and action limits (default: every game that fits)",
    )
    parser.add_argument("--split", metavar="NAME", help="import only this split of the manifest")


def run(args: argparse.Namespace) -> int:
    """Import the games. Return 1 if none was imported, or if a manifest's game was rejected."""
    from concurrent.futures import ThreadPoolExecutor

    from arc_explorer.files import prepare_directory
    from arc_explorer.machine import count_usable_cores
    from arc_explorer.palette import RGB
    from game.puzzlescript.importer import Importer, RejectedGameError
    from game.puzzlescript.node import find_package

    package_directory = find_package()
    entries = _select_entries(args.source, args.manifest, args.split)
    prepare_directory(args.out)
    importer = Importer(args.source, args.out, package_directory, RGB)
    imported_count = 0
    executor = ThreadPoolExecutor(count_usable_cores())
    try:
        futures = [executor.submit(importer.import_game, entry) for entry in entries]
        for entry, future in zip(entries, futures, strict=True):
            try:
                game = future.result()
            except RejectedGameError as error:
                outcome = f"rejected, {error}"
            else:
                imported_count += 1
                outcome = f"imported as {game.game_id}, levels: {game.level_count}"
                if game.oversized_level_count:
                    outcome += f" ({game.oversized_level_count} more omitted as too large)"
            print(sanitize_line(f"{entry.file}: {outcome}"), flush=True)
    finally:
        executor.shutdown(cancel_futures=True)
    print(f"{imported_count} of {len(entries)} games are ready for --games-dir {args.out}")
    return int(imported_count < (len(entries) if args.manifest else 1))


def _select_entries(
    source_directory: Path, manifest_path: Path | None, split: str | None
) -> "list[ManifestEntry]":
    from game.puzzlescript.importer import SOURCE_SUFFIXES, list_source_entries
    from game.puzzlescript.manifest import normalise_split, read_manifest
    from game.types import GameError

    if not source_directory.is_dir():
        raise GameError(f"source {source_directory} is not a directory")
    if manifest_path is None:
        if split is not None:
            raise GameError("--split requires --manifest")
        if entries := list_source_entries(source_directory):
            return entries
        raise GameError(f"source {source_directory} has no {', '.join(SOURCE_SUFFIXES)} file")
    entries = read_manifest(manifest_path)
    if split is None:
        return entries
    if selected := [entry for entry in entries if entry.split == normalise_split(split)]:
        return selected
    splits = ", ".join(sorted({entry.split for entry in entries if entry.split})) or "none"
    raise GameError(f"manifest {manifest_path} has no split {split!r}; its splits: {splits}")
