"""Perception: from pixels to segments, masks, state keys, tile grids and tracked objects."""
