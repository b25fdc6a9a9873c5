"""Reading the messages that a system is scored on."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from semcom.errors import require
from semcom.files import display_name
from semcom.settings import check_setting
from semcom.terminal import remark
from semcom.text.corpus import EUROPARL, corpus_files, load_corpus
from semcom.text.forms import Form, plain
from semcom.text.layouts import read_sentences
from semcom.text.options import CorpusOptions, Split
from semcom.text.words import count_words


def read_messages(
    data: str | Path, form: Form = "verbatim", split: Split = "auto", options: CorpusOptions = CorpusOptions()
) -> Iterator[tuple[str, str]]:
    """Yield where each message stands, and its text in the given form.

    Args:
        data: A file, a folder, `-` for standard input, or `"europarl"`, which is downloaded.
        split: `valid` and `test` are the parts that training on the same `data` holds out. `all` is every sentence.
            `auto` is `test` for Europarl and for a folder that is already split, and otherwise `all`.
        options: How the files are read. A file that is read whole is filtered only by a limit on words that differs
            from its default.
    """
    check_setting("form", form, Form)
    check_setting("split", split, Split)
    check_setting("options", options, CorpusOptions)
    require(not options.split_seed or _part(data, split) != "all", "split_seed needs the split valid or test")
    return _messages(data, form, split, options)


def is_drawn(data: str | Path, split: Split) -> bool:
    """Whether this part is drawn at random from the corpus, and so changes whenever the corpus does."""
    return _part(data, split) not in ("all", *corpus_files(data))


def _part(data: str | Path, split: Split) -> Split:
    return split if split != "auto" else "test" if data == EUROPARL or len(corpus_files(data)) > 1 else "all"


def _messages(data: str | Path, form: Form, split: Split, options: CorpusOptions) -> Iterator[tuple[str, str]]:
    drawn, defaults = is_drawn(data, split), CorpusOptions()
    least = 0 if drawn or options.min_words == defaults.min_words else options.min_words
    most = math.inf if drawn or options.max_words == defaults.max_words else options.max_words
    found, dropped = 0, Counter[str]()
    for place, line in _lines(data, _part(data, split), options):
        message = plain(line) if form == "plain" else line
        if not message:
            dropped["without letters a-z, which have no plain form"] += 1
        elif not least <= count_words(message) <= most:
            dropped["outside the limits on words"] += 1
        else:
            found += 1
            yield place, message
    causes = " and ".join(f"{count:,} lines {cause}" for cause, count in dropped.items())
    require(found, f"{display_name(data)}: holds no messages{f', but for {causes}' if causes else ''}")
    if causes:
        remark(f"{display_name(data)}: left out {causes}")


def _lines(data: str | Path, part: Split, options: CorpusOptions) -> Iterator[tuple[str, str]]:
    if is_drawn(data, part):
        for number, line in enumerate(getattr(load_corpus(data, options), part), 1):
            yield f"{data}, {part} sentence {number}", line
        return
    files = corpus_files(data)
    for path in files.get(part) or [path for paths in files.values() for path in paths]:
        layout, rows = read_sentences(path, options)
        if layout != "lines" and options.layout == "auto":
            remark(f"{display_name(path)}: read as {layout}; pass --layout lines if each line is a message")
        yield from ((f"{display_name(path)}, line {number}", line) for number, line in rows)
