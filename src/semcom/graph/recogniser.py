"""The semantic recogniser: it finds a graph's named terms in a line of text."""

import re
import unicodedata

from semcom.graph.terms import Terms

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Scripts that put no space between words, in which each character is matched on its own."""
_PIECE = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+|[^\s_]")


class Recogniser:
    """Matches whole words, the longest name first, in any letter case. An underscore counts as a space.

    >>> Recogniser(Terms(["York", "new_york", "ink"])).find("I think New York is not York.")
    ['new_york', 'York']
    """

    def __init__(self, terms: Terms) -> None:
        self._names: dict[tuple[str, ...], list[str]] = {}
        for name in terms.names:
            self._names.setdefault(_folded(_pieces(name)), []).append(name)
        self._lengths = sorted({len(key) for key in self._names} - {0}, reverse=True)

    def find(self, line: str) -> list[str]:
        """The explicit terms of a line, in order."""
        pieces = _pieces(line)
        folded, found, start = _folded(pieces), [], 0
        while start < len(pieces):
            fitting = (length for length in self._lengths if start + length <= len(pieces))
            length = next((length for length in fitting if folded[start : start + length] in self._names), 0)
            if length:
                names, written = self._names[folded[start : start + length]], pieces[start : start + length]
                found.append(next((name for name in names if _pieces(name) == written), names[0]))
            start += length or 1
        return found


def _pieces(text: str) -> list[str]:
    """Words and punctuation marks. A combining mark, which `\\w` does not match, stays with its word."""
    pieces: list[str] = []
    end, joining = -1, False
    for match in _PIECE.finditer(unicodedata.normalize("NFKC", text).replace("’", "'")):
        mark = unicodedata.category(match[0][0]).startswith("M")
        spaced = not re.match(f"[{_UNSPACED}]", match[0]) if mark or joining else False
        if spaced and match.start() == end and (mark or match[0].isalnum()):
            pieces[-1] += match[0]
        else:
            pieces.append(match[0])
        end, joining = match.end(), mark and spaced
    return pieces


def _folded(pieces: list[str]) -> tuple[str, ...]:
    return tuple(piece.casefold() for piece in pieces)
