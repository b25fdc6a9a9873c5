"""One sweep for every system: systems × channels × SNRs, through the same fades."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Protocol, TypeVar

from torch import Tensor

from semcom.errors import CannotCarry, require
from semcom.evaluation.results import Result
from semcom.intervals import Estimate
from semcom.link.channels.block_fading import Channel
from semcom.link.checks import check_power
from semcom.link.simulation import chunks, observe, receive, transmit
from semcom.link.system import System
from semcom.terminal import progress, remark
from semcom.text.scores import TextScores
from semcom.training import ranks

T = TypeVar("T")
_CHUNK = 5000


class Scores(Protocol):
    """Running scores for one point of a sweep."""

    def add(self, references: Sequence[str], outputs: Sequence[str]) -> None: ...

    def estimates(self) -> dict[str, Estimate]: ...


@dataclass
class _Account:
    """What one system has sent so far, and its scores by channel and SNR."""

    points: list[tuple[Channel, float, Scores]] = field(default_factory=list)
    symbols: int = 0
    words: int = 0
    refused: int = 0


def evaluate(
    systems: Sequence[System],
    messages: Iterable[str | tuple[str, str]],
    channels: Sequence[Channel],
    snrs_db: Sequence[float],
    *,
    seed: int = 0,
    data: str = "messages",
    scores: Callable[[], Scores] = TextScores,
) -> list[Result]:
    """Score every system in every channel at every SNR. Each message is encoded once a system.

    A message may come as (place, text), where the place names it if a system refuses it.
    `data` is what the rows call the messages.
    """
    require(not isinstance(messages, str), "messages must be a list of lines, not one string")
    accounts = [_Account([(*point, scores()) for point in product(channels, snrs_db)]) for _ in systems]
    count = 0
    for chunk in chunks(messages, _CHUNK):
        placed = [(f"message {i}", m) if isinstance(m, str) else m for i, m in enumerate(chunk, count + 1)]
        texts = [text for _, text in placed]
        for system, account in zip(systems, accounts, strict=True):
            bursts = _carried(system, placed)
            lengths = _gathered({i: len(burst) for i, burst in bursts.items()})
            account.refused += len(texts) - len(lengths)
            account.symbols += sum(lengths.values())
            account.words += sum(len(texts[i].split("\t" if system.carries == "terms" else None)) for i in lengths)
            with progress(f"{system.name}, messages {count + 1:,} to {count + len(texts):,}") as show:
                for done, (channel, snr_db, point) in enumerate(account.points):
                    show(done / len(account.points))
                    answers = _gathered(_cross(system, bursts, channel, snr_db, seed, count))
                    point.add(texts, [answers.get(i, "") for i in range(len(texts))])
        count += len(chunk)
    require(count, "there are no messages to score")
    for system, account in zip(systems, accounts, strict=True):
        require(account.words, f"{system.name} can carry none of the messages")
    return [
        Result(
            system=system.name,
            side_information=str(system.side_information),
            channel=channel.name,
            snr_db=float(snr_db),
            data=data,
            seed=seed,
            messages=count,
            refused=account.refused,
            symbols_per_word=account.symbols / account.words,
            scores=point.estimates(),
        )
        for system, account in zip(systems, accounts, strict=True)
        for channel, snr_db, point in account.points
    ]


def _gathered(own: dict[int, T]) -> dict[int, T]:
    return {i: value for share in ranks.gather(list(own.items())) for i, value in share}


def _carried(system: System, placed: Sequence[tuple[str, str]]) -> dict[int, Tensor]:
    """The burst of each of this rank's messages that the system can carry, by position. The others are named."""
    kept = list(ranks.own(range(len(placed))))
    while kept:
        try:
            bursts = transmit(system, [placed[i][1] for i in kept])
        except CannotCarry as refusal:
            for i, reason in refusal.reasons.items():
                remark(f"{placed[kept[i]][0]} {reason}; {system.name} scores 0 on it")
            kept = [position for i, position in enumerate(kept) if i not in refusal.reasons]
        else:
            check_power(system, bursts)
            return dict(zip(kept, bursts, strict=True))
    return {}


def _cross(
    system: System, bursts: dict[int, Tensor], channel: Channel, snr_db: float, seed: int, start: int
) -> dict[int, str]:
    observations = [
        observation
        for i, burst in bursts.items()
        for observation in observe(
            [burst], channel, snr_db, declared=system.side_information, seed=seed, start=start + i
        )
    ]
    answers = receive(system, observations) if observations else []
    return {i: answer.text for i, answer in zip(bursts, answers, strict=True)}
