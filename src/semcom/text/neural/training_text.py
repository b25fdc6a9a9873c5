"""A corpus made ready for a neural codec: tokens, batches, and what the trained folder records of them."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from semcom.errors import require
from semcom.link.simulation import chunks
from semcom.settings import check_setting
from semcom.terminal import remark
from semcom.text.corpus import Corpus
from semcom.text.forms import TrainingForm
from semcom.text.neural.batches import Batches
from semcom.text.neural.config import CodecConfig
from semcom.text.tokens import Tokens, load_tokens
from semcom.text.training_lines import training_lines_file
from semcom.training import ranks
from semcom.training.folder import TOKENIZER, TRAINING_LINES, fingerprint

VALIDATION_SENTENCES = 500
VALIDATION_PERIOD = 250
"""Steps between validations, besides those that the clock calls for."""
_RAREST_CHARACTER = 50_000  # A character must occur once in this many sentences to be in the alphabet.
_DEFAULT_STEPS, _DEFAULT_EPOCHS = 10_000, 60


@dataclass(frozen=True)
class TrainingText:
    """All that a run needs of its corpus. `prepare` makes one."""

    tokens: Tokens
    batches: Batches
    valid: Batches
    steps: int
    """The length of a run that is given no budget."""
    description: Mapping[str, Any]
    """For config.json: the alphabet, the longest line in tokens, and a hash of the data."""
    files: Mapping[str, str | bytes]
    """For the trained folder, by name."""

    @classmethod
    def prepare(
        cls, corpus: Corpus, config: CodecConfig, form: TrainingForm, seed: int, start_from: Path | None = None
    ) -> TrainingText:
        """Learn tokens, or take those of the folder `start_from`, and put the lines in batches ordered by `seed`."""
        check_setting("corpus", corpus, Corpus)
        check_setting("form", form, TrainingForm)
        lines, valid_lines = corpus.in_form(form)
        tokens = load_tokens(start_from) if start_from else Tokens.train(lines, config.vocabulary)
        sentences = tokens.encode(lines)
        fitting = sentences.lengths <= config.max_tokens
        require(fitting.any(), f"{corpus.source}: every sentence is over {config.max_tokens} tokens")
        if not fitting.all() and ranks.leads():
            remark(f"left out {(~fitting).sum():,} sentences of over {config.max_tokens} tokens")
        batches = Batches(sentences, config.batch, config.max_tokens, seed)
        valid = Batches(tokens.encode(valid_lines[:VALIDATION_SENTENCES]), config.batch, config.max_tokens, 0)
        require(valid.per_epoch, f"{corpus.source}: every validation sentence is over {config.max_tokens} tokens")
        steps = (config.epochs or _DEFAULT_EPOCHS) * batches.per_epoch
        description = {
            "alphabet": _alphabet(lines),
            "longest": int(sentences.lengths[fitting].max()),
            "data": {"form": form, "sentences": len(lines), "hash": fingerprint(torch.from_numpy(sentences.ids))},
        }
        files: dict[str, str | bytes] = {
            TOKENIZER: tokens.definition,
            TRAINING_LINES: training_lines_file(corpus.train, start_from),
        }
        return cls(tokens, batches, valid, steps if config.epochs else min(steps, _DEFAULT_STEPS), description, files)


def _alphabet(lines: list[str]) -> str:
    """The characters that are common enough to be learned. Lines with others are refused, not garbled."""
    counts = np.zeros(sys.maxunicode + 1, np.int64)
    for chunk in chunks(lines, 50_000):
        counts += np.bincount(np.frombuffer("".join(chunk).encode("utf-32-le"), np.uint32), minlength=len(counts))
    return "".join(map(chr, np.flatnonzero(counts > len(lines) // _RAREST_CHARACTER)))
