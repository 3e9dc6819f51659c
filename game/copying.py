"""Deep copies of a game's state, including the references that ``copy.deepcopy`` leaves shared."""

import copy
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from itertools import islice
from types import CellType, FunctionType, ModuleType
from typing import Any

_DEFINITION_TYPES = (type, FunctionType, ModuleType)


def copy_game(game: Any, module_pairs: Sequence[tuple[ModuleType, ModuleType]]) -> Any:
    """Return an independent copy of the object ``game``.

    Each of ``module_pairs`` is one of the game's modules and a newly executed instance of it. The
    copy uses the classes and functions of the new modules, which receive copies of the original
    module variables and class attributes.
    """
    copier = _GameCopier(module_pairs)
    copier.copy_shared_variables()
    duplicate = copy.deepcopy(game, copier.memo)
    copier.rebind_references()
    return duplicate


class _GameCopier:
    """``memo`` is the memo of ``copy.deepcopy``: it maps the id of an original to its copy."""

    def __init__(self, module_pairs: Sequence[tuple[ModuleType, ModuleType]]) -> None:
        self.memo: dict[int, Any] = {id(source): target for source, target in module_pairs}
        self._globals_by_id = {id(vars(source)): vars(target) for source, target in module_pairs}
        self._owner_pairs: list[tuple[Any, Any]] = list(module_pairs)
        module_names = {source.__name__ for source, _ in module_pairs}
        for source, target in self._owner_pairs:  # the list grows as classes are found
            for name, value in vars(source).items():
                if isinstance(value, type | FunctionType) and value.__module__ in module_names:
                    self._map_definition(value, vars(target).get(name))

    def copy_shared_variables(self) -> None:
        """Copy module variables and class attributes."""
        for source, target in self._owner_pairs:
            for name, value in list(vars(source).items()):
                is_data = not isinstance(value, _DEFINITION_TYPES) and not hasattr(value, "__get__")
                if is_data and not name.startswith(("__", "_abc_")):
                    try:
                        setattr(target, name, copy.deepcopy(value, self.memo))
                    except TypeError:  # a lock or an open file: the target keeps its own
                        self.memo[id(value)] = getattr(target, name)

    def rebind_references(self) -> None:
        """Redirect the closures and stored ``id()`` values in the copies, such as undo keys."""
        visited_count = 0
        while visited_count < len(self.memo):  # copying a closure can add objects
            entries = list(islice(self.memo.items(), visited_count, None))
            visited_count = len(self.memo)
            for key, value in entries:
                if key != id(self.memo) and not isinstance(value, (*_DEFINITION_TYPES, Enum)):
                    self._rebind_container(value)
                    self._rebind_container(getattr(value, "__dict__", None))

    def _map_definition(self, source: Any, target: Any) -> None:
        if id(source) in self.memo or getattr(target, "__qualname__", "") != source.__qualname__:
            return
        if isinstance(source, FunctionType) and source.__closure__:
            return  # its cells are state, which _copy_function copies
        self.memo[id(source)] = target
        if isinstance(source, type) and issubclass(source, Enum):
            self.memo.update({id(member): target[member.name] for member in source})
        elif isinstance(source, type):
            self._owner_pairs.append((source, target))

    def _rebind_container(self, container: Any) -> None:
        if isinstance(container, dict):
            if any(map(self._needs_rebinding, (*container, *container.values()))):
                items = [self._rebind_value(item) for item in container.items()]
                container.clear()
                for key, value in items:
                    container[key] = value
        elif isinstance(container, list | deque | set) and any(
            map(self._needs_rebinding, container)
        ):
            items = [self._rebind_value(item) for item in container]
            container.clear()
            (container.update if isinstance(container, set) else container.extend)(items)

    def _needs_rebinding(self, value: Any) -> bool:
        value_type = type(value)
        if value_type is int:
            return value in self.memo
        if value_type is tuple:
            return any(map(self._needs_rebinding, value))
        return value_type is FunctionType and id(value.__globals__) in self._globals_by_id

    def _rebind_value(self, value: Any) -> Any:
        if not self._needs_rebinding(value):
            return value
        if isinstance(value, int):
            return id(self.memo[value])
        if isinstance(value, tuple):
            return tuple(map(self._rebind_value, value))
        return self.memo.get(id(value)) or self._copy_function(value)

    def _copy_function(self, function: FunctionType) -> FunctionType:
        source_cells = function.__closure__ or ()
        cells = tuple(self.memo.setdefault(id(cell), CellType()) for cell in source_cells)
        target_globals = self._globals_by_id[id(function.__globals__)]
        duplicate = FunctionType(function.__code__, target_globals, function.__name__, None, cells)
        self.memo[id(function)] = duplicate
        duplicate.__defaults__ = copy.deepcopy(function.__defaults__, self.memo)
        duplicate.__kwdefaults__ = copy.deepcopy(function.__kwdefaults__, self.memo)
        for source_cell, cell in zip(source_cells, cells, strict=True):
            with suppress(ValueError):  # the variable is not assigned yet
                contents = copy.deepcopy(source_cell.cell_contents, self.memo)
                cell.cell_contents = self._rebind_value(contents)
        return duplicate
