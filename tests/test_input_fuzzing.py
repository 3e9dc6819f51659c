"""Arbitrary input to each parser gives a result, or an error that names the cause in one line."""

import asyncio
import json
import os
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, suppress
from pathlib import Path, PureWindowsPath
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agents import AgentConfig, flatten_config
from arc_explorer import CLICK, Action, Client, GameError, InvalidInputError, Recording, local_games
from arc_explorer.cli import main, setup
from arc_explorer.controller.action_batch import MAX_BATCH_LENGTH, parse_action_batch
from arc_explorer.loading import AgentSpec
from arc_explorer.mcp_server.host import GameHost, HostOptions
from game.puzzlescript.manifest import parse_manifest

LARGE_INTEGERS = st.sampled_from([2**63, -(2**63), 10**400])
SCALARS = st.none() | st.booleans() | st.integers(-2, 70) | LARGE_INTEGERS | st.floats()
JSON_VALUES = st.recursive(
    SCALARS | st.text(max_size=6),
    lambda values: st.lists(values, max_size=4) | st.dictionaries(st.text(max_size=3), values),
    max_leaves=5,
)


def join_fragments(*fragments):
    return st.lists(st.sampled_from(fragments), max_size=6).map("".join)


BATCH_ITEMS = JSON_VALUES | st.sampled_from(
    ["up", "click 1 2", b"up", Action(CLICK, 1, 2), np.int64(3), np.array(3), np.arange(3)]
)


@given(BATCH_ITEMS | st.lists(BATCH_ITEMS, max_size=3))
@example(np.array(3))
def test_batch_of_any_type_is_parsed_or_rejected(batch):
    with suppress(InvalidInputError):
        actions = parse_action_batch(batch)
        assert 1 <= len(actions) <= MAX_BATCH_LENGTH
        assert all(type(action.id) is int for action in actions)


FILE_NAMES = join_fragments("a", ".txt", "/", "\\", "..", "C:", " ", "\ud800", "\n", "é")


@given(FILE_NAMES)
@example("\ud800")
@example("..\\a")
@example("C:a")
def test_manifest_file_stays_inside_the_source_directory_on_any_platform(file):
    try:
        (entry,) = parse_manifest(json.dumps([{"id": "a", "file": file}]).encode())
    except ValueError as error:
        assert "file must be" in str(error)
    else:
        path = PureWindowsPath(entry.file)
        assert not path.anchor and ".." not in path.parts
        assert os.fsencode(entry.file)


OPTION_TEXTS = JSON_VALUES.map(json.dumps) | join_fragments(
    "1",
    "0",
    ".",
    ",",
    "e",
    "-",
    "+",
    "j",
    "_",
    "(",
    ")",
    "[",
    "]",
    "'",
    "\\d",
    "if",
    "true",
    "nan",
    "\x00",
    "�",
    "9" * 400,
    "9" * 5000,
)


@given(st.sampled_from(list(flatten_config(AgentConfig()))) | st.text(max_size=5), OPTION_TEXTS)
@example("arbiter.head_start", "9" * 400 + "+1j")
@example("arbiter.head_start", "'\\d'")
@example("arbiter.head_start", "1if")
def test_agent_option_is_applied_or_rejected_by_name_without_a_warning(name, text):
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        try:
            spec = AgentSpec.from_arguments("heuristicagent", [(name, text)])
        except InvalidInputError as error:
            assert name in str(error) or repr(name) in str(error)
        else:
            assert name in json.loads(json.dumps(spec.serialise_options(), allow_nan=False))
    assert not caught_warnings


@given(
    join_fragments("heuristicagent", "justexplore", "-", "tile_model", ":", "~no", "/", ".py", "\0")
)
@example("~no/.py:random")
@example("\0.py:random")
def test_agent_name_is_loaded_or_rejected(name):
    with suppress(GameError):
        assert hasattr(AgentSpec.from_arguments(name)(0), "act")


VARIABLE_NAMES = "ARC_API_KEY ARC_BASE_URL SCHEME HOST PORT OPERATION_MODE ENVIRONMENTS_DIR"
DOTENV_LINES = st.tuples(
    st.sampled_from(["", "", "", "export ", " ", "#", "set "]),
    st.sampled_from([*VARIABLE_NAMES.split(), "RECORDINGS_DIR", "DEBUG", "host", "'A=B'", ""]),
    st.sampled_from(["=", "=", "=", " = ", ": ", ""]),
    join_fragments(
        "http",
        "://",
        "localhost",
        ":",
        "80",
        "[",
        "]",
        "'",
        '"',
        "${HOST}",
        "~no",
        "offline",
        "#",
        "\x00",
        "é",
        "\\",
        " ",
    ),
).map("".join)


@settings(max_examples=200)
@given(st.lists(DOTENV_LINES, max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_dotenv_is_loaded_or_rejected_without_showing_the_key(lines, newline):
    """The client is constructed, which validates the address, and sends nothing."""
    key = "secret-key-0123456789"
    with tempfile.TemporaryDirectory() as directory, chdir(directory), mock.patch.dict(os.environ):
        del os.environ["ARC_API_KEY"], os.environ["OPERATION_MODE"]
        Path(".env").write_bytes(newline.join([f"ARC_API_KEY={key}", *lines]).encode())
        try:
            loaded = setup.load_settings()
            loaded.select_source()
            Client(loaded.base_url, loaded.api_key).close()
        except InvalidInputError as error:
            assert key not in str(error) and "\n" not in str(error)


@pytest.mark.parametrize("flag", ["--games-dir", "--resume", "--agent"])
def test_path_with_an_unknown_user_is_a_relative_path(cli, flag):
    assert cli(flag, "~no-such-user/play.gz").status == 1


BENCH_TEXT = (Path(__file__).parent / "fixtures/format_v1/bench.json").read_text()


@settings(max_examples=60)
@given(st.data(), JSON_VALUES)
def test_edited_bench_file_is_compared_or_rejected(data, value):
    content = json.loads(BENCH_TEXT)
    section = data.draw(st.sampled_from([content["settings"], content["runs"][0]]))
    section[data.draw(st.sampled_from(sorted(section)))] = value
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "bench.json")
        path.write_text(json.dumps(content))
        assert main(["bench", "--totals-only", "--compare", str(path)]) in (0, 1)


TOOL_ARGUMENTS = {
    "start_game": {"game": st.just("m0r0"), "views": st.just([])},
    "get_frame": {
        "views": st.lists(st.sampled_from(["grid", "objects", "image", "animation"]), max_size=2),
        "step": st.integers(-3, 3),
        "crop": st.lists(st.integers(-1, 64), min_size=3, max_size=5).map(sorted),
        "frame_index": st.integers(-2, 2),
    },
    "send_actions": {
        "actions": join_fragments("up ", "click ", "1 ", "*2 ", "reset ", "undo ", '"', "[", "]"),
        "reason": st.text(max_size=3),
    },
    "run_agent": {"max_actions": st.integers(-1, 2), "stop_on_level": st.booleans()},
    "end_game": {},
    "save_snapshot": {"name": st.just("a")},
    "restore_snapshot": {"name": st.just("a")},
}
TOOL_CALLS = st.one_of(
    st.tuples(
        st.just(tool),
        st.fixed_dictionaries(
            {},
            optional={
                name: valid | (st.none() | st.text() if name == "max_actions" else JSON_VALUES)
                for name, valid in arguments.items()
            },
        ),
    )
    for tool, arguments in TOOL_ARGUMENTS.items()
)


@settings(max_examples=25)
@given(st.lists(TOOL_CALLS, min_size=4, max_size=12))
def test_mcp_tools_raise_only_tool_errors_and_keep_the_recording_readable(calls):
    mcp = pytest.importorskip("mcp", reason="needs the mcp extra")
    from mcp.server.mcpserver.exceptions import ToolError

    from arc_explorer.mcp_server.tools import create_server

    async def run_calls(server):
        async with mcp.Client(server) as client:
            for tool, arguments in [("start_game", {"game": "m0r0", "views": []}), *calls]:
                await client.call_tool(tool, arguments)

    def submit_job(job):
        futures.append(executor.submit(job))
        return futures[-1]

    futures = []
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(1) as executor:
        host = GameHost(local_games(), HostOptions(recordings_dir=Path(directory), max_actions=9))
        asyncio.run(run_calls(create_server(host, submit_job)))
        host.close()
        assert all(isinstance(future.exception(), ToolError | None) for future in futures)
        for result in host.results:
            assert len(list(Recording(result.recording))) == result.actions + 1
