"""Joining blocks into lines, and combining receptions of them."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from semcom.link.bits import Bits, Check
from semcom.radio.tones.blocks import Block, Verdict, agreement, bears_out, decode_block
from semcom.radio.tones.frame import CHECK_BITS, FULL_SYMBOLS, MAX_BLOCKS, PILOTS, WIDE
from semcom.radio.tones.search import Candidate

NO_LINK: Bits = np.zeros(0, np.uint8)
_SLACK = 3
"""A block may lie this many symbols and tones from where the block before it points."""
_REMEMBERED, _MOST_COMBINED = 512, 8
"""The blocks take 40 MB at most. In noise, failed trials fill the memory in about half an hour."""
_LEAST_AGREEMENT = 3.0
"""In nats. Unrelated blocks agree this well less than once in twenty times, and then cost only a failed trial."""


@dataclass
class Line:
    """The blocks of one line that were heard, by their number from 0."""

    blocks: dict[int, Block] = field(default_factory=dict)

    @property
    def first(self) -> Block:
        """The first that was heard."""
        return self.blocks[min(self.blocks)]

    @property
    def last(self) -> Block:
        """The last that was heard."""
        return self.blocks[max(self.blocks)]

    def number_of(self, candidate: Candidate) -> int | None:
        """The number that a block at this place would have, if it goes on with this line."""
        last = self.last.candidate
        skipped, rest = divmod((candidate.start - last.end) / last.period + _SLACK, FULL_SYMBOLS + PILOTS)
        number = max(self.blocks) + 1 + int(skipped)
        near = abs(candidate.offset_hz - last.offset_hz) < _SLACK * last.mode.baud and rest < 2 * _SLACK
        same = (candidate.mode, candidate.inverted) == (last.mode, last.inverted)
        return number if same and near and not candidate.shape.opens and skipped >= 0 and number < MAX_BLOCKS else None


def line_verdict(receptions: Sequence[Line], check: Check) -> Verdict:
    """A line's payload, without its checks, from one reception of it or several."""
    payloads, link = [], NO_LINK
    for number in range(MAX_BLOCKS):
        blocks = [line.blocks[number] for line in receptions if number in line.blocks]
        if not blocks:
            break
        # A verdict that was reached in one reception counts only if it was reached from the same link.
        verdicts = [block.verdict for block in blocks if block.verdict.bits is not None]
        verdicts = [each for each in verdicts if check.holds(np.append(link, np.asarray(each.bits))[None])[0]]
        shape = blocks[0].candidate.shape
        if not verdicts and len(receptions) > 1:
            metrics = [block.metrics for block in blocks if block.candidate.shape == shape]
            verdicts = [decode_block(np.sum(metrics, 0), check, link)]
        verdict = verdicts[0] if verdicts else Verdict(fault=blocks[0].verdict.fault)
        if verdict.bits is None:
            return verdict
        payloads.append(verdict.bits[:-CHECK_BITS])
        link = verdict.bits[-CHECK_BITS:]
        if shape.closes:
            return Verdict(np.concatenate(payloads))
    return Verdict()


class Assembler:
    """Collects a stream's blocks, and gives out each line once no more of it can come."""

    def __init__(self) -> None:
        self._open: list[Line] = []

    def link(self, candidate: Candidate) -> Bits | None:
        """What the check of a block at this place covers before its payload, or None if that was not read."""
        if candidate.shape.opens:
            return NO_LINK
        for line in self._open:
            if line.number_of(candidate) == max(line.blocks) + 1 and line.last.verdict.bits is not None:
                return line.last.verdict.bits[-CHECK_BITS:]
        return None

    def add(self, block: Block) -> list[Line]:
        """Take a block that is surely there. Returns the lines that it ends, its own or others that it follows."""
        place, ended = block.candidate, []
        for line in self._open:
            if (number := line.number_of(place)) is not None:
                break
        else:
            ended = [line for line in self._open if _takes_over(place, line.last.candidate)]
            line, number = Line(), 0 if place.shape.opens else 1
            self._open.append(line)
        line.blocks[number] = block
        return self._closed([*ended, line] if place.shape.closes else ended)

    def overdue(self, now: float) -> list[Line]:
        """The lines of which nothing more has been heard for three blocks, at sample `now`."""
        patience = 3 * (FULL_SYMBOLS + PILOTS)
        last = [line.last.candidate for line in self._open]
        return self._closed(
            [line for line, at in zip(self._open, last, strict=True) if now > at.end + patience * at.period]
        )

    def _closed(self, lines: list[Line]) -> list[Line]:
        self._open = [line for line in self._open if all(line is not closed for closed in lines)]
        return lines


class Repeats:
    """Remembers blocks that could not be read, and adds them to later ones that look the same.

    `elsewhere` are such blocks from other captures.
    """

    def __init__(self, check: Check, elsewhere: Sequence[Block] = ()) -> None:
        self._check, self._elsewhere = check, list(elsewhere)
        self._here: deque[Block] = deque(maxlen=_REMEMBERED)

    @property
    def unread(self) -> list[Block]:
        """The blocks that it remembers."""
        return [*self._elsewhere, *self._here]

    def combined(self, block: Block, link: Bits | None) -> Block:
        """The same block, with the verdict of all its receptions so far. If that is no better, it is remembered."""
        place, metrics, used = block.candidate, block.metrics, [block]
        # A neighbour in this stream is the same reception, with the same noise.
        others = [each for each in self._here if not each.candidate.repeats(place, _SLACK)]
        alike = [each for each in [*self._elsewhere, *others] if each.candidate.shape == place.shape]
        for earlier in sorted(alike, key=lambda each: -agreement(block.metrics, each.metrics))[:_MOST_COMBINED]:
            if agreement(metrics, earlier.metrics) > _LEAST_AGREEMENT:
                metrics = metrics + earlier.metrics
                used.append(earlier)
        if len(used) > 1 and link is not None:
            bits = decode_block(metrics, self._check, link).bits
            if bits is not None and bears_out(block.metrics, bits):
                self._elsewhere = [each for each in self._elsewhere if each not in used]
                self._here = deque((each for each in self._here if each not in used), _REMEMBERED)
                return replace(block, verdict=Verdict(bits), sure=True)
        self._here.append(block)
        return block


def _takes_over(new: Candidate, old: Candidate) -> bool:
    """Whether a block that does not go on with a line shows that the line has ended, by lying where it would."""
    return new.mode == old.mode and (new.mode == WIDE or abs(new.offset_hz - old.offset_hz) < _SLACK * old.mode.baud)
