"""Figures, drawn from result rows alone."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from semcom.errors import require
from semcom.evaluation.curves import Axis, Labels, curves, place_of
from semcom.evaluation.outage import OUTAGE
from semcom.evaluation.rows import SCORE_LABELS, Result
from semcom.files import replacing
from semcom.intervals import Estimate
from semcom.settings import check_setting
from semcom.terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

_AXES = {"snr": "SNR, Es/N0 (dB)", "energy": "Energy a {} over N0 (dB)", "rate": "Symbols a {}"}
_SUCCESS_SHARES = {"bleu1", "bleu2", "bleu3", "bleu4", "exact", "similarity", "delivered"}
_SUCCESS_SHARES |= {"implicit_precision", "implicit_recall"}
_MAIN_SCORES = ("bleu1", "ter")
_FORMATS: dict[str, dict[str, None]] = {".png": {}, ".pdf": {"CreationDate": None}, ".svg": {"Date": None}}
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9"]  # Okabe and Ito's.
_COLOURS += ["#882255", "#999933", "#332288", "#8C564B"]
_STYLES = 11 * 9 * 4  # The numbers of colours, markers and dashes share no factor, so every combination comes up.
_LOOKALIKE = 11 * 9  # Styles this far apart have the same colour and the same marker.
_STYLE_SEED = 6_401  # Any would do. This one gives the curves of the Ti-GSC figures different colours.
_FIRST_STYLES = ("lm-map", "lm-exact", "lm-ldpc", "ti-gsc", "deepsc", "huffman-cc", "fixed-cc", "huffman-turbo")
_STYLE: Any = {"text.parse_math": False, "font.size": 8, "pdf.fonttype": 42, "svg.hashsalt": "semcom"}
_COLUMN_INCHES = 3.5
_COLUMN_STYLE: Any = {"font.size": 7, "axes.titlesize": 7.5, "legend.fontsize": 6.3, "legend.handlelength": 3}
_LIMIT_STYLE: Any = {"color": "0.6", "linewidth": 2.5, "zorder": 1}


def line_style(index: int) -> dict[str, Any]:
    """Colour, marker and dashes that tell curve `index` from the others, in grey too."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": "os^vDP<>X"[index % 9],
        "linestyle": ["-", "--", "-.", ":"][index % 4],
        "markersize": 3.5,
        "fillstyle": "none" if index % 2 else "full",
        "linewidth": 1.2,
    }


def log_scale(panel: Axes, name: Literal["x", "y"]) -> None:
    """Make an axis logarithmic, with plain labels, since these figures parse no TeX."""
    from matplotlib.ticker import LogFormatter

    panel.set(**{f"{name}scale": "log"})
    axis = panel.xaxis if name == "x" else panel.yaxis
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(LogFormatter())


def draw_curve(panel: Axes, index: int, label: str, points: Sequence[tuple[float, Estimate]]) -> None:
    """Draw curve number `index` with its 95% band. A log scale has no place for a point at 0."""
    points = [point for point in points if point[1].value > 0 or panel.get_yscale() != "log"]
    if points:
        places, style = [place for place, _ in points], _LIMIT_STYLE if label.startswith(OUTAGE) else line_style(index)
        values, lows, highs = zip(*(estimate for _, estimate in points), strict=True)
        panel.plot(places, values, label=label, **style)
        panel.fill_between(places, lows, highs, color=style["color"], alpha=0.2, linewidth=0)
        if len(points) == 1:  # A band needs two points to be seen.
            panel.vlines(places, lows, highs, color=style["color"], linewidth=0.8)


def figure_paths(path: str | Path) -> list[Path]:
    """The files that a figure's name asks for: PNG, PDF or SVG by its ending, or all three if it has none."""
    path = Path(path)
    paths = [path] if path.suffix else [path.with_suffix(ending) for ending in _FORMATS]
    require(paths[0].suffix.lower() in _FORMATS, f"{path}: a figure's name must end in .png, .pdf or .svg")
    return paths


@contextmanager
def drawing(
    path: str | Path | None, panels: int = 1, share_y: bool = True, columns: int | None = None
) -> Iterator[list[Axes]]:
    """Yield panels, then give them one legend below, and save them if there is a `path`.

    They stand in a row or, given `columns`, in a grid as wide as one column of a paper.
    """
    import matplotlib

    from semcom.evaluation.inline import InlineFigure

    paths, rows = figure_paths(path) if path else [], -(-panels // columns) if columns else 1
    size = (_COLUMN_INCHES, 0.5 + rows * (0.9 + 0.8 / columns)) if columns else (0.9 + 2.6 * panels, 2.6)
    with matplotlib.rc_context(_STYLE | (_COLUMN_STYLE if columns else {})):
        figure = InlineFigure(figsize=size, layout="constrained")
        axes = list(figure.subplots(rows, columns or panels, sharey=share_y, squeeze=False).flat)
        yield axes
        lines = _labelled_lines(axes)
        across = 1 if max(map(len, lines), default=0) > 10 else 4
        figure.legend(lines.values(), lines, loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False, ncols=across)
        for panel in axes:
            panel.grid(alpha=0.3)
        _save(figure, paths)


def plot(
    results: Sequence[Result],
    path: str | Path | None = None,
    score: str | None = None,
    *,
    x: Axis = "snr",
    log: bool | None = None,
    labels: Labels = "full",
    column: bool = False,
    # Matplotlib is imported late, so without the quotes `inspect.signature(plot)` would raise NameError.
    ax: "Axes | Sequence[Axes] | None" = None,  # noqa: UP037
) -> "Figure":  # noqa: UP037
    """Draw a score with its 95% band, one panel a channel, and return the matplotlib figure.

    Args:
        path: A .png, .pdf or .svg file to save it in. A name without an ending gets all three.
        score: Any score of the rows. The default is BLEU-1, or the term error rate.
        x: What to draw it against: Es/N0, the energy a word, or symbols a word.
        log: Draw errors on a logarithmic axis, as the term error rate is by default. The errors of a share such as
            `exact` are 1 minus the score.
        labels: `short`, or a mapping from systems' names to your own, leaves out what is not needed to tell the
            curves apart. Side information is always named.
        column: Stack the panels, to fit one column of a paper.
        ax: Axes of your own to draw in, one for each channel.
    """
    import matplotlib

    check_setting("x", x, Axis)
    check_setting("log", log, bool | None)
    check_setting("column", column, bool)
    if not isinstance(labels, Mapping):
        check_setting("labels, unless it is a mapping,", labels, Literal["full", "short"])
    require(results, "there are no results to draw")
    score = score or next(name for name in [*_MAIN_SCORES, *results[0].scores] if name in results[0].scores)
    scored = {result.system for result in results if score in result.scores}
    for result in results:
        require(
            result.system in scored or (scored and result.system.startswith(OUTAGE)),
            f"{result.system} has no score {score!r}, only {', '.join(result.scores)}",
        )
    channels = list(dict.fromkeys(result.channel for result in results))
    if ax is None:
        with drawing(path, len(channels), columns=1 if column else None) as panels:
            for panel, channel in zip(panels, channels, strict=True):
                draw_sweep(panel, results, score, channel, x=x, log=log, labels=labels)
                if not column:
                    panel.label_outer()
        return cast("Figure", panels[0].figure)
    panels, paths = np.ravel(np.array(ax, object)).tolist(), figure_paths(path) if path else []
    require(len(panels) == len(channels), f"the results need one axes for each channel: {', '.join(channels)}")
    require(not column, "column lays out a new figure, so it cannot go with ax")
    with matplotlib.rc_context({"text.parse_math": False}):
        for panel, channel in zip(panels, channels, strict=True):
            draw_sweep(panel, results, score, channel, x=x, log=log, labels=labels)
            lines = _labelled_lines([panel])
            panel.legend(lines.values(), lines, fontsize="small")
    _save(figure := panels[0].figure.figure, paths)  # The second step leads from a subfigure to the whole.
    return figure


def draw_sweep(
    panel: Axes,
    results: Sequence[Result],
    score: str,
    channel: str,
    *,
    x: Axis = "snr",
    log: bool | None = None,
    labels: Labels = "full",
) -> None:
    """Draw one channel's curves. The options are those of `plot`."""
    name, unit = SCORE_LABELS.get(score, printable(score)), results[0].unit
    flipped = bool(log) and score in _SUCCESS_SHARES

    def shown(row: Result) -> Estimate:
        value, low, high = row.scores[score]
        return Estimate(1 - value, 1 - high, 1 - low) if flipped else Estimate(value, low, high)

    rows = [row for row in results if score in row.scores]
    panel.set(title=printable(channel), xlabel=_AXES[x].format(unit), ylabel=f"1 − {name}" if flipped else name)
    if log or (log is None and score == "ter" and any(shown(row).value for row in rows)):
        require(min(shown(row).value for row in rows) >= 0, f"{score} goes below 0, which a logarithmic axis cannot")
        require(any(shown(row).value for row in rows), f"{score} shows no errors to draw on a logarithmic axis")
        log_scale(panel, "y")
    by_label = curves(results, x, labels)
    for index, (label, own) in zip(_style_numbers(by_label.values()), by_label.items(), strict=True):
        points = sorted((place_of(row, x), shown(row)) for row in own if row.channel == channel and score in row.scores)
        draw_curve(panel, index, label, points)
    ticks = sorted({place_of(row, x) for row in results if row.channel == channel})
    if x != "rate" and len(ticks) <= 10 and all(tick == round(tick, 1) for tick in ticks):
        panel.set_xticks(ticks)


def _style_numbers(drawn: Iterable[Sequence[Result]]) -> list[int]:
    """A number for `line_style` that follows from each curve's system alone, so it is the same in every figure.

    Only a curve whose colour and marker are both taken in its figure moves on to the next style.
    """
    numbers: list[int] = []
    for first, *_ in drawn:
        if first.system in _FIRST_STYLES and first.side_information == "none":
            number = _FIRST_STYLES.index(first.system)
        else:
            named = zlib.crc32(f"{first.system}; {first.side_information}".encode(errors="replace"), _STYLE_SEED)
            number = len(_FIRST_STYLES) + named % (_STYLES - len(_FIRST_STYLES))
        while any((number - taken) % _LOOKALIKE == 0 for taken in numbers) and len(numbers) < _LOOKALIKE:
            number += 1
        numbers.append(number)
    return numbers


def _labelled_lines(panels: Iterable[Axes]) -> dict[str, Line2D]:
    """matplotlib's own search would miss a system whose name starts with an underscore."""
    lines = {str(line.get_label()): line for panel in panels for line in panel.get_lines()}
    return {label: line for label, line in lines.items() if not label.startswith("_child")}


def _save(figure: Figure, paths: Sequence[Path]) -> None:
    for target in paths:
        ending = target.suffix.lower()
        with replacing(target) as draft:
            figure.savefig(draft, format=ending[1:], dpi=200, bbox_inches="tight", metadata=_FORMATS[ending])
