"""The public API, the examples, and the Python in the docs."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import arc_explorer
from arc_explorer import GameError, open_game

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
SNIPPETS = {
    f"{page.name}-{number}": code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(
        re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S), 1
    )
}
INTERNAL = r"(from|import) (agents|explorer|frame_processor|game|arc_explorer\.)\b"


def run_python(code, *path):
    """Run ``code`` in a new interpreter, and return its last line of output."""
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*path, ROOT]))}
    output = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    return output.splitlines()[-1]


def test_package_imports_names_on_first_use():
    code = (
        "import sys; from arc_explorer import cli; import arc_explorer.cli.report, "
        "arc_explorer.cli.kaggle; before = 'numpy' in sys.modules; from arc_explorer import *; "
        "print(before, callable(play_game), {'gymnasium', 'networkx', 'PIL'} & set(sys.modules))"
    )
    assert run_python(code) == "False True set()"


def test_every_export_exists_and_is_documented():
    pages = ("your-own-agent.md", "extending.md")
    manual = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages)
    for name in arc_explorer.__all__:
        assert not isinstance(getattr(arc_explorer, name), type(sys)), name
        assert name in dir(arc_explorer) and re.search(f"`{name}\\b", manual), name
    assert not hasattr(arc_explorer, "no_such_name")


def test_open_game_requires_exactly_one_game(games_dir):
    assert open_game("WALK", games_dir).start().win_levels == 3
    with pytest.raises(GameError, match="is ambiguous"):
        open_game("", games_dir)
    with pytest.raises(GameError, match="no game starts with 'walk'"):
        open_game("walk")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("segment", ["text"]),
        ("segment", [[[1], [1, 2]]]),
        ("state_key", [None]),
        ("state_key", [[[1, 2]], [[True]]]),
        ("click_tiers", [None]),
        ("status_bar_mask", [None]),
        ("HeuristicAgent", ["text"]),
        ("JustExplore", [None]),
        ("RandomAgent", [[]]),
    ],
)
def test_export_rejects_invalid_arguments(name, arguments):
    with pytest.raises(arc_explorer.InvalidInputError, match="must"):
        getattr(arc_explorer, name)(*arguments)


def test_frame_functions_accept_nested_lists():
    assert len(arc_explorer.segment([[1, 1], [2, 1]])) == 2
    assert arc_explorer.state_key([[1, 2]], [[0, 1]]) == arc_explorer.state_key([[1, 0]])


@pytest.mark.parametrize("name", SNIPPETS)
def test_doc_snippet_runs_alone(name, request, tmp_path, monkeypatch):
    code = SNIPPETS[name]
    assert not re.search(INTERNAL, code), "the docs import from arc_explorer only"
    if "GymEnv" in code or "gymnasium" in code:
        pytest.importorskip("gymnasium", reason="needs the gym extra")
    address = "http://127.0.0.1:1"
    if "Client(" in code:
        assert "ARC_BASE_URL" in code, "a snippet must not reach the hosted service"
        address = request.getfixturevalue("toolkit_server")()
    monkeypatch.setenv("ARC_BASE_URL", address)
    monkeypatch.chdir(tmp_path)
    exec(compile(code, name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize(
    "agent",
    [
        "minimal_agent.py:Wanderer",
        "custom_ranking.py:RareFirst",
        "custom_components.py:ExtendedAgent",
    ],
)
def test_example_plays_from_the_command_line(cli, agent):
    assert cli(f"--agent={EXAMPLES / agent}", "--max-actions=300", "--json=out.json").status == 0
    (game,) = json.loads(Path("out.json").read_text())["games"]
    assert (game["actions"], game["stopped"]) == (300, "max_actions")


def test_examples_play_in_a_benchmark_by_file_and_by_module(cli, monkeypatch):
    shutil.copy(EXAMPLES / "custom_ranking.py", "ranked.py")
    agents = f"{EXAMPLES / 'minimal_agent.py'}:Wanderer,ranked:RareFirst"
    outcome = cli("bench", f"--agent={agents}", "--seeds=1", "--max-actions=50", "--jobs=1")
    assert outcome.status == 0, outcome.err
    assert "Wanderer" in outcome.out and "RareFirst" in outcome.out


HARNESS_AGENT = """
from arcengine import FrameData

class Agent:
    def __init__(self, arc_env):
        self.arc_env, self.frames = arc_env, [FrameData()]

    def main(self):
        for _ in range(self.MAX_ACTIONS + 1):
            if self.is_done(self.frames, self.frames[-1]):
                break
            latest = self._convert_raw_frame_data(self.arc_env.observation_space)
            self.frames.append(self.do_action_request(self.choose_action(self.frames, latest)))

    def _convert_raw_frame_data(self, raw):
        return FrameData(**raw.model_dump(), frame=[grid.tolist() for grid in raw.frame])
"""


def test_harness_example_wins_beside_a_package_named_agents(games_dir, cli):
    pytest.importorskip("arc_agi")
    templates = Path("harness", "agents", "templates")
    templates.mkdir(parents=True)
    shutil.copy(EXAMPLES / "official_harness.py", templates)
    (templates.parent / "agent.py").write_text(HARNESS_AGENT)
    (templates.parent / "__init__.py").write_text(
        "from .templates.official_harness import ArcExplorer\nTHEIRS = True"
    )
    code = f"""
import agents, arc_agi
offline = arc_agi.OperationMode.OFFLINE
arcade = arc_agi.Arcade(operation_mode=offline, environments_dir={str(games_dir)!r})
agent = agents.ArcExplorer(arcade.make("walk"))
agent.main()
levels = [frame.levels_completed for frame in agent.frames]
print(agents.THEIRS, agent.frames[-1].state.name, levels == sorted(levels))
"""
    assert run_python(code, Path("harness").resolve()) == "True WIN True"
