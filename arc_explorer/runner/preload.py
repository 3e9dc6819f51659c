"""The fork server's imports, which every worker inherits. No other process imports this module."""

import gc

gc.disable()  # imports create almost no garbage; each worker enables the collector again

import agents  # noqa: E402, F401
from arc_explorer.runner import proxy, worker  # noqa: E402, F401
