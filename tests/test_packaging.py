"""Each way to install the project adds one name, and works beside other projects' modules."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from arc_explorer.relocation import RELOCATED_PACKAGES

ROOT = Path(__file__).parents[1]
UNSET_VARIABLES = (
    "PYTHONDONTWRITEBYTECODE",  # with it, every command would compile scipy again
    "PYTHONPATH",
    "UV_PROJECT_ENVIRONMENT",
    "UV_PYTHON",
    "VIRTUAL_ENV",
)
USER_AGENT = """
import game
from arc_explorer import Action

class UserAgent:
    def __init__(self, seed):
        assert game.OWNER == "user"

    def act(self, observation):
        return Action(1 if observation.state == "NOT_FINISHED" else 0)
"""
USE_BOTH_LIBRARIES = """
import importlib.util
import agents, game
import arc_explorer

@agents.function_tool
def play(max_actions: int) -> int:
    return max_actions

assert agents.Agent(name="player", tools=[play]).tools[0].name == "play"
assert game.OWNER == "user"
assert not any(map(importlib.util.find_spec, ["explorer", "frame_processor", "benchmarks", "main"]))
agent = arc_explorer.HeuristicAgent(0)
print(arc_explorer.play_game(arc_explorer.open_game("m0r0"), agent, max_actions=20).actions)
"""

pytestmark = pytest.mark.skipif(
    not (shutil.which("uv") and shutil.which("git") and (ROOT / ".git").exists()),
    reason="needs uv, git and a git checkout",
)


def run_command(*command, cwd):
    variables = {name: v for name, v in os.environ.items() if name not in UNSET_VARIABLES}
    process = subprocess.run(
        command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=600
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def scripts_directory(tmp_path_factory):
    """The scripts directory of a virtual environment that has openai-agents."""
    directory = tmp_path_factory.mktemp("environment")
    run_command("uv", "venv", "--python", sys.executable, cwd=directory)
    run_command("uv", "pip", "install", "openai-agents", cwd=directory)
    return directory / ".venv" / ("Scripts" if os.name == "nt" else "bin")


@pytest.fixture
def install_project(scripts_directory, tmp_path):
    """Installs a requirement, and makes ``tmp_path`` a user's project with its own game.py."""
    (tmp_path / "game.py").write_text("OWNER = 'user'")
    (tmp_path / "user_agent.py").write_text(USER_AGENT)
    python = f"--python={scripts_directory / 'python'}"
    yield lambda *arguments: run_command("uv", "pip", "install", python, *arguments, cwd=tmp_path)
    run_command("uv", "pip", "uninstall", python, "arc-explorer", cwd=tmp_path)


def check_both_libraries(scripts_directory, cwd):
    assert run_command(scripts_directory / "python", "-c", USE_BOTH_LIBRARIES, cwd=cwd) == "20\n"
    arguments = ["--agent=user_agent.py:UserAgent", "--max-actions=20", "--seeds=1"]
    run_command(scripts_directory / "arc-explorer", "bench", *arguments, cwd=cwd)


def check_commands(scripts_directory, cwd):
    command = scripts_directory / "arc-explorer"
    run_command(command, "--agent=heuristicagent", "--max-actions=60", "--json=play.json", cwd=cwd)
    (result,) = json.loads((cwd / "play.json").read_text())["games"]
    assert result["game_id"].startswith("m0r0")
    assert result["actions"] == 60
    run_command(command, "replay", result["recording"], cwd=cwd)
    run_command(command, "report", result["recording"], "--out=page.html", cwd=cwd)
    assert "<canvas" in (cwd / "page.html").read_text(encoding="utf-8")


def check_notebook(scripts_directory, cwd):
    """The notebook must run the user's agent, with the user's game.py, from its bundle."""
    command = scripts_directory / "arc-explorer"
    output = run_command(command, "kaggle", "--agent=user_agent.py:UserAgent", cwd=cwd)
    assert "game.py" in output
    cells = json.loads((cwd / "submission.ipynb").read_text())["cells"]
    code = "\n".join(cell["source"] for cell in cells[1:-1])  # the last cell needs pandas
    (cwd / "kaggle").mkdir()
    (cwd / "kaggle" / "cells.py").write_text(code)
    assert "100 actions" in run_command(
        scripts_directory / "python", "cells.py", cwd=cwd / "kaggle"
    )


def test_wheel_built_from_sdist_installs_one_package(install_project, scripts_directory, tmp_path):
    run_command("uv", "build", "--python", sys.executable, "--out-dir", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert {name.partition("/")[0] for name in names} == {"arc_explorer"}
    tracked = run_command("git", "ls-files", "arc_explorer", *RELOCATED_PACKAGES, cwd=ROOT).split()
    assert {"arc_explorer/" + name.removeprefix("arc_explorer/") for name in tracked} <= names
    install_project(wheel)
    check_both_libraries(scripts_directory, tmp_path)
    check_commands(scripts_directory, tmp_path)
    check_notebook(scripts_directory, tmp_path)


def test_git_url_installs_one_package(install_project, scripts_directory, tmp_path):
    install_project(f"git+{ROOT.as_uri()}")
    check_both_libraries(scripts_directory, tmp_path)


def test_editable_install_exposes_one_package(install_project, scripts_directory, tmp_path):
    install_project("--editable", ROOT)
    check_both_libraries(scripts_directory, tmp_path)
    python = scripts_directory / "python"
    code = "import arc_explorer as a; print(a.__file__, a.Action.__module__)"
    location = ROOT / "arc_explorer" / "__init__.py"
    assert run_command(python, "-c", code, cwd=tmp_path) == f"{location} arc_explorer.game.types\n"
    assert run_command(python, "-c", code, cwd=ROOT) == f"{location} game.types\n"
    run_command(python, ROOT / "main.py", "bench", "--max-actions=20", "--seeds=1", cwd=tmp_path)
