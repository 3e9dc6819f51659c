"""``replay``: check a recording against the local game."""

import argparse
from typing import TYPE_CHECKING

from arc_explorer.cli import options, sanitize_line

if TYPE_CHECKING:
    from game.replay import ReplayResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=options.parse_path, help="a recording, plain or gzipped")
    options.add_games_dir(parser)
    parser.add_argument("-g", "--game", help="the game's id, if the recording does not name it")


def run(args: argparse.Namespace) -> int:
    from arc_explorer.cli import setup
    from arc_explorer.playback import ONLY_RESETS_MESSAGE, has_only_resets
    from arc_explorer.sources import find_closest_version
    from game import GameError, InvalidInputError, Recording
    from game.replay import replay_recording

    settings = setup.load_settings()
    recording = Recording(args.file)
    requested_id = args.game or recording.game_id
    if not requested_id:
        raise InvalidInputError(f"{args.file} does not name its game: add --game")
    with setup.configure_logging(settings):
        game = find_closest_version(requested_id, settings.resolve_games_dir(args.games_dir))
        game_id = game.info.game_id
        print(sanitize_line(f"Replaying {args.file} on {game_id}"), flush=True)
        result = replay_recording(recording, game.open)

    causes = []
    if "-" in recording.game_id and recording.game_id.lower() != game_id.lower():
        causes.append(f"the game version differs: {recording.game_id} was recorded, not {game_id}")
    if result.difference:
        if has_only_resets(recording) and (result.step_count or not causes):
            causes.append(ONLY_RESETS_MESSAGE)
        raise GameError("; ".join([result.difference, *causes]))

    _print_result(result)
    if recording.truncated:
        print("The file is truncated, and was read up to its last complete line")
    if not result.frame_count and result.step_count and has_only_resets(recording):
        causes.append(ONLY_RESETS_MESSAGE)
    if causes and not result.frame_count:
        raise GameError(f"this may not be the recorded outcome: {'; '.join(causes)}")
    for cause in causes:
        print(f"Note: {cause}")
    return 0


def _print_result(result: "ReplayResult") -> None:
    if not result.frame_count:
        print(f"No frames are stored, so its {result.step_count} actions were played unchecked")
    elif result.animation_difference_count:
        print(f"All final frames and states match, over {result.step_count} actions")
        print(
            f"Note: intermediate frames differ in {result.animation_difference_count} actions, "
            "as they do if the game's animation is random"
        )
    else:
        print(f"All {result.frame_count} frames match, over {result.step_count} actions")
    for run_number, outcome in enumerate(result.runs, start=1):
        label = f"Outcome of run {run_number}" if len(result.runs) > 1 else "Outcome"
        levels = f"{outcome.levels_completed}/{outcome.win_levels}"
        level_actions = " ".join(map(str, outcome.level_actions)) or "-"
        print(f"{label}: {outcome.state}, {levels} levels, actions per level: {level_actions}")
    if result.lost_command_count:
        print(f"Gaps: {result.lost_command_count} commands were lost during the play")
    if result.crash_count:
        print(f"Crashes: the game raised an exception on {result.crash_count} actions")
    if result.is_unscored:
        print(
            f"Unscored: the play used a snapshot after action {result.step_count}, "
            "so the later actions cannot be replayed"
        )
