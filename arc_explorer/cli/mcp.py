"""``mcp``: serve games to a language model over the Model Context Protocol."""

import argparse
import importlib.util
import sys
from contextlib import ExitStack, closing
from functools import partial
from threading import Event

from arc_explorer.cli import options, sanitize_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_play_options(parser, "stop each play after this long")
    parser.add_argument("--no-record", action="store_true", help="write no recordings")
    options.add_scorecard_options(options.add_remote_options(parser))


def run(args: argparse.Namespace) -> int:
    from arc_explorer.cli import setup
    from arc_explorer.files import prepare_directory, prepare_file
    from arc_explorer.mcp_server.host import GameHost, HostOptions, RemoteSource
    from arc_explorer.runner.inputs import list_input_paths
    from arc_explorer.sources import Game, local_games, select_game_ids
    from game import GameError
    from game.remote import Scorecard, list_games

    if importlib.util.find_spec("mcp") is None:
        raise GameError(
            "the MCP server needs the mcp extra: use `uv run --extra mcp main.py mcp`, "
            "or install 'arc-explorer[mcp]'"
        )
    from arc_explorer.mcp_server.stdio import reserve_stdout, serve_stdio

    protocol_stream, stop = reserve_stdout(), Event()
    settings = setup.load_settings()
    with setup.configure_logging(settings), ExitStack() as resources:
        source = setup.resolve_source(settings, args)
        games: list[Game] | RemoteSource
        if source.is_remote:
            client = resources.enter_context(closing(setup.create_client(settings, args)))
            infos = {info.game_id: info for info in list_games(client)}
            games = RemoteSource(
                [infos[i] for i in select_game_ids(infos, args.game, "the server's list")],
                partial(Scorecard.open, client, args.tags, competition=source.competition),
            )
        else:
            games = local_games(source.games_dir, args.game)
        if source.is_remote or not args.no_record:
            prepare_directory(settings.recordings_dir)
        if args.json:
            prepare_file(args.json, list_input_paths([], games if isinstance(games, list) else []))
        host_options = HostOptions(
            recordings_dir=settings.recordings_dir.absolute(),
            record=not args.no_record,
            json_path=args.json,
            seed=args.seed,
            max_actions=args.max_actions,
            time_limit=args.time_limit,
        )
        host = GameHost(games, host_options, stop)
        with setup.stop_on_signal(stop):
            try:
                serve_stdio(host, protocol_stream, stop)
            finally:
                for line in host.close().splitlines():
                    print(sanitize_line(line), file=sys.stderr)
    return int(bool(host.errors))
