"""Semantic communication over fading channels, without channel state information.

Each name is imported on first use, so that importing the package does not import torch.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semcom.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        # `from semcom import files` asks here first, and must not pull in the whole API.
        if not name.startswith("_") and not importlib.util.find_spec(f"semcom.{name}"):
            api = importlib.import_module("semcom.api")
            if name in api.__all__:
                return getattr(api, name)
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("semcom")
        if name == "__all__":
            return importlib.import_module("semcom.api").__all__
        raise AttributeError(f"module 'semcom' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __getattr__("__all__")
