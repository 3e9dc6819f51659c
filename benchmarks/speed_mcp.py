"""The section of ``benchmarks.speed`` that calls the MCP server with the SDK's client."""

import asyncio
import sys
import time
from importlib.util import find_spec
from typing import Any, TextIO

from arc_explorer import GameError
from benchmarks.commands import MAIN_SCRIPT
from benchmarks.speed_context import Results, SpeedContext, format_durations

_CALLS: dict[str, tuple[str, dict[str, Any]]] = {
    "send_actions, 1 action": ("send_actions", {"actions": "up"}),
    "send_actions, 20 actions": (
        "send_actions",
        {"actions": "reset" + " left right" * 9 + " down"},
    ),
    "get_frame, grid": ("get_frame", {"views": ["grid"]}),
    "get_frame, image": ("get_frame", {"views": ["image"]}),
    "run_agent, 10 actions": ("run_agent", {"max_actions": 10}),
}


def measure_mcp(context: SpeedContext) -> Results:
    """Time the server's start and each tool's round trip over stdio, in wall time."""
    if not find_spec("mcp"):
        yield "MCP", "needs the mcp extra"
        return
    cases = [("built-in", "m0r0", ["--offline"], 10)]
    if context.games_dir:
        cases.append(
            ("372-frame replies", "long", [f"--games-dir={context.long_animation_dir}"], 2)
        )
    for name, game_id, flags, call_count in cases:
        with (context.commands.working_directory / "mcp.log").open("w") as log_file:
            results = asyncio.run(
                _time_session(context, game_id, flags, context.scale_count(call_count), log_file)
            )
        for label, durations in results.items():
            yield f"{label}, {name}", format_durations(durations)


async def _time_session(
    context: SpeedContext, game_id: str, flags: list[str], call_count: int, log_file: TextIO
) -> dict[str, list[float]]:
    from mcp import ClientSession, StdioServerParameters, stdio_client

    server = StdioServerParameters(
        command=sys.executable,
        args=[str(MAIN_SCRIPT), "mcp", *flags],
        cwd=context.commands.working_directory,
        env=context.commands.get_environment(),
    )
    start_time = time.perf_counter()
    async with stdio_client(server, log_file) as streams, ClientSession(*streams) as session:

        async def time_call(tool: str, arguments: dict[str, Any]) -> float:
            call_start_time = time.perf_counter()
            result = await session.call_tool(tool, arguments)
            if result.model_dump(by_alias=True)["isError"]:
                raise GameError(f"MCP tool {tool} failed: {result.content}")
            return time.perf_counter() - call_start_time

        await session.initialize()
        durations = {"server start": [time.perf_counter() - start_time]}
        durations["start_game"] = [await time_call("start_game", {"game": game_id})]
        for label, call in _CALLS.items():
            durations[label] = [await time_call(*call) for _ in range(call_count)]
    return durations
