"""Sending a sweep's messages: once, or again and again until each is verified."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from torch import Tensor

from semcom.errors import CannotCarry, require
from semcom.link.channels.block_fading import Channel
from semcom.link.checks import check_power
from semcom.link.simulation import observe, receive, transmit
from semcom.link.system import Decoded, Observation, System
from semcom.text.words import count_words
from semcom.training import ranks

_ROUND_STRIDE = 1 << 40  # Each round draws its fades from positions that no message of another round can have.


class Message(NamedTuple):
    """One line to be sent."""

    position: int
    """From 0, among all the messages given. It chooses the fade, so leaving out one line moves no other's."""
    place: str
    """What a remark calls it, such as a file and a line."""
    text: str


class Sent(NamedTuple):
    """Messages as one system has encoded them. Each mapping is keyed by a message's index in `messages`."""

    messages: Sequence[Message]
    references: list[str]
    """What a perfect receiver would give for each message, in which a term has its one true spelling."""
    words: list[int]
    """The words or terms of each message."""
    bursts: dict[int, Tensor]
    """Only those of this process's share, under `torchrun`."""
    lengths: dict[int, int]
    """In symbols, of every message that the system can carry."""
    peak_ratios: dict[int, float]
    """The peak power of each of those bursts over its mean power."""
    refusals: dict[int, str]
    """Why each of the other messages cannot be carried."""


class Trial(NamedTuple):
    """What became of one message at one point of a sweep."""

    answer: Decoded
    symbols: int = 0
    """Over all its rounds."""
    rounds: int = 0


def encode(system: System, messages: Sequence[Message], snr_db: float | None = None) -> Sent:
    """Encode the messages that `system` can carry. `snr_db` is for a transmitter that is told it."""
    kept = list(ranks.own(range(len(messages))))
    bursts: dict[int, Tensor] = {}
    refusals: dict[int, str] = {}
    while kept and not bursts:
        try:
            bursts = dict(zip(kept, transmit(system, [messages[i].text for i in kept], snr_db), strict=True))
            check_power(system, list(bursts.values()))
        except CannotCarry as refusal:
            refusals |= {kept[i]: reason for i, reason in refusal.reasons.items()}
            kept = [i for i in kept if i not in refusals]
    count = count_words if system.carries == "text" else lambda text: len(system.kind.split(text))
    refusals = _gathered(refusals)
    canonical = getattr(system.transmitter, "canonical", str) if system.carries == "terms" else str
    references = [each.text if i in refusals else canonical(each.text) for i, each in enumerate(messages)]
    return Sent(
        messages,
        references,
        [count(reference) for reference in references],
        bursts,
        _gathered({i: len(burst) for i, burst in bursts.items()}),
        _gathered({i: _peak_ratio(burst) for i, burst in bursts.items()}),
        refusals,
    )


def cross(system: System, sent: Sent, channel: Channel, snr_db: float, seed: int, rounds: int | None) -> list[Trial]:
    """Take every message across. With `rounds`, an unverified one is sent again, through a new fade each time.

    This is automatic repeat request with free and faultless feedback. A receiver that `combines` is given the earlier
    receptions too, which makes it Chase combining.
    """
    heard: dict[int, list[Observation]] = {i: [] for i in sent.bursts}
    answers: dict[int, Decoded] = {}
    waiting = list(sent.bursts)
    for attempt in range(rounds or 1):
        for i in waiting:
            start = sent.messages[i].position + attempt * _ROUND_STRIDE
            heard[i] += observe(
                [sent.bursts[i]], channel, snr_db, declared=system.side_information, seed=seed, start=start
            )
        latest = [heard[i][-1] for i in waiting]
        if attempt and system.combines:
            latest = [replace(heard[i][-1], repeats=tuple(heard[i][:-1])) for i in waiting]
        answers |= zip(waiting, receive(system, latest) if latest else [], strict=True)
        require(
            rounds is None or all(answers[i].verified is not None for i in waiting),
            f"{system.name}: sends no check, so it cannot repeat a line until it is verified; "
            "load it with a checksum if it has one, or leave out rounds",
        )
        waiting = [i for i in waiting if not answers[i].verified]
    counts = _gathered({i: len(receptions) for i, receptions in heard.items()})
    if ranks.size() > 1:
        answers = {i: _from_json(row) for i, row in _gathered({i: _to_json(a) for i, a in answers.items()}).items()}
    return [
        Trial(answers[i], counts[i] * sent.lengths[i], counts[i]) if i in answers else Trial(Decoded(""))
        for i in range(len(sent.messages))
    ]


def _peak_ratio(burst: Tensor) -> float:
    power = abs(burst.numpy()) ** 2
    return len(power) * float(power.max()) / (float(power.sum()) or 1)


def _gathered[T](own: dict[int, T]) -> dict[int, T]:
    return dict(sorted((i, value) for share in ranks.gather(list(own.items())) for i, value in share))


def _to_json(answer: Decoded) -> list:
    """A user's receiver may answer with numpy's or torch's numbers, which JSON does not take."""
    confidence = None if answer.confidence is None else float(answer.confidence)
    words = None if answer.word_confidences is None else [float(each) for each in answer.word_confidences]
    return [answer.text, confidence, words, None if answer.verified is None else bool(answer.verified), answer.fault]


def _from_json(row: list) -> Decoded:
    text, confidence, words, verified, fault = row
    return Decoded(text, confidence, None if words is None else tuple(words), verified, fault)
