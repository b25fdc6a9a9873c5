"""Subword tokens that spell any text exactly."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, count, islice, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

from semcom.errors import SemcomError, require
from semcom.files import read_json
from semcom.link.simulation import chunks
from semcom.training.folder import TOKENIZER

_TRAINING_LINES = 200_000
_FIRST_LETTER = 0x10000  # `extended` writes token n as this code point plus n.
# No token crosses the edge of a run of letters, of up to four digits, or of other marks, each with its space.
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
        """The number of tokens in each sequence."""
        return np.diff(self.starts)

    def rows(self) -> list[NDArray[np.int32]]:
        """Each sequence, as a view of `ids`."""
        return [self.ids[start:stop] for start, stop in pairwise(self.starts)]


class Tokens:
    """A byte-level BPE vocabulary. There is no unknown token, and no special one.

    `definition` is the JSON of a tokenizer of the `tokenizers` library.

    >>> tokens = Tokens.train(["the cat", "the hat"], 300)
    >>> [tokens.decode(row) for row in tokens.encode(["the 猫"]).rows()]
    ['the 猫']
    """

    def __init__(self, definition: str) -> None:
        self.definition = definition
        self._tokenizer = Tokenizer.from_str(definition)

    @classmethod
    def train(cls, lines: Sequence[str], size: int) -> Tokens:
        """Learn up to `size` tokens from the first lines of a shuffled corpus."""
        to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(_WORD), "isolated"), to_bytes])
        tokenizer.train_from_iterator(_spaced(lines[:_TRAINING_LINES]), _trainer(size, to_bytes.alphabet()))
        return cls(tokenizer.to_str())

    def extended(self, lines: Sequence[str], extra: int) -> Tokens:
        """These tokens under the same ids, and up to `extra` more that shorten the words of `lines`."""
        definition = json.loads(self.definition)
        vocabulary = definition["model"]["vocab"]
        # BPE once more, over words in which each of today's tokens is written as one character.
        spelling = {_FIRST_LETTER + token: name for name, token in vocabulary.items()}
        words = (
            "".join(chr(_FIRST_LETTER + token.id) for token in self._tokenizer.model.tokenize(word))
            for line in _spaced(lines[:_TRAINING_LINES])
            for word, _ in self._tokenizer.pre_tokenizer.pre_tokenize_str(line)
        )
        learner = Tokenizer(models.BPE())
        learner.train_from_iterator(words, _trainer(len(self) + extra, list(map(chr, spelling))))
        for merge in json.loads(learner.to_str())["model"]["merges"]:
            left, right = (part.translate(spelling) for part in merge)
            definition["model"]["merges"].append([left, right])
            vocabulary.setdefault(left + right, len(vocabulary))
        return Tokens(json.dumps(definition, ensure_ascii=False))

    def __len__(self) -> int:
        return self._tokenizer.get_vocab_size()

    def encode(self, lines: Iterable[str]) -> Packed:
        """Each line's tokens. No token runs past a space, so each distinct word is tokenised only once."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        spelled, sizes = np.empty(0, np.int32), np.empty(0, np.int64)  # Each distinct word's tokens, and how many.
        ids, lengths = [spelled], [np.zeros(1, np.int64)]
        for chunk in chunks(lines, 20_000):
            words = np.fromiter(map(numbers.__getitem__, " ".join(chunk).split(" ")), np.int64)
            new = list(_spaced(islice(numbers, len(sizes), None)))
            rows = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(new)]
            spelled = np.append(spelled, np.fromiter(chain.from_iterable(rows), np.int32))
            sizes = np.append(sizes, np.fromiter(map(len, rows), np.int64))
            ends = np.cumsum(sizes[words])
            ids.append(spelled[np.arange(ends[-1]) + np.repeat(np.cumsum(sizes)[words] - ends, sizes[words])])
            lengths.append(np.diff(ends[np.cumsum([line.count(" ") + 1 for line in chunk]) - 1], prepend=0))
        return Packed(np.concatenate(ids), np.cumsum(np.concatenate(lengths)))

    def decode(self, ids: Iterable[int]) -> str:
        """The text of any tokens, as one line."""
        return as_line(b"".join([self.pieces[token] for token in ids])).removeprefix(" ")

    @cached_property
    def pieces(self) -> list[bytes]:
        """The bytes of each token."""
        vocabulary, table = json.loads(self.definition)["model"]["vocab"], byte_level_table()
        return [piece.translate(table).encode("latin-1") for piece in sorted(vocabulary, key=vocabulary.get)]


@cache
def byte_level_table() -> dict[int, int]:
    """For `str.translate`: turns the name of a byte-level BPE token into its bytes, written as Latin-1."""
    # Byte-level BPE writes a visible Latin-1 byte as itself, and the others as U+0100 onward.
    visible = {ord(c) for c in pre_tokenizers.ByteLevel.alphabet() if ord(c) < 256}
    return {256 + i: byte for i, byte in enumerate(sorted(set(range(256)) - visible))}


def _trainer(size: int, alphabet: list[str]) -> trainers.BpeTrainer:
    return trainers.BpeTrainer(vocab_size=size, min_frequency=2, initial_alphabet=alphabet, show_progress=False)


def load_tokens(folder: Path) -> Tokens:
    """The tokens of a trained folder."""
    definition = json.dumps(read_json(folder / TOKENIZER), ensure_ascii=False, separators=(",", ":"))
    try:
        tokens = Tokens(definition)
        model = json.loads(definition)["model"]
        require(sorted(model["vocab"].values()) == list(range(len(tokens))), "its tokens are not numbered from 0 on")
        require({bytes([byte]) for byte in range(256)} <= set(tokens.pieces), "some bytes have no token")
        return tokens
    except Exception as error:  # The library raises nothing narrower.
        raise SemcomError(f"{folder / TOKENIZER}: not a tokenizer ({error})") from None


def _spaced(lines: Iterable[str]) -> Iterable[str]:
    """With a space in front, a line's first word has the same tokens as it has anywhere else."""
    return (" " + line for line in lines)


def as_line(data: bytes) -> str:
    """Any bytes as one line of text: those that are not UTF-8, or would end the line, become U+FFFD."""
    return data.decode(errors="replace").replace("\n", "\ufffd").replace("\r", "\ufffd")


def line_faults(messages: Sequence[str], max_bytes: int, alphabet: frozenset[str] | None = None) -> dict[int, str]:
    """By position, why each message that is not one line of text within `max_bytes` and `alphabet` fails."""
    return {i: fault for i, message in enumerate(messages) if (fault := _line_fault(message, max_bytes, alphabet))}


def _line_fault(message: str, max_bytes: int, alphabet: frozenset[str] | None) -> str | None:
    if not message:
        return "is empty"
    if "\n" in message or "\r" in message:
        return "holds a line break"
    try:
        size = len(message.encode())
    except UnicodeEncodeError:
        return "holds a lone surrogate, which is not text"
    if alphabet is not None and not alphabet.issuperset(message):
        foreign = next(character for character in message if character not in alphabet)
        return f"holds {foreign!r} (U+{ord(foreign):04X}), which is outside this system's alphabet"
    return f"is too long: {size:,} bytes, where the limit is {max_bytes:,}" if size > max_bytes else None
