"""A straightforward frame segmentation: the reference for the frame processor's speed."""

import numpy as np
from scipy import ndimage

from arc_explorer import Frame, Segments


def segment_per_colour(frame: Frame) -> Segments:
    """Return the segments of ``frame``, using one ``scipy.ndimage.label`` call per colour."""
    labels = np.zeros(frame.shape, dtype=np.intp)
    colours: list[int] = []
    for colour in np.flatnonzero(np.bincount(frame.ravel())).tolist():
        colour_mask = frame == colour
        colour_labels, count = ndimage.label(colour_mask)
        labels[colour_mask] = colour_labels[colour_mask] + len(colours)
        colours += [colour] * count
    windows = filter(None, ndimage.find_objects(labels))
    boxes = [(ys.start, xs.start, ys.stop, xs.stop) for ys, xs in windows]
    top, left, bottom, right = np.array(boxes).T
    labels -= 1
    return Segments(
        labels, np.array(colours), np.bincount(labels.ravel()), top, left, bottom, right
    )
