"""`semcom reproduce`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import arg

from semcom.cli.parsing import Command, dispatch, parse
from semcom.files import protect_inputs
from semcom.terminal import columns, printable, remark
from semcom.text.options import CorpusOptions
from semcom.training.process import tune_process

FigureName = Literal["6", "7", "8", "9", "10", "11", "12", "13", "ours", "claims", "cold", "ablations", "frozen"]

PAPERS = {
    "ti-gsc": Command("semcom.cli.reproduce:ti_gsc", "Text without CSI: Figures 6 to 13, and every system together."),
    "isac": Command("semcom.cli.reproduce:isac", "Implicit semantics on a graph: Figures 2 to 5."),
}


@dataclass(frozen=True)
class TiGsc:
    """Train and measure what is missing, and draw the paper's figures. After a kill, the same command resumes."""

    data: str = "europarl"
    """A corpus in English: a file, a folder, or europarl, which is downloaded."""
    output: Annotated[Path, arg(aliases=["-o"])] = Path("ti-gsc-results")
    """The folder for models, results and figures. What it already holds is not made again."""
    figure: tuple[FigureName, ...] = ()
    """The paper's figures to make; ours, with every system; or claims, the paired comparisons. By default all these.
    cold, ablations and frozen are three further tests of the suppressor, which run only if they are named."""
    scale: Literal["full", "quick"] = "full"
    """quick takes a few minutes, and shows the steps but not the findings."""
    estimate: bool = False
    """Only say how long it would take."""
    device: str = "auto"
    """A torch device."""
    corpus: CorpusOptions = field(default_factory=CorpusOptions)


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
    device: Literal["auto", "cpu"] = "auto"
    """This command runs on the CPU alone."""


def reproduce(program: str, arguments: list[str]) -> None:
    tune_process()
    dispatch(program, "Run a paper's experiments.", PAPERS, arguments)


def _protect(inputs: list[str | Path | None], folder: Path) -> None:
    """Refuse an input that lies in the output folder and could be taken for a result or a figure."""
    protect_inputs([path for ending in ("json", "png", "pdf", "svg") for path in folder.glob(f"*.{ending}")], inputs)


def ti_gsc(program: str, arguments: list[str]) -> None:
    options = parse(TiGsc, program, arguments)
    from semcom.experiments.tigsc.reproduce import reproduce_tigsc
    from semcom.experiments.tigsc.study import SCALES, Study
    from semcom.training.ranks import across_ranks

    _protect([options.data], options.output)
    study = Study(options.output, options.data, options.corpus, SCALES[options.scale], options.device)
    with across_ranks():
        reproduce_tigsc(study, options.figure, options.estimate)


def isac(program: str, arguments: list[str]) -> None:
    options = parse(Isac, program, arguments)
    from semcom.experiments.isac.reproduce import reproduce_isac
    from semcom.training.ranks import across_ranks, leads

    _protect([*options.data, options.split], options.output)
    with across_ranks():
        results = reproduce_isac(
            options.data, options.output, options.split, options.seeds, options.messages, options.steps
        )
        if not leads():
            return
    cells = [["data", "measure", "system", "condition", "value", "95% interval", "samples"]]
    for name, points in results.items():
        for key, estimate, samples, _ in points:
            if key.measure == "gain" or (key.measure == "accuracy" and key.x is None):
                form = "{:.1f} dB" if key.measure == "gain" else "{:.2%}"
                value, low, high = map(form.format, estimate)
                cells.append([*map(printable, (name, *key[:3])), value, f"{low} to {high}", f"{samples:,}"])
    print(columns(cells))
    remark(f"results and figures are in {options.output}")
