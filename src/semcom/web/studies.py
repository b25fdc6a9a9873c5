"""The result files that the Results view shows. A wheel must hold each: see `force-include` in pyproject.toml."""

from pathlib import Path
from typing import Literal, NamedTuple

from semcom.evaluation.curves import Axis


class Study(NamedTuple):
    """One entry in the view's list."""

    key: str
    """What the page's address calls it."""
    title: str
    about: str
    files: str
    """A pattern under the results folder."""
    first: str = ".*"
    """A regular expression for the whole names of the curves that are drawn until the user chooses."""
    score: str = "bleu1"
    """The score that is drawn first."""
    x: Axis = "snr"
    """What a sweep is drawn against."""
    layout: Literal["sweep", "points", "modems"] = "sweep"
    """Whether `semcom eval`, `semcom reproduce` or the tone modem's benchmark wrote the files."""


STUDIES = (
    Study(
        "real-messages",
        "Real messages",
        "Disaster messages, everyday sentences, radio traffic and other languages, at equal energy a word.",
        "real-messages/*.json",
        r"lm-exact.*|lm-map|lm-ldpc|ti-gsc",
        "exact",
        "energy",
    ),
    Study(
        "modems",
        "The tone modem",
        "Disaster messages as sound through the tone modem, FreeDV's datac4 and ggwave, in simulated channels.",
        "tones/delivery.json",
        score="exact",
        layout="modems",
    ),
    Study(
        "europarl",
        "Benchmark: all systems",
        "Sentences from debates of the European Parliament, from other days than those used in training.",
        "ti-gsc/ours.json",
        r"lm-map|lm-ldpc|ti-gsc[^;]*|huffman-cc; given true CSI",
    ),
    Study(
        "lm-exact",
        "Benchmark: verified lines",
        "How many of the Parliament's sentences arrive whole, beside the most that any code could deliver.",
        "lm-exact/benchmark.json",
        score="exact",
    ),
    Study(
        "ti-gsc",
        "Ti-GSC and its baselines",
        "The Ti-GSC paper's comparison. Each model has the same data and the same number of training steps.",
        "ti-gsc/figure-9.json",
        r"ti-gsc[^;]*|deepsc|deepsc; given true CSI|huffman-cc; given true CSI",
    ),
    Study(
        "moving",
        "Channels that move",
        "The gain changes within each burst.",
        "radio/moving.json",
        r"lm-exact|lm-map|lm-ldpc|ti-gsc",
    ),
    Study(
        "graphs",
        "Graph systems",
        "Walks on a graph over AWGN, with and without inference at the receiver.",
        "graph/c*.json",
        r"graph-map|isac|gae|no inference",
        "ter",
        layout="points",
    ),
)


def results_folder() -> Path:
    """A wheel holds the files beside this module. A checkout has them among its own results."""
    here = Path(__file__).parent
    return here / "results" if (here / "results").is_dir() else here.parents[2] / "results"
