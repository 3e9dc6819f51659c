"""The MCP tools. Their docstrings and field descriptions are what the language model reads."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from threading import Event
from typing import Annotated, Literal, TypeAlias

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from arc_explorer.controller import GameController, StepReport
from arc_explorer.mcp_server.host import GameHost
from game import GameError

View: TypeAlias = Literal["grid", "objects", "image", "animation"]
Content: TypeAlias = list[str | Image]
Job: TypeAlias = Callable[[], Content]

AGENT_TIMEOUT_SECONDS = 45.0
"""Many clients abandon a tool call after 60 seconds."""
INSTRUCTIONS = """\
Play ARC-AGI-3 games: 64x64 grids of 16 colours, in levels, with no instructions. Find the rules \
and the goal by experiment. Each level is scored by how few actions it takes; looking is free.
Call list_games, start_game, then send_actions and get_frame, and finally end_game. run_agent \
hands control to a symbolic explorer, whose actions count too.
Positions are (x,y) from the top left, and sizes are width x height. Colours are hex digits: \
0 white, 1-4 light to dark grey, 5 black, 6 magenta, 7 pink, 8 red, 9 blue, a light blue, \
b yellow, c orange, d maroon, e green, f purple. In a grid, the two header lines are the tens and \
the units of x, and each line starts with its y, or with a range of equal rows."""

_Views = Annotated[
    list[View],
    Field(
        description="grid: lossless text. objects: regions with click points. image: a PNG. "
        "animation: what changed from frame to frame within the step."
    ),
]


class GameTools:
    """The tools of one ``host``. ``submit`` queues a job for the one thread that may use it."""

    def __init__(self, host: GameHost, submit: Callable[[Job], Future[Content]]) -> None:
        self._host = host
        self._submit = submit

    async def list_games(self) -> Content:
        """List the ids of the games that can be started."""
        return await self._run_job(lambda: [self._host.describe_games()])

    async def start_game(
        self,
        game: Annotated[str, Field(description="A game id, or a unique prefix of one.")],
        views: _Views = ["grid", "image"],  # noqa: B006 (the schema's default; never modified)
    ) -> Content:
        """Start a game and show its first frame. One game is open at a time."""

        def run_job() -> Content:
            notice = self._host.start_game(game)
            controller = self._host.get_controller()
            return [f"{notice}\n{controller.describe_status()}", *_render_views(controller, views)]

        return await self._run_job(run_job)

    async def get_frame(
        self,
        views: _Views = ["grid"],  # noqa: B006
        step: Annotated[
            int, Field(description="A step number; 0 is the start, -1 the latest.")
        ] = -1,
        crop: Annotated[
            list[int] | None, Field(description="[left, top, right, bottom], inclusive.")
        ] = None,
        frame_index: Annotated[
            int, Field(description="A frame of the step's animation; -1 is the last.")
        ] = -1,
    ) -> Content:
        """Look at the current screen or an earlier one. This costs no action."""

        def run_job() -> Content:
            controller = self._host.get_controller()
            content = _render_views(controller, views, step, crop, frame_index)
            return [controller.describe_status(), *content]

        return await self._run_job(run_job)

    async def send_actions(
        self,
        actions: Annotated[
            str | list[str],
            Field(
                description="Such as 'up*3 left click 12 30'. The actions are up, down, left, "
                "right, interact, click X Y, undo and reset (restarts the level)."
            ),
        ],
        reason: Annotated[str, Field(description="Why; stored in the recording.")] = "",
        views: _Views = [],  # noqa: B006
    ) -> Content:
        """Play a batch of actions, and get one line of changes for each, then any views.

        The batch stops when a level is won or lost. A malformed batch plays nothing. A new level's
        grid is always shown.
        """

        def run_job() -> Content:
            controller = self._host.get_controller()
            report = controller.send_actions(actions, reason)
            return [str(report), *_render_after_steps(controller, report.steps, views)]

        return await self._run_job(run_job)

    async def run_agent(
        self,
        max_actions: Annotated[int, Field(ge=0, description="0 only reports its beliefs.")],
        stop_on_level: Annotated[bool, Field(description="Return when a level is won.")] = False,
        views: _Views = [],  # noqa: B006
    ) -> Content:
        """Hand control to a symbolic agent that has observed every move so far.

        Returns what it tried, and the rules and goals that it believes. Its actions count towards
        the score. A call ends after 45 seconds at most; call again to continue.
        """
        cancel = Event()

        def run_job() -> Content:
            controller = self._host.get_controller()
            digest = controller.run_agent(
                max_actions,
                stop_on_level=stop_on_level,
                timeout=AGENT_TIMEOUT_SECONDS,
                cancel=cancel,
            )
            return [str(digest), *_render_after_steps(controller, digest.steps, views)]

        try:
            return await self._run_job(run_job)
        finally:
            cancel.set()  # a cancelled request must not go on spending actions

    async def end_game(self) -> Content:
        """End the open game, and get its result."""
        return await self._run_job(lambda: [self._host.end_game()])

    async def save_snapshot(self, name: str) -> Content:
        """Save the game's state under a name, for search. THE PLAY THEN GETS NO SCORE."""
        return await self._run_job(lambda: [self._host.save_snapshot(name)])

    async def restore_snapshot(self, name: str) -> Content:
        """Return to a saved state. Actions already spent stay spent."""
        return await self._run_job(lambda: [self._host.restore_snapshot(name)])

    async def close_scorecard(self) -> Content:
        """End any open game, close the scorecard and get the server's scores.

        The next start_game opens a new scorecard.
        """
        return await self._run_job(lambda: [self._host.close_scorecard()])

    async def _run_job(self, job: Job) -> Content:
        """Run ``job`` on the host's thread, and add any warning about an idle scorecard."""

        def run_with_warning() -> Content:
            try:
                content = job()
            except (GameError, OSError) as error:
                lines = filter(None, (str(error), self._host.get_idle_warning()))
                raise ToolError("\n".join(lines)) from None
            warning = self._host.get_idle_warning()
            return [*content, warning] if warning else content

        return await asyncio.wrap_future(self._submit(run_with_warning))


def create_server(
    host: GameHost,
    submit: Callable[[Job], Future[Content]],
    lifespan: Callable[[MCPServer[None]], AbstractAsyncContextManager[None]] | None = None,
) -> MCPServer[None]:
    """Return a server with the tools that apply to ``host``'s source of games."""
    server = MCPServer(
        "arc-explorer", instructions=INSTRUCTIONS, log_level="WARNING", lifespan=lifespan
    )
    tools = GameTools(host, submit)
    read_only = ToolAnnotations(read_only_hint=True)
    for query in (tools.list_games, tools.get_frame):
        server.add_tool(query, annotations=read_only, structured_output=False)
    commands: list[Callable[..., object]] = [
        tools.start_game,
        tools.send_actions,
        tools.run_agent,
        tools.end_game,
    ]
    if host.is_remote:
        commands.append(tools.close_scorecard)
    else:
        commands += [tools.save_snapshot, tools.restore_snapshot]
    for command in commands:
        server.add_tool(command, description=inspect.getdoc(command), structured_output=False)
    return server


def _render_after_steps(
    controller: GameController, steps: tuple[StepReport, ...], views: list[View]
) -> Content:
    is_new_level = any(step.is_level_won for step in steps) and not controller.stop_reason
    return _render_views(controller, ["grid", *views] if is_new_level else views)


def _render_views(
    controller: GameController,
    views: list[View],
    step: int = -1,
    crop: list[int] | None = None,
    frame_index: int = -1,
) -> Content:
    renderers: dict[View, Callable[[], str | Image]] = {
        "grid": lambda: controller.render_grid(step, crop=crop, frame_index=frame_index),
        "objects": lambda: controller.describe_objects(step, crop=crop, frame_index=frame_index),
        "image": lambda: Image(
            data=controller.render_png(step, crop=crop, frame_index=frame_index), format="png"
        ),
        "animation": lambda: controller.describe_animation(step),
    }
    return [renderers[view]() for view in dict.fromkeys(views)]
