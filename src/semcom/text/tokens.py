"""Subword tokens that spell any text exactly."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

from semcom.errors import SemcomError
from semcom.files import read_json, replacing
from semcom.link.crossing import chunks
from semcom.training.folder import TOKENIZER

_TRAINING_LINES = 200_000
_WORD = r" ?[\p{L}\p{M}]{1,64}| ?\p{N}{1,4}| ?[^\s\p{L}\p{M}\p{N}]{1,16}|\s"


@dataclass(frozen=True)
class Packed:
    """Many token sequences in one array: sequence `i` is `ids[starts[i]:starts[i + 1]]`."""

    ids: NDArray[np.int32]
    starts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def rows(self) -> list[NDArray[np.int32]]:
        return [self.ids[start:stop] for start, stop in pairwise(self.starts)]


class Tokens:
    """A byte-level BPE vocabulary. There is no unknown token, and no special one."""

    def __init__(self, definition: str) -> None:
        self.definition = definition
        self._tokenizer = Tokenizer.from_str(definition)

    @classmethod
    def train(cls, lines: Sequence[str], size: int) -> "Tokens":
        """Learn up to `size` tokens from the first lines of a shuffled corpus."""
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(_WORD), "isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=size, min_frequency=2, initial_alphabet=alphabet, show_progress=False)
        tokenizer.train_from_iterator(_spaced(lines[:_TRAINING_LINES]), trainer)
        return cls(tokenizer.to_str())

    def __len__(self) -> int:
        return self._tokenizer.get_vocab_size()

    def encode(self, lines: Iterable[str]) -> Packed:
        ids, lengths = [np.empty(0, np.int32)], [0]
        for chunk in chunks(_spaced(lines), 10_000):
            rows = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(chunk)]
            ids.append(np.fromiter(chain.from_iterable(rows), np.int32))
            lengths.extend(map(len, rows))
        return Packed(np.concatenate(ids), np.cumsum(lengths))

    def decode(self, ids: Iterable[int]) -> str:
        """The text of any tokens, as one line: bytes that are not UTF-8 or end a line become U+FFFD."""
        text = b"".join([self.pieces[token] for token in ids]).decode(errors="replace")
        return text.removeprefix(" ").replace("\n", "\ufffd").replace("\r", "\ufffd")

    @cached_property
    def pieces(self) -> list[bytes]:
        """The bytes of each token."""
        # Byte-level BPE writes a visible Latin-1 byte as itself, and the others as U+0100 onward.
        visible = {ord(c) for c in pre_tokenizers.ByteLevel.alphabet() if ord(c) < 256}
        byte_of = {256 + i: byte for i, byte in enumerate(sorted(set(range(256)) - visible))}
        vocabulary = json.loads(self.definition)["model"]["vocab"]
        return [piece.translate(byte_of).encode("latin-1") for piece in sorted(vocabulary, key=vocabulary.get)]


def save_tokens(tokens: Tokens, folder: Path) -> None:
    with replacing(folder / TOKENIZER) as draft:
        draft.write_text(tokens.definition, "utf-8")


def load_tokens(folder: Path) -> Tokens:
    definition = json.dumps(read_json(folder / TOKENIZER), ensure_ascii=False, separators=(",", ":"))
    try:
        return Tokens(definition)
    except Exception as error:  # The library raises nothing narrower.
        raise SemcomError(f"{folder / TOKENIZER}: not a tokenizer ({error})") from None


def _spaced(lines: Iterable[str]) -> Iterable[str]:
    """With a space in front, a line's first word has the same tokens as it has anywhere else."""
    return (" " + line for line in lines)


def line_fault(message: str, max_bytes: int) -> str | None:
    """Why `message` is not one line of text within `max_bytes`, or None if it is."""
    if not message:
        return "is empty"
    if "\n" in message or "\r" in message:
        return "holds a line break"
    try:
        size = len(message.encode())
    except UnicodeEncodeError:
        return "holds a lone surrogate, which is not text"
    return f"is too long: {size:,} bytes, where the limit is {max_bytes:,}" if size > max_bytes else None
