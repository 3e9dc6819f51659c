"""Rewriting of imports for the installed layout."""

import ast
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_explorer.relocation import RELOCATED_PACKAGES, collect_package_files, rewrite_imports

IMPORT_STATEMENTS = [
    "import game",
    "import game.types",
    "import json, game.types as types, explorer",
    "import game, \\\n  json",
    "from game import Action",
    "from game.types import (\n  UP,  # é\n  DOWN as down,\n)",
    "from . import game",
    "from .game import Action",
    "import gamepad",
    "text = 'import game é'",
]


def get_imported_packages(source):
    packages = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            packages |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            packages.add(node.module.partition(".")[0])
    return packages


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from game.types import UP  # key", "from arc_explorer.game.types import UP  # key"),
        ("import os, agents", "import os, arc_explorer.agents as agents"),
        ("import game.types as t", "import arc_explorer.game.types as t"),
        ("import game.types", "import arc_explorer.game.types as game, arc_explorer.game as game"),
        ("\ufeffimport game", "\ufeffimport arc_explorer.game as game"),
        ("from .game import x; import gamepad", "from .game import x; import gamepad"),
        ("'''\nimport game\n'''", "'''\nimport game\n'''"),
    ],
)
def test_rewrite_imports_changes_only_imports_of_relocated_packages(source, expected):
    assert rewrite_imports(source.encode()) == expected.encode()


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(IMPORT_STATEMENTS), min_size=1, max_size=3), max_size=4),
    st.sampled_from(["", "if True: ", "def f():\n    "]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_rewrite_imports_preserves_line_numbers_and_is_idempotent(lines, prefix, newline):
    text = "".join(prefix + "; ".join(statements) + "\n" for statements in lines)
    source = text.replace("\n", newline).encode()
    rewritten = rewrite_imports(source)
    assert get_imported_packages(rewritten).isdisjoint(RELOCATED_PACKAGES)
    assert [(node.lineno, node.end_lineno) for node in ast.parse(rewritten).body] == [
        (node.lineno, node.end_lineno) for node in ast.parse(source).body
    ]
    assert rewrite_imports(rewritten) == rewritten


def test_collect_package_files_returns_the_same_files_from_an_installation(tmp_path):
    files = collect_package_files()
    assert {"arc_explorer/game/types.py", "arc_explorer/report/web/page.html"} <= files.keys()
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    code = (
        "import json; from arc_explorer.relocation import collect_package_files as collect;"
        "import arc_explorer; print(arc_explorer.__file__);"
        "print(json.dumps({name: len(content) for name, content in collect().items()}))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    location, sizes = output.splitlines()
    assert location.startswith(str(tmp_path))
    assert json.loads(sizes) == {name: len(content) for name, content in files.items()}
