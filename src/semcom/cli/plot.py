"""`semcom plot`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import Positional, arg

from semcom.cli.parsing import parse
from semcom.files import protect_inputs


@dataclass(frozen=True)
class Plot:
    """Draw a score against the SNR, with one panel a channel."""

    results: Positional[tuple[Path, ...]]
    """JSON or CSV files that `semcom eval` wrote."""
    output: Annotated[Path, arg(aliases=["-o"])]
    """A .png, .pdf or .svg file. A name without an ending gets all three."""
    score: str | None = None
    """Any score in the files, such as bleu1, bleu4, wer, exact, unflagged or your own. By default bleu1 or ter."""
    x: Literal["snr", "energy", "rate"] = "snr"
    """What to draw it against: Es/N0, the energy a word, or symbols a word."""
    log: bool = False
    """Draw the errors on a logarithmic axis. For a share such as exact, they are 1 minus the score."""
    labels: Literal["full", "short"] = "full"
    """Short labels hold only the system, what it was told, and what else is needed to tell curves apart."""
    pool: bool = False
    """Join the runs of one kind of system, over seeds and trained folders, into one curve with a band."""
    column: bool = False
    """Stack the panels, to fit one column of a paper."""


def plot(program: str, arguments: list[str]) -> None:
    """Read result files, and draw them."""
    options = parse(Plot, program, arguments)
    from semcom.evaluation import figures
    from semcom.evaluation.curves import named_apart
    from semcom.evaluation.results import read_results

    protect_inputs(figures.figure_paths(options.output), options.results)
    files = {path: read_results(path) for path in options.results}
    if options.pool:
        from semcom.evaluation.comparing import pool

        rows = list(pool([row for own in files.values() for row in own]))
    else:
        rows = named_apart(files)
    log = options.log or None
    figures.plot(
        rows, options.output, options.score, x=options.x, log=log, labels=options.labels, column=options.column
    )
