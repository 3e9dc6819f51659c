"""``Report``: the public interface to all report formats."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

from arc_explorer.files import prepare_file, replace_atomically
from arc_explorer.report.analysis import Analysis, analyse_timeline
from arc_explorer.report.json_report import build_json_report
from arc_explorer.report.source import RecordingSource
from arc_explorer.report.summary import LevelSummary, diagnose_level, summarise_levels
from arc_explorer.report.timeline import Timeline, read_timeline
from game import GameError, GameInfo, InvalidInputError
from game.directory import METADATA
from game.paths import PathArgument, parse_path
from game.types import require_integer

MIN_FPS = 0.01
"""A GIF cannot show a frame for much longer than this allows."""


class Report:
    """A recording, from this project or another tool, that can be exported in several formats.

    ``games_dir`` contains the game, for its human baselines and for recordings without frames.
    If ``notes`` is false, the agent's notes are ignored. Invalid input raises GameError. Files
    are written atomically, and never over an input.
    """

    def __init__(
        self, recording: PathArgument, games_dir: PathArgument | None = None, *, notes: bool = True
    ) -> None:
        self._recording_path = parse_path(recording, "recording")
        self._games_dir = None if games_dir is None else parse_path(games_dir, "games_dir")
        self._source = RecordingSource(self._recording_path, self._games_dir, notes=notes)

    @property
    def info(self) -> GameInfo:
        """The game's id, and its baselines if they are known."""
        return self._source.info

    @property
    def truncated(self) -> bool:
        """After an export: whether the recording ends in an incomplete line."""
        return self._source.recording.truncated

    @property
    def warnings(self) -> list[str]:
        """Messages about invalid standard notes, game exceptions, snapshots and truncation."""
        messages = [*self._timeline.note_warnings.values(), *self._source.warnings.values()]
        if self.truncated:
            messages.append("the recording ends in an incomplete line, which was skipped")
        return messages

    def format_diagnosis(self) -> str:
        """Return one line of text per level: how its actions were spent, and a possible cause."""
        return "\n".join(f"Level {s.level}: {diagnose_level(s)}" for s in self._summaries)

    def to_dict(self) -> dict[str, Any]:
        """Return the data that ``save_json`` writes."""
        return build_json_report(
            self.info.game_id, self._timeline, self._analysis, self._summaries, self.warnings
        )

    def save_page(self, path: PathArgument) -> None:
        """Write the HTML page."""
        self.write_outputs({parse_path(path, "path"): self.render_page()})

    def save_json(self, path: PathArgument) -> None:
        """Write the statistics, diagnosis and notes of each level and action."""
        self.write_outputs({parse_path(path, "path"): self.render_json()})

    def save_gif(
        self,
        path: PathArgument,
        *,
        level: int | None = None,
        scale: int = 6,
        fps: float = 12,
        max_frames: int = 600,
    ) -> None:
        """Write a GIF of the whole play, or of one ``level`` (from 1).

        A play of more than ``max_frames`` steps is subsampled at a power-of-two stride.
        """
        self.write_outputs(
            {parse_path(path, "path"): self.render_gif(level, scale, fps, max_frames)}
        )

    def save_graphml(self, path: PathArgument, *, level: int | None = None) -> None:
        """Write the state graph of ``level`` (from 1), by default the highest level reached."""
        self.write_outputs({parse_path(path, "path"): self.render_graphml(level)})

    def render_page(self) -> bytes:
        from arc_explorer.report.page import render_page

        return render_page(
            self.info.game_id,
            self._recording_path.name,
            self._timeline,
            self._analysis,
            self._summaries,
            self.warnings,
        )

    def render_json(self) -> bytes:
        return (json.dumps(self.to_dict(), indent=2) + "\n").encode()

    def render_gif(self, level: int | None, scale: int, fps: float, max_frames: int) -> bytes:
        from arc_explorer.report.gif import render_gif

        scale = require_integer(scale, "scale", 1)
        max_frames = require_integer(max_frames, "max_frames", 1)
        if not (isinstance(fps, Real) and fps >= MIN_FPS):
            raise InvalidInputError(f"fps must be a number, at least {MIN_FPS}, not {fps!r}")
        return render_gif(self._source, _parse_level(level), scale, fps, max_frames)

    def render_graphml(self, level: int | None) -> bytes:
        from arc_explorer.report.graphml import render_graphml

        level, levels = _parse_level(level), self._analysis.levels
        level_index = max(levels) if level is None else level - 1
        if level_index not in levels:
            raise GameError(f"the recording does not reach level {level}")
        return render_graphml(levels[level_index])

    def write_outputs(self, contents: Mapping[Path, bytes]) -> None:
        """Write each path's content. No file is replaced until all have been written."""
        for path in contents:
            prepare_file(path, inputs=self._list_inputs())
        with ExitStack() as stack:
            for path, content in contents.items():
                stack.enter_context(replace_atomically(path)).write_bytes(content)

    def _list_inputs(self) -> Iterator[Path]:
        yield self._recording_path
        if self._games_dir:
            yield from self._games_dir.rglob(METADATA)

    @cached_property
    def _timeline(self) -> Timeline:
        return read_timeline(self._source)

    @cached_property
    def _analysis(self) -> Analysis:
        return analyse_timeline(self._timeline)

    @cached_property
    def _summaries(self) -> list[LevelSummary]:
        return summarise_levels(self.info, self._timeline, self._analysis)


def _parse_level(level: int | None) -> int | None:
    return None if level is None else require_integer(level, "level", 1)
