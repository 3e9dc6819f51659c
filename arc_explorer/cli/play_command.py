"""The execution of ``play``, from its flags to its exit status."""

import argparse
import math
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from arc_explorer.cli import INTERRUPTED, display, options, sanitize_line, setup
from arc_explorer.files import prepare_directory, prepare_file, write_json
from arc_explorer.loading import AgentSpec
from arc_explorer.machine import count_usable_cores
from arc_explorer.playback import ONLY_RESETS_MESSAGE, Playback, has_only_resets
from arc_explorer.results import PlayResult, serialise_results
from arc_explorer.resume import check_resumable
from arc_explorer.runner.inputs import list_input_paths
from arc_explorer.runner.pool import PoolConfig, ProcessPool
from arc_explorer.runner.processes import wait_for_fork_server
from arc_explorer.runner.tasks import PlayTask
from arc_explorer.scorecards import close_scorecard, serialise_scorecard
from arc_explorer.settings import Settings
from arc_explorer.sources import Game, find_closest_version, local_games, select_game_ids
from game import GameError, Recording, get_short_name
from game.paths import parse_path
from game.remote import Client, RemoteGame, Scorecard, list_games

if TYPE_CHECKING:
    from agents import AgentFactory


def run_play_command(args: argparse.Namespace) -> int:
    settings = setup.load_settings()
    with setup.configure_logging(settings):
        return _PlayCommand(args, settings).run()


class _PlayCommand:
    """Validates all that it can before the first action, since a run may not be repeatable."""

    def __init__(self, args: argparse.Namespace, settings: Settings) -> None:
        self._args, self._recordings_dir = args, settings.recordings_dir
        self._settings = settings
        self._is_human = args.agent.strip().lower() == options.HUMAN_AGENT
        self._is_playback = args.agent.lower().endswith((".jsonl", ".gz"))
        self._validate_flags()
        recording_name = args.agent if self._is_playback else args.resume
        self._recording = self._open_recording(Path(recording_name)) if recording_name else None
        self._spec: AgentSpec | None = None
        if self._is_human:
            from arc_explorer.human import require_terminal

            require_terminal()
        elif not self._is_playback:
            self._spec = AgentSpec.from_arguments(args.agent, args.agent_option)
        self._run_fields: dict[str, Any] = {
            "agent": args.agent,
            "seed": args.seed,
            "agent_options": self._spec.serialise_options() if self._spec else {},
        }
        args.offline |= bool(args.resume)
        self._source = setup.resolve_source(settings, args)
        self._stop = Event()
        self._signal_times: list[float] = []
        self._has_failed = False

    def run(self) -> int:
        if self._source.is_remote:
            with closing(setup.create_client(self._settings, self._args)) as client:
                self._play_remote_games(client)
        else:
            self._play_local_games()
        return INTERRUPTED if self._signal_times else int(self._has_failed)

    def _validate_flags(self) -> None:
        args = self._args
        if self._is_human or self._is_playback:
            for flag, value in ("--resume", args.resume), ("--agent-option", args.agent_option):
                if value:
                    raise GameError(f"{flag} cannot be combined with --agent {args.agent}")
        if args.resume and args.competition:
            raise GameError("--resume continues local plays only, so it excludes --competition")

    def _open_recording(self, path: Path) -> Recording:
        """Open ``path`` or, if it does not exist, that name in the recordings directory."""
        candidates = (parse_path(path, "the recording"), self._recordings_dir / path)
        recording = Recording(next(filter(Path.exists, candidates), candidates[0]))
        if self._is_playback and has_only_resets(recording):
            raise GameError(f"cannot play {path} back: {ONLY_RESETS_MESSAGE}")
        if not self._is_playback:
            check_resumable(recording, self._args.max_actions)
        if not (recording.game_id or self._args.game):
            raise GameError(f"{path} does not name its game: add --game")
        return recording

    def _play_local_games(self) -> None:
        args, games_dir = self._args, self._source.games_dir
        if self._recording and not args.game:
            games = [find_closest_version(self._recording.game_id, games_dir)]
        else:
            games = local_games(games_dir, args.game)
        if args.resume and len(games) > 1:
            raise GameError(f"--resume continues one game, but --game matches {len(games)}")
        source = f"the directory {games_dir}" if games_dir else "the built-in m0r0 simulator"
        self._prepare_outputs(games)
        self._announce_run(source, [game.info.game_id for game in games])
        with setup.stop_on_signal(self._stop) as self._signal_times:
            self._publish_results(self._play_games(games))

    def _play_remote_games(self, client: Client) -> None:
        args, is_competition = self._args, self._source.competition
        recorded_names = [get_short_name(self._recording.game_id)] if self._recording else []
        self._prepare_outputs([])
        infos = {info.game_id: info for info in list_games(client)}
        game_ids = select_game_ids(infos, args.game or recorded_names, "the server's list")
        mode = " in competition mode" if is_competition else ""
        self._announce_run(f"the remote API at {client.base_url}{mode}", game_ids)
        with setup.stop_on_signal(self._stop) as self._signal_times:
            card = Scorecard.open(client, args.tags, competition=is_competition)
            results: list[PlayResult] = []
            try:
                print(f"Scorecard {card.card_id} is open", flush=True)
                results = self._play_games(
                    [
                        Game(infos[game_id], partial(RemoteGame, card, infos[game_id], self._stop))
                        for game_id in game_ids
                    ]
                )
            finally:
                self._close_scorecard(card, results)

    def _prepare_outputs(self, games: Sequence[Game]) -> None:
        args = self._args
        if self._source.is_remote or not (args.no_record or args.resume):
            prepare_directory(self._recordings_dir)
        if args.json:
            input_paths = list_input_paths([self._spec] if self._spec else [], games)
            recording_paths = [self._recording.path] if self._recording else []
            prepare_file(args.json, [*input_paths, *recording_paths])

    def _announce_run(self, source: str, game_ids: list[str]) -> None:
        args = self._args
        games = game_ids[0] if len(game_ids) == 1 else f"{len(game_ids)} games"
        budget = f"at most {args.max_actions} actions per game"
        if args.time_limit:
            budget += f" and {args.time_limit:g} s" + " shared by all games" * (len(game_ids) > 1)
        agent = " ".join([args.agent, *map("=".join, self._spec.options if self._spec else ())])
        verb = "Resuming" if args.resume else "Playing"
        line = f"{verb} {games} from {source}: {agent}, seed {args.seed}, {budget}"
        print(sanitize_line(line), flush=True)
        recorded_id = self._recording.game_id.lower() if self._recording else ""
        if not all(game_id.lower().startswith(recorded_id) for game_id in game_ids):
            print(f"warning: the recording is of another version: {recorded_id}", file=sys.stderr)

    def _play_games(self, games: Sequence[Game]) -> list[PlayResult]:
        args, is_remote = self._args, self._source.is_remote
        recordings_dir = None if args.no_record else self._recordings_dir
        if self._is_human:
            from arc_explorer.human import play_in_terminal

            return play_in_terminal(
                games,
                seed=args.seed,
                max_actions=args.max_actions,
                time_limit=args.time_limit,
                recordings_dir=recordings_dir,
                stop=self._stop,
            )
        tasks = [
            PlayTask(
                game,
                self._get_agent_factory(),
                args.seed,
                args.max_actions,
                game_timeout=None if is_remote else args.step_timeout,
                recordings_dir=recordings_dir,
                agent_name=self._spec.short_name if self._spec else "playback",
                resume_path=self._recording.path if self._recording and args.resume else None,
                is_game_in_parent=is_remote,
            )
            for game in games
        ]
        worker_count = args.jobs
        if worker_count is None:
            worker_count = options.REMOTE_JOB_COUNT if is_remote else count_usable_cores()
        if worker_count and args.time_limit:
            wait_for_fork_server()
        config = PoolConfig(worker_count, time.monotonic() + (args.time_limit or math.inf))
        with display.show_live_progress(args.max_actions, enabled=worker_count > 0) as watch:
            return ProcessPool(tasks, config, stop=self._stop, watch=watch).run_to_completion()

    def _get_agent_factory(self) -> "AgentFactory":
        if self._spec:
            return self._spec
        assert self._recording is not None
        return partial(Playback, self._recording)

    def _close_scorecard(self, card: Scorecard, results: list[PlayResult]) -> None:
        closed = close_scorecard(
            card, results, recordings_dir=self._recordings_dir, **self._run_fields
        )
        self._publish_results(closed.results, serialise_scorecard(card, closed.summary))
        for local, confirmed in zip(results, closed.results, strict=True):
            if local.actions != confirmed.actions:
                counts = f"{confirmed.actions} actions, not our {local.actions}"
                print(sanitize_line(f"{local.game_id}: the server counted {counts}"))
        for message in closed.errors:
            self._report_error(message)
        if summary := closed.summary:
            score = f"a score of {summary.score:.2f} over its {len(summary.games)} games"
            location = "" if closed.errors else f", and saved in {closed.path}"
            print(f"Scorecard closed with {score}{location}")
        print(f"Scorecard link: {card.link}")

    def _publish_results(
        self, results: list[PlayResult], extra_fields: dict[str, Any] | None = None
    ) -> None:
        """Write ``--json`` and then print the table, also if writing fails."""
        if json_path := self._args.json:
            try:
                data = serialise_results(results, **self._run_fields)
                write_json(json_path, data | (extra_fields or {}))
            except OSError as error:
                self._report_error(f"cannot write {json_path}: {error.strerror}")
        display.print_results(results)
        for result in results:
            if result.error:
                self._report_error(f"{result.game_id}: {result.error}")
        if paths := [result.recording for result in results if result.recording]:
            print(f"Recorded in {paths[0] if len(paths) == 1 else paths[0].parent}")

    def _report_error(self, message: str) -> None:
        self._has_failed = True
        print(sanitize_line(f"error: {message}"), file=sys.stderr)
