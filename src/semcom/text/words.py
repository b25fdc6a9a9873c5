"""Splitting a line into the words that scores and rates count."""

import re
from collections.abc import Callable
from functools import cache

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
KANA = "\u3040-\u30ff\uff66-\uff9f"
SOUTH_EAST_ASIAN = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"
"""Thai, Lao, Tibetan, Burmese and Khmer."""
_UNSPACED = re.compile(f"([{HAN}{KANA}{SOUTH_EAST_ASIAN}\U00020000-\U0003ffff])")


def splitter(reference: str) -> Callable[[str], list[str]]:
    """How to split `reference` into words, and any output that is scored against it.

    Words stand between white space. In a line that holds a script without spaces, each of that script's characters
    is a word, and the rest is split by sacrebleu's `zh` tokeniser.

    >>> splitter("gate 3, now")("gate 3, now"), splitter("去3号门。")("去3号门。")
    (['gate', '3,', 'now'], ['去', '3', '号', '门', '。'])
    """
    return str.split if reference.isascii() or not _UNSPACED.search(reference) else _split_unspaced


def count_words(line: str) -> int:
    """The number of words in a line, by `splitter`."""
    return len(splitter(line)(line))


def _split_unspaced(line: str) -> list[str]:
    return _chinese_tokeniser()(_UNSPACED.sub(r" \1 ", line)).split()


@cache
def _chinese_tokeniser() -> Callable[[str], str]:
    from sacrebleu.tokenizers.tokenizer_zh import TokenizerZh

    return TokenizerZh()
