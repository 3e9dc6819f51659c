"""Builds frames from text and rectangles, for tests."""

import numpy as np


def parse_pixels(text, scale=1):
    """Return the pixels of ``text``: one hexadecimal digit per cell, with a dot for colour 0."""
    rows = [[int(cell.replace(".", "0"), 16) for cell in row] for row in text.split()]
    return np.array(rows, dtype=np.uint8).repeat(scale, 0).repeat(scale, 1)


def compose_frame(*patches, colour=0):
    """Return a 64 by 64 frame of ``colour``, with each (x, y, pixels) of ``patches`` on it."""
    frame = np.full((64, 64), colour, dtype=np.uint8)
    for x, y, pixels in patches:
        frame[y : y + pixels.shape[0], x : x + pixels.shape[1]] = pixels
    return frame


def make_block(width, height, colour):
    return np.full((height, width), colour, dtype=np.uint8)
