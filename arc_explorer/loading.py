"""Turns an agent's name and options, as typed on the command line, into an agent factory.

``agents`` is imported on first use: it takes most of a command's start-up, and the process that
only supervises workers does not need it for the default agent.
"""

import ast
import importlib
import importlib.util
import inspect
import json
import sys
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self, cast

import xxhash

from game import GameError, InvalidInputError
from game.paths import parse_path
from game.types import require_type

if TYPE_CHECKING:
    from agents import Agent, AgentFactory

_HEURISTIC_AGENT = "heuristicagent"
_LITERAL_ERRORS = (ValueError, SyntaxError, TypeError, OverflowError, MemoryError, RecursionError)


@dataclass(frozen=True, slots=True)
class AgentSpec:
    """A picklable AgentFactory, which loads the agent's code in the process that calls it.

    ``options`` has the (name, text) pairs of ``--agent-option``, sorted by name.
    """

    name: str
    options: tuple[tuple[str, str], ...] = ()

    @classmethod
    def from_arguments(cls, name: str, options: Iterable[tuple[str, str]] = ()) -> Self:
        """Return a validated spec with an absolute file path. The last value of an option wins.

        The agent's neighbouring modules are unloaded afterwards, so that they cannot be taken for
        those of another agent.
        """
        spec = cls(name.strip(), tuple(sorted(dict(options).items())))
        if spec == cls(_HEURISTIC_AGENT):
            return spec
        import_path, module_names = sys.path.copy(), set(sys.modules)
        try:
            spec.load_factory()
        finally:
            added_directories = {Path(entry) for entry in sys.path if entry not in import_path}
            for module_name in sys.modules.keys() - module_names:
                if _is_imported_from(module_name, added_directories):
                    del sys.modules[module_name]
            sys.path[:] = import_path
        if path := spec.path:
            return replace(spec, name=f"{path}:{spec.short_name}")
        return spec

    @property
    def path(self) -> Path | None:
        """The agent's file, if ``name`` has the form ``path/to/file.py:Class``."""
        return _get_file_path(self.name.rpartition(":")[0])

    @property
    def short_name(self) -> str:
        """``name`` without its file or module."""
        return self.name.rpartition(":")[2]

    def load_factory(self) -> "AgentFactory":
        return load_agent(self.name, _parse_options(self.options))

    def serialise_options(self) -> dict[str, object]:
        """Return ``options`` as JSON data. A value that JSON cannot hold stays text."""
        values = _parse_options(self.options)
        for name, text in self.options:
            try:
                values[name] = json.loads(json.dumps(values[name], allow_nan=False))
            except (TypeError, ValueError):
                values[name] = text
        return values

    def __call__(self, seed: int) -> "Agent":
        return self.load_factory()(seed)


def load_agent(spec: str, options: Mapping[str, object] | None = None) -> "AgentFactory":
    """Return the factory that ``spec`` names. Loading a file or a module runs its code.

    ``spec`` is a built-in name, ``heuristicagent-COMPONENT-COMPONENT`` with the components to
    disable, ``path/to/file.py:Class`` or ``module:Class``. ``options`` are dotted config fields of
    ``heuristicagent``, or keyword arguments of any other agent. Bad input raises GameError.
    """
    import agents

    if not isinstance(spec, str):
        raise InvalidInputError(f"an agent's name must be a string, not {type(spec).__name__}")
    require_type(options, "options", Mapping | None, "a dict of names and values")
    location, _, name = spec.strip().rpartition(":")
    base_name, *components = name.lower().split("-")
    if location:
        factory = _load_attribute(location, name)
    elif base_name == _HEURISTIC_AGENT and (components or options):
        return _configure_heuristic_agent(components, options or {})
    elif name.lower() in agents.AGENTS:
        factory = agents.AGENTS[name.lower()]
    else:
        raise InvalidInputError(
            f"unknown agent {spec!r}: choose {', '.join(sorted(agents.AGENTS))}, "
            "path/to/file.py:Class or module:Class"
        )
    if not options:
        return factory
    try:
        inspect.signature(factory).bind(0, **options)
    except TypeError as error:
        raise InvalidInputError(f"invalid options for agent {name}: {error}") from None
    return partial(factory, **options)


def parse_option_value(text: str) -> object:
    """Return ``text`` as a JSON value or a Python literal or, if it is neither, as a string."""
    # Python warns about plain text such as "1in" while it tries to compile it.
    with warnings.catch_warnings(action="ignore"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(*_LITERAL_ERRORS):
                return parse(text)
    return text


def _parse_options(options: Iterable[tuple[str, str]]) -> dict[str, object]:
    return {name: parse_option_value(text) for name, text in options}


def _configure_heuristic_agent(
    components: list[str], options: Mapping[str, object]
) -> "AgentFactory":
    import agents

    try:
        config = agents.apply_overrides(agents.AgentConfig(), options)
        return partial(agents.HeuristicAgent, config=agents.disable_components(config, components))
    except ValueError as error:
        raise InvalidInputError(str(error)) from None


def _get_file_path(location: str) -> Path | None:
    return parse_path(location, "the agent's file").resolve() if location.endswith(".py") else None


def _load_attribute(location: str, name: str) -> "AgentFactory":
    path = _get_file_path(location)
    if path and not path.is_file():
        raise InvalidInputError(f"no such agent file: {location}")
    # The directory stays on the path for imports inside methods, and is last to shadow nothing.
    if (directory := str(path.parent if path else Path.cwd())) not in sys.path:
        sys.path.append(directory)
    try:
        module = _import_file(path) if path else importlib.import_module(location)
    except (Exception, SystemExit) as error:
        raise GameError(f"cannot load {location}: {type(error).__name__}: {error}") from error
    factory: Any = getattr(module, name, None)
    if not callable(factory):
        raise InvalidInputError(f"{location} has no class named {name!r}")
    if isinstance(factory, type) and not hasattr(factory, "act"):
        raise InvalidInputError(
            f"{location}:{name} is not an agent: it has no act(observation) method"
        )
    return cast("AgentFactory", factory)


def _import_file(path: Path) -> ModuleType:
    module_name = f"arc_explorer_agent_{xxhash.xxh64_hexdigest(bytes(path))}"
    module_spec = importlib.util.spec_from_file_location(module_name, path)
    assert module_spec is not None and module_spec.loader is not None
    module = sys.modules[module_name] = importlib.util.module_from_spec(module_spec)
    module_spec.loader.exec_module(module)
    return module


def _is_imported_from(module_name: str, directories: set[Path]) -> bool:
    """Return whether a module was found through one of ``directories`` on the import path."""
    path = getattr(sys.modules[module_name], "__dict__", {}).get("__file__")
    top_level_name = module_name.partition(".")[0]
    return isinstance(path, str) and any(
        Path(path) == directory / f"{top_level_name}.py"
        or Path(path).is_relative_to(directory / top_level_name)
        for directory in directories
    )
