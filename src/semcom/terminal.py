"""Remarks and progress on standard error, and text that is safe to show."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# C0 and C1 controls but the tab, and the marks that reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would act on.

    >>> printable("a\x1b[2Jb")
    'a\\x1b[2Jb'
    """
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def remark(text: str) -> None:
    """Tell the user something that is not part of the result."""
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Show a bar where standard error is a terminal. Yields a function that takes the share done."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(label)), total=1.0)
        yield lambda share: bar.update(task, completed=share)
