"""Hatch build hook: wheels, standard and editable, install only the name ``arc_explorer``."""

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_FINDER_MODULE = "_arc_explorer_editable"


class RelocationHook(BuildHookInterface[Any]):
    """Supplies every file of the wheel from a staging directory."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        checkout = Path(self.root).resolve()
        relocation = runpy.run_path(str(checkout / "arc_explorer" / "relocation.py"))
        if version == "editable":
            arguments = ascii((str(checkout), relocation["RELOCATED_PACKAGES"]))
            startup_line = f"import {_FINDER_MODULE}; {_FINDER_MODULE}.install_finder{arguments}\n"
            files = {
                f"{_FINDER_MODULE}.py": (checkout / "build_support" / "editable.py").read_bytes(),
                f"{_FINDER_MODULE}.pth": startup_line.encode(),
            }
        else:
            files = relocation["collect_package_files"]()
        self._staging_directory = TemporaryDirectory()
        for name, content in files.items():
            path = Path(self._staging_directory.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            build_data["force_include"][str(path)] = name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._staging_directory.cleanup()
