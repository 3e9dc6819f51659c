"""The official colour palette."""

import numpy as np

PALETTE = (
    "#ffffff",
    "#cccccc",
    "#999999",
    "#666666",
    "#333333",
    "#000000",
    "#e53aa3",
    "#ff7bcc",
    "#f93c31",
    "#1e93ff",
    "#88d8f1",
    "#ffdc00",
    "#ff851b",
    "#921231",
    "#4fcc30",
    "#a356d6",
)

RGB = np.array([list(bytes.fromhex(colour[1:])) for colour in PALETTE], dtype=np.uint8)
"""``RGB[frame]`` converts a frame to an image, indexed ``[y, x, channel]``."""
