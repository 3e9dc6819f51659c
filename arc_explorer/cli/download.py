"""``download``: save the account's games for offline play."""

import argparse
from contextlib import closing

from arc_explorer.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_game(parser)
    parser.add_argument(
        "--games-dir",
        type=options.parse_path,
        metavar="DIR",
        help="output directory (default: ENVIRONMENTS_DIR, or environment_files)",
    )
    options.add_remote_options(parser)


def run(args: argparse.Namespace) -> int:
    from arc_explorer.cli import setup
    from arc_explorer.sources import select_game_ids
    from game import InvalidInputError
    from game.remote import list_games

    settings = setup.load_settings()
    if not settings.api_key:
        raise InvalidInputError("download needs ARC_API_KEY, in the shell or in .env")
    if settings.operation_mode == "offline":
        raise InvalidInputError("download needs the server, but OPERATION_MODE is offline")
    games_dir = args.games_dir or settings.download_dir
    with setup.configure_logging(settings), closing(setup.create_client(settings, args)) as client:
        listed_ids = [info.game_id for info in list_games(client)]
        game_ids = select_game_ids(listed_ids, args.game, "the server's list")
        failure_count = setup.download_games(client, game_ids, games_dir)
    ready_count = len(game_ids) - failure_count
    print(f"{ready_count} of {len(game_ids)} games are ready for --games-dir {games_dir}")
    return int(failure_count > 0)
