"""Three experiments that give the suppressor a fairer test than the main study does.

- `cold`: both sides start from scratch and without the aligned features, as the paper's do.
- `ablations`: each loss is left out at weights where it has a large share of the gradient.
- `frozen`: a system that was trained with CSI loses it, and only a suppressor is trained to make up for that.

Each result file has the BLEU-1 curves, their paired comparisons, and the validation loss as training went.
"""

from dataclasses import dataclass
from pathlib import Path

from semcom.evaluation.figures import draw_curve, drawing
from semcom.experiments.points import Key, Point, curve, read_points, write_points
from semcom.experiments.tigsc.claims import Comparison, compare
from semcom.experiments.tigsc.models import STRONG_ABLATIONS, Curve, csi_withheld, learned
from semcom.experiments.tigsc.study import Study
from semcom.intervals import Estimate
from semcom.link.channels.block_fading import FADING

_AXES = {"bleu1": ("SNR (dB)", "BLEU-1"), "validation loss": ("Training step", "Validation loss (nats a token)")}


@dataclass(frozen=True)
class Experiment:
    """Paired comparisons, each between two systems in one channel."""

    comparisons: list[Comparison]

    @property
    def curves(self) -> list[Curve]:
        """Every system that is compared, once."""
        return list(dict.fromkeys(side for each in self.comparisons for side in (each.first, each.second)))

    def write(self, study: Study, path: Path) -> None:
        """Write the result file from what the study has measured."""
        points = [point for each in self.comparisons for point in compare(study, each)]
        for each in self.curves:
            for row in study.rows(each):
                key = Key("bleu1", each.full_label, each.channel, row.snr_db)
                points.append(Point(key, row.scores["bleu1"], row.messages, 1))
            for logged in study.log(each.model) if each.model and not each.withhold_csi else []:
                key = Key("validation loss", each.full_label, each.channel, logged["step"])
                loss, margin = logged["valid_loss"], logged.get("valid_loss_margin", 0.0)  # Older logs have none.
                points.append(Point(key, Estimate(loss, loss - margin, loss + margin), study.validated_on, 1))
        write_points(path, study.data_name, points)


def draw_experiment(path: Path, figure: Path) -> None:
    """Draw BLEU-1, and the validation loss that shows whether training had levelled off, in both channels."""
    points = read_points(path)
    labels = list(dict.fromkeys(point.key.system for point in points if point.key.measure == "bleu1"))
    with drawing(figure, 4, share_y=False, columns=2) as panels:
        settings = [(measure, channel) for measure in _AXES for channel in FADING]
        for panel, (measure, channel) in zip(panels, settings, strict=True):
            for index, label in enumerate(labels):
                draw_curve(panel, index, label, curve(points, measure, label, channel))
            panel.set(title=channel, xlabel=_AXES[measure][0], ylabel=_AXES[measure][1] * (channel == FADING[0]))


EXPERIMENTS = {
    "cold": Experiment(
        [
            Comparison("gain", learned(variant, channel, seed), learned("cold-blind", channel, seed))
            for channel in FADING
            for seed in (1, 2)
            for variant in ("cold-jot", "cold-guarded")
        ]
    ),
    "ablations": Experiment(
        [
            Comparison("difference", learned(variant, channel), learned("strong", channel))
            for channel in FADING
            for variant in (*STRONG_ABLATIONS, "blind")
        ]
    ),
    "frozen": Experiment(
        [
            comparison
            for channel in FADING
            for comparison in (
                Comparison("gain", learned("frozen", channel), csi_withheld(channel)),
                Comparison("break-even", learned("frozen", channel), learned("csi", channel)),
            )
        ]
    ),
}
