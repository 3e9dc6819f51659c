"""What ``kaggle`` packs, lists and refuses."""

import errno
import os
from functools import cache
from pathlib import Path

import pytest

from arc_explorer import GameError, relocation
from arc_explorer.kaggle.bundle import build_bundle

SECRET = "0123abcd-0123-abcd-0123-0123456789ab"


collect_package_files_once = cache(relocation.collect_package_files)


@pytest.fixture(autouse=True)
def cached_package_files(monkeypatch):
    """Parsing the whole project for each bundle would dominate these tests' time."""
    monkeypatch.setattr(relocation, "collect_package_files", collect_package_files_once)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def list_user_files(*include_paths, agent="random"):
    bundle = build_bundle(agent, [Path(path) for path in include_paths])
    return {name.removeprefix("agent/") for name in bundle.files if name.startswith("agent/")}


def test_bundle_has_one_project_package_and_transitive_imports():
    write_files(
        {
            "mine.py": "import json, numpy, iniconfig\ndef f(): import kit.deep, greenlet, missing",
            "kit/__init__.py": "import sibling",
            "kit/deep.py": "from game.types import Action",
            "sibling.py": "",
            "unrelated.py": "",
        }
    )
    bundle = build_bundle("mine.py:Mine")
    assert set(bundle.source_paths) == {
        f"agent/{name}" for name in ("mine.py", "kit/__init__.py", "kit/deep.py", "sibling.py")
    }
    assert {name.split("/")[1] for name in bundle.files if name.startswith("code/")} == {
        "arc_explorer"
    }
    assert bundle.files["agent/kit/deep.py"] == b"from arc_explorer.game.types import Action"
    assert "libraries/iniconfig/__init__.py" in bundle.files
    assert bundle.excluded_imports == {
        "greenlet": "it has compiled code",
        "missing": "it is not installed",
    }


def test_bundle_relocates_agent_module_of_checkout():
    assert build_bundle("agents:RandomAgent").agent == "arc_explorer.agents:RandomAgent"


@pytest.mark.parametrize(
    "name",
    [
        *("kaggle.json", "Kaggle (1).json", "prod.env", "prod.env.bak", "id_rsa", "tls.pem"),
        *("credentials.json", "client_secret_1.json", "secrets.yaml", "hf_token.txt", "token"),
    ],
)
def test_bundle_refuses_credential_file_by_name(name):
    write_files({f"data/nested/{name}": "", "data/weights.txt": ""})
    for path in ("data", f"data/nested/{name}"):
        with pytest.raises(GameError, match="credential") as error:
            list_user_files(path)
        assert name in str(error.value)


@pytest.mark.parametrize("name", [".env", ".env.local", ".netrc", ".aws/config"])
def test_bundle_refuses_hidden_credential_file_directly_and_through_link(name):
    write_files({name: ""})
    Path("settings.txt").symlink_to(name)
    for path in (name, "settings.txt"):
        with pytest.raises(GameError, match="credential"):
            list_user_files(path)


def test_bundle_accepts_names_that_only_resemble_credentials():
    names = {"data/tokenizer.json", "data/tokens.txt", "data/keys.json", "data/env.py"}
    write_files(dict.fromkeys(names, "task-" + "a" * 40))
    assert list_user_files("data") == names


@pytest.mark.parametrize(
    ("dotenv", "content"),
    [
        (f"ARC_API_KEY={SECRET}", f"key = '{SECRET}'"),
        ("", f"ARC_API_KEY = '{SECRET}'"),
        ("", '{"username":"me","key":"' + "a1" * 16 + '"}'),
        ("", "'-----BEGIN OPENSSH " + "PRIVATE KEY-----'"),
        ("", "token = 'hf_" + "a" * 34 + "'"),
    ],
)
def test_bundle_refuses_secret_in_data_or_source_without_printing_it(dotenv, content):
    write_files({".env": dotenv, "notes.txt": content, "mine.py": content})
    for arguments in (("random", [Path("notes.txt")]), ("mine.py:Mine",)):
        with pytest.raises(GameError, match=r"(notes\.txt|mine\.py): it contains") as error:
            build_bundle(*arguments)
        assert SECRET not in str(error.value)


def test_bundle_follows_links_under_their_own_names():
    write_files({"../store/v1/table.txt": "1", "data/a.txt": ""})
    Path("data/linked").symlink_to("../../store/v1")
    Path("latest.txt").symlink_to("../store/v1/table.txt")
    Path("tables").symlink_to("../store/v1")
    assert list_user_files("data", "latest.txt", "tables/table.txt", "../store") == {
        "data/a.txt",
        "data/linked/table.txt",
        "latest.txt",
        "tables/table.txt",
        "store/v1/table.txt",
    }
    assert "data/a.txt" in list_user_files(".")


@pytest.mark.parametrize(
    ("target", "message"), [("missing", "broken link"), (".", "contains it"), ("..", "contains it")]
)
def test_bundle_refuses_broken_or_cyclic_link(target, message):
    Path("data").mkdir()
    Path("data/link").symlink_to(target)
    with pytest.raises(GameError, match=message):
        list_user_files("data")


def test_bundle_refuses_two_files_with_one_archive_path():
    write_files({"../a/table.txt": "1", "../b/table.txt": "2"})
    with pytest.raises(GameError, match="both be packed"):
        list_user_files("../a/table.txt", "../b/table.txt")


def test_kaggle_lists_packed_and_hidden_files(cli):
    write_files({"data/a.txt": "123", "data/sub/b.txt": "", "data/.env": f"ARC_API_KEY={SECRET}"})
    outcome = cli("kaggle", "--include=data")
    assert "packed data/a.txt (3 bytes)\npacked data/sub/b.txt (0 bytes)\n" in outcome.out
    assert ".env is not packed, as it is hidden" in outcome.err
    notebook = Path("submission.ipynb").read_text()
    assert "'agent/data/a.txt'" in notebook and "'code/arc_explorer/game/types.py'" in notebook
    assert "data/.env" not in notebook


@pytest.mark.parametrize(
    ("arguments", "expected_words"),
    [
        (["--include=large.bin"], ["large.bin", "dataset"]),
        (["--include=missing"], ["missing", "no such file"]),
        (["--include=kaggle.json"], ["kaggle.json", "credential"]),
        (["--include=submission.ipynb"], ["submission.ipynb", "input"]),
        (["--agent=nobody"], ["unknown agent"]),
        (["--out=large.bin"], [".ipynb"]),
    ],
)
def test_kaggle_rejects_bad_input_and_keeps_old_notebook(cli, arguments, expected_words):
    write_files({"submission.ipynb": "old", "kaggle.json": ""})
    Path("large.bin").write_bytes(os.urandom(900_000))
    outcome = cli("kaggle", *arguments)
    assert outcome.fails_with(*expected_words), outcome.err
    assert (outcome.out, Path("submission.ipynb").read_text()) == ("", "old")


def test_kaggle_keeps_old_notebook_on_full_disk(cli, monkeypatch):
    def write_partially(path, content):
        path.write_text("partial")
        raise OSError(errno.ENOSPC, "No space left on device")

    write_files({"submission.ipynb": "old"})
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    outcome = cli("kaggle")
    assert outcome.fails_with("No space left")
    assert (outcome.out, Path("submission.ipynb").read_text()) == ("", "old")
