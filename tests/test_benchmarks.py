"""The scripts in ``benchmarks/`` run, and their reference is a fair one. Nothing is timed."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from arc_explorer import M0r0, segment
from benchmarks.inputs import make_checkerboard_frame, make_noise_frame
from benchmarks.reference_segmentation import segment_per_colour


@pytest.mark.parametrize(
    "frame",
    [make_checkerboard_frame(), make_noise_frame(np.random.default_rng(0)), M0r0().start().frame],
)
def test_reference_segmentation_equals_segment(frame):
    def get_pixel_attributes(segments):
        names = "colour", "area", "top", "left", "bottom", "right"
        return [getattr(segments, name)[segments.labels] for name in names]

    expected = get_pixel_attributes(segment(frame))
    assert np.array_equal(get_pixel_attributes(segment_per_colour(frame)), expected)


@pytest.mark.parametrize(
    ("command", "expected_in_last_line"),
    [
        ("m0r0_layouts --agent=random --layouts=2 --max-actions=5", "random won 0 of 2 layouts"),
        ("agent_cpu . --max-actions=3 --per-game", "reference's: undefined"),
        ("scale --agent=random --max-actions=50", "Peak memory"),
        (
            "speed --quick --only simulator frames differences controller gym startup",
            "main.py --max-actions=1",
        ),
    ],
)
def test_script_runs_to_completion(command, expected_in_last_line):
    module, *flags = f"benchmarks.{command}".split()
    root = Path(__file__).parents[1]
    output = subprocess.check_output([sys.executable, "-m", module, *flags], cwd=root, text=True)
    assert expected_in_last_line in output.splitlines()[-1]
