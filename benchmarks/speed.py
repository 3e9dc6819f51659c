"""Times each feature through the interface that users call, on small and large inputs."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from arc_explorer.cli import options
from benchmarks import speed_commands, speed_controller, speed_library, speed_mcp
from benchmarks.measurement import run_script
from benchmarks.speed_context import SpeedContext

SECTIONS = {
    "startup": speed_commands.measure_startup,
    "simulator": speed_library.measure_simulator,
    "puzzlescript": speed_library.measure_puzzlescript,
    "frames": speed_library.measure_frames,
    "differences": speed_library.measure_differences,
    "play": speed_commands.measure_play,
    "remote": speed_commands.measure_remote,
    "recording": speed_commands.measure_recording,
    "files": speed_commands.measure_files,
    "resume": speed_commands.measure_resume,
    "controller": speed_controller.measure_controller,
    "mcp": speed_mcp.measure_mcp,
    "gym": speed_library.measure_gym,
    "bench": speed_commands.measure_bench,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    options.add_games_dir(parser)
    options.add_game(parser)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="use tiny inputs, as a smoke test")
    args = parser.parse_args()
    if not args.games_dir:
        print("Without --games-dir, only the built-in game is measured.")
    with TemporaryDirectory() as working_directory:
        context = SpeedContext(args.games_dir, args.game, Path(working_directory), args.quick)
        for section in dict.fromkeys(args.only):
            for label, result in SECTIONS[section](context):
                print(f"{section:13} {label:48} {result}", flush=True)


if __name__ == "__main__":
    run_script(main)
