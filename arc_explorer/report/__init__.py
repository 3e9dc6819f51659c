"""Reports on a recording: an HTML page, a JSON summary, a text diagnosis, a GIF or GraphML."""

from arc_explorer.report.export import Report

__all__ = ["Report"]
