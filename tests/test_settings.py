"""Settings from variables and ``.env``, and the selection of a source of games."""

import os
from pathlib import Path
from unittest import mock

import pytest
from helpers import write_game
from hypothesis import given
from hypothesis import strategies as st

from arc_explorer.cli import setup
from arc_explorer.settings import GameSource, Settings
from game import GameError

HOSTED_URL = "https://three.arcprize.org"
WITH_KEY = {"ARC_API_KEY": "abc"}
BUILT_IN = GameSource()
REMOTE = GameSource(is_remote=True)
COMPETITION = GameSource(is_remote=True, competition=True)


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "ARC_API_KEY=abc\nARC_BASE_URL=http://localhost:81\n",
        "\ufeffARC_API_KEY=abc\r\n\r\nARC_BASE_URL=http://localhost:81/\r\n",
        "export ARC_API_KEY = 'abc' # mine\nARC_BASE_URL=\"http://localhost:81/\"",
        'ARC_API_KEY=" abc "\nARC_BASE_URL=\nSCHEME=HTTP\nHOST=localhost/\nPORT=81\n',
    ],
)
def test_load_settings_ignores_formatting_variants(text):
    del os.environ["ARC_API_KEY"]
    Path(".env").write_bytes(text.encode())
    settings = setup.load_settings()
    assert (settings.api_key, settings.base_url) == ("abc", "http://localhost:81")
    assert "abc" not in repr(settings)


def test_shell_variable_overrides_dotenv():
    Path(".env").write_text("ARC_API_KEY=file\nRECORDINGS_DIR=kept")
    os.environ["ARC_API_KEY"] = "shell"
    settings = setup.load_settings()
    assert (settings.api_key, settings.recordings_dir) == ("shell", Path("kept"))


def test_load_settings_names_wrong_encoding():
    Path(".env").write_text("DEBUG=False", encoding="utf-16")
    with pytest.raises(GameError, match=r"\.env as UTF-8"):
        setup.load_settings()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, HOSTED_URL),
        ({"PORT": "3000"}, HOSTED_URL),
        ({"HOST": "x86_64-conda-linux-gnu"}, HOSTED_URL),
        ({"HOST": "0.0.0.0", "PORT": "3000"}, HOSTED_URL),
        ({"SCHEME": "http", "HOST": " ", "PORT": "3000"}, HOSTED_URL),
        ({"SCHEME": "https", "HOST": "a.example"}, "https://a.example"),
        ({"SCHEME": "https", "HOST": "a.example", "PORT": "443"}, "https://a.example"),
        ({"SCHEME": "http", "HOST": "gateway", "PORT": "8001"}, "http://gateway:8001"),
        ({"ARC_BASE_URL": "http://b.example//", "SCHEME": "http", "HOST": "a"}, "http://b.example"),
    ],
)
def test_base_url_uses_parts_only_with_scheme_and_host(variables, expected):
    assert Settings.from_variables(variables).base_url == expected


@pytest.mark.parametrize(
    ("variables", "flags", "expected"),
    [
        ({}, {}, BUILT_IN),
        (WITH_KEY, {}, REMOTE),
        (WITH_KEY, {"offline": True}, BUILT_IN),
        (WITH_KEY | {"OPERATION_MODE": "offline"}, {}, BUILT_IN),
        (WITH_KEY | {"OPERATION_MODE": "offline"}, {"competition": True}, COMPETITION),
        (WITH_KEY | {"OPERATION_MODE": "competition"}, {}, COMPETITION),
        (WITH_KEY | {"OPERATION_MODE": "competition"}, {"offline": True}, BUILT_IN),
        (WITH_KEY | {"OPERATION_MODE": "online", "ENVIRONMENTS_DIR": "a"}, {}, REMOTE),
        ({"OPERATION_MODE": "normal", "ENVIRONMENTS_DIR": "environment_files"}, {}, BUILT_IN),
        ({"ENVIRONMENTS_DIR": "a"}, {}, GameSource(games_dir=Path("a"))),
        (
            WITH_KEY | {"OPERATION_MODE": "online", "ENVIRONMENTS_DIR": "a"},
            {"games_dir": Path("b")},
            GameSource(games_dir=Path("b")),
        ),
        (
            WITH_KEY | {"ENVIRONMENTS_DIR": "a"},
            {},
            GameSource(games_dir=Path("a"), needs_download=True),
        ),
    ],
)
def test_select_source_applies_flags_over_variables(variables, flags, expected):
    assert Settings.from_variables(variables).select_source(**flags) == expected


@pytest.mark.parametrize(
    ("variables", "flags", "message"),
    [
        (WITH_KEY | {"OPERATION_MODE": "ofline"}, {}, "OPERATION_MODE must be one of"),
        ({"OPERATION_MODE": "online"}, {}, "online needs ARC_API_KEY"),
        ({}, {"competition": True}, "--competition needs ARC_API_KEY"),
        (WITH_KEY, {"competition": True, "offline": True}, "no --games-dir or --offline"),
    ],
)
def test_select_source_rejects_invalid_combination(variables, flags, message):
    with pytest.raises(GameError, match=message):
        Settings.from_variables(variables).select_source(**flags)


def test_default_directory_is_used_only_with_toolkit_variable():
    write_game("environment_files")
    assert Settings.from_variables({}).resolve_games_dir() is None
    settings = Settings.from_variables({"OPERATION_MODE": "offline"})
    assert settings.resolve_games_dir() == Path("environment_files")


@given(
    mode=st.sampled_from(["normal", "online", "offline", "competition"]),
    change_case=st.sampled_from([str.lower, str.upper, str.title, " {} ".format]),
    directory=st.sampled_from([None, "games", "my games/", "./a/b"]),
)
def test_settings_agree_with_toolkit(toolkit, mode, change_case, directory):
    variables = WITH_KEY | {"OPERATION_MODE": change_case(mode)}
    variables |= {"ENVIRONMENTS_DIR": directory} if directory else {}
    with mock.patch.dict(os.environ, variables), mock.patch("arc_agi.base.requests"):
        expected = toolkit.Arcade(logger=mock.Mock())
    settings = Settings.from_variables(variables)
    assert settings.operation_mode == expected.operation_mode.value
    assert settings.download_dir == Path(expected.environments_dir)
    assert settings.base_url == expected.arc_base_url


def test_load_settings_names_a_windows_path_that_double_quotes_would_change():
    Path(".env").write_text(r'RECORDINGS_DIR="C:\runs\new"')
    with pytest.raises(GameError, match=r"RECORDINGS_DIR .* without double quotes"):
        setup.load_settings()


def test_load_settings_keeps_the_backslashes_of_an_unquoted_path():
    Path(".env").write_text(r"RECORDINGS_DIR=C:\runs\new")
    assert setup.load_settings().recordings_dir == Path(r"C:\runs\new")


def test_directory_with_a_no_break_space_must_exist():
    variables = {"RECORDINGS_DIR": "my\N{NO-BREAK SPACE}runs"}
    with pytest.raises(GameError, match="RECORDINGS_DIR has a no-break space"):
        Settings.from_variables(variables)
    Path(variables["RECORDINGS_DIR"]).mkdir()
    assert Settings.from_variables(variables).recordings_dir.is_dir()


def test_kaggle_names_a_dotenv_that_is_not_utf8(cli):
    Path(".env").write_text("ARC_API_KEY=abc", encoding="utf-16")
    assert cli("kaggle").fails_with(".env", "not UTF-8")
