"""The top-level loggers of this project, whose names differ between a checkout and a wheel."""

import logging

import game


def get_project_loggers() -> list[logging.Logger]:
    """Return the loggers to which every record of this project propagates."""
    names = {name.partition(".")[0] for name in (__name__, game.__name__)}
    return [logging.getLogger(name) for name in names]
