"""`semcom reproduce`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import arg

from semcom.cli.parsing import Command, dispatch, parse
from semcom.terminal import printable, remark

PAPERS = {"isac": Command("semcom.cli.reproduce:isac", "Implicit semantics on a graph: Figures 2 to 5.")}


@dataclass(frozen=True)
class Isac:
    """Measure iSAC, graph-map and the baselines, and draw the paper's figures."""

    data: tuple[str, ...] = ("ca-grqc", "cora-ml")
    """Graph files, or the names of those that are downloaded."""
    output: Annotated[Path, arg(aliases=["-o"])] = Path("isac-results")
    """The folder for results and figures. Results that it already holds are drawn, and not measured again."""
    split: Path | None = None
    """A folder with a published split to score too, such as GraphGAN's: train.txt, test.txt and test_neg.txt."""
    seeds: int = 5
    """How many times to split and train."""
    messages: int = 100
    """Walks for each seed and point of a curve. Gains take up to 30 times as many."""
    steps: int | None = None
    """Train every system for this many steps instead of its own number, for a quick look."""


def reproduce(program: str, arguments: list[str]) -> None:
    dispatch(program, "Run a paper's experiments.", PAPERS, arguments)


def isac(program: str, arguments: list[str]) -> None:
    options = parse(Isac, program, arguments)
    from semcom.cli.evaluate import columns
    from semcom.experiments.isac.reproduce import reproduce_isac

    results = reproduce_isac(
        options.data, options.output, options.split, options.seeds, options.messages, options.steps
    )
    cells = [["data", "measure", "system", "condition", "value", "95% interval", "samples"]]
    for name, points in results.items():
        for key, estimate, samples, _ in points:
            if key.measure == "gain" or (key.measure == "accuracy" and key.x is None):
                form = "{:.1f} dB" if key.measure == "gain" else "{:.2%}"
                value, low, high = map(form.format, estimate)
                cells.append([*map(printable, (name, *key[:3])), value, f"{low} to {high}", f"{samples:,}"])
    print(columns(cells))
    remark(f"results and figures are in {options.output}")
