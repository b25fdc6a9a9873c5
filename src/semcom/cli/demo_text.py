"""The text half of `semcom demo`."""

import sys
from collections.abc import Sequence

from semcom.cli.printing import marked
from semcom.link.channels.block_fading import Channel
from semcom.link.simulation import fade_db, observe, simulate, transmit
from semcom.link.system import Decoded, SideInformation, System
from semcom.terminal import printable

MESSAGES = [
    "The bridge is down. We need water for 40 people at the school.",
    "Meet me at gate 233 at 3 a.m., and bring the spare radio.",
]
SENTENCES = [
    "The Commission must explain how this money will be spent.",
    "We cannot protect our rivers unless every Member State takes part.",
    "I would like to thank the rapporteur for her work on food safety.",
]


def show_text(system: System, lines: Sequence[str], channel: Channel, snrs_db: Sequence[float], seed: int) -> None:
    """Print each line, and what arrives of it through one fade at each SNR."""
    print(printable(f"{system.name} over {channel.name}; side information: {system.side_information}"), flush=True)
    bursts = transmit(system, lines, snrs_db[0])
    # The same seed gives the same fades, so they can be shown though the receiver is not told them.
    fades = [fade_db(seen) for seen in observe(bursts, channel, 0, declared=SideInformation(csi=True), seed=seed)]
    answers = [simulate(system, lines, channel, snr_db, seed=seed) for snr_db in snrs_db]
    for line, burst, fade, *received in zip(lines, bursts, fades, *answers, strict=True):
        print(f"\n   sent  {line}  ({len(burst)} symbols, fade {fade:+.1f} dB)")
        for snr_db, answer in zip(snrs_db, received, strict=True):
            text = marked(answer, system) if sys.stdout.isatty() else printable(answer.text)
            print(f"{snr_db:4g} dB  {'  '.join(filter(None, [text, _trust(answer)]))}")


def _trust(answer: Decoded) -> str:
    if answer.verified or not answer.text:
        return "(verified)" if answer.verified else "(lost, and reported as lost)"
    return "" if answer.confidence is None else f"(confidence {answer.confidence:.2f})"
