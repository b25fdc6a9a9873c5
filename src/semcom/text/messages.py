"""Reading the messages that a system is scored on."""

from collections.abc import Iterator
from pathlib import Path

from semcom.errors import require
from semcom.files import display_name
from semcom.terminal import remark
from semcom.text.corpus import EUROPARL, corpus_files, load_corpus
from semcom.text.forms import Form, plain
from semcom.text.layouts import read_sentences
from semcom.text.options import CorpusOptions, Split


def read_messages(
    data: str | Path, form: Form = "verbatim", split: Split = "auto", options: CorpusOptions = CorpusOptions()
) -> Iterator[tuple[str, str]]:
    """Yield where each message stands, and its text in the given form.

    `valid` and `test` are the parts that training on the same `data` holds out. `all` is every sentence,
    unfiltered. `auto` is `test` for Europarl and for a folder that is already split, and otherwise `all`.
    """
    found = emptied = 0
    for place, line in _lines(data, split, options):
        if message := plain(line) if form == "plain" else line:
            found += 1
            yield place, message
        else:
            emptied += 1
    require(found, f"{display_name(data)}: holds no messages{' with letters a-z' if emptied else ''}")
    if emptied:
        remark(f"{display_name(data)}: left out {emptied:,} lines without letters a-z, which have no plain form")


def _lines(data: str | Path, split: Split, options: CorpusOptions) -> Iterator[tuple[str, str]]:
    files = corpus_files(data)
    if split == "auto":
        split = "test" if data == EUROPARL or len(files) > 1 else "all"
    if split != "all" and split not in files:
        for number, line in enumerate(getattr(load_corpus(data, options), split), 1):
            yield f"{data}, {split} sentence {number}", line
        return
    for path in files.get(split) or [path for paths in files.values() for path in paths]:
        layout, rows = read_sentences(path, options.layout, options.language, options.encoding)
        if layout != "lines":
            remark(f"{display_name(path)}: read as {layout}; pass --layout lines if each line is a message")
        yield from ((f"{display_name(path)}, line {number}", line) for number, line in rows)
