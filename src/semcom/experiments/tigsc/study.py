"""One run of the experiments: its folder, data and scale, and the training and measuring that all figures share."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from semcom.errors import require
from semcom.evaluation.outage import STANDARD_RATE, outage_limit
from semcom.evaluation.results import Result, read_results, write_results
from semcom.evaluation.sweep import evaluate
from semcom.experiments.tigsc.models import BASE, VARIANTS, Autoencoder, Curve, LmMap, Model
from semcom.files import read_json, read_lines, write_json
from semcom.intervals import Estimate
from semcom.link.channels.names import named_channel
from semcom.link.system import SideInformation
from semcom.systems import load_system
from semcom.terminal import remark
from semcom.text.corpus import Corpus, load_corpus
from semcom.text.forms import in_form
from semcom.text.lmmap.config import LmMapConfig
from semcom.text.lmmap.system import Trained
from semcom.text.lmmap.train import bits_needed, train_lmmap
from semcom.text.neural.training_text import VALIDATION_SENTENCES
from semcom.text.options import CorpusOptions
from semcom.text.priors.ngram import unpack_prior
from semcom.text.scores import Similarity, TextScores, bleu1, sentence_similarity
from semcom.text.tigsc.config import AutoencoderConfig
from semcom.text.tigsc.train import train_tigsc
from semcom.training.folder import LOG, RESUME, WEIGHTS, fingerprint, load_tensors, read_config, save_tensors
from semcom.training.options import RunOptions

SNRS = tuple(range(0, 25, 3))


@dataclass(frozen=True)
class Scale:
    """How much the study trains and measures."""

    sentences: int
    """The lines that the autoencoders train on."""
    base_steps: int
    steps: int
    lm_map_sentences: int
    lm_map_steps: int
    messages: int
    """Test sentences for each point."""


SCALES = {"full": Scale(300_000, 2000, 5000, 20_000_000, 2000, 3000), "quick": Scale(20_000, 250, 50, 20_000, 50, 40)}


class _EachScore(TextScores):
    """Keeps each message's BLEU-1 and exact delivery too, so that systems can be compared fade by fade."""

    def __init__(self, similarity: Similarity | None) -> None:
        super().__init__(similarity)
        self.each: list[tuple[float, bool]] = []

    def add(self, references: Sequence[str], outputs: Sequence[str]) -> None:
        super().add(references, outputs)
        self.each += [(bleu1(*pair), pair[0] == pair[1]) for pair in zip(references, outputs, strict=True)]


@dataclass(frozen=True)
class Study:
    """A folder of models and measurements, and the data and scale that they are made with."""

    folder: Path
    data: str
    reading: CorpusOptions
    scale: Scale
    device: str = "auto"

    @cached_property
    def corpus(self) -> Corpus:
        return load_corpus(self.data, self.reading)

    @cached_property
    def messages(self) -> list[str]:
        return in_form(self.corpus.test, "plain")[: self.scale.messages]

    @property
    def data_name(self) -> str:
        return f"{Path(self.data).resolve().name}, plain"

    def claim(self) -> None:
        """Refuse a folder whose results came from other data or another scale."""
        path = self.folder / "study.json"
        wanted = asdict(self.scale) | {"data": fingerprint("\n".join([*self.corpus.train[:1000], *self.messages]))}
        if not path.exists():
            write_json(path, wanted)
        require(
            read_json(path) == wanted, f"{self.folder}: holds a run of other data or another scale; choose another -o"
        )

    def path(self, model: Model | None) -> Path:
        """A model's folder. None is the base."""
        return self.folder / "models" / (model.name if model else BASE)

    def is_trained(self, model: Model | None) -> bool:
        return (self.path(model) / WEIGHTS).exists() and not (self.path(model) / RESUME).exists()

    def train(self, model: Model | None) -> None:
        folder, scale = self.path(model), self.scale
        remark(f"training {folder.name}")
        if isinstance(model, LmMap):
            corpus = replace(self.corpus, train=self.corpus.train[: scale.lm_map_sentences])
            run = RunOptions(steps=scale.lm_map_steps, device=self.device)
            train_lmmap(corpus, folder, LmMapConfig(symbols_per_word=model.rate), run, form="both")
            return
        corpus = replace(self.corpus, train=self.corpus.train[: scale.sentences])
        if isinstance(model, Autoencoder):
            variant = VARIANTS[model.variant]
            config = replace(variant.autoencoder, channel=model.channel)
            start = self.path(model.ancestors[0]) if model.ancestors else None
            run = RunOptions(steps=scale.steps * variant.length, seed=model.seed, device=self.device)
            train_tigsc(corpus, folder, config, variant.gan, run, form="plain", start_from=start)
        else:
            run = RunOptions(steps=scale.base_steps, device=self.device)
            train_tigsc(corpus, folder, AutoencoderConfig(channel="awgn"), None, run, form="plain")

    def validation(self, model: Model, figure: str) -> dict[int, Estimate]:
        """A model's validation `loss` or `nmse` at each checkpoint, by step."""
        by_step = {}
        for _, line in read_lines(self.path(model) / LOG):
            row = json.loads(line)
            # The logs of semcom 0.1.0 have no margin for the loss.
            value, margin = row[f"valid_{figure}"], row.get(f"valid_{figure}_margin", 0.0)
            by_step[row["step"]] = Estimate(value, value - margin, value + margin)
        return by_step

    @property
    def validated_on(self) -> int:
        """The number of sentences behind the log's validation figures."""
        return min(VALIDATION_SENTENCES, len(self.corpus.valid))

    def _measured(self, curve: Curve, ending: str) -> Path:
        return self.folder / "measured" / f"{curve.name}{ending}"

    def is_measured(self, curve: Curve) -> bool:
        return self._measured(curve, ".json").exists()

    def measure(self, curve: Curve, similarity: bool) -> None:
        remark(f"measuring {curve.name}")
        system = load_system(f"{self.path(curve.model) if curve.model else ''}{curve.spec}", device=self.device)
        points: list[_EachScore] = []

        def scores() -> _EachScore:
            points.append(_EachScore(sentence_similarity if similarity else None))
            return points[-1]

        system, channel = replace(system, name=curve.label), named_channel(curve.channel)
        if curve.withhold_csi:
            system = replace(system, side_information=SideInformation())
        rows = evaluate([system], self.messages, [channel], SNRS, data=self.data_name, scores=scores)
        each = torch.tensor([point.each for point in points])
        save_tensors(self._measured(curve, ".safetensors"), {"bleu1": each[..., 0], "exact": each[..., 1]})
        write_results(rows, self._measured(curve, ".json"))

    def rows(self, curve: Curve) -> list[Result]:
        return read_results(self._measured(curve, ".json"))

    def each(self, curve: Curve, score: str) -> Tensor:
        """Each message's `bleu1` or `exact`, (SNRs, messages)."""
        return load_tensors(self._measured(curve, ".safetensors"))[0][score]

    def outage(self, like: Result, rate: float = STANDARD_RATE) -> list[Result]:
        """The limit in the channel of `like`, for the bits that the language model needs for these messages."""
        return outage_limit([named_channel(like.channel)], SNRS, self._bits_per_word, like, rate)

    @cached_property
    def _bits_per_word(self) -> float:
        folder = self.path(LmMap())
        trained = Trained.read(folder, read_config(folder))
        bits = bits_needed(unpack_prior(trained.packed_prior), trained.tokens.encode(self.messages))
        return bits / math.fsum(len(message.split()) for message in self.messages)
