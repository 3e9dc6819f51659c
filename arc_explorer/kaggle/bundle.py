"""Collects the files of a notebook: this project, a user's agent, its imports and its data."""

import ast
import io
import os
import re
import sys
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from importlib.util import find_spec
from pathlib import Path

import game
from arc_explorer import relocation
from arc_explorer.kaggle import credentials
from game import GameError
from game.paths import parse_path

PREINSTALLED_DISTRIBUTIONS = (
    "arc-agi",
    "arcengine",
    "flask",
    "matplotlib",
    "numpy",
    "pillow",
    "pydantic",
    "requests",
    "scipy",
    "urllib3",
    "xxhash",
)
"""Distributions in Kaggle's image or in the competition's wheels."""
REQUIRED_DISTRIBUTIONS = ("python-dotenv",)
"""Dependencies of the notebook's own code that Kaggle's image may lack."""
MAX_LIBRARY_BYTES = 1_500_000
"""Source of this size compresses to about a third of a notebook's size limit."""
MAX_FILE_BYTES = 20_000_000
"""A larger file is refused without reading it, as it is too large even after compression."""


@dataclass(slots=True)
class Bundle:
    """The content of a notebook's archive.

    Attributes:
        agent: The agent's specification, valid inside the extracted archive.
        files: Content by archive path: this project under ``code/``, the user's files under
            ``agent/`` and third-party libraries under ``libraries/``.
        source_paths: The file that each archive path under ``agent/`` was read from.
        libraries: The file count of each packed distribution.
        excluded_imports: The reason why each other imported package is not packed.
        hidden_paths: Hidden entries that were skipped in included directories.
    """

    agent: str
    files: dict[str, bytes] = field(default_factory=dict)
    source_paths: dict[str, Path] = field(default_factory=dict)
    libraries: dict[str, int] = field(default_factory=dict)
    excluded_imports: dict[str, str] = field(default_factory=dict)
    hidden_paths: list[Path] = field(default_factory=list)

    def build_archive(self) -> bytes:
        """Return a reproducible tar.xz of ``files``."""
        output = io.BytesIO()
        with tarfile.open(fileobj=output, mode="w:xz") as archive:
            for name, content in sorted(self.files.items()):
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        return output.getvalue()


def build_bundle(agent: str, include_paths: Sequence[Path] = ()) -> Bundle:
    """Return the bundle for the ``agent`` specification.

    Each data file or directory in ``include_paths`` keeps its path relative to the agent's
    directory, or goes directly into that directory if it lies outside. Symbolic links are
    followed. Raises GameError for a credential, or for a file that cannot be packed.
    """
    builder = _BundleBuilder(agent)
    builder.add_project()
    agent_directory = builder.add_agent()
    for path in include_paths:
        builder.add_data(path, agent_directory)
    return builder.bundle


class _BundleBuilder:
    def __init__(self, agent: str) -> None:
        self.bundle = Bundle(agent)
        self._secret_variables = credentials.read_secret_variables()
        # In a checkout the lower packages' names are ours; once installed they are the user's.
        self._is_checkout = "." not in game.__name__

    def add_project(self) -> None:
        for name, content in relocation.collect_package_files().items():
            credentials.check_file_name(Path(name))
            credentials.check_content(name, content, self._secret_variables)
            self.bundle.files[f"code/{name}"] = content
        for name in REQUIRED_DISTRIBUTIONS:
            self._add_library(name)

    def add_agent(self) -> Path:
        """Add the agent's source and its imports, and return the agent's directory."""
        location, _, class_name = self.bundle.agent.strip().rpartition(":")
        if location.endswith(".py"):
            path = parse_path(location, "the agent's file").resolve()
            self.bundle.agent = f"{path.name}:{class_name}"
            self._add_modules(self._add_source(path, path.parent), path.parent)
            return path.parent
        if location:
            if self._is_checkout:
                self.bundle.agent = f"{relocation.relocate_module_name(location)}:{class_name}"
            self._add_modules([location.partition(".")[0]], Path.cwd())
        return Path.cwd()

    def add_data(self, path: Path, agent_directory: Path) -> None:
        if not path.exists():
            raise GameError(f"--include {path}: no such file or directory")
        # The agent opens a link by its own name, so the last component is not resolved.
        absolute_path = Path(os.path.normpath(path.absolute()))
        if not (absolute_path.exists() and absolute_path.samefile(path)):  # `..` after a link
            absolute_path = path.resolve()
        base_directory = next(
            (parent for parent in absolute_path.parents if parent.resolve() == agent_directory),
            absolute_path if absolute_path.resolve() == agent_directory else absolute_path.parent,
        )
        for file_path in _walk_files(absolute_path, self.bundle.hidden_paths):
            self._add_user_file(file_path, base_directory)

    def _add_modules(self, module_names: list[str], agent_directory: Path) -> None:
        """Add the top-level modules in ``module_names``, and their transitive imports."""
        visited = {relocation.ROOT_PACKAGE, *sys.stdlib_module_names, "__main__"}
        if self._is_checkout:
            visited.update(relocation.RELOCATED_PACKAGES)
        distributions = metadata.packages_distributions() if module_names else {}
        for name in module_names:
            if name in visited:
                continue
            visited.add(name)
            spec = find_spec(name) or PathFinder.find_spec(name, [str(agent_directory)])
            if spec is None:
                self.bundle.excluded_imports[name] = "it is not installed"
                continue
            path = Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))
            if path.parent.name in ("site-packages", "dist-packages") and name in distributions:
                for distribution_name in distributions[name]:
                    self._add_library(distribution_name)
            elif path.is_dir() or path.suffix == ".py":
                for source_path in _walk_files(path, []):
                    if source_path.suffix == ".py":
                        module_names += self._add_source(source_path, path.parent)
            else:
                self._add_user_file(path, path.parent)

    def _add_source(self, path: Path, base_directory: Path) -> list[str]:
        """Add a Python file, and return the top-level names of its absolute imports."""
        name = self._add_user_file(path, base_directory)
        source = self.bundle.files[name]
        try:
            module_names = list(_list_imports(ast.parse(source, path)))
        except SyntaxError as error:
            raise GameError(f"{path}, line {error.lineno}: {error.msg}") from None
        if self._is_checkout:
            self.bundle.files[name] = relocation.rewrite_imports(source)
        return module_names

    def _add_user_file(self, path: Path, base_directory: Path) -> str:
        """Add ``path`` under its path relative to ``base_directory``; return the archive path."""
        name = f"agent/{path.relative_to(base_directory).as_posix()}"
        credentials.check_file_name(path)
        if not path.is_file():
            raise GameError(f"cannot pack {path}: it is a broken link or not a regular file")
        if previous_path := self.bundle.source_paths.get(name):
            if not previous_path.samefile(path):
                raise GameError(f"{previous_path} and {path} would both be packed as {name}")
            return name
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise GameError(f"{path} has {size:,} bytes; attach it as a Kaggle dataset instead")
        content = path.read_bytes()
        credentials.check_content(str(path), content, self._secret_variables)
        self.bundle.files[name], self.bundle.source_paths[name] = content, path
        return name

    def _add_library(self, distribution_name: str) -> None:
        """Add an installed distribution and its requirements, if small and pure Python."""
        queue = [_parse_distribution_name(distribution_name)]
        for name in queue:
            distribution = next(iter(metadata.distributions(name=name)), None)
            if distribution is None or name in (*PREINSTALLED_DISTRIBUTIONS, "arc-explorer"):
                continue  # a requirement that is not installed is for another platform
            paths = {
                f"libraries/{file.as_posix()}": Path(str(file.locate()))
                for file in distribution.files or ()
                if not {"..", "__pycache__", "direct_url.json"} & set(file.parts)
            }
            if any(archive_path.endswith(tuple(EXTENSION_SUFFIXES)) for archive_path in paths):
                self.bundle.excluded_imports[name] = "it has compiled code"
            elif sum(path.stat().st_size for path in paths.values()) > MAX_LIBRARY_BYTES:
                self.bundle.excluded_imports[name] = f"it exceeds {MAX_LIBRARY_BYTES:,} bytes"
            else:
                self.bundle.files |= {key: path.read_bytes() for key, path in paths.items()}
                self.bundle.libraries[name] = len(paths)
                for requirement in distribution.requires or ():
                    dependency = _parse_distribution_name(requirement)
                    if not re.search(r"\bextra\s*==", requirement) and dependency not in queue:
                        queue.append(dependency)


def _parse_distribution_name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def _list_imports(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _walk_files(
    path: Path, hidden_paths: list[Path], ancestors: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Yield the files at or under ``path``, following links.

    Hidden entries are appended to ``hidden_paths`` instead. ``ancestors`` are the resolved
    directories being walked; a link to one of them, or above them, raises GameError.
    """
    if not path.is_dir():
        yield path
        return
    target = path.resolve()
    if any(ancestor.is_relative_to(target) for ancestor in ancestors):
        raise GameError(f"cannot pack {path}: it links to {target}, which contains it")
    for child in sorted(path.iterdir()):
        if child.name.startswith("."):
            hidden_paths.append(child)
        elif child.name != "__pycache__":
            yield from _walk_files(child, hidden_paths, (*ancestors, target))
