"""Three experiments that give the suppressor a fairer test than the main study does.

- `cold`: both sides start from scratch and without the aligned features, as the paper's do.
- `ablations`: each loss is left out at weights where it has a large share of the gradient.
- `frozen`: a system that was trained with CSI loses it, and only a suppressor is trained to make up for that.

Each result file has the BLEU-1 curves, their paired comparisons, the validation loss as training went, and the nMSE
at its end.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from semcom.evaluation.figures import draw_curve, drawing, log_scale
from semcom.experiments.points import Key, Point, curve, read_points, write_points
from semcom.experiments.tigsc.claims import AGAINST, Comparison, compare
from semcom.experiments.tigsc.gradients import gradient_shares
from semcom.experiments.tigsc.models import STRONG_ABLATIONS, VARIANTS, Autoencoder, Curve, csi_withheld, learned
from semcom.experiments.tigsc.study import SNRS, Study
from semcom.intervals import Estimate
from semcom.link.channels.block_fading import FADING
from semcom.link.channels.names import named_channel
from semcom.text.forms import in_form

_LOSS_PERIOD = 500  # The log's other checkpoints follow the clock, so they differ from run to run.
_GRADIENT_LINES = 30_000


@dataclass(frozen=True)
class Experiment:
    """Paired comparisons, each between two systems in one channel. The gains are drawn."""

    comparisons: Sequence[Comparison]
    weighed: Sequence[Autoencoder] = ()
    """Those of the compared models in which each loss's share of the gradient is measured too."""

    @property
    def curves(self) -> list[Curve]:
        """Every system that is compared, once."""
        return list(dict.fromkeys(side for each in self.comparisons for side in (each.second, each.first)))

    def write(self, study: Study, path: Path) -> None:
        """Write the result file from what the study has measured."""
        points = [point for each in self.comparisons for point in compare(study, each)]
        points += [point for each in self.curves for point in _own_points(study, each)]
        points += [point for model in self.weighed for point in _gradient_points(study, model)]
        write_points(path, study.data_name, points)


def _own_points(study: Study, system: Curve) -> Iterator[Point]:
    label, channel = system.full_label, system.channel
    for row in study.rows(system):
        yield Point(Key("bleu1", label, channel, row.snr_db), row.scores["bleu1"], row.messages, 1)
    if system.model is None or system.withhold_csi:  # No log describes such a receiver.
        return
    losses = study.validation(system.model, "loss")
    for step, loss in losses.items():
        if step % _LOSS_PERIOD == 0 or step == max(losses):
            yield Point(Key("validation loss", label, channel, step), loss, study.validated_on, 1)
    yield Point(Key("nmse", label, channel), study.validation(system.model, "nmse")[max(losses)], study.validated_on, 1)


def _gradient_points(study: Study, model: Autoencoder) -> Iterator[Point]:
    variant, lines = VARIANTS[model.variant], in_form(study.corpus.train[:_GRADIENT_LINES], "plain")
    assert variant.gan
    batches = min(50, study.scale.steps)
    shares = gradient_shares(study.path(model), variant.gan, named_channel(model.channel), lines, batches)
    for term, share in shares.items():
        yield Point(Key(f"{term} gradient", variant.label, model.channel), share, batches, 1)


def draw_experiment(path: Path, figure: Path) -> None:
    """Draw BLEU-1, its gain, and the validation loss that shows whether training had levelled off, in both channels."""
    from matplotlib.ticker import LogLocator

    points = read_points(path)
    labels = dict.fromkeys(key.system for key, *_ in points if key.measure == "bleu1")
    references = dict(key.system.split(AGAINST) for key, *_ in points if key.measure == "bleu1 gain")
    with drawing(figure, 6, share_y=False, columns=2) as panels:
        for channel, scores, gains, losses in zip(FADING, panels[:2], panels[2:4], panels[4:], strict=True):
            log_scale(losses, "y")
            for index, label in enumerate(labels):
                shares = curve(points, "bleu1 gain", f"{label}{AGAINST}{references.get(label)}", channel)
                draw_curve(scores, index, label, curve(points, "bleu1", label, channel))
                draw_curve(gains, index, label, [(x, Estimate(*(100 * s for s in gain))) for x, gain in shares])
                draw_curve(losses, index, label, curve(points, "validation loss", label, channel))
            scores.set(title=channel, xlabel="SNR (dB)", xticks=SNRS[::2])
            gains.set(xlabel="SNR (dB)", xticks=SNRS[::2])
            losses.set(xlabel="Training step")
            losses.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            losses.minorticks_off()
        names = ("BLEU-1", f"Gain (%) over\n{next(iter(references.values()))}", "Validation loss\n(nats a token)")
        for panel, name in zip(panels[::2], names, strict=True):
            panel.set_ylabel(name)


def _cold() -> Iterator[Comparison]:
    for channel in FADING:
        for seed in (1, 2):
            yield Comparison("gain", learned("cold-jot", channel, seed), learned("cold-blind", channel, seed))
        # How far chance alone moves a score.
        yield Comparison("difference", learned("cold-blind", channel, 2), learned("cold-blind", channel))
    for variant in ("cold-guarded", "cold-unguarded"):
        yield Comparison("gain", learned(variant, "rayleigh"), learned("cold-blind", "rayleigh"))


def _frozen() -> Iterator[Comparison]:
    for channel in FADING:
        frozen = learned("frozen", channel)
        yield Comparison("gain", frozen, csi_withheld(channel))
        yield Comparison("break-even", frozen, learned("csi", channel))
        yield Comparison("difference", frozen, learned("blind", channel))


EXPERIMENTS = {
    "cold": Experiment(list(_cold())),
    "ablations": Experiment(
        [
            Comparison("gain", learned(variant, channel), learned("strong", channel))
            for channel in FADING
            for variant in (*STRONG_ABLATIONS, "blind")
        ],
        [Autoencoder("strong", channel) for channel in FADING],
    ),
    "frozen": Experiment(list(_frozen())),
}
