"""Users' own code in a trained system. A folder records its name, and never imports or runs it."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from semcom.errors import SemcomError
from semcom.training.folder import fingerprint


def describe_code(code: object) -> dict[str, str | None]:
    """The `module:name` of a function, a class or an object's class, and a hash of its source if Python has that.

    >>> describe_code(partial(int, base=2))
    {'name': 'builtins:int', 'source': None}
    """
    while isinstance(code, partial):
        code = code.func
    named: Any = code if hasattr(code, "__qualname__") else type(code)
    module = named.__module__
    if module == "__main__":  # A script is imported later under its file's name.
        module = Path(getattr(sys.modules[module], "__file__", None) or module).stem
    try:
        source = fingerprint(inspect.getsource(named))
    except OSError, TypeError:
        source = None
    return {"name": f"{module}:{named.__qualname__}", "source": source}


def named_by_user(code: Callable[..., Any] | None, folder: Path, part: str, recorded: str) -> Callable[..., Any]:
    """The `code` that the user named for this `part` of the system. Without it, say how to name it."""
    if code is None:
        raise SemcomError(
            f"{folder}: its {part} is built by code that is not semcom's, and a folder runs no code by itself; "
            f"if you trust that code, name it, as in {folder}@{recorded}"
        )
    if not callable(code):
        raise SemcomError(f"{folder}: the code for its {part} must be a function or a class")
    return code
