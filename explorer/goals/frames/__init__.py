"""Goals over the colours and segments of frames, which need no model."""
