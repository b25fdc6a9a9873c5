"""Several receptions of one transmission: which bursts belong together, and whether they agree."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.link.system import Decoded

Row = tuple[int | None, int | None]
"""One burst's position in each of two captures, or None where a capture missed it."""

MAX_BURSTS = 10_000
"""In each capture that is aligned, which takes two bytes for each pair of bursts."""
_SURE = 0.999
"""The confidence from which a line that has no check counts against another that differs from it."""
_SAME_TIME = 0.5
"""Seconds."""
_UNKNOWN, _SAME_SHAPE, _SAME_GAP, _SAME_TEXT = 1, 2, 1, 2
"""What a pair of bursts adds to an alignment's score. Only the order of these matters."""


def sure_text(answer: Decoded) -> str | None:
    """The text, if it is verified or all but certain."""
    return answer.text if answer.verified or (not answer.doubted and (answer.confidence or 0) >= _SURE) else None


def reconcile(alone: Sequence[Decoded], together: Decoded) -> Decoded:
    """The answer for a burst, from that of each reception `alone` and that of them all `together`.

    A receiver that combines takes the receptions to hold one message. If they do not, it may find a third.

    >>> reconcile([Decoded("gate 3", 1.0), Decoded("pier 4", 1.0)], Decoded("gate 4", 1.0)).fault
    'its receptions hold different messages'
    """
    if together.fault:  # The receiver has noticed something itself.
        return together
    verified = [answer for answer in (*alone, together) if answer.verified]
    sure = {sure_text(answer) for answer in verified or alone} - {None}
    if len(sure) > 1:
        return Decoded.lost("its receptions hold different messages")
    if verified:
        return verified[-1]
    if sure and together.text not in sure:  # Nothing tells which of the two is wrong.
        return replace(together, confidence=min(together.confidence or 0.0, 0.5))
    return together


class Sighting(NamedTuple):
    """What aligning needs to know of one burst in one capture."""

    time: float
    """Its start, in seconds."""
    shape: Hashable
    """None if it is unreadable, and so could be any burst."""
    text: str | None
    """What it surely holds."""


def align(first: Sequence[Sighting], second: Sequence[Sighting]) -> list[Row]:
    """The bursts in the order in which they were sent, each as a `Row`.

    Either capture may have missed any burst. This is the longest common subsequence, weighted: a pair needs equal
    shapes and no two different texts, and counts for more if its texts, or its gaps to a neighbour, are equal too.

    >>> align([Sighting(0, 40, None), Sighting(9, 64, None)], [Sighting(3, 64, None)])
    [(0, None), (1, 0)]
    """
    numbers: dict[Hashable, int] = {None: 0}
    shapes, texts = (
        [np.array([numbers.setdefault(each[field], len(numbers)) for each in side], int) for side in (first, second)]
        for field in (1, 2)
    )
    gaps = [_gaps(side) for side in (first, second)]
    best = np.zeros((len(first) + 1, len(second) + 1), np.uint16)
    for i, (shape, text) in enumerate(zip(shapes[0], texts[0], strict=True)):
        score = np.where((shape == 0) | (shapes[1] == 0), _UNKNOWN, _SAME_SHAPE * (shapes[1] == shape))
        bonus = _SAME_GAP * np.isclose(gaps[1], gaps[0][i], rtol=0.01).any(1) + _SAME_TEXT * (text > 0) * (
            texts[1] == text
        )
        possible = (score > 0) & ((text == 0) | (texts[1] == 0) | (texts[1] == text))
        best[i + 1, 1:] = np.maximum.accumulate(np.maximum(best[i, 1:], best[i, :-1] + possible * (score + bonus)))

    pairs, i, j = [], len(first), len(second)
    while i and j:
        if best[i, j] == best[i - 1, j]:
            i -= 1
        elif best[i, j] == best[i, j - 1]:
            j -= 1
        else:
            pairs.append((i := i - 1, j := j - 1))
    return _in_order(first, second, pairs[::-1])


def contradict(first: Sequence[Sighting], second: Sequence[Sighting], rows: Sequence[Row]) -> bool:
    """Whether two aligned captures share no burst, and surely hold different lines at one time.

    Sharing none is not enough, since two weak captures may each have read what the other missed.
    """
    if any(i is not None and j is not None for i, j in rows):
        return False
    times = [np.array([each.time for each in side if each.text]) for side in (first, second)]
    return any(bool((abs(times[1] - time) < _SAME_TIME).any()) for time in times[0])


def merged(first: Sequence[Sighting], second: Sequence[Sighting], rows: Sequence[Row]) -> list[Sighting]:
    """What two aligned captures know between them, on the first one's clock."""
    lag = next((second[j].time - first[i].time for i, j in rows if i is not None and j is not None), 0.0)
    shifted, both = [each._replace(time=each.time - lag) for each in second], []
    for i, j in rows:
        sides = [side[k] for side, k in [(first, i), (shifted, j)] if k is not None]
        both.append(Sighting(sides[0].time, sides[0].shape or sides[-1].shape, sides[0].text or sides[-1].text))
    return both


def _gaps(side: Sequence[Sighting]) -> NDArray[np.float64]:
    """(bursts, 2): the time from the one before, and to the next."""
    gaps = np.diff([np.nan, *(each.time for each in side), np.nan])
    return np.stack([gaps[:-1], gaps[1:]], 1)


def _in_order(first: Sequence[Sighting], second: Sequence[Sighting], pairs: list[tuple[int, int]]) -> list[Row]:
    """The pairs, and between them the bursts of one capture alone, by their times from the nearest pair."""
    rows: list[Row] = []
    done_i = done_j = 0
    for number, (i, j) in enumerate([*pairs, (len(first), len(second))]):
        anchor = pairs[max(number - 1, 0)] if pairs else None
        lag = second[anchor[1]].time - first[anchor[0]].time if anchor else 0.0
        between: list[tuple[float, Row]]
        between = [(first[k].time, (k, None)) for k in range(done_i, i)]
        between += [(second[k].time - lag, (None, k)) for k in range(done_j, j)]
        rows += [row for _, row in sorted(between, key=lambda each: each[0])] + [(i, j)] * (number < len(pairs))
        done_i, done_j = i + 1, j + 1
    return rows
