"""A corpus: filtered sentences without duplicates, split for training, validation and test."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from semcom.errors import SemcomError, require
from semcom.files import display_name
from semcom.settings import check_setting
from semcom.text.europarl import fetch_europarl
from semcom.text.forms import TrainingForm, in_form, plain
from semcom.text.layouts import read_sentences
from semcom.text.options import CorpusOptions
from semcom.text.words import HAN, KANA, SOUTH_EAST_ASIAN, count_words

EUROPARL = "europarl"
MAX_SENTENCES = 20_000_000
MAX_SENTENCE_CHARACTERS = 4000

_PARTS = {"train": "train", "valid": "valid", "validation": "valid", "dev": "valid", "test": "test"}
_HELD_OUT = {"test": 10_000, "valid": 5_000}
# Scripts that put no space between words, with about how many characters make one.
_UNSPACED = [(re.compile(f"[{HAN}{KANA}]"), 2), (re.compile(f"[{SOUTH_EAST_ASIAN}]"), 5)]


@dataclass(frozen=True, repr=False)
class Corpus:
    """Sentences in three parts that share none."""

    train: list[str]
    valid: list[str]
    test: list[str]
    dropped: dict[str, int]
    """How many sentences were left out, by cause."""
    source: str
    """What was read, and in which layout."""

    def in_form(self, form: TrainingForm) -> tuple[list[str], list[str]]:
        """The training and the validation sentences in the given form."""
        train, valid = in_form(self.train, form), in_form(self.valid, form)
        require(train and valid, f"{self.source}: too few sentences have letters a-z, and so a plain form")
        return train, valid

    def __repr__(self) -> str:
        return f"<Corpus: {self}>"

    def __str__(self) -> str:
        dropped = ", ".join(f"{count:,} {cause}" for cause, count in self.dropped.items()) or "none"
        return (
            f"{self.source}: {len(self.train):,} sentences to train on, {len(self.valid):,} for validation, "
            f"{len(self.test):,} for test; dropped {dropped}"
        )


def load_corpus(data: str | Path, options: CorpusOptions = CorpusOptions()) -> Corpus:
    """Read a file, a folder, or `"europarl"`, which is downloaded, and split it into three lists of sentences.

    A folder that holds a file named `train.*` is taken as already split, with its `valid.*` and `test.*`.
    Any part that is not given is drawn from the training sentences: 5%, up to 5,000 and 10,000.
    """
    check_setting("options", options, CorpusOptions)
    files = corpus_files(data)
    layouts = set()

    def sentences(paths: list[Path]) -> Iterator[str]:
        for path in paths:
            layout, rows = read_sentences(path, options)
            layouts.add(layout)
            yield from (sentence for _, sentence in rows)

    seen: set[str] = set()
    dropped: Counter[str] = Counter()
    parts: dict[str, list[str]] = {  # Held-out parts go first, so that it is training that loses a sentence they share.
        part: _filtered(sentences(files[part]), options, seen, dropped)
        for part in ("test", "valid", "train")
        if part in files
    }
    train = parts["train"]
    causes = "".join(f"; {count:,} {cause}" for cause, count in dropped.items())
    require(len(train) >= 3, f"{display_name(data)}: {len(train)} usable sentences, too few to train on{causes}")
    random.Random(options.split_seed).shuffle(train)
    share = max(1, len(train) // 20)
    for part, most in _HELD_OUT.items():
        if not parts.get(part):
            parts[part] = [train.pop() for _ in range(min(most, share))]
    given = f"its {', '.join(sorted(files))} files; " if len(files) > 1 else ""
    source = f"{display_name(data)} ({given}read as {' and '.join(sorted(layouts))})"
    return Corpus(train, parts["valid"], parts["test"], dict(dropped), source)


def corpus_files(data: str | Path) -> dict[str, list[Path]]:
    """The files behind `data`, by part. Files that are not split count as `train`."""
    path = Path(data)
    if data == EUROPARL and not path.exists():
        return {"train": [fetch_europarl()]}
    if not path.is_dir():
        return {"train": [path]}
    named: dict[str, list[Path]] = {}
    for file in sorted(path.iterdir()):
        if file.is_file() and (part := _PARTS.get(file.name.lower().split(".")[0])):
            named.setdefault(part, []).append(file)
    if "train" in named:
        return named
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    require(files, f"{path}: the folder holds no files")
    return {"train": files}


def _length(sentence: str, wanted: range) -> int:
    """The sentence's words, by the first way of counting that puts it in the wanted range, if any does."""
    words = count_words(sentence)
    if words in wanted:
        return words
    others = []
    if words != (spaced := len(sentence.split())):  # Thirty characters are far less text than thirty words.
        others.append(max(spaced, *(len(script.findall(sentence)) // size for script, size in _UNSPACED)))
    if len(bare := plain(sentence)) > len(sentence) / 2:
        others.append(len(bare.split()))  # The benchmark counts "part-session" as two words, and "-" as none.
    return next((count for count in others if count in wanted), words)


def _filtered(sentences: Iterable[str], options: CorpusOptions, seen: set[str], dropped: Counter[str]) -> list[str]:
    """The sentences that pass the filter and are not in `seen`, to which they are added. The rest are counted."""
    kept, wanted = [], range(options.min_words, options.max_words + 1)
    for sentence in map(str.strip, sentences):
        words = _length(sentence, wanted)
        if words < options.min_words:
            dropped[f"under {options.min_words} words"] += 1
        elif words > options.max_words:
            dropped[f"over {options.max_words} words"] += 1
        elif len(sentence) > MAX_SENTENCE_CHARACTERS:
            dropped[f"over {MAX_SENTENCE_CHARACTERS:,} characters"] += 1
        elif sentence in seen:
            dropped["duplicates"] += 1
        else:
            seen.add(sentence)
            kept.append(sentence)
            if len(kept) > MAX_SENTENCES:
                raise SemcomError(f"the corpus has over {MAX_SENTENCES:,} sentences; train on a part of it")
    return kept
