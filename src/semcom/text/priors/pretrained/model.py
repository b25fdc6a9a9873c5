"""A pretrained model, made ready to predict the tokens of a user's lines."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import repeat
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from semcom.errors import CannotCarry, SemcomError, require, require_extra
from semcom.text.priors.counted import shipped_prior
from semcom.text.priors.interface import MAX_LINE_BYTES
from semcom.text.priors.pretrained.arithmetic import Floats
from semcom.text.priors.pretrained.checkpoint import Weights, read_shape
from semcom.text.priors.pretrained.evidence import COMPONENTS, Witnesses
from semcom.text.priors.pretrained.llama import Llama, Prompt
from semcom.text.priors.pretrained.mixing import Mixer, Prediction
from semcom.text.priors.pretrained.translation import Translation
from semcom.text.priors.pretrained.tree import Indices, Tree
from semcom.text.priors.pretrained.vocabulary import Vocabulary
from semcom.text.tokens import line_faults

_GATE = Path(__file__).with_name("gate.safetensors")
_VERSION = b"semcom pretrained prior 1"  # Stored signals depend on every probability: any change is a new version.
_BATCH_TOKENS = 2048  # The model reads about this many tokens of whole lines at once.
_LOGIT_ROWS = 48  # The most rows of logits that are held for one line.
_ROOM_FOR_A_LINE = 1 / 16  # The share of the model's context that examples must leave free.
_STOCK_EXAMPLES = (
    "We are safe, but the road to the village is closed.",
    "Can you call me when you get there?",
    "please send water and medicine, we have 12 people here",
    "I don't think she knows what happened.",
    "The committee will vote on the proposal tomorrow.",
)
"""Where the user gives no examples, the model reads these, to learn that the lines are short and unrelated."""


class PretrainedModel:
    """A Llama model and its tokens.

    Args:
        model: A name on Hugging Face, which is downloaded unless it is in the cache, or a folder.

    Raises `SemcomError` if the model is missing, damaged or of another architecture.
    """

    def __init__(self, model: str) -> None:
        require_extra("pretrained", "huggingface_hub")
        self.name = (Path(model).resolve() if Path(model).is_dir() else Path(model)).name
        """The last part of its name or path, which is all that a recording repeats."""
        self.shape = read_shape(model)
        self.vocabulary = Vocabulary(model, self.shape.vocab_size)
        self.llama = Llama(self.shape, Weights(model))
        require(self.llama.finite, f"{model}: some of its weights are not finite")
        self.digest = hashlib.sha256(_VERSION + self.llama.digest + self.vocabulary.digest).hexdigest()[:16]
        """Identifies the model, whatever its name and wherever its files lie."""

    @cached_property
    def translation(self) -> Translation:
        """The shipped n-grams, in this model's tokens."""
        counted = shipped_prior()
        return Translation(counted.ngrams[: len(COMPONENTS) - 1], counted.tokens, self.vocabulary)


class Predictor:
    """A model that has read `examples`, which are lines like those to come, and is mixed with counted priors.

    Blank examples are skipped, as is the space around each. Raises `SemcomError` if they are too long for the model.
    """

    def __init__(self, model: PretrainedModel, examples: Sequence[str] = ()) -> None:
        require(not isinstance(examples, str), "examples must be a list of lines, not one text")
        self.model, self.vocabulary, shape = model, model.vocabulary, model.shape
        self.has_examples = any(map(str.strip, examples))
        self._examples: list[list[int]] = []
        self._prompt_tokens = [self.vocabulary.end if shape.bos_token_id is None else shape.bos_token_id]
        room = shape.context - int(shape.context * _ROOM_FOR_A_LINE) if self.has_examples else shape.context // 4
        for number, line in enumerate(map(str.strip, examples if self.has_examples else _STOCK_EXAMPLES), 1):
            if not line:
                continue
            if faults := line_faults([line], MAX_LINE_BYTES):
                raise SemcomError(f"line {number} of the examples {faults[0]}")
            row = self.vocabulary.encode(line)
            if len(self._prompt_tokens) + len(row) + 2 <= room:
                self._prompt_tokens += [self.vocabulary.marker, *row, self.vocabulary.end]
                self._examples += [row] if self.has_examples else []
            elif self.has_examples:
                raise SemcomError(
                    f"the examples are too long: {model.name} holds {room:,} tokens of them, which run out at line "
                    f"{number:,}; 30 to 100 short lines are enough"
                )
        self.most_tokens = shape.context - len(self._prompt_tokens) - 1
        """The longest line that fits after the examples."""
        self.digest = hashlib.sha256(json.dumps([self.has_examples, self._prompt_tokens]).encode()).hexdigest()[:16]
        """Identifies the examples."""

    @property
    def needs(self) -> dict[str, str]:
        """What both ends must share, for `System.needs`."""
        examples = {"examples": f"{len(self._examples)} lines {self.digest}"} if self.has_examples else {}
        return {"pretrained": f"{self.model.name} {self.model.digest}", **examples}

    @cached_property
    def mixer(self) -> Mixer:
        """It is made on first use, as is the prompt, since a sender of `lm-map` needs neither."""
        return Mixer(Witnesses(self.vocabulary, self.model.translation, self._examples), load_file(_GATE))

    @cached_property
    def _prompt(self) -> Prompt:
        return self.model.llama.read_prompt(self.vocabulary.inputs[self._prompt_tokens])

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        """Each line's tokens. Raises `CannotCarry` for lines that are longer than the model can hold."""
        rows, most = [self.vocabulary.encode(line) for line in lines], self.most_tokens
        limit = f"where {self.model.name} holds {most:,}{' after the examples' if self.has_examples else ''}"
        if faults := {i: f"is too long: {len(row):,} tokens, {limit}" for i, row in enumerate(rows) if len(row) > most}:
            raise CannotCarry(faults)
        return rows

    def extend(self, tree: Tree, parents: Indices, tokens: Indices) -> tuple[Indices, Floats]:
        """`Llama.extend` after the examples. A line starts with the vocabulary's `marker`, whose parent is -1."""
        return self.model.llama.extend(self._prompt, tree, parents, self.vocabulary.inputs[tokens])

    def whole_lines(self, rows: Sequence[Sequence[int]]) -> Iterator[Iterator[tuple[Prediction, int]]]:
        """For each tokenised line: each of its tokens and then its end, with what was predicted there.

        The model reads many lines in one pass. Each line's own iterator may be run in any thread.
        """
        first = count = 0
        for stop, row in enumerate(rows, 1):
            count += len(row) + 1
            if count >= _BATCH_TOKENS or stop == len(rows):
                batch, first, count = rows[first:stop], stop, 0
                starts = np.cumsum([0, *(len(row) + 1 for row in batch)])
                parents = np.arange(starts[-1]) - 1
                parents[starts[:-1]] = -1
                tokens = np.array([token for row in batch for token in (self.vocabulary.marker, *row)])
                outputs = np.split(self.extend(Tree(self.model.shape), parents, tokens)[1], starts[1:-1])
                yield from map(self._predictions, repeat(self.mixer), batch, outputs)

    def _predictions(self, mixer: Mixer, row: Sequence[int], outputs: Floats) -> Iterator[tuple[Prediction, int]]:
        history, tokens = mixer.start, [*row, self.vocabulary.end]
        for start in range(0, len(tokens), _LOGIT_ROWS):
            logits = self.model.llama.logits(outputs[start : start + _LOGIT_ROWS])
            for token, own in zip(tokens[start : start + _LOGIT_ROWS], logits, strict=True):
                prediction = mixer.predict(history, own)
                yield prediction, token
                history = mixer.advance(prediction, token)
