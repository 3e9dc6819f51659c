"""Runs the command line from a checkout: ``uv run main.py --help``."""

import sys

from arc_explorer.cli import main

if __name__ == "__main__":
    sys.exit(main())
