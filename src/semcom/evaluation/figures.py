"""Figures, drawn from result rows alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from semcom.errors import require
from semcom.evaluation.results import Result
from semcom.files import replacing
from semcom.intervals import Estimate
from semcom.terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABELS = {
    "bleu1": "BLEU-1",
    "bleu4": "Corpus BLEU-4",
    "wer": "Word error rate",
    "ter": "Term error rate",
    "exact": "Share delivered exactly",
    "similarity": "Sentence similarity",
}
_MAIN_SCORES = ("bleu1", "ter")
_FORMATS: dict[str, dict[str, None]] = {".png": {}, ".pdf": {"CreationDate": None}, ".svg": {"Date": None}}
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9"]
_STYLE: Any = {"text.parse_math": False, "font.size": 8, "pdf.fonttype": 42, "svg.hashsalt": "semcom"}


def line_style(index: int) -> dict[str, Any]:
    """Colour, marker and dashes that tell curve `index` from the others, in grey too."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": "os^vDP<>X"[index % 9],
        "linestyle": ["-", "--", "-.", ":"][index % 4],
        "markersize": 3.5,
        "linewidth": 1.2,
    }


def log_scale(panel: "Axes", name: Literal["x", "y"]) -> None:
    """Make an axis logarithmic, with plain labels, since these figures parse no TeX."""
    from matplotlib.ticker import LogFormatter

    panel.set(**{f"{name}scale": "log"})
    axis = panel.xaxis if name == "x" else panel.yaxis
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(LogFormatter())


def draw_curve(panel: "Axes", index: int, label: str, points: Sequence[tuple[float, Estimate]]) -> None:
    """Draw curve number `index` with its 95% band. A log scale has no place for a point at 0."""
    points = [point for point in points if point[1].value > 0 or panel.get_yscale() != "log"]
    if points:
        places, style = [place for place, _ in points], line_style(index)
        values, lows, highs = zip(*(estimate for _, estimate in points), strict=True)
        panel.plot(places, values, label=label, **style)
        panel.fill_between(places, lows, highs, color=style["color"], alpha=0.2, linewidth=0)


@contextmanager
def drawing(path: str | Path, panels: int = 1, share_y: bool = True) -> Iterator[list["Axes"]]:
    """Yield a row of panels, then save them with one legend below as PNG, PDF or SVG, by the name's ending.

    A name without an ending gets all three.
    """
    import matplotlib
    from matplotlib.figure import Figure

    path = Path(path)
    paths = [path] if path.suffix else [path.with_suffix(ending) for ending in _FORMATS]
    require(paths[0].suffix.lower() in _FORMATS, f"{path}: a figure's name must end in .png, .pdf or .svg")
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(0.9 + 2.6 * panels, 2.6), layout="constrained")
        axes = list(figure.subplots(1, panels, sharey=share_y, squeeze=False)[0])
        yield axes
        lines = {str(line.get_label()): line for panel in axes for line in panel.get_lines()}
        lines = {label: line for label, line in lines.items() if not label.startswith("_child")}
        figure.legend(lines.values(), lines, loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False)
        for panel in axes:
            panel.grid(alpha=0.3)
        for target in paths:
            ending = target.suffix.lower()
            with replacing(target) as draft:
                figure.savefig(draft, format=ending[1:], dpi=200, bbox_inches="tight", metadata=_FORMATS[ending])


def plot(results: Sequence[Result], path: str | Path, score: str | None = None) -> None:
    """Draw `score` (by default BLEU-1 or term errors) against the SNR with its 95% band, one panel a channel."""
    require(results, "there are no results to draw")
    score = score or next(name for name in [*_MAIN_SCORES, *results[0].scores] if name in results[0].scores)
    for result in results:
        require(score in result.scores, f"{result.system} has no score {score!r}, only {', '.join(result.scores)}")
    curves = _curves(results)
    channels = list(dict.fromkeys(result.channel for result in results))
    with drawing(path, len(channels)) as panels:
        for panel, channel in zip(panels, channels, strict=True):
            panel.set(title=printable(channel), xlabel="SNR, Es/N0 (dB)")
            if score == "ter" and any(row.scores[score].value for row in results):
                log_scale(panel, "y")
            for index, (label, rows) in enumerate(curves.items()):
                points = sorted((row.snr_db, row.scores[score]) for row in rows if row.channel == channel)
                draw_curve(panel, index, label, points)
            if len(ticks := sorted({row.snr_db for row in results if row.channel == channel})) <= 10:
                panel.set_xticks(ticks)
        panels[0].set_ylabel(_LABELS.get(score, printable(score)))


def _curves(results: Sequence[Result]) -> dict[str, list[Result]]:
    """Rows by their legend, which names the data and the seed only where those differ."""
    several_data, several_seeds = (len({getattr(row, key) for row in results}) > 1 for key in ("data", "seed"))
    curves = defaultdict(list)
    for row in results:
        label = (
            f"{row.system}; side information: {row.side_information}; {row.symbols_per_word:.2f} symbols a {row.unit}"
        )
        label += f"; {row.data}" * several_data + f"; seed {row.seed}" * several_seeds
        curves[printable(label)].append(row)
    return curves
