"""The import hook of an editable install, which is copied to site-packages.

Where the lower packages' names resolve to the checkout, as under ``main.py`` and ``pytest``, the
checkout is imported as it is. Elsewhere it is imported with the wheel's layout, so that another
project's ``agents`` or ``game`` neither hides ours nor is hidden by it.
"""

# This module loads at interpreter start-up, where importing pathlib would slow every program.
# ruff: noqa: PTH118, PTH120

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType

_ROOT_PACKAGE = "arc_explorer"


def install_finder(checkout: str, relocated_packages: Sequence[str]) -> None:
    """Make ``arc_explorer`` importable from the directory ``checkout``.

    A virtual environment directly inside ``checkout`` is the project's own, so there the
    ``relocated_packages`` are importable too, for development scripts.
    """
    if os.path.dirname(os.path.realpath(sys.prefix)) == checkout:
        sys.path.append(checkout)
    sys.meta_path.insert(0, _CheckoutFinder(checkout, relocated_packages))


class _CheckoutFinder:
    def __init__(self, checkout: str, relocated_packages: Sequence[str]) -> None:
        self._checkout = checkout
        self._relocated_packages = relocated_packages
        self._is_relocating = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        """Return the spec of a module of ``arc_explorer``, or None to defer to ``sys.path``."""
        package_name, _, submodule_name = name.partition(".")
        if name == _ROOT_PACKAGE:
            # Another copy on sys.path, such as a second checkout or a Kaggle bundle, has priority.
            spec = PathFinder.find_spec(name)
            is_other_copy = spec and spec.origin and not self._resolves_to_checkout(name)
            is_unshadowed = all(map(self._resolves_to_checkout, self._relocated_packages))
            self._is_relocating = not (is_other_copy or is_unshadowed)
        if package_name != _ROOT_PACKAGE or not self._is_relocating:
            return None
        if name == _ROOT_PACKAGE or submodule_name in self._relocated_packages:
            path = [self._checkout]
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _RelocatingLoader(name, spec.loader.path, self._checkout)
        return spec

    def _resolves_to_checkout(self, package_name: str) -> bool:
        spec = PathFinder.find_spec(package_name)
        expected = os.path.join(self._checkout, package_name, "__init__.py")
        return bool(spec and spec.origin and os.path.realpath(spec.origin) == expected)


class _RelocatingLoader(SourceFileLoader):
    """Rewrites imports when it compiles, and caches the bytecode under a separate name."""

    def __init__(self, name: str, path: str, checkout: str) -> None:
        super().__init__(name, path)
        self._relocation_path = os.path.join(checkout, _ROOT_PACKAGE, "relocation.py")

    def source_to_code(self, data: bytes, path: str, *_: object) -> CodeType:  # type: ignore[override]
        import runpy

        source = runpy.run_path(self._relocation_path)["rewrite_imports"](data, path)
        return super().source_to_code(source, path)

    def get_data(self, path: str) -> bytes:
        return super().get_data(_rename_bytecode(path))

    def set_data(self, path: str, data: bytes, **options: int) -> None:  # type: ignore[override]
        super().set_data(_rename_bytecode(path), data, **options)


def _rename_bytecode(path: str) -> str:
    return path.removesuffix(".pyc") + ".relocated.pyc" if path.endswith(".pyc") else path
