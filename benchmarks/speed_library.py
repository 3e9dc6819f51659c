"""The sections of ``benchmarks.speed`` that call the Python interfaces."""

import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np

from arc_explorer import (
    RESET,
    Action,
    Environment,
    Frame,
    Game,
    GameError,
    M0r0,
    Segments,
    State,
    local_games,
    segment,
    state_key,
    status_bar_mask,
)
from benchmarks import inputs
from benchmarks.commands import get_children_cpu_time
from benchmarks.reference_segmentation import segment_per_colour
from benchmarks.speed_context import Results, SpeedContext, collect_frames, format_durations
from frame_processor.frame_difference import compute_frame_difference
from game import close_environment
from game.puzzlescript.definition import DEFINITION_FILE
from game.puzzlescript.node import find_package


def measure_simulator(context: SpeedContext) -> Results:
    """Time the built-in m0r0, and the official one if the games include it."""
    rng = random.Random(0)
    actions = [
        Action(rng.randint(1, 6), rng.randrange(64), rng.randrange(64))
        for _ in range(context.scale_count(20_000))
    ]
    rate = len(actions) / context.time_function(lambda: _play_actions(M0r0(), actions))
    yield "m0r0 simulator", f"{rate:,.0f} steps a second"
    for game in context.games:
        if context.games_dir and game.info.game_id == M0r0().info.game_id:
            official_rate = len(actions) / _time_play(game, actions)
            yield "official m0r0, same actions", f"{official_rate:,.0f} steps a second"
            yield "simulator against official", f"{rate / official_rate:.1f} times as fast"


def measure_frames(context: SpeedContext) -> Results:
    """Time segmentation, masking and hashing, beside the reference segmentation."""
    count, rng = context.scale_count(100), np.random.default_rng(0)
    game_frames = [frame for game in context.games for frame in collect_frames(game.open(), count)]
    for name, frames in (
        (f"{len(game_frames)} game frames", game_frames),
        ("a checkerboard", [inputs.make_checkerboard_frame()] * count),
        ("noise", [inputs.make_noise_frame(rng) for _ in range(count)]),
    ):
        actual_ms, reference_ms = (
            1000 * context.time_function(partial(_hash_frames, frames, segmenter)) / len(frames)
            for segmenter in (segment, segment_per_colour)
        )
        yield (
            f"segment, mask and hash {name}",
            f"{actual_ms:.3f} ms; label per colour {reference_ms:.3f} ms, "
            f"{reference_ms / actual_ms:.1f} times as long",
        )


def measure_differences(context: SpeedContext) -> Results:
    """Time ``compute_frame_difference`` and its text on pairs of frames that differ."""
    count, rng = context.scale_count(100), np.random.default_rng(0)
    plays = [collect_frames(game.open(), count) for game in context.games]
    noise_frames = [inputs.make_noise_frame(rng) for _ in range(context.scale_count(10))]
    checkerboard = inputs.make_checkerboard_frame()
    for name, pairs in (
        ("game frames", [pair for frames in plays for pair in pairwise(frames)]),
        ("an inverted checkerboard", [(checkerboard, checkerboard ^ 1)]),
        ("scrolled noise", [(frame, np.roll(frame, 3, axis=1)) for frame in noise_frames]),
        ("unrelated noise", list(pairwise(noise_frames))),
    ):
        durations = [
            context.time_function(partial(_describe_difference, *pair))
            for pair in pairs
            if not np.array_equal(*pair)
        ]
        if durations:
            yield f"frame difference, {name}", format_durations(durations)


def measure_gym(context: SpeedContext) -> Results:
    """Time the Gymnasium wrapper beside the unwrapped game."""
    if not find_spec("gymnasium"):
        yield "Gymnasium", "needs the gym extra"
        return
    from arc_explorer import GymEnv

    action_ids = np.random.default_rng(0).integers(1, 6, context.scale_count(20_000)).tolist()
    actions = [Action(action_id) for action_id in action_ids]
    environment = GymEnv(end_on_game_over=True)

    def play_wrapped() -> None:
        environment.reset()
        for action_id in action_ids:
            if any(environment.step(action_id)[2:4]):
                environment.reset()

    rate = len(actions) / context.time_function(play_wrapped)
    unwrapped_rate = len(actions) / context.time_function(lambda: _play_actions(M0r0(), actions))
    yield "Gymnasium, with resets", f"{rate:,.0f} steps a second; unwrapped {unwrapped_rate:,.0f}"


def measure_puzzlescript(context: SpeedContext) -> Results:
    """Time the import and the steps of generated games, and of any imported ones among the games.

    A step's time includes Node.js, and excludes the start of its process.
    """
    try:
        package_directory = find_package()
    except GameError as error:
        yield "PuzzleScript", str(error)
        return
    cases: dict[str, list[Game]] = {}
    for side_length in 4, 12:
        name = f"{side_length} by {side_length} cells"
        directory = Path(context.commands.working_directory, f"crates{side_length}")
        directory.mkdir()
        (directory / "crates.txt").write_text(inputs.make_puzzlescript_source(side_length))
        arguments = "import-puzzlescript", directory, f"--out={directory}"
        timing = context.commands.time_command(*arguments, NODE_PATH=str(package_directory.parent))
        yield f"import-puzzlescript, {name}", str(timing)
        cases[name] = local_games(directory)
    if context.games_dir and any(context.games_dir.glob(f"*/{DEFINITION_FILE}")):
        cases[f"{len(context.games)} games"] = context.games
    rng = random.Random(0)
    actions = [Action(rng.randint(1, 4)) for _ in range(context.scale_count(1000))]
    for name, games in cases.items():
        start_times = [_time_play(game, actions[:1]) for game in games]
        step_times = [
            max(0, _time_play(game, actions) - start_time) / (len(actions) - 1)
            for game, start_time in zip(games, start_times, strict=True)
        ]
        yield f"open and first step, {name}", format_durations(start_times)
        yield f"random step, {name}", format_durations(step_times)


def _time_play(game: Game, actions: Sequence[Action]) -> float:
    """Return the CPU seconds to open, play and close ``game``, child processes included."""
    start_time = time.process_time() + get_children_cpu_time()
    _play_actions(game.open(), actions)
    return time.process_time() + get_children_cpu_time() - start_time


def _play_actions(game: Environment, actions: Sequence[Action]) -> None:
    """Play ``actions`` and close ``game``. RESET replaces an action after the game's end."""
    observation, reset = game.start(), Action(RESET)
    for action in actions:
        observation = game.step(action if observation.state is State.NOT_FINISHED else reset)
    close_environment(game)


def _hash_frames(frames: Sequence[Frame], segmenter: Callable[[Frame], Segments]) -> None:
    for frame in frames:
        state_key(frame, status_bar_mask(segmenter(frame)))


def _describe_difference(before: Frame, after: Frame) -> str:
    return str(compute_frame_difference(before, after))
