"""Imports run one way, from the command line down to games and frames."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from arc_explorer.relocation import RELOCATED_PACKAGES

ROOT = Path(__file__).parents[1]
RECORDING_PATH = ROOT / "tests/fixtures/format_v1/m0r0.recording.jsonl.gz"
ALLOWED_IMPORTS = {
    "main.py": ["arc_explorer"],
    "arc_explorer": ["arc_explorer", "agents", "explorer", "frame_processor", "game"],
    "agents": ["agents", "explorer", "frame_processor", "game"],
    "explorer": ["explorer", "frame_processor", "game.types"],
    "frame_processor": ["frame_processor"],
    "game": ["game"],
}
PROJECT_MODULES = {*ALLOWED_IMPORTS, "main", "benchmarks", "build_support", "examples", "tests"}


def list_source_files(layer):
    paths = [ROOT / layer] if layer.endswith(".py") else list((ROOT / layer).rglob("*.py"))
    assert paths
    return paths


def find_forbidden_imports(source, layer):
    """Includes imports inside functions and under ``TYPE_CHECKING``."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    allowed_prefixes = tuple(f"{name}." for name in ALLOWED_IMPORTS[layer])
    project_names = [name for name in names if name.partition(".")[0] in PROJECT_MODULES]
    return [name for name in project_names if not f"{name}.".startswith(allowed_prefixes)]


def find_module_name_strings(source):
    """Return the string literals that name a submodule of a relocated package."""
    pattern = rf"({'|'.join(RELOCATED_PACKAGES)})(\.\w+)+"
    return [
        node.value
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and re.fullmatch(pattern, str(node.value))
        if (path := ROOT.joinpath(*node.value.split("."))).is_dir()
        or path.with_suffix(".py").is_file()
    ]


@pytest.mark.parametrize("layer", ALLOWED_IMPORTS)
def test_layer_imports_only_lower_layers(layer):
    violations = [
        (path, name)
        for path in list_source_files(layer)
        for name in find_forbidden_imports(path.read_bytes(), layer)
    ]
    assert violations == []


@pytest.mark.parametrize("layer", ALLOWED_IMPORTS)
def test_layer_names_no_relocated_module_in_a_string(layer):
    """The build rewrites only import statements, so such a name would be wrong once installed."""
    violations = [
        (path, name)
        for path in list_source_files(layer)
        for name in find_module_name_strings(path.read_bytes())
    ]
    assert violations == []


@pytest.mark.parametrize("name", RELOCATED_PACKAGES)
def test_root_package_leaves_relocated_names_free(name):
    assert not (ROOT / "arc_explorer" / name).exists()
    assert not (ROOT / "arc_explorer" / f"{name}.py").exists()


def test_find_forbidden_imports_detects_higher_layers():
    source = "import numpy\nfrom game.types import Action\ndef f():\n import agents, game.local"
    assert find_forbidden_imports(source, "explorer") == ["agents", "game.local"]


def test_find_module_name_strings_detects_dynamic_imports():
    assert find_module_name_strings("load('game.types', 'game.py', 'game')") == ["game.types"]


@pytest.mark.parametrize("arguments", [["--max-actions=1"], ["replay", RECORDING_PATH]])
def test_command_process_does_not_import_the_agents(tmp_path, arguments):
    """They take most of the start-up time, and only workers need them."""
    source = (
        "import sys; from arc_explorer.cli import main; "
        "assert main(sys.argv[1:]) == 0; assert not {'agents', 'scipy'} & set(sys.modules)"
    )
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", source, *arguments]
    subprocess.run(command, cwd=tmp_path, env=variables, check=True)
