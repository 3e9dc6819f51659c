"""The sections of ``benchmarks.speed`` that run the command line."""

from typing import Any, NamedTuple

from arc_explorer.machine import count_usable_cores
from benchmarks.commands import Timing
from benchmarks.speed_context import Results, SpeedContext


class _Case(NamedTuple):
    name: str
    max_actions: int
    game_flags: list[str]


def measure_startup(context: SpeedContext) -> Results:
    """Time commands that do almost nothing."""
    for arguments in ["--help"], ["bench", "--help"], ["--max-actions=1"]:
        timings = [context.commands.time_command(*arguments) for _ in range(context.repeat_count)]
        yield f"main.py {' '.join(arguments)}", str(min(timings, key=lambda timing: timing.wall))


def measure_play(context: SpeedContext) -> Results:
    """Time ``play`` on local games."""
    yield "built-in, heuristicagent", _time_play(context, 4000)
    yield "built-in, random", _time_play(context, 100_000, "--agent=random")
    if context.games_dir:
        yield "directory, heuristicagent", _time_play(context, 1000, *context.game_flags)
        long_flag = f"--games-dir={context.long_animation_dir}"
        yield "directory, 372-frame replies", _time_play(context, 50, long_flag)


def measure_remote(context: SpeedContext) -> Results:
    """Time ``play`` against the toolkit's server on loopback."""
    if not context.games_dir:
        yield "remote play", "needs --games-dir"
        return
    for name, games_dir, game_id, max_actions in (
        ("one game", context.games_dir, context.games[0].info.game_id, 1000),
        ("372-frame replies", context.long_animation_dir, "long", 10),
    ):
        with context.commands.run_toolkit_server(games_dir) as url:
            flags = f"--game={game_id}", "--rate-limit=0"
            variables = {"ARC_BASE_URL": url, "ARC_API_KEY": "benchmark"}
            result = _time_play(context, max_actions, *flags, **variables)
        yield f"toolkit server on loopback, {name}", result


def measure_recording(context: SpeedContext) -> Results:
    """Measure the CPU time and the bytes that recording adds to ``play``."""
    cases = [_Case("built-in", 4000, [])]
    if context.games_dir:
        cases.append(_Case("directory", 1000, context.game_flags))
    commands = context.commands
    for case in cases:
        limit_flag = f"--max-actions={context.scale_count(case.max_actions)}"
        flags = [*case.game_flags, limit_flag, "--jobs=0"]
        repeats = range(context.repeat_count)
        unrecorded_cpu = min(commands.time_command(*flags, "--no-record").cpu for _ in repeats)
        timing, games = min((commands.time_play(*flags) for _ in repeats), key=lambda r: r[0].cpu)
        byte_count = sum(commands.get_file_size(game["recording"]) for game in games)
        yield (
            f"recording, {case.name}",
            f"{timing.cpu / unrecorded_cpu - 1:+.0%} CPU ({unrecorded_cpu:.2f} s to "
            f"{timing.cpu:.2f} s), {byte_count / _count_actions(games):,.0f} bytes an action",
        )


def measure_files(context: SpeedContext) -> Results:
    """Time ``replay`` and ``report``."""
    commands = context.commands
    for case in _list_recording_cases(context, 4000, 100_000):
        game = _record_play(context, case, "justexplore")
        label, arguments = _label_recording(case, game), [game["recording"], *case.game_flags]
        yield f"replay {label}", str(commands.time_command("replay", *arguments))
        timing = commands.time_command("report", *arguments, "--out=page.html")
        yield f"report {label}", f"{timing}, {commands.get_file_size('page.html') / 1e6:.2f} MB"


def measure_resume(context: SpeedContext) -> Results:
    """Time ``play --resume`` up to its first new action, with ``heuristicagent`` observing."""
    for case in _list_recording_cases(context, 200, 20_000):
        game = _record_play(context, case, "random")
        flags = f"--resume={game['recording']}", f"--max-actions={game['actions'] + 1}"
        timing = context.commands.time_command(*flags, *case.game_flags)
        yield f"resume {_label_recording(case, game)}", str(timing)


def measure_bench(context: SpeedContext) -> Results:
    """Time ``bench`` on one and two cores, and with every run cached."""
    commands = context.commands
    arguments = ["bench", f"--max-actions={context.scale_count(4000)}", "--json=bench.json"]
    arguments += [*context.game_flags, "--seeds=2"] if context.games_dir else ["--seeds=8"]
    timings: list[Timing] = []
    for job_count in sorted({1, min(2, count_usable_cores())}):
        timings.append(commands.time_command(*arguments, "--fresh", f"--jobs={job_count}"))
        run_count = len(commands.read_json("bench.json")["runs"])
        yield f"bench --jobs={job_count}, {run_count} runs", str(timings[-1])
    if len(timings) == 2:
        yield "bench, 2 cores against 1", f"{timings[0].wall / timings[1].wall:.2f} times as fast"
    yield "bench, all runs cached", str(commands.time_command(*arguments, "--reuse"))
    (total,) = commands.read_json("bench.json")["totals"].values()
    mean_ms, median_ms = total["mean_decision_ms"], total["median_decision_ms"]
    yield "heuristicagent's decision", f"mean {mean_ms:.3f} ms, median {median_ms:.3f} ms"


def _list_recording_cases(context: SpeedContext, *action_counts: int) -> list[_Case]:
    cases = [_Case("built-in", action_count, []) for action_count in action_counts]
    if context.games_dir:
        cases.append(_Case("372-frame replies", 50, [f"--games-dir={context.long_animation_dir}"]))
    return cases


def _record_play(context: SpeedContext, case: _Case, agent_name: str) -> Any:
    flags = f"--agent={agent_name}", f"--max-actions={context.scale_count(case.max_actions)}"
    _, (game,) = context.commands.time_play(*flags, *case.game_flags)
    return game


def _label_recording(case: _Case, game: Any) -> str:
    return f"{game['actions']:,} actions, {case.name}"


def _time_play(context: SpeedContext, max_actions: int, *flags: str, **variables: str) -> str:
    limit_flag = f"--max-actions={context.scale_count(max_actions)}"
    timing, games = context.commands.time_play(limit_flag, *flags, **variables)
    action_count = _count_actions(games)
    return f"{action_count:,} actions in {timing}, {1000 * timing.wall / action_count:.3f} ms each"


def _count_actions(games: list[Any]) -> int:
    return sum(int(game["actions"]) for game in games)
