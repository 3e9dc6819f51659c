"""``report``: export a recording as HTML, JSON, GIF or GraphML, and print a diagnosis."""

import argparse
import sys
from functools import partial
from pathlib import Path

from arc_explorer.cli import options, sanitize_line

OUTPUT_SUFFIXES = (".html", ".htm", ".json", ".gif", ".graphml")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=options.parse_path, help="a recording, gzipped or plain")
    parser.add_argument(
        "-o",
        "--out",
        type=_parse_output_path,
        action="append",
        metavar="FILE",
        help="FILE.html for the page, FILE.json for its data, FILE.gif for an animation, "
        "FILE.graphml for a level's graph; may be repeated "
        "(default: the recording's name with .html, in the current directory)",
    )
    options.add_games_dir(parser)
    parser.add_argument(
        "--level",
        type=options.parse_positive_int,
        metavar="N",
        help="the level of a GIF (default: all) or a graph (default: the last reached)",
    )
    parser.add_argument("--ignore-notes", action="store_true", help="ignore the agent's notes")
    gif_group = parser.add_argument_group("GIF")
    for flag, default, maximum, help_text in (
        ("--scale", 6, 32, "image pixels per cell"),
        ("--fps", 12, 50, "frames per second"),
        ("--max-frames", 600, 10_000, "a longer play is subsampled evenly"),
    ):
        gif_group.add_argument(
            flag,
            type=partial(_parse_bounded_int, maximum),
            default=default,
            metavar="N",
            help=f"{help_text} (default: %(default)s)",
        )


def run(args: argparse.Namespace) -> int:
    from arc_explorer.cli.setup import load_settings
    from arc_explorer.report import Report

    games_dir = load_settings().resolve_games_dir(args.games_dir)
    report = Report(args.recording, games_dir, notes=not args.ignore_notes)
    stem = args.recording.name.removesuffix(".gz").removesuffix(".jsonl")
    contents = {}
    for path in args.out or [Path(f"{stem}.html")]:
        match path.suffix.lower():
            case ".gif":
                content = report.render_gif(args.level, args.scale, args.fps, args.max_frames)
            case ".graphml":
                content = report.render_graphml(args.level)
            case ".json":
                content = report.render_json()
            case _:
                content = report.render_page()
        contents[path] = content
    diagnosis, warnings = report.format_diagnosis(), report.warnings
    report.write_outputs(contents)
    print(diagnosis)
    for path in contents:
        print(sanitize_line(f"wrote {path}"))
    if not report.info.baseline_actions:
        cause = f"{games_dir} has none for" if games_dir else "set --games-dir to a directory with"
        warnings.append(f"no human baselines: {cause} {report.info.game_id}")
    for warning in warnings:
        print(sanitize_line(f"note: {warning}"), file=sys.stderr)
    return 0


def _parse_output_path(text: str) -> Path:
    path = options.parse_path(text)
    if path.suffix.lower() not in OUTPUT_SUFFIXES:
        raise argparse.ArgumentTypeError(f"{text!r} must end in .html, .json, .gif or .graphml")
    return path


def _parse_bounded_int(maximum: int, text: str) -> int:
    if (value := options.parse_positive_int(text)) > maximum:
        raise argparse.ArgumentTypeError(f"{text!r} exceeds the maximum of {maximum}")
    return value
