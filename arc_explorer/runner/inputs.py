"""The files and environment variables that a play depends on, and their digests."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import xxhash

from arc_explorer.loading import AgentSpec
from arc_explorer.relocation import find_package_directories
from arc_explorer.runner.processes import get_task_variables
from arc_explorer.sources import Game
from game.parsing import parse_json

_RESULTS_FILE_KEYS = ({"agent", "seed", "games"}, {"totals", "runs"})
_PACKAGE_DIRECTORIES = tuple(find_package_directories().values())


def list_input_paths(specs: Iterable[AgentSpec], games: Iterable[Game]) -> list[Path]:
    """Return the files that plays of ``games`` by ``specs`` read, which no output may replace."""
    paths = [Path(".env")]
    for spec in specs:
        module_name = spec.name.rpartition(":")[0]
        paths.append(spec.path or Path(f"{module_name.replace('.', '/')}.py"))
    for file in (source.file for source in games if source.file):
        data_paths = file.source.parent.glob("*.json")
        paths += [file.source, *(path for path in data_paths if not _is_results_file(path))]
    return paths


def _is_results_file(path: Path) -> bool:
    """Return whether ``path`` was written by ``--json``, so that a later run may replace it."""
    try:
        data = parse_json(path.read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(data, dict) and any(keys <= data.keys() for keys in _RESULTS_FILE_KEYS)


def compute_file_digest(path: str | Path) -> str:
    """Return the digest of a file's content, or an empty string if there is no such file."""
    if not os.access(path, os.R_OK) or not Path(path).is_file():
        return ""
    return xxhash.xxh3_64_hexdigest(Path(path).read_bytes())


def compute_directory_digest(directory: Path, patterns: Iterable[str] = ("**/*",)) -> str:
    """Return one digest of the names and contents of the files that match ``patterns``."""
    entries = sorted(
        f"{path.relative_to(directory).as_posix()} {compute_file_digest(path)}"
        for pattern in patterns
        for path in directory.glob(pattern)
        if path.is_file() and path.suffix != ".pyc"
    )
    return _compute_text_digest("\n".join(entries))


def compute_framework_digest() -> str:
    """Return one digest of the source files of all of this project's packages."""
    patterns = ("**/*.py", "**/*.js")
    digests = (compute_directory_digest(path, patterns) for path in _PACKAGE_DIRECTORIES)
    return _compute_text_digest(" ".join(digests))


def compute_source_digests(agent_module_name: str) -> dict[str, str]:
    """Return the digests, by path, of the imported modules that are neither ours nor libraries.

    The top-level package of ``agent_module_name`` is included even if it is installed.
    """
    agent_package = agent_module_name.partition(".")[0]
    own_prefixes = tuple(f"{directory}{os.sep}" for directory in _PACKAGE_DIRECTORIES)
    library_prefixes = (
        sysconfig.get_path("stdlib"),
        site.getusersitepackages(),
        *site.getsitepackages(),
    )
    digests = {}
    for name, module in list(sys.modules.items()):
        package, path = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
        if not path or path.startswith(own_prefixes) or package in sys.stdlib_module_names:
            continue
        is_user_code = package == agent_package or not path.startswith(library_prefixes)
        if is_user_code and (digest := compute_file_digest(path)):
            digests[path] = digest
    return digests


def compute_variable_digest(name: str) -> str:
    """Return the digest of an environment variable's value, which may be a secret."""
    return _compute_text_digest(repr(get_task_variables().get(name)))


def track_variable_reads() -> dict[str, str]:
    """Return a dictionary that gains the digest of each variable later read from ``os.environ``.

    This changes ``os.environ`` for the rest of the process, so it is for worker processes only.
    """
    digests: dict[str, str] = {}
    initial_values = os.environ.copy()

    class TrackingEnviron(os._Environ):  # type: ignore[type-arg]
        def __getitem__(self, name: str) -> str:
            digests[name] = _compute_text_digest(repr(initial_values.get(name)))
            return str(super().__getitem__(name))

    os.environ.__class__ = TrackingEnviron
    return digests


def _compute_text_digest(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode(errors="surrogateescape"))
