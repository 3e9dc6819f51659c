"""Generates the notebook. Its cells are plain Python, with no shell commands or magics."""

import base64
import json
from dataclasses import asdict, replace
from pprint import pformat
from typing import Any

from arc_explorer.kaggle import credentials
from arc_explorer.kaggle.bundle import Bundle
from arc_explorer.kaggle.plan import GATEWAY, Plan
from game import GameError

MAX_NOTEBOOK_BYTES = 1_000_000
"""Kaggle refuses a larger notebook."""
WHEELS_DIRECTORY = "/kaggle/input/competitions/arc-prize-2026-arc-agi-3/arc_agi_3_wheels"

_INTRODUCTION_CELL = """\
# ARC-AGI-3 submission

Built by `arc-explorer kaggle`. Attach the competition's data, turn the internet off, and save.
Saving tests the agent on a built-in game; the scored rerun plays the gateway's games.
"""

_SETTINGS_CELL = """\
import base64, io, json, os, subprocess, sys, tarfile, tempfile, time

STARTED = time.monotonic()
GATEWAY = os.environ.get("ARC_EXPLORER_GATEWAY", {gateway!r})
WHEELS = {wheels!r}
# time_limit (seconds, from STARTED) and memory (gigabytes) are for all games together.
PLAN = {plan}
"""

_INSTALL_CELL = """\
if os.path.isdir(WHEELS):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--find-links", WHEELS]
    if subprocess.run([*pip, "arc-agi"]).returncode:
        print("warning: pip could not install arc-agi; continuing with the image's packages")
"""

_BUNDLE_CELL = """\
# BUNDLE is a tar.xz archive, in Base85, of these files:
{manifest}
BUNDLE = {archive!r}
"""

_RUN_CELL = """\
is_rerun = bool(os.environ.get("KAGGLE_IS_COMPETITION_RERUN"))
with tempfile.TemporaryDirectory() as root:
    with tarfile.open(fileobj=io.BytesIO(base64.b85decode(BUNDLE))) as archive:
        archive.extractall(root, filter="data")
    os.makedirs(f"{root}/agent", exist_ok=True)
    # The bundled code and libraries take priority over the image's packages.
    launcher = (
        "import runpy, sys; root = sys.argv.pop(1);"
        "sys.path[:0] = [root + '/code', root + '/libraries'];"
        "sys.path.append(root + '/agent');"
        "runpy.run_module('arc_explorer.kaggle', run_name='__main__')"
    )
    plan = PLAN | {"time_limit": PLAN["time_limit"] - (time.monotonic() - STARTED)}
    arguments = [root, json.dumps(plan), GATEWAY if is_rerun else ""]
    with subprocess.Popen(
        [sys.executable, "-P", "-u", "-c", launcher, *arguments],
        cwd=f"{root}/agent",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        try:
            for line in process.stdout:
                print(line, end="", flush=True)
        except KeyboardInterrupt:
            process.terminate()  # the process closes the scorecard before it exits
            print(process.stdout.read())
if process.returncode:
    raise RuntimeError(f"the agent's process exited with status {process.returncode}; see above")
"""

_PLACEHOLDER_CELL = """\
if not is_rerun:  # in the rerun, the gateway writes submission.parquet
    import pandas

    columns = {"row_id": ["1_0"], "game_id": ["1"], "end_of_game": [True], "score": [0]}
    pandas.DataFrame(columns).to_parquet("submission.parquet", index=False)
"""


def build_notebook(plan: Plan, bundle: Bundle) -> dict[str, Any]:
    """Return the notebook as JSON data.

    Raises GameError if it exceeds ``MAX_NOTEBOOK_BYTES``, or if ``plan`` contains a credential.
    """
    settings = pformat(asdict(replace(plan, agent=bundle.agent)), sort_dicts=False)
    credentials.check_content(
        "the agent's options", repr(plan).encode(), credentials.read_secret_variables()
    )
    sources = (
        _SETTINGS_CELL.format(gateway=GATEWAY, wheels=WHEELS_DIRECTORY, plan=settings),
        _INSTALL_CELL,
        _BUNDLE_CELL.format(
            manifest="\n".join(f"#   {name!r}" for name in sorted(bundle.files)),
            archive=base64.b85encode(bundle.build_archive()).decode(),
        ),
        _RUN_CELL,
        _PLACEHOLDER_CELL,
    )
    cells: list[dict[str, Any]] = [{"cell_type": "markdown", "source": _INTRODUCTION_CELL}]
    cells += [
        {"cell_type": "code", "source": source, "execution_count": None, "outputs": []}
        for source in sources
    ]
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "language_info": {"name": "python"},
        },
        "cells": [cell | {"id": f"cell-{i}", "metadata": {}} for i, cell in enumerate(cells)],
    }
    if (size := len(json.dumps(notebook, indent=2))) >= MAX_NOTEBOOK_BYTES:
        largest_name = max(bundle.files, key=lambda name: len(bundle.files[name]))
        raise GameError(
            f"the notebook would have {size:,} bytes, over Kaggle's limit of "
            f"{MAX_NOTEBOOK_BYTES:,}; attach large files, such as "
            f"{bundle.source_paths.get(largest_name, largest_name)}, as a Kaggle dataset"
        )
    return notebook


def extract_script(notebook: dict[str, Any]) -> str:
    """Return the code cells of ``notebook`` as one Python program."""
    return "\n".join(cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code")
