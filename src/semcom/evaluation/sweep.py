"""One sweep for every system: systems × channels × SNRs, through the same fades."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from semcom.errors import require
from semcom.evaluation.held_out import HeldOut, TrainingLines
from semcom.evaluation.naming import distinct_names
from semcom.evaluation.rows import Result, Results, check_score_name
from semcom.evaluation.scoring import AnswerScores, OwnScore, Scorer, Scores
from semcom.evaluation.trials import Message, Sent, cross, encode
from semcom.link.channels.block_fading import Channel
from semcom.link.simulation import MAX_SNR_DB, chunks
from semcom.link.system import System
from semcom.settings import check_setting
from semcom.systems import load_channel, load_system
from semcom.terminal import progress, remark
from semcom.text.scores import TextScores
from semcom.training import ranks

MAX_ROUNDS = 1000
_CHUNK = 5000  # Messages that are encoded and held at a time.


@dataclass
class _Point:
    channel: Channel
    level_db: float
    """The SNR, or the energy a word, that was asked for."""
    snr_db: float
    scorer: Scorer


def evaluate(
    systems: Sequence[System | str | Path],
    messages: Iterable[str | tuple[str, str]],
    channels: Sequence[Channel | str],
    snrs_db: Iterable[float] = (),
    *,
    energies_db: Iterable[float] = (),
    seed: int = 0,
    data: str = "messages",
    scores: Callable[[], Scores | AnswerScores] | None = None,
    own_scores: Mapping[str, OwnScore] | None = None,
    rounds: int | None = None,
    per_message: bool = False,
    training_lines: TrainingLines = "auto",
    limit: int | None = None,
) -> Results:
    """Score every system in every channel at every SNR. Returns a list with one row for each.

    Args:
        systems, channels: Objects, or the names that `load_system` and `load_channel` take.
        messages: Lines, or the (place, line) pairs that `read_messages` yields. The place names a line in a remark.
        snrs_db: Es/N0.
        energies_db: In place of `snrs_db`, the energy a word: Es/N0 times symbols a word. Each system then gets
            the SNR that its rate leaves it.
        seed: Seeds the fades and the noise.
        data: What the rows call the messages.
        scores: Makes the scores of one row. The default is `TextScores`, or `TermScores` for a graph system.
        own_scores: Further scores by name, each a function of the line sent and the line received. Rows get its mean.
        rounds: Send a line again until it is verified, up to this many times in all.
        per_message: Keep what became of each message in `Result.each`, as `differences` needs.
        training_lines: Whether to `skip` or `score` a line that any of the systems was trained on. `auto` skips it
            if it was read from a file, and scores it if it was passed as a bare string. Either is remarked on.
        limit: Stop once this many messages are scored.

    >>> (row,) = evaluate(["huffman-cc"], ["ships at noon"], ["awgn"], [20])
    >>> row.system, row.scores["exact"].value
    ('huffman-cc', 1.0)
    """
    snrs, energies = _levels("snrs_db", snrs_db), _levels("energies_db", energies_db)
    require(bool(snrs) != bool(energies), "give either SNRs or energies a word")
    _check(messages, seed, data, rounds, per_message, limit)
    for name, score in (own_scores := own_scores or {}).items():
        check_score_name(name)
        require(callable(score), f"the score {name} must be a function of the line sent and the line received")
    loaded = [load_system(each) if isinstance(each, str | Path) else each for each in _listed("systems", systems)]
    links = [load_channel(each) if isinstance(each, str) else each for each in _listed("channels", channels)]
    for system in loaded:
        check_setting("each system", system, System)
        require(
            not (energies and (rounds or system.side_information.transmitter_snr)),
            f"{system.name}: its symbols a word depend on the SNR here, so sweep the SNR and not the energy a word",
        )

    def scorer(system: System) -> Scorer:
        return Scorer((scores or default_scores(system))(), own_scores, rounds, per_message)

    grid = list(product(links, snrs or energies))
    points = [[_Point(channel, level, level, scorer(system)) for channel, level in grid] for system in loaded]
    held_out, count = HeldOut(loaded, training_lines), 0
    # The rate must be known before an energy can be turned into an SNR, so then all messages are encoded first.
    for chunk in chunks(held_out.messages(messages, limit), sys.maxsize if energies else _CHUNK):
        for system, own_points in zip(loaded, points, strict=True):
            with progress(f"{system.name}, messages {count + 1:,} to {count + len(chunk):,}") as show:
                _measure(system, chunk, own_points, bool(energies), seed, rounds, show)
        count += len(chunk)
    held_out.report()
    require(count, "there are no messages to score")
    for system, own_points in zip(loaded, points, strict=True):
        require(all(point.scorer.words for point in own_points), f"{system.name} can carry none of the messages")
    return Results(
        Result(
            system=name,
            side_information=str(system.side_information),
            channel=point.channel.name,
            snr_db=point.snr_db,
            data=data,
            seed=seed,
            messages=count,
            refused=point.scorer.refused,
            symbols_per_word=point.scorer.symbols / point.scorer.words,
            scores=point.scorer.estimates(),
            papr_db=point.scorer.papr_db,
            codebook=system.codebook,
            max_rounds=rounds,
            training_lines=learned,
            each=point.scorer.each and dict(point.scorer.each),
        )
        for system, name, own_points, learned in zip(
            loaded, distinct_names(loaded), points, held_out.scored, strict=True
        )
        for point in own_points
    )


def default_scores(system: System) -> Callable[[], Scores]:
    """The class of scores for the kind of message that `system` carries."""
    if system.carries == "text":
        return TextScores
    from semcom.graph.scores import TermScores  # It brings in scipy.stats, which a sweep of text need not wait for.

    return TermScores


def _measure(
    system: System,
    messages: Sequence[Message],
    points: Sequence[_Point],
    by_energy: bool,
    seed: int,
    rounds: int | None,
    show: Callable[[float], None],
) -> None:
    """Add these messages to each point. They are encoded once, or once a point if the transmitter is told the SNR."""
    told = system.side_information.transmitter_snr
    sent: Sent | None = None
    named: set[int] = set()
    for done, point in enumerate(points):
        show(done / len(points))
        if sent is None or told:
            sent = encode(system, messages, point.snr_db if told else None)
            for i in sorted(sent.refusals.keys() - named) if ranks.leads() else ():
                remark(f"{messages[i].place} {sent.refusals[i]}; {system.name} scores 0 on it")
            named.update(sent.refusals)
        if by_energy and (words := sum(sent.words[i] for i in sent.lengths)):
            point.snr_db = point.level_db - 10 * math.log10(sum(sent.lengths.values()) / words)
        point.scorer.add(sent, cross(system, sent, point.channel, point.snr_db, seed, rounds))


def _listed(name: str, items: Iterable) -> list:
    require(isinstance(items, Iterable) and not isinstance(items, str), f"{name} must be a list")
    require(found := list(items), f"{name} must not be empty")
    return found


def _levels(name: str, levels: Iterable[float]) -> list[float]:
    require(isinstance(levels, Iterable) and not isinstance(levels, str), f"{name} must be a list of numbers")
    # An array or a tensor gives up plain numbers through `tolist`.
    found = levels.tolist() if hasattr(levels, "tolist") else list(levels)
    for level in found:
        check_setting(f"each of {name}", level, float)
        require(abs(level) <= MAX_SNR_DB, f"the SNR must be within ±{MAX_SNR_DB:g} dB, not {level}")
    return [float(level) for level in found]


def _check(messages: object, seed: int, data: str, rounds: int | None, per_message: bool, limit: int | None) -> None:
    require(not isinstance(messages, str | Path), "messages must be a list of lines, not one string")
    check_setting("seed", seed, int)
    check_setting("data", data, str)
    check_setting("rounds", rounds, int | None)
    check_setting("per_message", per_message, bool)
    check_setting("limit", limit, int | None)
    require(seed >= 0, f"a seed must be 0 or more, not {seed}")
    require(rounds is None or 1 <= rounds <= MAX_ROUNDS, f"rounds must be from 1 to {MAX_ROUNDS}, not {rounds}")
    require(limit is None or limit > 0, "the limit must be above 0")
