"""Remarks and progress on standard error, and text that is safe to show."""

import html
import re
import sys
from collections.abc import Callable, Iterator, Sequence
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


def columns(cells: Sequence[Sequence[str]]) -> str:
    """Rows of cells as aligned text.

    >>> print(columns([["system", "SNR"], ["lm-map", "6"]]))
    system  SNR
    lm-map  6
    """
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in cells)


def in_notebook() -> bool:
    """Whether this process is the kernel of a Jupyter notebook."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Show a bar in a terminal or a notebook. Yields a function that takes the share done, from 0 to 1."""
    if in_notebook():
        with _notebook_bar(printable(label)) as show:
            yield show
        return
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(label)), total=1.0)
        yield lambda share: bar.update(task, completed=share)


@contextmanager
def _notebook_bar(label: str) -> Iterator[Callable[[float], None]]:
    """A plain HTML bar, since rich's needs the ipywidgets package."""
    from IPython.display import display

    def bar(share: float) -> dict[str, str]:
        markup = f'<progress value="{share:.3f}"></progress> {html.escape(label)}'
        return {"text/html": markup, "text/plain": f"{share:.0%} {label}"}

    handle = display(bar(0), raw=True, display_id=True)
    try:
        yield lambda share: handle.update(bar(share), raw=True)
    finally:
        handle.update({"text/html": "", "text/plain": ""}, raw=True)
