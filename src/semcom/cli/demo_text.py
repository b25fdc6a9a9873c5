"""The text half of `semcom demo`."""

import sys
from collections.abc import Sequence

from semcom.cli.printing import marked
from semcom.link.channels.block_fading import Channel
from semcom.link.simulation import fade_db, observe, simulate, transmit
from semcom.link.system import SideInformation, System
from semcom.terminal import printable

SENTENCES = [
    "The Commission must explain how this money will be spent.",
    "We cannot protect our rivers unless every Member State takes part.",
    "I would like to thank the rapporteur for her work on food safety.",
]


def show_text(system: System, channel: Channel, snrs_db: Sequence[float], seed: int) -> None:
    bursts = transmit(system, SENTENCES, snrs_db[0])
    # The same seed gives the same fades, so they can be shown though the receiver is not told them.
    fades = [fade_db(seen) for seen in observe(bursts, channel, 0, declared=SideInformation(csi=True), seed=seed)]
    answers = [simulate(system, SENTENCES, channel, snr_db, seed=seed) for snr_db in snrs_db]
    print(printable(f"{system.name} over {channel.name}; side information: {system.side_information}"))
    for sentence, burst, fade, *received in zip(SENTENCES, bursts, fades, *answers, strict=True):
        print(f"\n   sent  {sentence}  ({len(burst)} symbols, fade {fade:+.1f} dB)")
        for snr_db, answer in zip(snrs_db, received, strict=True):
            text = marked(answer, system) if sys.stdout.isatty() else printable(answer.text)
            confidence = "" if answer.confidence is None else f"  (confidence {answer.confidence:.2f})"
            print(f"{snr_db:4g} dB  {text}{confidence}")
