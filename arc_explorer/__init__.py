"""A framework and agent for ARC-AGI-3. ``arc_explorer.api`` lists what can be imported from here.

Names load on first use, so that the command line starts without numpy.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arc_explorer.api import *  # noqa: F403
    from arc_explorer.gym_env import GymEnv as GymEnv
else:

    def __getattr__(name: str) -> object:
        if name == "GymEnv":  # needs an extra, so it is not in __all__
            return importlib.import_module(f"{__name__}.gym_env").GymEnv
        # ``from arc_explorer import cli`` asks here first, and must not load everything.
        public = name.isidentifier() and not name.startswith("_")
        if name == "__all__" or (public and not importlib.util.find_spec(f"{__name__}.{name}")):
            api = importlib.import_module(f"{__name__}.api")
            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__")})
