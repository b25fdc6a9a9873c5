"""The graph half of `semcom demo`."""

from collections.abc import Sequence

from semcom.graph.train import train_graph
from semcom.graph.trained import TrainedGraph
from semcom.link.channels.block_fading import Channel
from semcom.link.messages import TERMS
from semcom.link.simulation import observe, receive, simulate, transmit
from semcom.link.system import Observation, SideInformation
from semcom.systems import load_system
from semcom.training.options import RunOptions

LINE = "We saw two otters and a badger this morning."
CHAIN = ["heron", "eats", "trout", "eats", "minnow", "lives_in", "river"]


def show_graph(channel: Channel, snrs_db: Sequence[float], seed: int) -> None:
    """Train on the example graph. Then infer from a sentence, and correct a chain of facts, at each SNR."""
    trained = train_graph("wildlife", run=RunOptions(seed=seed))
    print(f"graph-map on a small graph of wildlife, over {channel.name}; side information: none")
    _show_text(trained, channel, snrs_db, seed)
    _show_chain(trained, channel, snrs_db, seed)


def _show_text(trained: TrainedGraph, channel: Channel, snrs_db: Sequence[float], seed: int) -> None:
    system = load_system(checksum=True)
    print(f"\n{system.name} sends a sentence. The receiver finds its terms, and infers facts that the graph lacks.")
    print(f"   sent  {LINE}")
    for snr_db in snrs_db:
        (answer,) = simulate(system, [LINE], channel, snr_db, seed=seed)
        meaning = trained.interpret(answer, top=2, new=True)
        print(f"{snr_db:4g} dB  {answer.text}  (terms: {', '.join(meaning.terms) or 'none that it trusts'})")
        for implied in meaning.implicit:
            print(f"         implies {implied}: {implied.reason()}")


def _show_chain(trained: TrainedGraph, channel: Channel, snrs_db: Sequence[float], seed: int) -> None:
    system, plain = trained.system(), trained.system_on_bits(inference=False)
    (burst,) = transmit(system, [TERMS.join(CHAIN)])
    print("\ngraph-map sends a chain of facts. Bit by bit is the same symbols without the rule, given the true fade.")
    print(f"   sent  {' '.join(CHAIN)}  ({len(burst)} symbols)")
    for snr_db in snrs_db:
        (seen,) = observe([burst], channel, snr_db, declared=SideInformation(csi=True), seed=seed)
        (answer,) = receive(system, [Observation(seen.samples)])
        assert seen.gains is not None, "the true fade was asked for"
        (bits,) = receive(plain, [Observation(seen.samples / seen.gains)])
        wrong = sum(a != b for a, b in zip(CHAIN, TERMS.split(bits.text), strict=True))
        notes = f"confidence {answer.confidence:.2f}; bit by bit, {wrong} wrong"
        print(f"{snr_db:4g} dB  {' '.join(TERMS.split(answer.text))}  ({notes})")
