"""The paper's figures, drawn from result files alone."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from semcom.evaluation.figures import draw_curve, drawing, log_scale
from semcom.experiments.isac.channel import WHOLE
from semcom.experiments.isac.links import HEADLINE
from semcom.experiments.isac.theorem import SETTINGS
from semcom.experiments.points import Point, curve
from semcom.graph.trained import NO_INFERENCE
from semcom.terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SYSTEMS = ["graph-map", "isac", "gae", NO_INFERENCE, "vgae", "gae embeddings", "vgae embeddings"]
_ON_BITS = "{}; BPSK; side information: none"
_EMBEDDED = "{}; 25 symbols a term; side information: none"


def draw_figures(results: Mapping[str, Sequence[Point]], folder: Path) -> None:
    """One panel for each graph."""
    with drawing(folder / "convergence.png", len(results)) as panels:
        for panel, points in _titled(panels, results, "Iteration", "Nats"):
            draw_curve(
                panel, 0, "semantic distance, which the evaluator raises", curve(points, "distance", "isac", HEADLINE)
            )
            draw_curve(
                panel, 1, "mean log(1 - p), which the destination lowers", curve(points, "score", "isac", HEADLINE)
            )
            panel.axhline(-2 * math.log(2), color="grey", linewidth=0.8, label="distance between equal rules, -2 log 2")
    with drawing(folder / "accuracy.png", len(results)) as panels:
        for panel, points in _titled(panels, results, "Iteration", "Accuracy on test links"):
            _draw_systems(panel, points, "accuracy", HEADLINE)
            log_scale(panel, "x")
    with drawing(folder / "term-errors.png", len(results)) as panels:
        for panel, points in _titled(panels, results, "SNR, Es/N0 (dB), AWGN", "Term error rate"):
            log_scale(panel, "y")
            for index, system in enumerate(_SYSTEMS):
                label = (_EMBEDDED if "embeddings" in system else _ON_BITS).format(system)
                draw_curve(panel, index, label, curve(points, "ter", system, WHOLE))
    with drawing(folder / "symbols.png", len(results), share_y=False) as panels:
        for panel, points in _titled(panels, results, "Share of implicit terms delivered", "Symbols a message"):
            _draw_systems(panel, points, "symbols", WHOLE)
            panel.set_ylim(bottom=0)


def draw_theorem(points: Sequence[Point], folder: Path) -> None:
    """The distance from the true rule against iterations."""
    with drawing(folder / "theorem.png") as (panel,):
        for index, system in enumerate(SETTINGS):
            draw_curve(panel, index, system, curve(points, "total variation", system))
        panel.set(xlabel="Iteration", ylabel="Distance from the true rule", ylim=(0, None))


def _titled(
    panels: list[Axes], results: Mapping[str, Sequence[Point]], x: str, y: str
) -> list[tuple[Axes, Sequence[Point]]]:
    for panel, name in zip(panels, results, strict=True):
        panel.set(title=printable(name), xlabel=x)
    panels[0].set_ylabel(y)
    return list(zip(panels, results.values(), strict=True))


def _draw_systems(panel: Axes, points: Sequence[Point], measure: str, condition: str) -> None:
    for index, system in enumerate(_SYSTEMS):
        draw_curve(panel, index, system, curve(points, measure, system, condition))
