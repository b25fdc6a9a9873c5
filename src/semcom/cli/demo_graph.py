"""The graph half of `semcom demo`."""

from collections.abc import Sequence

import networkx

from semcom.graph.recogniser import Recogniser
from semcom.graph.train import train_graph
from semcom.link.channels.block_fading import Channel
from semcom.link.messages import TERMS
from semcom.link.simulation import observe, receive, transmit
from semcom.link.system import Observation, SideInformation
from semcom.training.options import RunOptions

LINES = [
    "Javert hunts Valjean, who has promised Fantine to take Cosette from Thenardier.",
    "Eponine follows Marius to the barricade, where Enjolras, Courfeyrac and Gavroche fight.",
]


def show_graph(channel: Channel, snrs_db: Sequence[float], seed: int) -> None:
    trained = train_graph(networkx.les_miserables_graph(), run=RunOptions(seed=seed))
    system, plain = trained.system(), trained.system_on_bits(inference=False)
    print(f"graph-map over {channel.name}, on who meets whom in Les Misérables (Knuth 1993); side information: none")
    print("Bit by bit is the same symbols without the rule, even given the true fade.")
    explicit = list(map(Recogniser(trained.terms).find, LINES))
    bursts = transmit(system, [TERMS.join(terms) for terms in explicit])
    arrivals = [list(observe(bursts, channel, snr, declared=SideInformation(csi=True), seed=seed)) for snr in snrs_db]
    for line, terms, burst, *seen in zip(LINES, explicit, bursts, *arrivals, strict=True):
        print(f"\n   text  {line}\n   sent  {', '.join(terms)}  ({len(burst)} symbols)")
        for snr_db, observation in zip(snrs_db, seen, strict=True):
            (answer,) = receive(system, [Observation(observation.samples)])
            (bits,) = receive(plain, [Observation(observation.samples / observation.gains)])
            received = TERMS.split(answer.text)
            wrong = sum(a != b for a, b in zip(terms, TERMS.split(bits.text), strict=True))
            implied = ", ".join(name for name, _ in trained.infer(received, top=3))
            notes = f"confidence {answer.confidence:.2f}; bit by bit, {wrong} wrong"
            print(f"{snr_db:4g} dB  {', '.join(received)}  ({notes})")
            print(f"         implies {implied}")
