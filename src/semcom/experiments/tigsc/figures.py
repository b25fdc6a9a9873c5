"""Each figure: what it needs, how its result file is made, and how it is drawn from that file alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from semcom.evaluation.figures import curves, draw_curve, draw_sweep, drawing, line_style, log_scale, plot
from semcom.evaluation.outage import OUTAGE
from semcom.evaluation.results import Result, read_results, write_results
from semcom.experiments.points import Key, Point, curve, read_points, write_points
from semcom.experiments.tigsc import tsne
from semcom.experiments.tigsc.claims import compare, comparisons
from semcom.experiments.tigsc.fair import EXPERIMENTS, draw_experiment
from semcom.experiments.tigsc.models import (
    ABLATIONS,
    VARIANTS,
    WITH_CSI,
    Autoencoder,
    Curve,
    LmMap,
    Model,
    convolutional,
    learned,
    lm_ldpc,
    lm_map,
    unprepared,
)
from semcom.experiments.tigsc.study import Study
from semcom.intervals import Estimate
from semcom.link.channels.block_fading import CHANNELS, FADING, ChannelName

_SCHEMES = ("jot", "aot")
_RATE_SNR_DB = 6
_TIMES = (0, 5, 10, 15, 20)
_LIMIT_RATES = (3, 4, 5, 6, 8, 10, 12, 14, 16)


@dataclass(frozen=True)
class Figure:
    """A result file and its picture."""

    curves: Sequence[Curve]
    write: Callable[[Study, Path], None]
    draw: Callable[[Path, Path], None] | None
    """Takes the result file, and the figure's name."""
    models: Sequence[Model] = ()
    """Those that it needs besides its curves'."""


def _sweeps(shown: Sequence[Curve], draw: Callable[[Path, Path], None] | None = None, outage: bool = False) -> Figure:
    def write(study: Study, path: Path) -> None:
        rows = [row for each in shown for row in study.rows(each)]
        channels = {row.channel: row for row in rows} if outage else {}
        write_results(rows + [limit for row in channels.values() for limit in study.outage(row)], path)

    def draw_plainly(path: Path, figure: Path) -> None:
        plot(read_results(path), figure, column=True)

    return Figure(shown, write, draw or draw_plainly, [LmMap()] * outage)


def _baselines(channel: ChannelName) -> list[Curve]:
    autoencoders = [learned(name, channel) for name in ("jot", "blind", "pilots", *WITH_CSI)]
    return [*autoencoders, unprepared(channel), *convolutional(channel, True), *convolutional(channel, False)]


def _write_nmse(study: Study, path: Path) -> None:
    points = []
    for model in _NMSE_MODELS:
        for step, nmse in study.validation(model, "nmse").items():
            key = Key("nmse", VARIANTS[model.variant].label, model.channel, step)
            points.append(Point(key, nmse, study.validated_on, 1))
    write_points(path, study.data_name, points)


def _draw_nmse(path: Path, figure: Path) -> None:
    points, rate = read_points(path), VARIANTS["jot"].autoencoder.symbols_per_token
    with drawing(figure, columns=1) as (panel,):
        for index, model in enumerate(_NMSE_MODELS):
            label = VARIANTS[model.variant].label
            legend = f"{label}, {model.channel}; no side information; {rate} symbols a token"
            draw_curve(panel, index, legend, curve(points, "nmse", label, model.channel))
        panel.set(xlabel="Training step", ylabel="nMSE on validation data", ylim=(0, None))


def _draw_overhead(path: Path, figure: Path) -> None:
    """As in the paper, a system with CSI loses the share of its score that estimation takes of the time."""
    by_label = curves(read_results(path))
    with drawing(figure, 6, share_y=False, columns=2) as panels:
        settings = [(snr_db, channel) for snr_db in (18, 9, 0) for channel in FADING]
        for panel, setting in zip(panels, settings, strict=True):
            rows = {
                label: row for label, own in by_label.items() for row in own if (row.snr_db, row.channel) == setting
            }
            jot, _, pilots, perfect, *_ = rows.values()
            for index, (label, row) in enumerate(rows.items()):
                score, loss = row.scores["bleu1"], 0.01 * (row.side_information != "none")
                times = [100 * (1 - jot.symbols_per_word / row.symbols_per_word)] if row is pilots else _TIMES
                draw_curve(panel, index, label, [(t, Estimate(*(s * (1 - loss * t) for s in score))) for t in times])
            even = 100 * (1 - jot.scores["bleu1"].value / max(perfect.scores["bleu1"].value, 1e-9))
            if even > 0:
                panel.axvline(even, color="black", linewidth=0.6, label="break-even of ti-gsc and true CSI")
            panel.set(title=f"{setting[1]}, {setting[0]} dB\neven at {even:.1f}%", xticks=_TIMES)
        for left, right in zip(panels[::2], panels[1::2], strict=True):
            left.set_ylabel("BLEU-1 × time left")
            right.sharey(left)
            right.autoscale()
            right.tick_params(labelleft=False)
        for panel in panels[-2:]:
            panel.set_xlabel("Time estimating (%)")


def _draw_ours(path: Path, figure: Path) -> None:
    rows = read_results(path)
    measured = [row for row in rows if not row.system.startswith(OUTAGE)]
    scores = [name for name in ("bleu1", "exact", "similarity") if all(name in row.scores for row in measured)]
    with drawing(figure, len(scores), share_y=False, columns=1) as panels:
        for panel, score in zip(panels, scores, strict=True):
            draw_sweep(panel, rows, score, "rayleigh")
        for panel in panels[1:]:
            panel.set_title("")


def _write_rates(study: Study, path: Path) -> None:
    rows = [row for each in _RATES for row in study.rows(each)]
    rows += [limit for rate in _LIMIT_RATES for limit in study.outage(rows[0], rate)]
    write_results([row for row in rows if row.snr_db == _RATE_SNR_DB], path)


def _draw_rates(path: Path, figure: Path) -> None:
    systems: dict[tuple[str, str], list[Result]] = {}
    for row in read_results(path):
        systems.setdefault((row.system, row.side_information), []).append(row)
    with drawing(figure, columns=1) as (panel,):
        for index, rows in enumerate(systems.values()):
            (label,) = curves([replace(rows[0], symbols_per_word=0)])
            points = sorted((row.symbols_per_word, row.scores["bleu1"]) for row in rows)
            draw_curve(panel, index, label.rpartition(";")[0], points)
            if len(points) == 1:
                rate, (_, low, high) = points[0]
                panel.vlines(rate, low, high, color=line_style(index)["color"], linewidth=0.8)
        log_scale(panel, "x")
        panel.set(title=f"rayleigh, {_RATE_SNR_DB} dB", xlabel="Symbols a word", ylabel="BLEU-1")
        panel.set_xticks([3, 4, 6, 8, 12, 16], minor=False)
        panel.minorticks_off()


def _write_claims(study: Study, path: Path) -> None:
    write_points(path, study.data_name, [point for each in comparisons() for point in compare(study, each)])


def _tsne(views: list[str]) -> Figure:
    return Figure([], partial(tsne.write_tsne, views), tsne.draw_tsne, [tsne.MODEL])


_NMSE_MODELS = [Autoencoder(scheme, channel) for channel in FADING for scheme in _SCHEMES]
OURS = [
    lm_map("rayleigh"),
    lm_ldpc("rayleigh"),
    *(learned(name, "rayleigh") for name in ("jot", "blind", "pilots", "csi")),
    *convolutional("rayleigh", True),
    *convolutional("rayleigh", False),
]
_RATES = [*OURS, lm_map("rayleigh", 4), lm_map("rayleigh", 16)]

FIGURES = {
    "figure-6": _sweeps([learned(scheme, channel) for channel in CHANNELS for scheme in _SCHEMES]),
    "figure-7": Figure([], _write_nmse, _draw_nmse, _NMSE_MODELS),
    "figure-8": _sweeps([learned("jot", "awgn"), learned("blind", "awgn"), *convolutional("awgn", False)]),
    "figure-9": _sweeps([each for channel in FADING for each in _baselines(channel)], outage=True),
    "figure-10": _sweeps([each for channel in FADING for each in _baselines(channel)[:7]], _draw_overhead),
    "figure-11": _sweeps([learned(name, channel) for channel in FADING for name in ("jot", *ABLATIONS)]),
    "figure-12": _tsne(tsne.SENT),
    "figure-13": _tsne(tsne.ARRIVED),
    "ours": _sweeps(OURS, _draw_ours, outage=True),
    "ours-rates": Figure(_RATES, _write_rates, _draw_rates),
    "claims": Figure([side for each in comparisons() for side in (each.first, each.second)], _write_claims, None),
    **{name: Figure(each.curves, each.write, draw_experiment) for name, each in EXPERIMENTS.items()},
}
