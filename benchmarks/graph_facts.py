"""Measure graph-map on a graph with relations: filtered MRR, and term errors in chains of facts.

    semcom train graph-map --data FOLDER/train.txt -o SYSTEM
    python benchmarks/graph_facts.py FOLDER SYSTEM -o results/graph/NAME.json

FOLDER holds train.txt, valid.txt and test.txt, which may be compressed: the split of Dettmers et al. 2018.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from semcom import AWGN, TrainedGraph, load_trained_graph, simulate
from semcom.experiments.isac.channel import GAIN_SNR_DB, Errors
from semcom.experiments.points import Key, Point, write_points
from semcom.files import read_lines
from semcom.graph.facts.paths import as_arcs
from semcom.graph.scores import filtered_ranks
from semcom.graph.splits import random_chains
from semcom.graph.terms import UNSEEN
from semcom.intervals import mean_of


def read_split(folder: Path, trained: TrainedGraph) -> tuple[dict[str, np.ndarray], int]:
    """Each part's facts, and the number of terms. Those that training never saw are numbered after the others."""
    numbers, parts = {name: number for number, name in enumerate(trained.terms.names)}, {}
    for part in ("train", "valid", "test"):
        rows = (line.split() for _, line in read_lines(next(folder.glob(f"{part}.txt*"))) if line.strip())
        parts[part] = np.array(
            [
                [numbers.setdefault(h, len(numbers)), trained.relations.find(r), numbers.setdefault(t, len(numbers))]
                for h, r, t in rows
            ]
        )
    return parts, len(numbers)


def ranking(trained: TrainedGraph, held_out: np.ndarray, true: np.ndarray, terms: int) -> list[Point]:
    def score(facts: np.ndarray) -> np.ndarray:
        facts[:, ::2] = np.where(facts[:, ::2] < len(trained.terms), facts[:, ::2], UNSEEN)
        return trained.typed.rule.score(facts)

    ranks = filtered_ranks(score, held_out, true, terms)
    measures = {"mrr": 1 / ranks, "hits_at_1": ranks <= 1, "hits_at_10": ranks <= 10}
    return [
        Point(Key(name, "graph-map"), mean_of(each.mean(1), (0, 1)), len(ranks), 1) for name, each in measures.items()
    ]


def chains(trained: TrainedGraph, facts: np.ndarray, walked: str, count: int) -> list[Point]:
    """The same terms as chains and as terms alone, without pilots. Only errors in terms are counted."""
    system = replace(trained, pilots=0).system()
    codebook, errors, points = system.transmitter, Errors(), []
    terms, labels = random_chains(as_arcs(facts), count, np.random.default_rng(0))
    messages = {
        "typed": list(map(codebook.join, terms, labels, strict=True)),
        "untyped": list(map(codebook.join, terms)),
    }
    longer = len(codebook.modulate(terms[0], labels[0])) / len(codebook.modulate(terms[0]))
    trials = [
        ("typed", "typed", 0),
        ("untyped", "untyped", 0),
        ("untyped at equal energy", "untyped", 10 * np.log10(longer)),
    ]
    wrong = {}
    for name, kind, extra_db in trials:
        answers = simulate(system, messages[kind], AWGN(), GAIN_SNR_DB + extra_db)
        found = [[trained.terms.find(term) for term in codebook.parse(answer.text)[0]] for answer in answers]
        wrong[name] = (np.array(found) != terms).sum(1)
        errors.add(Key("ter", name, walked, GAIN_SNR_DB), wrong[name], wrong[name], terms.shape[1])
        if name == "typed":
            right = np.array([answer.text == sent for answer, sent in zip(answers, messages[kind], strict=True)])
            confidences = np.array([answer.confidence for answer in answers])
            for measure, values in {
                "exact": right,
                "confidence": confidences,
                "unflagged": ~right & (confidences >= 0.9),
            }.items():
                points.append(Point(Key(measure, name, walked, GAIN_SNR_DB), mean_of(values, (0, 1)), count, 1))
        else:
            errors.add(
                Key("gain", f"typed over {name}", walked, GAIN_SNR_DB), wrong["typed"], wrong[name], terms.shape[1]
            )
    return points + errors.points(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("system", type=Path)
    parser.add_argument("--part", choices=["valid", "test"], default="test")
    parser.add_argument("--facts", type=int, help="rank only a random sample of this many")
    parser.add_argument("--chains", type=int, default=0, help="send this many chains of 8 terms, of each kind")
    parser.add_argument("-o", "--output", type=Path)
    options = parser.parse_args()

    trained = load_trained_graph(options.system)
    parts, terms = read_split(options.folder, trained)
    true, points = np.concatenate(list(parts.values())), []
    if options.facts != 0:
        points += ranking(
            trained, np.random.default_rng(0).permutation(parts[options.part])[: options.facts], true, terms
        )
    if options.chains:
        whole = np.concatenate([parts["train"], parts["valid"]]) if options.part == "valid" else true
        for walked, facts in {"known facts": parts["train"], "whole graph": whole}.items():
            usable = (facts[:, ::2] < len(trained.terms)).all(1) & (facts[:, 0] != facts[:, 2])
            points += chains(trained, facts[usable], walked, options.chains)
    for key, (value, low, high), samples, _ in points:
        print(f"{key.measure}, {key.system}, {key.condition}: {value:.4g} ({low:.4g} to {high:.4g}) on {samples:,}")
    if options.output:
        write_points(options.output, f"{options.folder.resolve().name}, {options.part}", points)


if __name__ == "__main__":
    main()
