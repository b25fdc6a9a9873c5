"""From a text file to its sentences, however it is laid out."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, pairwise
from pathlib import Path

from semcom.text.options import CorpusOptions, Layout
from semcom.text.structured import read_text

_TAG = re.compile(r"\s*<(P|CHAPTER|SPEAKER)\b[^>]*>\s*$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?…;。！？؟।][\"'”’»)\s]*$")
_INNER_END = re.compile(r"[.!?؟।][\"'”’»)]*\s+\w|[。！？]\w")
_CJK = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
_CJK_BREAK = re.compile(f"(?<={_CJK})\n(?={_CJK})")
_QUOTES = "\"'“”„‘’‚«»‹›「」『』"
_QUOTE = re.compile(f"[{_QUOTES}]")
_SAMPLE_LINES = 2000
_WIDEST_WRAP = 200  # Characters. Editors and mail programs wrap at 60 to 120.


def detect_layout(lines: list[str]) -> Layout:
    """Tell Europarl's tagged paragraphs and hard-wrapped prose from one sentence a line."""
    if any(_TAG.match(line) for line in lines):
        return "paragraphs"
    texts = [line.strip() for line in lines]
    continued = [(line, after) for line, after in pairwise(texts) if line and after]
    if len(continued) < 2:
        return "lines"
    # A wrapped line is full: the next word would not have fitted. It seldom ends with its sentence,
    # and sentences end inside lines instead.
    width = sorted(len(line) for line, _ in continued)[(len(continued) - 1) * 9 // 10]
    full = sum(len(line) + 1 + len(after.split()[0]) > 0.9 * width for line, after in continued)
    ended = sum(bool(_SENTENCE_END.search(line)) for line, _ in continued)
    inner = sum(bool(_INNER_END.search(line)) for line in texts)
    wrapped = width <= _WIDEST_WRAP and full > 0.7 * len(continued) and ended < min(inner, len(continued) / 2)
    return "wrapped" if wrapped else "lines"


def read_sentences(path: str | Path, options: CorpusOptions) -> tuple[Layout, Iterator[tuple[int, str]]]:
    """The file's layout, and its sentences, each with the line on which it or its paragraph starts."""
    lines, layout = read_text(path, options.encoding, options.column, options.as_lines), options.layout
    if options.column or options.as_lines:  # A cell is one message unless it is said to be a paragraph.
        layout = "lines" if layout in ("auto", "lines") else "paragraphs"
    elif layout == "auto":
        head = list(islice(lines, _SAMPLE_LINES))
        layout = detect_layout([line for _, line in head])
        lines = chain(head, lines)
    if layout == "lines":
        return layout, ((number, line) for number, line in lines if line.strip())
    paragraphs = _unwrapped(lines) if layout == "wrapped" else (row for row in lines if not _TAG.match(row[1]))
    return layout, _segmented(paragraphs, options.language)


def _unwrapped(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for has_text, group in groupby(lines, key=lambda row: bool(row[1].strip())):
        if has_text:
            rows = list(group)
            paragraph = "\n".join(line.strip() for _, line in rows)
            yield rows[0][0], _CJK_BREAK.sub("", paragraph).replace("\n", " ")


def _segmented(paragraphs: Iterable[tuple[int, str]], language: str) -> Iterator[tuple[int, str]]:
    from sentencex import segment

    for number, paragraph in paragraphs:
        for sentence in segment(language, paragraph):
            parts = _within_quotes(sentence, language) if _QUOTE.search(sentence) else [sentence]
            yield from ((number, part.strip()) for part in parts if part.strip())


def _within_quotes(text: str, language: str) -> list[str]:
    """Split a quotation, which the segmenter keeps whole, by showing it the text without its quotation marks."""
    from sentencex import segment

    places = [i for i, character in enumerate(text) if character not in _QUOTES]
    bare = "".join(text[i] for i in places)
    cuts, end = [0], 0
    for sentence in filter(None, map(str.strip, segment(language, bare))):
        if (start := bare.find(sentence, end)) < 0:
            return [text]
        if end:
            gap = text[places[end - 1] + 1 : places[start]]
            # After a closing mark, as in '"Is it?" Ann asked.', the sentence goes on unless more speech begins.
            closing = len(gap) - len(gap.lstrip(_QUOTES))
            if not closing or _QUOTE.search(gap[closing:]):
                cuts.append(places[end - 1] + 1 + closing)
        end = start + len(sentence)
    return [text[a:b] for a, b in pairwise([*cuts, len(text)])]
