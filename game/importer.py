"""Execution of a game's source file, and of the modules beside it, in private namespaces."""

import builtins
import importlib
import sys
import uuid
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any


class GameImporter:
    """Executes ``source``, resolving its ``import`` statements against ``import_paths`` first.

    Modules found there are private to this instance: they stay out of ``sys.modules``, so games
    can have different modules of the same name, and plays share no module-level state. The
    standard library is never shadowed.
    """

    def __init__(self, source: Path, import_paths: Sequence[Path]) -> None:
        self._source = source
        self._import_paths = [str(path) for path in import_paths or [source.parent]]
        self._package = f"arc_game_{uuid.uuid4().hex}"
        self._builtins = vars(builtins) | {"__import__": self._handle_import}
        self._importlib = ModuleType(importlib.__name__)
        vars(self._importlib).update(
            import_module=self._handle_import_module, __getattr__=partial(getattr, importlib)
        )
        self._modules = {"": ModuleType(self._package)}
        self._modules[""].__path__ = self._import_paths
        self._is_private_by_name: dict[str, bool] = {}
        self.main_module = self._execute_module(source.stem, str(source), None)

    def pair_modules(self, other: "GameImporter") -> list[tuple[ModuleType, ModuleType]]:
        """Pair each module imported so far with its instance in ``other``, importing it there."""
        return [(module, other._import_private(name)) for name, module in self._modules.items()]

    def _handle_import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """Replace ``builtins.__import__`` in the private modules."""
        top_level_name = name.partition(".")[0]
        if level:
            absolute_name = resolve_name("." * level + name, (globals or {})["__package__"])
            name = absolute_name.partition(".")[2]
        elif not self._is_private(top_level_name):
            module = builtins.__import__(name, globals, locals, fromlist or (), level)
            return self._importlib if module is importlib else module
        module = self._import_private(name)
        for attribute in fromlist or ():
            submodule_name = f"{name}.{attribute}".lstrip(".")
            if not hasattr(module, attribute) and self._find_private_spec(submodule_name):
                self._import_private(submodule_name)
        return module if fromlist else self._modules[top_level_name]

    def _handle_import_module(self, name: str, package: str | None = None) -> ModuleType:
        """Replace ``importlib.import_module`` in the private modules."""
        name = resolve_name(name, package)
        top_level_name, _, relative_name = name.partition(".")
        if top_level_name == self._package:
            return self._import_private(relative_name)
        if self._is_private(top_level_name):
            return self._import_private(name)
        return importlib.import_module(name)

    def _is_private(self, name: str) -> bool:
        if name not in self._is_private_by_name:
            spec = None if name in sys.stdlib_module_names else self._find_private_spec(name)
            if spec is None or (spec.origin and not spec.origin.endswith(".py")):
                is_private = False
            elif spec.origin is None or spec.origin == str(self._source):
                # A directory without __init__.py, or the game itself, hides no installed package.
                is_private = name not in sys.modules and find_spec(name) is None
            else:
                is_adjacent = Path(spec.origin).is_relative_to(self._source.parent)
                is_private = is_adjacent or name not in sys.modules
            self._is_private_by_name[name] = is_private
        return self._is_private_by_name[name]

    def _find_private_spec(self, name: str) -> ModuleSpec | None:
        parent_name, _, child_name = name.rpartition(".")
        search_paths = getattr(self._import_private(parent_name), "__path__", [])
        spec = PathFinder.find_spec(child_name, search_paths)
        if spec and spec.origin is None:
            # The finder's own list for a namespace package is recomputed from sys.path.
            directories = (Path(path, child_name) for path in search_paths)
            spec.submodule_search_locations = [str(path) for path in directories if path.is_dir()]
        return spec

    def _import_private(self, name: str) -> ModuleType:
        if name not in self._modules:
            spec = self._find_private_spec(name)
            if spec is None:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            if name not in self._modules:  # the parent package may have imported it
                module = self._execute_module(name, spec.origin, spec.submodule_search_locations)
                parent_name, _, child_name = name.rpartition(".")
                setattr(self._modules[parent_name], child_name, module)
        return self._modules[name]

    def _execute_module(
        self, name: str, file_name: str | None, search_paths: list[str] | None
    ) -> ModuleType:
        qualified_name = f"{self._package}.{name}"
        module = self._modules[name] = ModuleType(qualified_name)
        vars(module).update(__file__=file_name, __builtins__=self._builtins)
        if search_paths is None:
            module.__package__ = qualified_name.rpartition(".")[0]
        else:
            module.__package__, module.__path__ = qualified_name, search_paths
        if file_name:
            sys.modules[qualified_name] = module  # dataclasses look it up during execution
            try:
                exec(_compile_source(Path(file_name).read_bytes(), file_name), vars(module))
            except BaseException:
                del self._modules[name]
                raise
            finally:
                del sys.modules[qualified_name]
        return module


@lru_cache(maxsize=32)
def _compile_source(source: bytes, file_name: str) -> CodeType:
    return compile(source, file_name, "exec")
