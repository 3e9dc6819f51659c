"""Moves the checkout's lower packages under ``arc_explorer``, so that one name is installed.

The wheel, editable installs and the Kaggle bundle all use this module. The first two load it by
path, before any dependency is available, so it imports only the standard library.
"""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

ROOT_PACKAGE = "arc_explorer"
RELOCATED_PACKAGES = ("agents", "explorer", "frame_processor", "game")
"""Top-level packages in the checkout, and subpackages of ``ROOT_PACKAGE`` once installed."""

_PACKAGE_DIRECTORY = Path(__file__).parent
_GENERATED_DIRECTORIES = ("__pycache__", "node_modules")


def find_package_directories() -> dict[str, Path]:
    """Return the directories that hold this project's code, by their installed POSIX path."""
    directories = {ROOT_PACKAGE: _PACKAGE_DIRECTORY}
    for name in RELOCATED_PACKAGES:
        if not (_PACKAGE_DIRECTORY / name).is_dir():
            directories[f"{ROOT_PACKAGE}/{name}"] = _PACKAGE_DIRECTORY.parent / name
    return directories


def collect_package_files() -> dict[str, bytes]:
    """Return the content of each file of the installed package, by its POSIX path there.

    The result is the same in a checkout and in an installation. Data files are included.
    """
    files = {}
    for prefix, directory in find_package_directories().items():
        for path in _list_files(directory):
            content = path.read_bytes()
            files[f"{prefix}/{path.relative_to(directory).as_posix()}"] = (
                rewrite_imports(content, str(path)) if path.suffix == ".py" else content
            )
    return files


def relocate_module_name(module_name: str) -> str:
    """Return the installed name of ``module_name``; other projects' names are unchanged."""
    is_relocated = module_name.partition(".")[0] in RELOCATED_PACKAGES
    return f"{ROOT_PACKAGE}.{module_name}" if is_relocated else module_name


def rewrite_imports(source: bytes, filename: str = "<source>") -> bytes:
    """Return UTF-8 ``source`` with its imports of ``RELOCATED_PACKAGES`` under ``ROOT_PACKAGE``.

    Bound names and line numbers are preserved. Raises SyntaxError, which names ``filename``.
    """
    bom = b"\xef\xbb\xbf" if source.startswith(b"\xef\xbb\xbf") else b""
    lines = source.removeprefix(bom).splitlines(keepends=True)
    nodes = [
        node
        for node in ast.walk(ast.parse(source, filename))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    # In reverse order, so that the offsets of the remaining statements stay valid.
    for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        if statement := _relocate_statement(node):
            assert node.end_lineno is not None
            first, last = node.lineno - 1, node.end_lineno - 1
            keyword, _, rest = statement.encode().partition(b" ")
            text = keyword + b" \\\n" * (last - first) + b" " + rest
            line = lines[first][: node.col_offset] + text + lines[last][node.end_col_offset :]
            lines[first : last + 1] = line.splitlines(keepends=True)
    return bom + b"".join(lines)


def _relocate_statement(node: ast.Import | ast.ImportFrom) -> str | None:
    """Return the replacement for ``node`` on one line, or None if it needs none."""
    original = ast.unparse(node)
    if isinstance(node, ast.Import):
        node.names = [new_alias for alias in node.names for new_alias in _relocate_alias(alias)]
    elif node.module and not node.level:
        node.module = relocate_module_name(node.module)
    statement = ast.unparse(node)
    return None if statement == original else statement


def _relocate_alias(alias: ast.alias) -> Iterator[ast.alias]:
    package_name = alias.name.partition(".")[0]
    if package_name not in RELOCATED_PACKAGES:
        yield alias
        return
    yield ast.alias(relocate_module_name(alias.name), alias.asname or package_name)
    if not alias.asname and alias.name != package_name:  # `import game.types` binds `game`
        yield ast.alias(relocate_module_name(package_name), package_name)


def _list_files(directory: Path) -> Iterator[Path]:
    for parent, directory_names, file_names in os.walk(directory, followlinks=True):
        directory_names[:] = [
            name
            for name in directory_names
            if not name.startswith(".") and name not in _GENERATED_DIRECTORIES
        ]
        yield from (Path(parent, name) for name in file_names if not name.startswith("."))
