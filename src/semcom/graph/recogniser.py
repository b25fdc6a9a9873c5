"""The semantic recogniser: it finds a graph's named terms in a line of text."""

import re
import unicodedata
from functools import partial

from semcom.errors import SemcomError
from semcom.graph.terms import Terms
from semcom.link.messages import MessageKind
from semcom.link.system import DOUBT, Decoded

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Scripts that put no space between words, in which each character is matched on its own."""
_PIECE = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+|[^\s_]")


class Recogniser:
    """Matches whole words, the longest name first, in any letter case. An underscore counts as a space.

    A word also matches its dictionary form in `language`, an ISO 639-1 code, by the lemmatiser simplemma.

    >>> Recogniser(Terms(["York", "new_york", "ink", "virus"])).find("I think New York's viruses are not in York.")
    ['new_york', 'virus', 'York']
    """

    def __init__(self, terms: Terms, language: str = "en") -> None:
        import simplemma

        self._lemma = partial(simplemma.lemmatize, lang=language)
        try:
            self._lemma("a")
        except ValueError:
            raise SemcomError(f"the lemmatiser has no language {language!r}; give a code such as en or de") from None
        self._names: dict[tuple[str, ...], list[str]] = {}
        for name in terms.names:
            self._names.setdefault(tuple(piece.casefold() for piece in _pieces(name)), []).append(name)
        self._openings = {key[:length] for key in self._names for length in range(1, len(key) + 1)}

    def find(self, line: str) -> list[str]:
        """The explicit terms of a line, in order."""
        pieces = _pieces(line)
        forms, found, start = list(map(self._forms, pieces)), [], 0
        while start < len(pieces):
            key = self._longest(forms, start)
            if key:
                names, written = self._names[key], pieces[start : start + len(key)]
                found.append(next((name for name in names if _pieces(name) == written), names[0]))
            start += len(key) or 1
        return found

    def _forms(self, piece: str) -> list[str]:
        """A piece as it is written, and then its lemma, both without case. Short words stay: "us" is not "we"."""
        lemmas = [self._lemma(piece), self._lemma(piece.lower())] if piece.isalpha() and len(piece) > 2 else []
        return list(dict.fromkeys(form.casefold() for form in (piece, *lemmas)))

    def _longest(self, forms: list[list[str]], start: int) -> tuple[str, ...]:
        """The longest name that starts at `start`. Of equally long ones, words as written come before lemmas."""
        longest: tuple[str, ...] = ()
        openings = [longest]
        while openings and start < len(forms):
            openings = [(*key, form) for key in openings for form in forms[start] if (*key, form) in self._openings]
            longest, start = next((key for key in openings if key in self._names), longest), start + 1
        return longest


def trusted_units(answer: Decoded, kind: MessageKind) -> list[str]:
    """The words or terms of a received line, with U+FFFD for each that is in doubt.

    All are in doubt if the line is, and the receiver does not say where.

    >>> from semcom.link.messages import TEXT
    >>> trusted_units(Decoded("a virus spreads", 0.5, (0.99, 0.5, 0.99)), TEXT)
    ['a', '�', 'spreads']
    """
    units, chances = kind.split(answer.text), answer.word_confidences
    if answer.verified:
        return units
    if chances is None or len(chances) != len(units) or (answer.verified is False and min(chances, default=1) >= DOUBT):
        chances = (0.0 if answer.doubted else 1.0,) * len(units)
    return [unit if chance >= DOUBT else "\ufffd" for unit, chance in zip(units, chances, strict=True)]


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
