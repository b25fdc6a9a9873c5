"""Which candidate, if any, is passed on as the line.

A wrong payload's check is a hash that is independent of all that was received, so it holds with probability 2^-r. A
payload that is no line's code is never passed on. So if a search stops once it has tried J payloads that are lines'
codes, a wrong line verifies with probability at most J 2^-r, on any input. J is the most that keeps that within the
bound. Only about one payload in thirty is a line's code, so the search can go much deeper than J.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from semcom.link.bits import Bits, Check, SourceCode
from semcom.text.exact.layout import Shape
from semcom.text.exact.search import Listing

FALSE_VERIFICATION = 1e-5
"""The most often that a wrong line verifies, for each burst."""
_COUNTED_AT_ONCE = 64


class Claim(NamedTuple):
    """A payload whose check holds."""

    payload: Bits
    earlier: Sequence[bytes]
    """The distinct blocks that were tried before it, one byte a bit."""


def claims(listings: Iterable[Listing], check: Check) -> Iterator[Claim]:
    """The candidates whose check holds, in the order in which they are offered."""
    tried: dict[bytes, None] = {}
    for blocks, *_ in listings:
        for block, holds in zip(blocks, check.holds(blocks).tolist(), strict=True):
            key = block.tobytes()
            if holds and key not in tried:
                yield Claim(block[: -check.bits], list(tried))
            tried[key] = None


def lines_of(source: SourceCode, payloads: Sequence[tuple[Bits, Shape]]) -> list[str | None]:
    """The line of each payload, or None if no line is sent as that payload in a burst of its shape."""
    codes = [np.append(payload, np.uint8(1)) if shape.implies_last_bit else payload for payload, shape in payloads]
    possible = [i for i, (_, shape) in enumerate(payloads) if codes[i][shape.code_bits[0] - 1 :].any()]
    found = dict(zip(possible, source.expand([codes[i] for i in possible]), strict=True))
    return [found.get(i) for i in range(len(codes))]


def within_bound(source: SourceCode, claim: Claim, shape: Shape, check: Check, bound: float) -> bool:
    """Whether the search reached this claim before it had tried its J lines.

    Expanding a payload costs far more than hashing it, so the count is made only now, and only as far as it must be.
    """
    left = int(bound * 2**check.bits)
    for start in range(0, len(claim.earlier), _COUNTED_AT_ONCE):
        if len(claim.earlier) - start < left or left <= 0:
            break
        blocks = claim.earlier[start : start + _COUNTED_AT_ONCE]
        payloads = [(np.frombuffer(block, np.uint8)[: -check.bits], shape) for block in blocks]
        left -= sum(line is not None for line in lines_of(source, payloads))
    return left > 0
