"""Term errors on the channel (Fig. 4), and the symbols that inference saves (Fig. 5)."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from semcom.experiments.isac.links import add_link_scores
from semcom.experiments.points import Key, Point, SeedMeans
from semcom.graph.codebook import random_words
from semcom.graph.graph import Graph, Ints
from semcom.graph.options import SYSTEMS
from semcom.graph.splits import random_walks, split_links
from semcom.graph.terms import bits_for, split_terms
from semcom.graph.train import train_graph
from semcom.graph.trained import NO_INFERENCE, TrainedGraph
from semcom.intervals import Estimate, Tally
from semcom.link.channels.block_fading import AWGN
from semcom.link.simulation import simulate, transmit
from semcom.link.system import System
from semcom.training.options import RunOptions

KNOWN, WHOLE, HELD_OUT = "known links", "whole graph", "held-out pairs"
KNOWS = "90% of links"
GAIN_SNR_DB = 2
_SNRS_DB = (-6, -4, -2, 0, 2, 4, 6)
_SHARES = np.linspace(0, 1, 11)


class Errors:
    """Pools each message's wrong terms over the seeds, beside those of bit-by-bit decisions on the same symbols."""

    def __init__(self) -> None:
        self._tallies: dict[Key, Tally] = defaultdict(lambda: Tally(3))

    def add(self, key: Key, wrong: Ints, wrong_bit_by_bit: Ints, terms: int) -> None:
        """Take in two counts of wrong terms for each of some messages, which all have so many `terms`."""
        self._tallies[key].add(np.column_stack([wrong, wrong_bit_by_bit, np.full(len(wrong), terms)]))

    def points(self, seeds: int) -> list[Point]:
        """For a key whose measure is `ter`, the first count's rate. For any other, its gain in dB over the second."""
        return [Point(key, self._estimate(key, tally), tally.count, seeds) for key, tally in self._tallies.items()]

    @staticmethod
    def _estimate(key: Key, tally: Tally) -> Estimate:
        if key.measure == "ter":
            return tally.estimate(lambda mean: mean[0] / mean[2])
        terms = tally.mean[2]
        extremes = [[1, 0, terms], [0, 1, terms]]
        floor = 0.5 / tally.count  # A run without any error counts as half an error, so that its gain is finite.
        ratio, low, high = tally.estimate(lambda mean: mean[0] / max(mean[1], floor), share=False, unseen=extremes)
        least = floor / max(tally.mean[1], floor)
        return Estimate(*(-10 * math.log10(max(end, least)) for end in (ratio, high, low)))


def measure_channel(graph: Graph, means: SeedMeans, errors: Errors, run: RunOptions, messages: int) -> None:
    """One seed, with systems that learned from 90% of the links.

    Each point of a curve takes `messages` walks. Gains take more, and most where errors are rarest.
    """
    split, generator = split_links(graph, run.seed, valid=0), np.random.default_rng([run.seed, 8])
    most = 30 * messages
    walks = {KNOWN: random_walks(split.train, most, generator), WHOLE: random_walks(graph, most, generator)}
    walks[HELD_OUT] = split.test
    explicit = generator.choice(graph.links.ravel(), 3 * messages)

    def gains(name: str, trained: TrainedGraph, count: int) -> None:
        for kind, paths in walks.items():
            wrong = (
                _wrong_terms(trained.system_on_bits(inference), graph, paths[:count], GAIN_SNR_DB, run.seed)
                for inference in (True, False)
            )
            errors.add(Key("gain", name, kind, GAIN_SNR_DB), next(wrong), next(wrong), paths.shape[1])

    for name in SYSTEMS:
        trained = replace(train_graph(split.train, None, SYSTEMS[name](), run), pilots=0)  # As the protocol has it.
        add_link_scores(means, name, KNOWS, trained.rule.score, graph, split.test, run.seed)
        _add_symbols(means, trained, graph, explicit)
        gains(name, trained, {"graph-map": most, "isac": 6 * messages}.get(name, 2 * messages))
        receivers = {name: trained.system_on_bits()}
        if name == "graph-map":
            gains(f"{name}, random codewords", replace(trained, words=random_words(len(graph), run.seed)), 6 * messages)
            receivers[NO_INFERENCE] = trained.system_on_bits(inference=False)
        elif name == "isac":
            for measure, amount in zip(
                ("term symbols", "index bits", "score bits"), trained.arrays["traffic"], strict=True
            ):
                means.add(Key(f"training {measure}", name, KNOWS), float(amount), len(split.train.links))
        else:
            receivers[f"{name} embeddings"] = trained.system()
        for label, system in receivers.items():
            for snr_db in _SNRS_DB:
                paths = walks[WHOLE][: messages * (4 if label == "graph-map" and snr_db >= 0 else 1)]
                wrong = _wrong_terms(system, graph, paths, snr_db, run.seed)
                errors.add(Key("ter", label, WHOLE, snr_db), wrong, wrong, paths.shape[1])
    degrees, bits = graph.degrees[explicit], bits_for(len(graph))
    for share in _SHARES:
        symbols = float(np.mean(bits * (1 + np.ceil(share * degrees - 1e-9))))
        means.add(Key("symbols", NO_INFERENCE, WHOLE, round(share, 2)), symbols, len(explicit))


def _wrong_terms(system: System, graph: Graph, paths: Ints, snr_db: float, seed: int) -> Ints:
    answers = simulate(system, [graph.terms.join(path) for path in paths], AWGN(), snr_db, seed=seed)
    return (np.array([list(map(graph.terms.find, split_terms(answer.text))) for answer in answers]) != paths).sum(1)


def _add_symbols(means: SeedMeans, trained: TrainedGraph, graph: Graph, explicit: Ints) -> None:
    """The symbols that deliver a share of a term's implicit terms, which are its neighbours in the whole graph.

    The source sends the term; then, if any are wanted, their number and those that so many guesses would miss.
    """
    degrees, bits = graph.degrees[explicit], bits_for(len(graph))
    each = len(transmit(trained.system(), graph.terms.names[:1])[0])
    hits = np.zeros(len(explicit))
    for i, (term, degree) in enumerate(zip(explicit, degrees, strict=True)):
        guesses = np.argpartition(-trained.rule.after(term), degree - 1)[:degree]
        hits[i] = graph.linked(np.column_stack([np.full(degree, term), guesses])).sum()
    means.add(Key("inferred share", trained.kind, WHOLE), float(np.mean(hits / degrees)), len(explicit))
    for share in _SHARES:
        missing = np.maximum(np.ceil(share * degrees - 1e-9) - hits, 0)
        symbols = float(np.mean(each + bits * (share > 0) + bits * missing))
        means.add(Key("symbols", trained.kind, WHOLE, round(share, 2)), symbols, len(explicit))
